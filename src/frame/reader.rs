//! Holds the tape that the framer fills, and hands it on a batch at a time.

use std::ops::Range;

use super::parents::ParentValues;
use crate::error::{Fault, FaultKind};
use crate::tape::{BATCH, RecordParser, TapeBuffer};

/// Takes the records, a tape at a time.
pub(crate) trait Consumer {
    /// Takes a bad line, or gives its fault back.
    fn set_aside(&mut self, fault: Fault, _line: Range<usize>) -> Result<(), Fault> {
        Err(fault)
    }

    /// The bytes of JSON that it wants on each tape.
    fn batch_size(&self) -> usize {
        BATCH
    }

    fn flush(&mut self, _tape: &mut TapeBuffer, _parents: &mut ParentValues<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

/// A fault that ends a piece.
pub(crate) enum Halt {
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

pub(crate) struct Reader<'a> {
    pub text: &'a [u8],
    pub parser: &'a mut RecordParser,
    pub tape: &'a mut TapeBuffer,
    pub consumer: &'a mut dyn Consumer,
    pub parents: ParentValues<'a>,
    /// The end of the current batch.
    pub batch_end: usize,
}

impl<'a> Reader<'a> {
    pub fn new(
        text: &'a [u8],
        parser: &'a mut RecordParser,
        tape: &'a mut TapeBuffer,
        consumer: &'a mut dyn Consumer,
    ) -> Self {
        Self { text, parser, tape, consumer, parents: ParentValues::default(), batch_end: 0 }
    }

    /// Hands on the last batch. That is done after a fault too, since a record before it may fail in a transform.
    pub fn finish(&mut self, read: Result<(), Halt>) -> Result<(), Halt> {
        self.flush(usize::MAX).and(read)
    }

    /// Hands on the tape if the batch ends before `at`, unless its records still wait for a value of `--parent`.
    #[inline]
    pub fn flush_if_due(&mut self, at: usize) -> Result<(), Halt> {
        if at >= self.batch_end
            && self.tape.records.last().is_none_or(|last| self.parents.are_final(last.start as usize))
        {
            self.flush(at)?;
        }
        Ok(())
    }

    /// Hands on the tape, and starts a batch at `at`.
    fn flush(&mut self, at: usize) -> Result<(), Halt> {
        self.batch_end = at.saturating_add(self.consumer.batch_size());
        self.tape.is_verbatim = !self.parser.has_met_loose_text;
        let flushed = match std::mem::take(&mut self.parser.has_deferred) {
            _ if self.tape.records.is_empty() => Ok(()),
            false => self.consumer.flush(self.tape, &mut self.parents),
            true => self.flush_with_deferred(),
        };
        self.tape.clear();
        flushed.map_err(Halt::Fatal)
    }

    /// Hands on each deferred record in fragments, and the records between them as tapes of their own.
    #[cold]
    fn flush_with_deferred(&mut self) -> Result<(), Fault> {
        let Self { text, parser, tape, consumer, parents, .. } = self;
        let (entries, records) = (std::mem::take(&mut tape.entries), std::mem::take(&mut tape.records));
        for records in records.chunk_by(|record, next| !record.is_deferred() && !next.is_deferred()) {
            if records[0].is_deferred() {
                parser.read_deferred(text, &records[0], |fragment| {
                    fragment.is_verbatim = tape.is_verbatim;
                    consumer.flush(fragment, parents)
                })?;
            } else {
                tape.set_records(records, &entries);
                consumer.flush(tape, parents)?;
            }
        }
        Ok(())
    }
}
