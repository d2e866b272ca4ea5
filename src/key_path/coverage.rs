//! Finds the patterns that had no effect in a whole run, and the path that each was probably meant to name.
//!
//! Each worker has a [`Watch`], which reports to the [`Coverage`] of the window that it reads. Of two findings the
//! lesser is kept, so the result does not depend on which worker read what, and memory does not grow with the input.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Pattern, Step, describe};
use crate::error::printable;
use crate::tape::{ByPath, PathId, Paths, TapeBuffer};

/// Keys are compared by this many of their first characters, as comparing takes quadratic time.
const COMPARED_CHARS: usize = 64;

/// A path that must not be revealed is still named if it is this close to what the user wrote.
const EDITS_IN_A_TYPO: usize = 2;

/// A pattern as a warning names it. Warnings come in the order of `place`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject {
    pub place: usize,
    pub name: Arc<str>,
}

impl Subject {
    /// The place of the first test or selected path.
    pub const AFTER_HINTS: usize = usize::MAX / 2;
}

/// What is known about a pattern, best first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Finding {
    Used,
    /// It matched, but each time another pattern took the value.
    Shadowed(Subject),
    /// It matched, but no value was of the kind that its test compares. This says what to do about that.
    OtherKinds(&'static str),
    /// It matched nothing, and this path may have been meant.
    Near {
        distance: Distance,
        path: String,
    },
    /// It matched nothing, and there is no path to suggest.
    Unmatched,
}

/// How far a path is from a pattern, nearest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distance {
    /// Their last keys are alike. `edits` is between their whole texts.
    Alike { key_edits: usize, edits: usize },
    /// Such a path only shows what the data looks like, for which a shallow one is best.
    Unlike { depth: usize, key_edits: usize },
}

/// The best finding about each pattern in some part of the input.
#[derive(Debug, Default)]
pub(crate) struct Coverage {
    findings: BTreeMap<Subject, Finding>,
    /// Of some Ion chunks, only the index was read.
    pub has_gaps: bool,
}

impl Coverage {
    fn add(&mut self, subject: Subject, finding: Finding) {
        let known = self.findings.entry(subject).or_insert(Finding::Unmatched);
        if finding < *known {
            *known = finding;
        }
    }

    /// Moves all of `other`'s findings here.
    pub fn absorb(&mut self, other: &mut Self) {
        self.has_gaps |= other.has_gaps;
        std::mem::take(&mut other.findings).into_iter().for_each(|(subject, finding)| self.add(subject, finding));
    }

    /// Whether the pattern at `place` matched nothing in the records that were watched.
    pub fn is_unmatched(&self, place: usize) -> bool {
        self.findings.iter().any(|(subject, finding)| subject.place == place && *finding != Finding::Used)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        const GAPS: &str = " (where the index ruled a chunk out, only numbers and times with an offset were looked for; \
                            dates and local times are strings)";
        let gaps = if self.has_gaps { GAPS } else { "" };
        self.findings.iter().filter_map(move |(Subject { name, .. }, finding)| {
            Some(printable(&match finding {
                Finding::Used => return None,
                Finding::Shadowed(other) => {
                    format!("{name} had no effect: other rules, such as {}, took all its values", other.name)
                }
                Finding::OtherKinds(advice) => format!("{name} met only values of other kinds: {advice}"),
                Finding::Near { path, .. } => matched_nothing(name, Some(path)) + gaps,
                Finding::Unmatched => matched_nothing(name, None) + gaps,
            }))
        })
    }
}

/// The warning for the option or rule `name`.
pub(crate) fn matched_nothing(name: &str, nearest: Option<&str>) -> String {
    let advice = nearest.map(|path| format!("; the nearest path is `{path}`")).unwrap_or_default();
    printable(&format!("{name} matched nothing{advice}"))
}

/// What one worker has found out about some patterns.
pub(crate) struct Watch {
    watched: Vec<Watched>,
    /// The patterns that have matched nothing so far.
    unmatched: Vec<usize>,
    unused: usize,
    has_news: bool,
}

struct Watched {
    subject: Subject,
    text: String,
    last_key: Letters,
    finding: Finding,
}

impl Watch {
    /// The patterns are known by their place in this list from then on.
    pub fn new<'a>(patterns: impl Iterator<Item = (&'a Subject, &'a Pattern)>) -> Self {
        let watch = |(subject, pattern): (&Subject, &Pattern)| Watched {
            subject: subject.clone(),
            text: pattern.to_string(),
            last_key: Letters::of_last_part(pattern.keys().last().unwrap_or_default()),
            finding: Finding::Unmatched,
        };
        let mut watch =
            Self { watched: patterns.map(watch).collect(), unmatched: Vec::new(), unused: 0, has_news: true };
        watch.forget();
        watch
    }

    /// Starts over, because a report has been thrown away.
    pub fn forget(&mut self) {
        self.watched.iter_mut().for_each(|watched| watched.finding = Finding::Unmatched);
        self.unmatched = (0..self.watched.len()).collect();
        (self.unused, self.has_news) = (self.watched.len(), true);
    }

    /// Whether every pattern has been used, so that there is nothing left to find.
    pub fn is_done(&self) -> bool {
        self.unused == 0
    }

    /// Notes that a pattern matched. `taken_by` is the one that got the value in its place.
    pub fn note_match(&mut self, pattern: usize, taken_by: Option<&Subject>) {
        self.note(pattern, taken_by.cloned().map_or(Finding::Used, Finding::Shadowed));
    }

    /// Notes that the pattern of a test matched a value that may be of another kind than its bound.
    pub fn note_other_kinds(&mut self, pattern: usize, advice: &'static str) {
        self.note(pattern, Finding::OtherKinds(advice));
    }

    pub fn has_met_only_other_kinds(&self, pattern: usize) -> bool {
        matches!(self.watched[pattern].finding, Finding::OtherKinds(_))
    }

    fn note(&mut self, pattern: usize, finding: Finding) {
        let known = &mut self.watched[pattern].finding;
        if finding < *known {
            self.unused -= usize::from(finding == Finding::Used);
            self.unmatched.retain(|&other| other != pattern);
            (*known, self.has_news) = (finding, true);
        }
    }

    /// Offers a path that exists as the nearest one. A hidden path is only taken if it looks like a typo's target.
    pub fn note_path(&mut self, last_key: &str, depth: usize, is_hidden: bool, spell: impl Fn() -> String) {
        if self.unmatched.is_empty() {
            return;
        }
        let (last_key, mut text) = (Letters::of_last_part(last_key), None);
        for &pattern in &self.unmatched {
            let watched = &mut self.watched[pattern];
            let most_alike = (watched.last_key.len + 1) / 3;
            let best = if let Finding::Near { distance, .. } = watched.finding { Some(distance) } else { None };
            let most = match best {
                Some(Distance::Alike { key_edits, .. }) => key_edits,
                _ if is_hidden => most_alike,
                Some(Distance::Unlike { depth: least, .. }) if depth > least => most_alike,
                Some(Distance::Unlike { depth: least, key_edits }) if depth == least => key_edits,
                _ => usize::MAX,
            };
            let Some(key_edits) = watched.last_key.edits_within(&last_key, most) else { continue };
            let path = text.get_or_insert_with(&spell);
            let edits = (key_edits <= most_alike).then(|| strsim::osa_distance(&watched.text, path));
            let distance =
                edits.map_or(Distance::Unlike { depth, key_edits }, |edits| Distance::Alike { key_edits, edits });
            let finding = Finding::Near { distance, path: path.clone() };
            if finding < watched.finding && (!is_hidden || edits.is_some_and(|edits| edits <= EDITS_IN_A_TYPO)) {
                (watched.finding, self.has_news) = (finding, true);
            }
        }
    }

    /// Offers each of `fresh` that ends in a key.
    pub fn note_paths(&mut self, fresh: &[PathId], paths: &Paths) {
        for (path, key) in fresh.iter().filter_map(|&path| Some((path, paths.name(path)?))) {
            self.note_path(key, paths.depth(path), false, || describe(Step::upward_from(path, paths)));
        }
    }

    /// The nearest path to a pattern that has matched nothing. Unless it `may_be_unlike`, their last keys are alike.
    pub fn nearest(&self, pattern: usize, may_be_unlike: bool) -> Option<&str> {
        let Finding::Near { distance, path } = &self.watched[pattern].finding else { return None };
        (may_be_unlike || matches!(distance, Distance::Alike { .. })).then_some(path)
    }

    /// Passes on what has been found since the last report.
    pub fn report(&mut self, coverage: &mut Coverage) {
        if std::mem::take(&mut self.has_news) {
            self.watched.iter().for_each(|watched| coverage.add(watched.subject.clone(), watched.finding.clone()));
        }
    }
}

/// The paths that have a value on `tape` and are not yet marked in `is_watched`, which they then are.
pub(crate) fn fresh_paths(tape: &TapeBuffer, is_watched: &mut ByPath<bool>) -> Vec<PathId> {
    let (is_watched, mut fresh) = (is_watched.update(&tape.paths, |_, _| false), Vec::new());
    for leaf in &tape.entries {
        let mut path = leaf.path;
        while !std::mem::replace(&mut is_watched[path as usize], true) {
            fresh.push(path);
            path = tape.paths.parent(path);
        }
    }
    fresh
}

/// A key in lower case, with the set of its characters. Where keys are ids, that set rules most of them out quickly.
struct Letters {
    text: String,
    len: usize,
    set: u128,
}

impl Letters {
    /// Of a key with dots, the part after the last one.
    fn of_last_part(key: &str) -> Self {
        let part = key.rsplit('.').next().unwrap_or(key);
        let text: String = part.chars().take(COMPARED_CHARS).map(|c| c.to_ascii_lowercase()).collect();
        Self { len: text.chars().count(), set: text.chars().fold(0, |set, c| set | 1 << (c as u32 % 128)), text }
    }

    /// The edit distance, unless it is over `most`.
    fn edits_within(&self, other: &Self, most: usize) -> Option<usize> {
        // Each character that only one of them has takes an edit, besides those that make up a difference in length.
        let at_least =
            |one: &Self, two: &Self| (one.set & !two.set).count_ones() as usize + two.len.saturating_sub(one.len);
        (at_least(self, other).max(at_least(other, self)) <= most)
            .then(|| strsim::osa_distance(&self.text, &other.text))
            .filter(|&edits| edits <= most)
    }
}
