//! The verdict for each path of a worker's tape, and the search for rules that have no effect.

use super::precedence::{RuleSet, Verdict};
use super::rule_cache::{AT_ROOT, RuleCache, StateId};
use crate::key_path::{self, Step, Watch};
use crate::tally::Tally;
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT};
use crate::transform::Stage;
use crate::transform::flatten::Flattener;

#[derive(Clone, Copy)]
struct Known {
    state: StateId,
    /// Whether the watch has been told of the path. A table of paths also holds some that are in no record.
    is_watched: bool,
}

pub(super) struct Verdicts<'h> {
    rules: &'h RuleSet,
    cache: RuleCache<'h>,
    /// The epoch of the paths that have filled the cache, which starts afresh when they do.
    epoch: u64,
    known: ByPath<Known>,
    watch: Watch,
    /// How many of the known paths the watch has been told of.
    watched: usize,
}

impl<'h> Verdicts<'h> {
    pub fn new(rules: &'h RuleSet) -> Self {
        let watch = Watch::new(rules.rules.iter().map(|rule| (&rule.subject, &rule.path)));
        Self { rules, cache: RuleCache::new(rules), epoch: 0, known: ByPath::default(), watch, watched: 0 }
    }

    /// Judges the paths that are new. `flattener` is the one that has just flattened the tape.
    #[inline]
    pub fn update(&mut self, paths: &Paths, flattener: Option<&Flattener<'_>>) {
        if std::mem::replace(&mut self.epoch, paths.epoch()) != paths.epoch() {
            (self.cache, self.watched) = (RuleCache::new(self.rules), 0);
        }
        self.known.update(paths, |known, path| {
            let state = match flattener.and_then(|flattener| flattener.origin(path, paths)) {
                Some((steps, separator)) => self.cache.flattened(&steps, separator).pop().unwrap_or(AT_ROOT),
                None if path == ROOT => AT_ROOT,
                None => self.cache.step(known[paths.parent(path) as usize].state, Step::last_of(path, paths)),
            };
            Known { state, is_watched: false }
        });
    }

    pub fn of(&self, path: PathId) -> &Verdict {
        self.cache.verdict(self.known[path as usize].state)
    }

    /// Finds out which rules these entries use, until all have been.
    pub fn watch(&mut self, entries: &[Entry], paths: &Paths, flattener: Option<&Flattener<'_>>, warnings: &mut Tally) {
        if self.watch.is_done() || self.watched == self.known.len() || entries.is_empty() {
            return;
        }
        // Matches come first, as each of them saves looking for a nearest path.
        let mut fresh = Vec::new();
        for entry in entries {
            let mut path = entry.path;
            while !std::mem::replace(&mut self.known[path as usize].is_watched, true) {
                self.note_matches(self.known[path as usize].state);
                fresh.push(path);
                path = paths.parent(path);
            }
        }
        self.watched += fresh.len();
        for path in fresh {
            let origin = flattener.and_then(|flattener| flattener.origin(path, paths));
            // A flat name is as deep as the path that it came from.
            let joined = origin.as_ref().map_or(0, |(steps, _)| steps.len() - 1);
            if let Some((steps, separator)) = origin {
                for (state, len) in self.cache.flattened(&steps, separator).into_iter().zip(1..) {
                    self.note_matches(state);
                    self.note_path(state, steps[len - 1], len, || {
                        key_path::describe(steps[..len].iter().rev().copied())
                    });
                }
            }
            if path != ROOT {
                let depth = paths.depth(path) + joined;
                let describe = || key_path::describe(Step::upward_from(path, paths));
                self.note_path(self.known[path as usize].state, Step::last_of(path, paths), depth, describe);
            }
        }
        self.watch.report(&mut warnings.coverage);
    }

    /// For when the last reports have been thrown away.
    pub fn watch_again(&mut self) {
        self.watch.forget();
        self.watched = 0;
        self.known.iter_mut().for_each(|known| known.is_watched = false);
    }

    fn note_matches(&mut self, state: StateId) {
        for &(rule, taker) in &self.cache.verdict(state).matches {
            self.watch.note_match(rule as usize, taker.map(|taker| &self.rules.rule(taker).subject));
        }
    }

    /// A key that is dropped may be a secret itself, so a warning does not just name it.
    fn note_path(&mut self, state: StateId, last: Step<'_>, depth: usize, describe: impl Fn() -> String) {
        if let Step::Key(key) = last {
            let is_hidden = self.cache.is_buried(state) || self.cache.verdict(state).effect.ignore;
            self.watch.note_path(key, depth, is_hidden, describe);
        }
    }
}
