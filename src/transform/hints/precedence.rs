//! Decides which of the rules that match a value applies to it. `docs/hints.md` explains these decisions to users.

use super::prune::Dropping;
use super::rule::{Effect, Rule};
use crate::key_path::{Matcher, PatternId, Progress, Segment, Step, Strictness};

/// A rule's place in its [`RuleSet`]. Earlier rules have lower ids.
pub(super) type RuleId = PatternId;

#[derive(Debug)]
pub(super) struct RuleSet {
    pub rules: Vec<Rule>,
    pub matcher: Matcher,
}

/// All that the rules know about a path. Paths that are alike in this get the same [`Verdict`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Situation {
    progress: Progress,
    /// The `ignore` rules that the enclosing container survived. They hold for its contents instead.
    inherited: Vec<RuleId>,
    /// The rule that drops a container around the path.
    buried_by: Option<RuleId>,
}

/// What the rules say about the values at a path.
#[derive(Debug, Clone, Default)]
pub(super) struct Verdict {
    pub effect: Effect,
    /// The rule is meant for everything below some path, so the containers that it meets are no misfits.
    pub passes_containers: bool,
    /// Whether an object or a list survives although `effect` is to ignore it.
    keeps_object: bool,
    keeps_list: bool,
    /// The `ignore` rules that are in force.
    ignoring: Vec<RuleId>,
    /// Each rule that matches, with the rule that takes the value from it, if any does.
    pub matches: Vec<(RuleId, Option<RuleId>)>,
}

impl RuleSet {
    pub fn new(rules: Vec<Rule>) -> Self {
        let mut matcher = Matcher::default();
        for (rule, id) in rules.iter().zip(0..) {
            // A path of wildcards alone counts levels, and would mean something else if a key could be several.
            let is_lenient = rule.effect.ignore && rule.path.keys().next().is_some();
            matcher.add(id, &rule.path, if is_lenient { Strictness::Lenient } else { Strictness::Exact });
            if is_lenient && let Some(path) = rule.path.without_dollar() {
                matcher.add(id, &path, Strictness::Lenient);
            }
        }
        Self { rules, matcher }
    }

    pub fn rule(&self, id: RuleId) -> &Rule {
        &self.rules[id as usize]
    }

    pub fn at_root(&self) -> Situation {
        Situation { progress: self.matcher.start().clone(), ..Situation::default() }
    }

    /// The situation one step inside a container. One that `is_unfolded` has been flattened away, so it is not there to
    /// be dropped by a wildcard: such a rule goes on to its contents, where it meets the rules for their flat names.
    pub fn inside(&self, (outer, verdict): (&Situation, &Verdict), step: Step<'_>, is_unfolded: bool) -> Situation {
        let is_kept = if matches!(step, Step::Key(_)) { verdict.keeps_object } else { verdict.keeps_list };
        let drops = |id: &RuleId| !is_kept && (!is_unfolded || self.rule(*id).path.ends_in_key());
        let buried_by = outer.buried_by.or(verdict.ignoring.iter().copied().find(drops));
        let inherited = if buried_by.is_some() { Vec::new() } else { verdict.ignoring.clone() };
        Situation { progress: self.matcher.step(&outer.progress, step), inherited, buried_by }
    }

    /// Lets a value answer to its flattened name too. A container that `is_unfolded` has no such name in the output, but
    /// an `ignore` rule that spells out what it would have been still drops the contents.
    pub fn add_flat_name(&self, situation: &mut Situation, name: &str, is_unfolded: bool) {
        let admits =
            |id, segment: &Segment| !is_unfolded || self.rule(id).effect.ignore && matches!(segment, Segment::Key(_));
        self.matcher.add_name(&mut situation.progress, name, admits);
    }

    pub fn judge(&self, situation: &Situation) -> Verdict {
        let matched: Vec<_> = self.matcher.matches(&situation.progress).collect();
        let mut candidates = [&matched[..], &situation.inherited].concat();
        candidates.sort_unstable();
        candidates.dedup();

        let is_ignore = |id: RuleId| self.rule(id).effect.ignore;
        let is_in_force = |id: RuleId| {
            let mut earlier = candidates.iter().take_while(|&&other| other < id);
            is_ignore(id) && earlier.all(|&other| is_ignore(other) || self.beats(id, other))
        };
        let ignoring: Vec<_> = candidates.iter().copied().filter(|&id| is_in_force(id)).collect();
        let Some(winner) = situation.buried_by.or(ignoring.first().or(candidates.first()).copied()) else {
            return Verdict::default();
        };
        let keeps = |is_list| {
            situation.buried_by.is_none() && ignoring.iter().all(|&id| self.spares(id, &situation.progress, is_list))
        };
        let taker = |id: RuleId| {
            let is_served = id == winner || is_ignore(id) && is_ignore(winner);
            // A rule for whatever is there has done its job if the few things there were each excepted by name.
            let is_excepted = !self.rule(id).path.ends_in_key() && !self.rule(winner).path.has_wildcard();
            (!is_served && !is_excepted).then_some(winner)
        };
        Verdict {
            effect: self.rule(winner).effect,
            passes_containers: matches!(
                self.rule(winner).path.segments().last(),
                Some(Segment::Below | Segment::AnyDepth)
            ),
            keeps_object: keeps(false),
            keeps_list: keeps(true),
            matches: matched.iter().map(|&id| (id, taker(id))).collect(),
            ignoring,
        }
    }

    /// Whether an `ignore` rule applies in spite of an earlier rule.
    fn beats(&self, ignore: RuleId, earlier: RuleId) -> bool {
        let (ignore, earlier) = (&self.rule(ignore).path, &self.rule(earlier).path);
        earlier.has_wildcard() && (ignore.ends_in_key() || ignore.keys().count() > earlier.keys().count())
    }

    /// Whether an `ignore` rule leaves a container, because an earlier rule names something inside.
    fn spares(&self, ignore: RuleId, progress: &Progress, is_list: bool) -> bool {
        let names_something = |(id, next): (RuleId, &Segment)| {
            // Hiding a key at any depth is no reason to keep every container.
            let hides_anywhere =
                self.rule(id).effect.ignore && self.rule(id).path.segments().contains(&Segment::AnyDepth);
            let fits_kind = !is_list || !matches!(next, Segment::Key(_));
            id < ignore && fits_kind && !self.beats(ignore, id) && !hides_anywhere
        };
        self.rule(ignore).path.has_wildcard() && self.matcher.unfinished(progress).any(names_something)
    }
}

impl Verdict {
    pub fn dropping(&self) -> Dropping {
        let ignore = self.effect.ignore;
        Dropping { scalars: ignore, objects: ignore && !self.keeps_object, lists: ignore && !self.keeps_list }
    }
}

impl Situation {
    /// Whether a container around the path is dropped.
    pub fn is_buried(&self) -> bool {
        self.buried_by.is_some()
    }
}
