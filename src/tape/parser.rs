//! Joins the fast path and the reference: one parses, and the other confirms its refusals and checks samples.

use std::ops::Range;

use super::buffer::{Mark, Record, TapeBuffer, TapeRef};
use super::capacity::{Capacity, LEAST_TEXT};
use super::entry::{Entry, Tag, flag};
use super::fragments::DenseRecords;
use super::number::{self, Number};
use super::reference;
use super::rules::Rules;
use super::scanner::{Scanner, mismatch};
use super::successors::Successors;
use super::tokenizer::Tokenizer;
use super::transitions::{RECORD_START, Transitions};
use super::walker::{OpenRecord, Walk, Walker};
use crate::error::{Fault, Result};
use crate::index::{Backend, Engine, Indexer};
use crate::simd::Isa;

/// One worker's parser.
pub(crate) struct RecordParser {
    pub rules: Rules,
    /// More text will follow, so a refusal near the end is expected and not worth the reference's time.
    pub text_is_partial: bool,
    /// The fast path declines a record that holds a newline.
    pub by_lines: bool,
    pub dense_records: DenseRecords,
    /// The tape may have a record that was deferred.
    pub has_deferred: bool,
    backend: Backend,
    isa: Option<Isa>,
    pub(super) scanner: Scanner,
    transitions: Transitions,
    /// What to cross-check, last first. Each sample begins at the first record that starts at or after its start.
    samples: Vec<Range<usize>>,
    /// The end of the sample that is being checked.
    check_until: usize,
    reference_tape: TapeBuffer,
    /// Bytes that have been cross-checked.
    pub verified: u64,
    /// How many times U+FFFD was written for something invalid.
    pub replaced: u64,
    /// Some record so far may not be compact JSON as it stands.
    pub has_met_loose_text: bool,
}

/// How far the fast path came.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The end of the last record.
    Ended(usize),
    /// From the start of a record that it declined to where it gave up. Those before it are on the tape.
    Declined(Range<usize>),
}

impl RecordParser {
    pub fn new(engine: &Engine, rules: Rules) -> Result<Self> {
        Ok(Self {
            rules: rules.clamped(),
            text_is_partial: false,
            by_lines: false,
            dense_records: DenseRecords::Whole,
            has_deferred: false,
            backend: engine.backend,
            isa: engine.isa,
            scanner: Scanner::new(engine.indexer()?, engine.backend, engine.isa),
            transitions: Transitions::default(),
            samples: Vec::new(),
            check_until: 0,
            reference_tape: TapeBuffer::default(),
            verified: 0,
            replaced: 0,
            has_met_loose_text: false,
        })
    }

    /// The fault of the backend and the reference disagreeing on `what`.
    pub fn mismatch(&self, what: &str, at: usize) -> Fault {
        mismatch(self.backend, what, at)
    }

    /// Lends out stage one between texts.
    pub fn indexer(&mut self) -> &mut dyn Indexer {
        self.scanner.indexer()
    }

    /// Starts on a new text of under 4 GiB, with the parts of it to cross-check, in order.
    pub fn begin(&mut self, samples: impl DoubleEndedIterator<Item = Range<usize>>) {
        self.scanner.forget();
        self.samples.clear();
        self.samples.extend(samples.rev());
        self.check_until = 0;
    }

    /// Appends the record that starts `within` and its `successors`, and gives the end of the last. No record may go
    /// past the end of `within`. After a fault the tape holds the records before the broken one.
    ///
    /// Calls for one text must move forward, and each must start outside any string.
    #[inline]
    pub fn parse(
        &mut self,
        text: &[u8],
        within: Range<usize>,
        successors: Successors,
        tape: &mut TapeBuffer,
    ) -> Result<usize, Fault> {
        match self.parse_fast(text, within.clone(), successors, tape)? {
            Reach::Ended(end) => Ok(end),
            Reach::Declined(walked) => self.confirm_refusal(&text[..within.end], walked, tape),
        }
    }

    /// As [`Self::parse`], with the fast path alone.
    #[inline]
    pub fn parse_fast(
        &mut self,
        text: &[u8],
        Range { start, end: limit }: Range<usize>,
        mut successors: Successors,
        tape: &mut TapeBuffer,
    ) -> Result<Reach, Fault> {
        if let Some(sample) = self.samples.last() {
            successors.stop = successors.stop.min(sample.start);
            if start >= sample.start {
                self.start_sample(text, start);
            }
        }
        let (mark, is_checked) = (tape.mark(), start < self.check_until);
        if is_checked {
            successors.stop = 0;
            if tape.samples.last().is_none_or(|sample| sample.end != self.check_until) {
                tape.samples.push(start..self.check_until);
            }
        }
        // Only the start of a deferred record can be cross-checked, so one in a longer sample comes whole.
        let may_defer = self.dense_records != DenseRecords::Whole && self.check_until < start + LEAST_TEXT;
        let capacity = if may_defer { Capacity::RECORD } else { Capacity::UNBOUNDED };
        let (reach, deferred) = match self.walk(text, start..limit, start, successors, capacity, tape)? {
            Walk::Stopped(reach) => (reach, None),
            Walk::Full(walked) => self.finish_dense(text, walked.start..limit, successors, tape)?,
        };
        if let (Reach::Ended(end), true) = (&reach, is_checked) {
            self.check(TapeRef { text: &text[..limit], buffer: tape }, mark, start..*end)?;
        }
        if let Some(record) = deferred {
            tape.entries.truncate(record.first as usize);
            tape.records.push(record);
            self.has_deferred = true;
        }
        Ok(reach)
    }

    /// As [`Self::parse`], for one record that is never deferred.
    pub fn parse_whole(&mut self, text: &[u8], within: Range<usize>, tape: &mut TapeBuffer) -> Result<usize, Fault> {
        let dense_records = std::mem::take(&mut self.dense_records);
        let parsed = self.parse(text, within, Successors::NONE, tape);
        self.dense_records = dense_records;
        parsed
    }

    /// Goes on with the dense record that starts `within`, whose first entries are on the tape. If it is to be
    /// deferred, gives the record, and leaves those entries for the cross-check.
    #[cold]
    fn finish_dense(
        &mut self,
        text: &[u8],
        within: Range<usize>,
        successors: Successors,
        tape: &mut TapeBuffer,
    ) -> Result<(Reach, Option<Record>), Fault> {
        let (start, first) = (within.start, tape.records.last().map_or(0, |record| record.entries().end));
        let mut alone = successors;
        alone.stop = 0;
        let checked = self.check_dense(text, within.clone(), alone)?;
        if let Some(Reach::Ended(end)) = checked {
            return Ok((Reach::Ended(end), Some(Record::new(first..first, start..end))));
        }
        tape.entries.truncate(first);
        match checked.map_or_else(
            || self.walk(text, within, start, alone, Capacity::UNBOUNDED, tape),
            |reach| Ok(Walk::Stopped(reach)),
        )? {
            Walk::Stopped(reach) => Ok((reach, None)),
            Walk::Full(_) => unreachable!("this walk has no bound"),
        }
    }

    /// Runs the fast path from `from`. If that is inside the record that starts `within`, the tape has only the leaf
    /// that ends there.
    #[inline]
    pub(super) fn walk(
        &mut self,
        text: &[u8],
        Range { start, end: limit }: Range<usize>,
        from: usize,
        successors: Successors,
        capacity: Capacity,
        tape: &mut TapeBuffer,
    ) -> Result<Walk, Fault> {
        let Some(isa) = self.isa else { return Ok(Walk::Stopped(Reach::Declined(start..start))) };
        self.transitions.prepare(&tape.paths, self.by_lines);
        let (first_entry, last) = if from == start {
            self.scanner.seek(start);
            (tape.entries.len(), RECORD_START)
        } else {
            (0, self.transitions.unlearned(tape.entries[0].path, &tape.paths))
        };
        let walk = isa.run(Walker {
            tokenizer: Tokenizer {
                text,
                at: from,
                rules: &self.rules,
                scanner: &mut self.scanner,
                has_met_loose_text: &mut self.has_met_loose_text,
            },
            transitions: &mut self.transitions,
            capacity,
            known_paths: tape.paths.count(),
            tape,
            record: OpenRecord { start, first_entry, limit, most: self.rules.max_record_size, successors },
            last,
            by_lines: self.by_lines,
        });
        self.scanner.failure.take().map_or(Ok(walk), Err)
    }

    #[cold]
    fn start_sample(&mut self, text: &[u8], start: usize) {
        let len = self.samples.pop().map_or(0, |sample| sample.len());
        let until = start.saturating_add(len).min(text.len());
        if until > self.check_until {
            self.verified += (until - start.max(self.check_until)) as u64;
            self.check_until = until;
            if self.isa.is_some() {
                self.scanner.audit(text, start, until);
            }
        }
    }

    /// The fast path, if there is one, declines what is wrong and what needs a replacement character. Anything else is
    /// its own fault.
    #[cold]
    fn confirm_refusal(&mut self, text: &[u8], walked: Range<usize>, tape: &mut TapeBuffer) -> Result<usize, Fault> {
        let start = walked.start;
        if walked.end.min(text.len()).min(self.scanner.sound_until()).saturating_sub(start)
            > self.rules.surely_too_large()
        {
            return Err(self.rules.too_large(start));
        }
        if self.isa.is_some() && self.text_is_partial && walked.end + number::MAX_LEN >= text.len() {
            return Err(reference::expected("more text", text, text.len()));
        }
        let mark = tape.mark();
        let parsed = reference::parse(text, start, &self.rules, tape).inspect_err(|_| tape.rewind(mark))?;
        if parsed.replaced == 0 && self.isa.is_some() {
            return Err(mismatch(self.backend, "validity of the record", start));
        }
        // The readers' decoders are the same on every backend.
        let made = TapeRef { text, buffer: tape };
        let sampled = tape.entries[mark.entries..].iter().filter(|entry| !entry.has(flag::MADE));
        let mut sampled = sampled.take_while(|entry| (entry.start as usize) < self.check_until);
        if let Some(entry) = sampled.find(|entry| !decodes_alike(made, entry, &self.rules)) {
            return Err(mismatch(self.backend, "value", entry.start as usize));
        }
        self.replaced += parsed.replaced;
        self.has_met_loose_text = true;
        Ok(parsed.end)
    }

    /// Compares the record at `mark` with the reference's. Of a record that outlasts the sample, it compares the start.
    #[cold]
    fn check(&mut self, fast: TapeRef<'_>, mark: Mark, record: Range<usize>) -> Result<(), Fault> {
        let is_whole = record.end <= self.check_until;
        let text = if is_whole { fast.text } else { &fast.text[..self.check_until] };
        self.reference_tape.clear();
        let parsed = reference::parse(text, record.start, &self.rules, &mut self.reference_tape);
        let slow = TapeRef { text, buffer: &self.reference_tape };
        let (found, mut wanted) = (&fast.buffer.entries[mark.entries..], &slow.buffer.entries[..]);
        if !is_whole {
            // The cut may have shortened the last number.
            wanted = &wanted[..wanted.len().saturating_sub(1)];
        }
        for (found, wanted) in found.iter().zip(wanted) {
            if !same_entry((fast, found), (slow, wanted)) || !decodes_alike(fast, found, &self.rules) {
                return Err(mismatch(self.backend, "tape", record.start.max(found.start as usize)));
            }
        }
        let same_end = parsed.is_ok_and(|parsed| parsed.end == record.end && parsed.replaced == 0);
        if found.len() < wanted.len() || is_whole && (!same_end || found.len() > wanted.len()) {
            return Err(mismatch(self.backend, "tape", record.start));
        }
        Ok(())
    }
}

/// Compares two entries, and the steps of their paths that the entries before them do not have.
fn same_entry((a_tape, a): (TapeRef<'_>, &Entry), (b_tape, b): (TapeRef<'_>, &Entry)) -> bool {
    fn new_steps<'t>(tape: TapeRef<'t>, entry: &Entry) -> impl Iterator<Item = Option<&'t str>> {
        let paths = &tape.buffer.paths;
        let count = (paths.depth(entry.path) + 1).saturating_sub(entry.kept());
        std::iter::successors(Some(entry.path), |&path| Some(paths.parent(path)))
            .take(count)
            .map(|path| paths.name(path))
    }
    a.with_path(b.path) == *b && new_steps(a_tape, a).eq(new_steps(b_tape, b))
}

/// Whether a reader gets the value that the reference finds in the entry's text.
fn decodes_alike(tape: TapeRef<'_>, entry: &Entry, rules: &Rules) -> bool {
    match entry.tag() {
        Tag::Escaped => reference::string(tape.text, entry.start as usize - 1, rules)
            .is_some_and(|content| content == tape.content(entry, &mut Vec::new())),
        tag if tag.is_number() => {
            match (tape.number(entry), reference::number(&String::from_utf8_lossy(tape.spelling(entry)))) {
                (Number::Float(found), Number::Float(wanted)) => found.to_bits() == wanted.to_bits(),
                (found, wanted) => found == wanted,
            }
        }
        _ => true,
    }
}
