//! Matches the paths in the data against many patterns at once, one step at a time.
//!
//! This is a nondeterministic automaton. Its state, a [`Progress`], can be hashed, so that a caller can work out what
//! each state means only once.

use foldhash::HashSet;

use super::{Pattern, Segment, Step};

/// A pattern's number, which the caller chooses. Patterns may share one.
pub(crate) type PatternId = u32;

/// How closely a path must follow a pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    Exact,
    /// A key of the pattern may stand after any number of lists, and a key with dots also counts as its parts.
    Lenient,
}

/// A set of patterns.
#[derive(Debug, Default)]
pub(crate) struct Matcher {
    /// The patterns one after another, each with a last node that expects nothing. `*` is stored as `?.**`.
    nodes: Vec<Node>,
    start: Progress,
    keys: HashSet<String>,
    longest_key: usize,
}

#[derive(Debug)]
struct Node {
    pattern: PatternId,
    strictness: Strictness,
    expects: Option<Segment>,
}

/// The nodes that a path has reached, in ascending order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Progress(Vec<u32>);

impl Matcher {
    pub fn add(&mut self, id: PatternId, pattern: &Pattern, strictness: Strictness) {
        let first = self.nodes.len() as u32;
        let mut push = |expects| self.nodes.push(Node { pattern: id, strictness, expects });
        for segment in pattern.segments() {
            match segment {
                Segment::Below => [Segment::One, Segment::AnyDepth].into_iter().for_each(|part| push(Some(part))),
                _ => push(Some(segment.clone())),
            }
        }
        push(None);
        for key in pattern.keys() {
            self.longest_key = self.longest_key.max(key.len());
            self.keys.insert(key.to_owned());
        }
        let mut start = std::mem::take(&mut self.start);
        self.reach(first, &mut start.0);
        self.start = start;
    }

    /// The progress of the root path.
    pub fn start(&self) -> &Progress {
        &self.start
    }

    /// Whether some pattern holds this very key.
    pub fn names(&self, key: &str) -> bool {
        key.len() <= self.longest_key && self.keys.contains(key)
    }

    /// Whether `key` is one of those that all lead to the same progress, because no pattern tells them apart.
    pub fn is_anonymous(&self, key: &str) -> bool {
        !self.names(key) && !key.contains('.')
    }

    /// The progress after one more step.
    pub fn step(&self, from: &Progress, step: Step<'_>) -> Progress {
        let mut reached = self.advance(from.0.iter().copied(), step);
        if let Step::Key(key) = step
            && key.contains('.')
        {
            let is_lenient = |node: &u32| self.nodes[*node as usize].strictness == Strictness::Lenient;
            let mut by_parts: Vec<_> = from.0.iter().copied().filter(is_lenient).collect();
            for part in key.split('.') {
                by_parts = self.advance(by_parts.into_iter(), Step::Key(part));
                // A match of the first parts counts, as the rest is a name for something inside.
                reached.extend(by_parts.iter().filter(|&&node| self.nodes[node as usize].expects.is_none()));
            }
            reached.extend(by_parts);
        }
        Progress::new(reached)
    }

    /// Adds what a member of the root reaches by the name `key`, which is taken whole, in the patterns that `admits`.
    /// It is asked about each pattern, and the segment that would match.
    pub fn add_name(&self, progress: &mut Progress, key: &str, admits: impl Fn(PatternId, &Segment) -> bool) {
        let admitted = self.start.0.iter().copied().filter(|&node| {
            let Node { pattern, expects, .. } = &self.nodes[node as usize];
            expects.as_ref().is_some_and(|segment| admits(*pattern, segment))
        });
        let mut reached = self.advance(admitted, Step::Key(key));
        reached.append(&mut progress.0);
        *progress = Progress::new(reached);
    }

    /// The patterns that match the path, in the order in which they were added.
    pub fn matches<'a>(&'a self, progress: &'a Progress) -> impl Iterator<Item = PatternId> + 'a {
        self.reached(progress).filter(|node| node.expects.is_none()).map(|node| node.pattern)
    }

    /// The patterns that may match below the path, each with the segment that it expects next.
    pub fn unfinished<'a>(&'a self, progress: &'a Progress) -> impl Iterator<Item = (PatternId, &'a Segment)> + 'a {
        self.reached(progress).filter_map(|node| Some((node.pattern, node.expects.as_ref()?)))
    }

    fn reached<'a>(&'a self, progress: &'a Progress) -> impl Iterator<Item = &'a Node> + 'a {
        progress.0.iter().map(|&node| &self.nodes[node as usize])
    }

    fn advance(&self, from: impl Iterator<Item = u32>, step: Step<'_>) -> Vec<u32> {
        let mut reached = Vec::new();
        for node in from {
            let Node { strictness, expects, .. } = &self.nodes[node as usize];
            match expects {
                Some(Segment::AnyDepth) => self.reach(node, &mut reached),
                Some(Segment::One | Segment::Below) => self.reach(node + 1, &mut reached),
                Some(Segment::Key(key)) => {
                    if step.name().is_some_and(|name| name == key.as_str()) {
                        self.reach(node + 1, &mut reached);
                    }
                    if *strictness == Strictness::Lenient && !matches!(step, Step::Key(_)) {
                        reached.push(node);
                    }
                }
                None => {}
            }
        }
        Progress::new(reached).0
    }

    /// Adds `node`, and those after it that a `**` of no steps leads to.
    fn reach(&self, mut node: u32, reached: &mut Vec<u32>) {
        reached.push(node);
        while self.nodes[node as usize].expects == Some(Segment::AnyDepth) {
            node += 1;
            reached.push(node);
        }
    }
}

impl Progress {
    fn new(mut nodes: Vec<u32>) -> Self {
        nodes.sort_unstable();
        nodes.dedup();
        Self(nodes)
    }
}
