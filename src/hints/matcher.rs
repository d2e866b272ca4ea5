//! Finds the rule for a path from what is known about its parent, in a trie of all rules' paths.

use std::ops::Range;

use foldhash::HashMap;

use super::rule::{Effect, Rule};
use crate::key_path::Segment;

/// A rule's place in the file. The lowest wins.
type Rank = usize;
const NO_RULE: Rank = Rank::MAX;

#[derive(Debug)]
pub(super) struct Matcher {
    nodes: Vec<Node>,
    /// Each rule's effect, and the last of its path's wildcards.
    rules: Vec<(Effect, Option<Segment>)>,
    pub ignores_something: bool,
}

#[derive(Debug)]
struct Node {
    by_key: HashMap<String, usize>,
    by_wildcard: Option<usize>,
    /// The first rule whose path ends here, and the first whose path goes on with `*`.
    here: Rank,
    below: Rank,
    /// The first rule whose path goes on from here, and the first that does so with a wildcard, as it must in a list.
    in_object: Rank,
    in_list: Rank,
}

impl Node {
    fn new() -> Self {
        let by_key = HashMap::default();
        Self { by_key, by_wildcard: None, here: NO_RULE, below: NO_RULE, in_object: NO_RULE, in_list: NO_RULE }
    }
}

/// How far one path of the data has come in the trie.
#[derive(Debug, Clone)]
pub(super) struct Progress {
    /// The nodes that it has reached, in a list that the caller keeps.
    nodes: Range<usize>,
    /// The first `*` rule that covers what is inside it.
    below: Rank,
}

/// What the rules say about the values at one path.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Verdict {
    pub effect: Effect,
    /// The rule ends in `*`, so it reaches through containers.
    pub reaches_through: bool,
    /// An earlier rule names something inside an object or a list here, which saves it from a wildcard `ignore`.
    pub keeps_object: bool,
    pub keeps_list: bool,
    /// Some rule may act on what is inside.
    pub acts_inside: bool,
}

impl Matcher {
    pub fn new(rules: Vec<Rule>) -> Self {
        let ignores_something = rules.iter().any(|rule| rule.effect.ignore);
        let mut matcher = Self { nodes: vec![Node::new()], rules: Vec::new(), ignores_something };
        rules.into_iter().for_each(|rule| matcher.add(rule));
        matcher
    }

    fn add(&mut self, Rule { path, effect }: Rule) {
        let rank = self.rules.len();
        self.rules.push((effect, path.iter().rfind(|segment| !matches!(segment, Segment::Key(_))).cloned()));
        let mut at = 0;
        for segment in path {
            let new = self.nodes.len();
            let node = &mut self.nodes[at];
            node.in_object = node.in_object.min(rank);
            if !matches!(segment, Segment::Key(_)) {
                node.in_list = node.in_list.min(rank);
            }
            at = match segment {
                Segment::Key(key) => *node.by_key.entry(key).or_insert(new),
                Segment::One => *node.by_wildcard.get_or_insert(new),
                Segment::Below => return node.below = node.below.min(rank),
            };
            if at == new {
                self.nodes.push(Node::new());
            }
        }
        self.nodes[at].here = self.nodes[at].here.min(rank);
    }

    /// Starts at a record, and forgets all earlier progress.
    pub fn root(&self, reached: &mut Vec<usize>) -> (Progress, Verdict) {
        reached.clear();
        reached.push(0);
        self.judge(0, NO_RULE, reached)
    }

    /// Goes on to the member `key`, or to the elements of a list.
    pub fn step(&self, parent: &Progress, key: Option<&str>, reached: &mut Vec<usize>) -> (Progress, Verdict) {
        let first = reached.len();
        for at in parent.nodes.clone() {
            let node = &self.nodes[reached[at]];
            reached.extend(key.and_then(|key| node.by_key.get(key)).into_iter().chain(&node.by_wildcard));
        }
        self.judge(first, parent.below, reached)
    }

    /// `inherited` is the first `*` rule above a path that has reached the nodes from `first` on.
    fn judge(&self, first: usize, inherited: Rank, reached: &[usize]) -> (Progress, Verdict) {
        let first_rule = |of: fn(&Node) -> Rank| {
            reached[first..].iter().map(|&node| of(&self.nodes[node])).fold(inherited, Rank::min)
        };
        let (rank, below) = (first_rule(|node| node.here), first_rule(|node| node.below));
        let (in_object, in_list) = (first_rule(|node| node.in_object), first_rule(|node| node.in_list));
        let (effect, wildcard) = self.rules.get(rank).cloned().unwrap_or_default();
        let verdict = Verdict {
            effect,
            reaches_through: wildcard == Some(Segment::Below),
            keeps_object: wildcard.is_some() && in_object < rank,
            keeps_list: wildcard.is_some() && in_list < rank,
            acts_inside: in_object < below || self.rules.get(below).is_some_and(|rule| rule.0 != Effect::default()),
        };
        (Progress { nodes: first..reached.len(), below }, verdict)
    }
}
