//! Has records parsed onto a tape, and hands that on a batch at a time.

use std::ops::Range;

use crate::error::{Fault, FaultKind};
use crate::output::Followed;
use crate::tape::{Attempt, Parser, Reach, Run, TapeBuffer};

/// The bytes of JSON whose tape is handed on at a time, so that text, tape and output stay in cache.
const BATCH: usize = 64 * 1024;

/// Takes the records, a tape at a time.
pub(super) trait Consumer {
    /// As [`crate::output::Writer::follow`].
    fn follow(&mut self, attempt: &mut Attempt<'_>) -> Result<Followed, Fault> {
        Ok(Followed::Not(attempt.within.start))
    }

    /// Takes a bad line, or gives its fault back.
    fn set_aside(&mut self, fault: Fault, _line: Range<usize>) -> Result<(), Fault> {
        Err(fault)
    }

    fn flush(&mut self, _tape: &mut TapeBuffer, _is_followed: bool) -> Result<(), Fault> {
        Ok(())
    }
}

/// A fault that ends a piece.
pub(super) enum Halt {
    /// In the text, so `--recover` can get past it.
    Damage(Fault),
    /// The end of a compressed stream that is cut short, under `--recover`.
    Cut(Fault),
    Fatal(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        if matches!(fault.kind, FaultKind::Mismatch | FaultKind::Backend) {
            Self::Fatal(fault)
        } else {
            Self::Damage(fault)
        }
    }
}

pub(super) struct Reader<'a> {
    pub text: &'a [u8],
    pub parser: &'a mut Parser,
    pub tape: &'a mut TapeBuffer,
    pub consumer: &'a mut dyn Consumer,
    /// The end of the current batch.
    pub batch_end: usize,
    /// The consumer has followed the records on the tape. It follows all of a batch or none.
    is_followed: bool,
}

impl<'a> Reader<'a> {
    pub fn new(
        text: &'a [u8],
        parser: &'a mut Parser,
        tape: &'a mut TapeBuffer,
        consumer: &'a mut dyn Consumer,
    ) -> Self {
        Self { text, parser, tape, consumer, batch_end: 0, is_followed: false }
    }

    /// Takes a run of records, and gives the end of the last.
    pub fn records(&mut self, within: Range<usize>, run: Run) -> Result<usize, Halt> {
        let Range { start: mut at, end: limit } = within;
        // A number may turn out to have been cut short, and be taken off the tape again. No run that starts with a
        // bracket has one.
        if let Some(b'{' | b'[') = self.text[..limit].get(at) {
            match self.offer(within, run)? {
                Reach::Ended(end) => return Ok(end),
                Reach::Declined(start) => at = start,
            }
        }
        self.stop_following(at)?;
        Ok(self.parser.parse(self.text, at, limit, run, self.tape)?)
    }

    /// The records before a fault are handed on too, since one of them may fail first.
    pub fn finish(&mut self, read: Result<(), Halt>) -> Result<(), Halt> {
        self.flush_if_due(usize::MAX).and(read)
    }

    #[inline]
    pub fn flush_if_due(&mut self, at: usize) -> Result<(), Halt> {
        if at >= self.batch_end {
            self.flush(at)?;
        }
        Ok(())
    }

    /// Hands on the tape, and starts a batch at `at`.
    fn flush(&mut self, at: usize) -> Result<(), Halt> {
        self.batch_end = at.saturating_add(BATCH);
        let is_followed = std::mem::take(&mut self.is_followed);
        let flushed = if self.tape.records.is_empty() { Ok(()) } else { self.consumer.flush(self.tape, is_followed) };
        self.tape.clear();
        flushed.map_err(Halt::Fatal)
    }

    /// Comes before a record that the consumer is not offered.
    pub fn stop_following(&mut self, at: usize) -> Result<(), Halt> {
        if self.is_followed { self.flush(at) } else { Ok(()) }
    }

    /// Offers the consumer to follow a run of records. It gives the end of the last, or else where one starts that is
    /// still to be parsed.
    fn offer(&mut self, within: Range<usize>, run: Run) -> Result<Reach, Halt> {
        if !self.is_followed && !self.tape.records.is_empty() {
            return Ok(Reach::Declined(within.start));
        }
        let attempt = &mut Attempt { parser: self.parser, text: self.text, within, run, tape: self.tape };
        let followed = self.consumer.follow(attempt);
        // Nothing is written twice, even after a fault.
        self.is_followed = !matches!(followed, Ok(Followed::Not(_)));
        match followed.map_err(Halt::Fatal)? {
            Followed::To { end, ends_batch } => {
                if ends_batch {
                    self.flush(end)?;
                }
                Ok(Reach::Ended(end))
            }
            Followed::Not(at) => Ok(Reach::Declined(at)),
        }
    }

    /// Takes a run of records with the fast path alone, followed or not.
    pub fn attempt(&mut self, within: Range<usize>, run: Run) -> Result<Reach, Halt> {
        match self.offer(within.clone(), run)? {
            Reach::Declined(at) if at == within.start => {
                Ok(Attempt { parser: self.parser, text: self.text, within, run, tape: self.tape }.alone()?)
            }
            reach => Ok(reach),
        }
    }
}
