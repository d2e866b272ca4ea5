//! Applies hints to a tape, in place and in one pass.

use super::cast::Cast;
use super::guide::Guide;
use super::matcher::Matcher;
use super::step::{Action, Step};
use crate::error::{Fault, FaultKind};
use crate::simd::cold_path;
use crate::stage::{Stage, Tally};
use crate::tape::{ByPath, Entry, Paths, Tag, TapeBuffer, TapeRef, Timestamp};

/// One worker's hints.
pub(crate) struct HintStage<'h> {
    pub(super) guide: Guide<'h>,
    /// Apart from the guide's verdicts, so that those of all paths share a few cache lines.
    pub(super) steps: ByPath<Step>,
    /// For each open container that may shrink: where it will stand, and the entries dropped before it.
    open: Vec<(usize, usize)>,
    /// The casts and the entries in batches that a writer followed.
    pub(super) followed: (usize, usize),
}

impl<'h> HintStage<'h> {
    pub(super) fn new(matcher: &'h Matcher) -> Self {
        let (steps, open, followed) = Default::default();
        Self { guide: Guide::new(matcher), steps, open, followed }
    }

    #[inline]
    pub(super) fn meet(&mut self, paths: &Paths) {
        self.guide.meet(paths);
        self.steps.update(paths, |earlier, path| Step::new(earlier, &self.guide, paths, path));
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
        refuse_oversized(tape, failed);
        self.start_batch();
        self.meet(&tape.paths);
        let (guide, steps, open) = (&mut self.guide, &self.steps[..], &mut self.open);

        let (mut gaps, mut next) = (Gaps::default(), 0);
        let is_due = |entry: &Entry| steps[entry.path as usize].concerns(entry);
        while let Some(at) = tape.entries[next..].iter().position(is_due).map(|ahead| next + ahead) {
            let Entry { tag, path, .. } = tape.entries[at];
            let step = &steps[path as usize];
            next = at + 1;
            if step.action != Action::Change {
                match (step.action, tag) {
                    // This is the container's first child, and nothing has been dropped since the container.
                    (Action::Leave, _) => next = at + tape.entries[at - 1].span() - 2,
                    (_, Tag::End) => gaps.close(at, open.pop(), &mut tape.entries),
                    _ if step.drops(tag) => {
                        next = gaps.drop(at, steps, &mut tape.entries);
                        continue;
                    }
                    (_, Tag::Object | Tag::List) => open.push(gaps.open(at)),
                    _ => {}
                }
            }
            if let Some(cast) = step.cast_for(tag) {
                tape.entries[at] = guide.cast(cast, tape.entries[at], text, tape);
            }
            if step.flags != 0 && takes_flags(TapeRef { text, buffer: tape }, &tape.entries[at]) {
                tape.entries[at].flags |= step.flags;
            }
        }
        gaps.finish(tape);
        guide.report_misfits(&tape.paths, warnings);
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

    /// Shortens the container whose `End` is at `at`. If something inside was dropped, its first entry has moved
    /// already.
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
