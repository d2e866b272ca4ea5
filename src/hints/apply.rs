//! Applies hints to a tape, in place and in one pass.

use super::cast::Cast;
use super::matcher::{Matcher, Progress, Verdict};
use super::rule::Effect;
use crate::error::{Fault, FaultKind};
use crate::key_path;
use crate::stage::{Stage, Tally};
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, Tag, TapeBuffer, flag};

/// What to do with an entry, by its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Step {
    Pass,
    /// Nothing inside the enclosing container changes, so go on at its end.
    Leave,
    Cast(Cast),
    Drop,
    /// Anything else: the path's verdict says what.
    Judge,
}

struct Known {
    progress: Progress,
    verdict: Verdict,
    /// The values in this batch that did not fit their hint.
    misfits: u64,
}

pub(super) struct HintStage<'h> {
    matcher: &'h Matcher,
    known: ByPath<Known>,
    /// Apart from `known`, so that those of all paths share a few cache lines.
    steps: ByPath<Step>,
    reached: Vec<usize>,
    misfit_paths: Vec<PathId>,
    /// For each open container that may shrink: where it will stand, and the entries dropped before it.
    open: Vec<(usize, usize)>,
}

impl<'h> HintStage<'h> {
    pub fn new(matcher: &'h Matcher) -> Self {
        let (known, steps, reached, misfit_paths, open) = Default::default();
        Self { matcher, known, steps, reached, misfit_paths, open }
    }
}

impl Stage for HintStage<'_> {
    fn apply<'a>(
        &'a mut self,
        text: &[u8],
        tape: &'a mut TapeBuffer,
        warnings: &mut Tally,
        failed: &mut Vec<Fault>,
    ) -> &'a mut TapeBuffer {
        let Self { matcher, known, steps, reached, misfit_paths, open } = self;
        refuse_oversized(tape, failed);
        let paths = &tape.paths;
        let known = known.update(paths, |known, path| {
            let (progress, verdict) = match path {
                ROOT => matcher.root(reached),
                _ => matcher.step(&known[paths.parent(path) as usize].progress, paths.name(path), reached),
            };
            Known { progress, verdict, misfits: 0 }
        });
        let may_shrink = |verdict: &Verdict| matcher.ignores_something && verdict.acts_inside;
        let steps = steps.update(paths, |_, path| {
            let verdict = &known[path as usize].verdict;
            match verdict.effect {
                _ if path != ROOT && !known[paths.parent(path) as usize].verdict.acts_inside => Step::Leave,
                Effect { ignore: true, .. } if !verdict.keeps_object => Step::Drop,
                effect if effect.ignore || effect.no_index || may_shrink(verdict) => Step::Judge,
                Effect { cast, .. } => cast.map_or(Step::Pass, Step::Cast),
            }
        });

        let (mut gaps, mut at) = (Gaps::default(), 0);
        while let Some(&Entry { tag, path, .. }) = tape.entries.get(at) {
            let cast = match steps[path as usize] {
                Step::Pass => None,
                Step::Leave => {
                    // This is the container's first child, and nothing has been dropped since the container.
                    at += tape.entries[at - 1].span() - 2;
                    continue;
                }
                Step::Cast(cast) => Some(cast),
                Step::Drop => {
                    at = gaps.drop(at, &mut tape.entries);
                    continue;
                }
                Step::Judge => {
                    let verdict = &known[path as usize].verdict;
                    match tag {
                        Tag::End => gaps.close(at, open.pop(), &mut tape.entries),
                        Tag::Object if verdict.keeps_object => open.push(gaps.open(at)),
                        Tag::List if verdict.keeps_list => open.push(gaps.open(at)),
                        _ if verdict.effect.ignore => {
                            at = gaps.drop(at, &mut tape.entries);
                            continue;
                        }
                        Tag::Object | Tag::List => open.push(gaps.open(at)),
                        _ => {}
                    }
                    if verdict.effect.no_index {
                        tape.entries[at].flags |= flag::UNINDEXED;
                    }
                    verdict.effect.cast
                }
            };
            if cast.is_some_and(|cast| cast.apply(text, tape, at).is_none()) {
                let known = &mut known[path as usize];
                if !(known.verdict.reaches_through && tape.entries[at].is_container()) {
                    misfit_paths.extend((known.misfits == 0).then_some(path));
                    known.misfits += 1;
                }
            }
            at += 1;
        }
        gaps.finish(tape);

        for path in misfit_paths.drain(..) {
            let Known { verdict, misfits, .. } = &mut known[path as usize];
            let (place, hint) = (spell(&tape.paths, path), verdict.effect.cast.map_or("", Cast::name));
            warnings.add(&format!("values at {place} that do not fit the hint {hint}"), std::mem::take(misfits));
        }
        tape
    }
}

/// Closes the gaps that dropped values leave, moving each stretch between two of them once.
#[derive(Default)]
struct Gaps {
    dropped: usize,
    /// The entries from here on have not moved.
    unmoved: usize,
}

impl Gaps {
    /// Drops the value at `at`, and gives the index after it.
    #[inline(always)]
    fn drop(&mut self, at: usize, entries: &mut [Entry]) -> usize {
        let span = entries[at].span();
        self.catch_up(at, entries);
        (self.dropped, self.unmoved) = (self.dropped + span, at + span);
        self.unmoved
    }

    #[inline(always)]
    fn catch_up(&self, end: usize, entries: &mut [Entry]) {
        if self.dropped > 0 && self.unmoved < end {
            entries.copy_within(self.unmoved..end, self.unmoved - self.dropped);
        }
    }

    #[inline(always)]
    fn open(&self, at: usize) -> (usize, usize) {
        (at - self.dropped, self.dropped)
    }

    /// Shortens the container whose `End` is at `at`. If something inside was dropped, its first entry has moved already.
    #[inline(always)]
    fn close(&self, at: usize, open: Option<(usize, usize)>, entries: &mut [Entry]) {
        if let Some((start, _)) = open.filter(|&(_, dropped)| dropped < self.dropped) {
            entries[start].value = (at - self.dropped - start) as u64;
        }
    }

    fn finish(self, tape: &mut TapeBuffer) {
        if self.dropped == 0 {
            return;
        }
        let len = tape.entries.len();
        self.catch_up(len, &mut tape.entries);
        tape.entries.truncate(len - self.dropped);
        let mut at = 0;
        for record in &mut tape.records {
            record.entry = at as u32;
            at += tape.entries[at].span();
        }
    }
}

/// Leaves out the records from the first on whose casts might take the side buffer past its 32-bit offsets.
fn refuse_oversized(tape: &mut TapeBuffer, failed: &mut Vec<Fault>) {
    let most_entries = (u32::MAX as usize).saturating_sub(tape.side.len()) / Cast::MOST_SIDE_BYTES;
    let first_fault = failed.len();
    while tape.entries.len() > most_entries
        && let Some(record) = tape.records.pop()
    {
        tape.entries.truncate(record.entry as usize);
        let cause = "a record with too many values for hints (--records splits a large document)";
        failed.insert(first_fault, Fault::new(FaultKind::Limit, record.start as usize, cause));
    }
}

/// The path as a rule would name it, cut to a length that suits a message.
fn spell(paths: &Paths, mut path: PathId) -> String {
    const MOST_STEPS: usize = 12;
    const LONGEST_KEY: usize = 80;
    let mut steps = Vec::new();
    while path != ROOT && steps.len() < MOST_STEPS {
        steps.push(match paths.name(path).map(|key| (key, key.char_indices().nth(LONGEST_KEY))) {
            Some((key, Some((cut, _)))) => key_path::spell(&key[..cut]) + "…",
            Some((key, None)) => key_path::spell(key),
            None => "?".to_owned(),
        });
        path = paths.parent(path);
    }
    steps.extend((path != ROOT).then(|| "…".to_owned()));
    steps.reverse();
    if steps.is_empty() { ".".to_owned() } else { steps.join(".") }
}
