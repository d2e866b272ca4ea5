//! Applies hints to a tape, in place and in one pass.

use super::cast::Cast;
use super::precedence::RuleSet;
use super::step::{Action, Step};
use super::verdicts::Verdicts;
use crate::error::{Fault, FaultKind};
use crate::legacy::{ByPath, Entry, Tag, TapeBuffer, TapeRef, Timestamp};
use crate::legacy::{Stage, Tally};
use crate::simd::cold_path;
use crate::transform::{Flatten, Flattener};

/// One worker's hints.
pub(super) struct HintStage<'h> {
    flattener: Option<Flattener<'h>>,
    verdicts: Verdicts<'h>,
    /// Apart from the verdicts, so that those of all paths share a few cache lines.
    steps: ByPath<Step>,
    ignores_something: bool,
    /// For each open container that may shrink: where it will stand, and the entries dropped before it.
    open: Vec<(usize, usize)>,
}

impl<'h> HintStage<'h> {
    pub fn new(rules: &'h RuleSet, flatten: Option<&'h Flatten>) -> Self {
        let (steps, open) = Default::default();
        let ignores_something = rules.rules.iter().any(|rule| rule.effect.ignore);
        let flattener = flatten.map(Flattener::keeping_origins);
        Self { flattener, verdicts: Verdicts::new(rules), steps, ignores_something, open }
    }
}

impl Stage for HintStage<'_> {
    fn begin_window(&mut self) {
        self.flattener.iter_mut().for_each(Stage::begin_window);
    }

    fn discard_window(&mut self) {
        self.verdicts.watch_again();
    }

    fn apply<'a>(
        &'a mut self,
        text: &[u8],
        tape: &'a mut TapeBuffer,
        warnings: &mut Tally,
        failed: &mut Vec<Fault>,
    ) -> &'a mut TapeBuffer {
        if let Some(flattener) = &mut self.flattener {
            flattener.apply(text, tape, warnings, failed);
        }
        refuse_oversized(tape, failed);
        let (verdicts, open) = (&mut self.verdicts, &mut self.open);
        verdicts.update(&tape.paths, self.flattener.as_ref());
        verdicts.watch(&tape.entries, &tape.paths, self.flattener.as_ref(), warnings);
        let steps = &*self.steps.update(&tape.paths, |_, path| Step::new(verdicts.of(path), self.ignores_something));

        let (mut gaps, mut next) = (Gaps::default(), 0);
        let is_due = |entry: &Entry| steps[entry.path as usize].concerns(entry);
        while let Some(at) = tape.entries[next..].iter().position(is_due).map(|ahead| next + ahead) {
            let Entry { tag, path, .. } = tape.entries[at];
            let step = &steps[path as usize];
            next = at + 1;
            if step.action != Action::Change {
                match tag {
                    Tag::End => gaps.close(at, open.pop(), &mut tape.entries),
                    _ if step.drops(tag) => {
                        next = gaps.drop(at, steps, &mut tape.entries);
                        continue;
                    }
                    Tag::Object | Tag::List => open.push(gaps.open(at)),
                    _ => {}
                }
            }
            if let Some(cast) = step.cast_for(tag) {
                match cast.apply(tape.entries[at], text, tape) {
                    Some(entry) => tape.entries[at] = entry,
                    None => verdicts.count_misfit(path, tape.entries[at].is_container()),
                }
            }
            if step.flags != 0 && takes_flags(TapeRef { text, buffer: tape }, &tape.entries[at]) {
                tape.entries[at].flags |= step.flags;
            }
        }
        gaps.finish(tape);
        verdicts.report_misfits(&tape.paths, warnings);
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
