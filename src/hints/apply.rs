//! Applies hints to a tape, in place and in one pass.

use super::cast::Cast;
use super::matcher::{Matcher, Progress, Verdict};
use super::step::{Action, Step};
use crate::error::{Fault, FaultKind};
use crate::key_path;
use crate::simd::cold_path;
use crate::stage::{Stage, Tally};
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, Tag, TapeBuffer, TapeRef, Timestamp};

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
        let steps = &*steps.update(paths, |_, path| {
            let verdict = &known[path as usize].verdict;
            let is_reached = path == ROOT || known[paths.parent(path) as usize].verdict.acts_inside;
            if is_reached { Step::new(verdict, matcher.ignores_something && verdict.acts_inside) } else { Step::LEAVE }
        });

        let (mut gaps, mut next) = (Gaps::default(), 0);
        let is_due = |entry: &Entry| steps[entry.path as usize].concerns(entry);
        while let Some(at) = tape.entries[next..].iter().position(is_due).map(|ahead| next + ahead) {
            let Entry { tag, path, .. } = tape.entries[at];
            let step = &steps[path as usize];
            next = at + 1;
            if step.action != Action::Change {
                let verdict = &known[path as usize].verdict;
                match (step.action, tag) {
                    // This is the container's first child, and nothing has been dropped since the container.
                    (Action::Leave, _) => next = at + tape.entries[at - 1].span() - 2,
                    (_, Tag::End) => gaps.close(at, open.pop(), &mut tape.entries),
                    (_, Tag::Object) if verdict.keeps_object => open.push(gaps.open(at)),
                    (_, Tag::List) if verdict.keeps_list => open.push(gaps.open(at)),
                    _ if verdict.effect.ignore => {
                        next = gaps.drop(at, steps, &mut tape.entries);
                        continue;
                    }
                    (_, Tag::Object | Tag::List) => open.push(gaps.open(at)),
                    _ => {}
                }
            }
            if step.cast_for(tag).is_some_and(|cast| cast.apply(text, tape, at).is_none()) {
                let known = &mut known[path as usize];
                if !(known.verdict.reaches_through && tape.entries[at].is_container()) {
                    misfit_paths.extend((known.misfits == 0).then_some(path));
                    known.misfits += 1;
                }
            }
            if step.flags != 0 && takes_flags(TapeRef { text, buffer: tape }, &tape.entries[at]) {
                tape.entries[at].flags |= step.flags;
            }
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

#[inline(always)]
fn takes_flags(tape: TapeRef<'_>, entry: &Entry) -> bool {
    match entry.tag {
        Tag::String | Tag::Escaped => Timestamp::is_plausible(tape.content(entry)),
        tag => matches!(tag, Tag::Int | Tag::Float | Tag::BigInt | Tag::Decimal),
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
    /// Drops the value at `at` and those right after it that go too, and gives the index after them.
    #[inline(always)]
    fn drop(&mut self, at: usize, steps: &[Step], entries: &mut [Entry]) -> usize {
        let mut end = at + entries[at].span();
        while let Some(entry) = entries.get(end).filter(|entry| steps[entry.path as usize].action == Action::Drop) {
            // As a branch, this lets the CPU run ahead without waiting for each entry.
            if entry.is_container() {
                cold_path();
                end += entry.value as usize;
            }
            end += 1;
        }
        self.catch_up(at, entries);
        (self.dropped, self.unmoved) = (self.dropped + end - at, end);
        end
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
