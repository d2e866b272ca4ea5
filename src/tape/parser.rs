//! Joins the fast path and the reference: one parses, and the other confirms its refusals and checks samples.

use std::ops::Range;

use super::buffer::{Entry, Mark, Tag, TapeBuffer, TapeRef};
use super::follower::{Follower, Frame, Nobody};
use super::rules::Rules;
use super::run::Run;
use super::scanner::{Scanner, mismatch};
use super::walk::Walk;
use super::{number, reference};
use crate::error::{Fault, Result};
use crate::index::{Backend, Engine, Indexer};
use crate::simd::Isa;

/// One worker's parser.
pub(crate) struct Parser {
    pub rules: Rules,
    /// More text will follow, so a refusal near the end is expected and not worth the reference's time.
    pub text_is_partial: bool,
    backend: Backend,
    isa: Option<Isa>,
    scanner: Scanner,
    frames: Vec<Frame>,
    /// Stretches to cross-check, last first. Each begins at the first record that starts at or after its start.
    samples: Vec<Range<usize>>,
    /// The end of the stretch that is being checked.
    check_until: usize,
    reference_tape: TapeBuffer,
    /// Bytes that have been cross-checked.
    pub verified: u64,
    /// How many times U+FFFD was written for something invalid.
    pub replaced: u64,
}

impl Parser {
    pub fn new(engine: &Engine, rules: Rules) -> Result<Self> {
        Ok(Self {
            rules: rules.clamped(),
            text_is_partial: false,
            backend: engine.backend,
            isa: engine.isa,
            scanner: Scanner::new(engine.indexer()?, engine.backend, engine.isa),
            frames: Vec::new(),
            samples: Vec::new(),
            check_until: 0,
            reference_tape: TapeBuffer::default(),
            verified: 0,
            replaced: 0,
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

    /// Starts on a new text of under 4 GiB, with the stretches of it to cross-check, in order.
    pub fn begin(&mut self, samples: impl DoubleEndedIterator<Item = Range<usize>>) {
        self.scanner.forget();
        self.samples.clear();
        self.samples.extend(samples.rev());
        self.check_until = 0;
    }

    /// Appends the record that starts at `start`, and any that `run` allows after it, and gives the end of the last.
    /// No record may go past `limit`. After a fault the tape holds the records before the broken one.
    ///
    /// Calls for one text must move forward, and `start` must be outside any string.
    #[inline]
    pub fn parse(
        &mut self,
        text: &[u8],
        start: usize,
        limit: usize,
        run: Run,
        tape: &mut TapeBuffer,
    ) -> Result<usize, Fault> {
        self.walk(text, start..limit, run, tape, Nobody)?
            .or_else(|walked| self.confirm_refusal(&text[..limit], walked, tape))
    }

    /// The fast path alone. It gives the end of the last record, or how far it got in one that it declined.
    #[inline]
    fn walk(
        &mut self,
        text: &[u8],
        within: Range<usize>,
        mut run: Run,
        tape: &mut TapeBuffer,
        follower: impl Follower,
    ) -> Result<Result<usize, Range<usize>>, Fault> {
        let (start, limit) = (within.start, within.end);
        if let Some(sample) = self.samples.last() {
            run.stop = run.stop.min(sample.start);
            if start >= sample.start {
                self.start_sample(text, start);
            }
        }
        let Some(isa) = self.isa else { return Ok(Err(start..start)) };
        let (mark, is_checked) = (tape.mark(), start < self.check_until);
        if is_checked {
            run.stop = 0;
        }
        self.scanner.seek(text, start);
        let walked = isa.run(&mut Walk::new(
            (text, within),
            run,
            &self.rules,
            (&mut self.scanner, &mut self.frames),
            tape,
            follower,
        ));
        self.scanner.failure.take().map_or(Ok(()), Err)?;
        if let (Ok(end), true) = (&walked, is_checked) {
            self.check(TapeRef { text: &text[..limit], buffer: tape }, mark, start..*end)?;
        }
        Ok(walked)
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
        if walked.end.min(text.len()).saturating_sub(start) > self.rules.max_record_size {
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
        self.replaced += parsed.replaced;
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
        let differs = |&(found, wanted): &(&Entry, &Entry)| !same_entry((fast, found), (slow, wanted), is_whole);
        if let Some((found, _)) = found.iter().zip(wanted).find(differs) {
            return Err(mismatch(self.backend, "tape", record.start.max(found.start as usize)));
        }
        let same_end = parsed.is_ok_and(|parsed| parsed.end == record.end && parsed.replaced == 0);
        if found.len() < wanted.len() || is_whole && (!same_end || found.len() > wanted.len()) {
            return Err(mismatch(self.backend, "tape", record.start));
        }
        Ok(())
    }
}

/// A try at some records with the fast path alone, which a writer may follow.
pub(crate) struct Attempt<'a> {
    pub parser: &'a mut Parser,
    pub text: &'a [u8],
    /// From the first record's start to the limit for the last one's end.
    pub within: Range<usize>,
    pub run: Run,
    pub tape: &'a mut TapeBuffer,
}

/// How far an attempt came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The end of the last record.
    Ended(usize),
    /// The start of a record that needs [`Parser::parse`]. Those before it are on the tape.
    Declined(usize),
}

impl Attempt<'_> {
    #[inline]
    pub fn followed_by(&mut self, follower: impl Follower) -> Result<Reach, Fault> {
        let walked = self.parser.walk(self.text, self.within.clone(), self.run, self.tape, follower)?;
        Ok(walked.map_or_else(|walked| Reach::Declined(walked.start), Reach::Ended))
    }

    pub fn alone(&mut self) -> Result<Reach, Fault> {
        self.followed_by(Nobody)
    }
}

fn same_entry((a_tape, a): (TapeRef<'_>, &Entry), (b_tape, b): (TapeRef<'_>, &Entry), is_whole: bool) -> bool {
    let same_content = match b.tag {
        Tag::Escaped => a.tag == b.tag && a.len == b.len && a_tape.content(a) == b_tape.content(b),
        Tag::Object | Tag::List if !is_whole => true,
        _ => (a.len, a.value) == (b.len, b.value),
    };
    let (a_paths, b_paths) = (&a_tape.buffer.paths, &b_tape.buffer.paths);
    (a.tag, a.flags, a.start) == (b.tag, b.flags, b.start)
        && same_content
        && a_paths.name(a.path) == b_paths.name(b.path)
        && (a_paths.is_shared(a.path) || a_paths.name(a_paths.parent(a.path)) == b_paths.name(b_paths.parent(b.path)))
}
