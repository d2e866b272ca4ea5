//! Encodes records while the walker reads them, and takes that back where the tape would give other bytes.

use super::Dialect;
use super::encoder::{Encoder, Size};
use super::feed::{Last, Live};
use super::fields::Fields;
use crate::error::Fault;
use crate::output::Followed;
use crate::tape::{Attempt, Reach, TapeRef};

impl Encoder {
    /// As [`crate::output::Writer::follow`].
    pub fn follow(&mut self, attempt: &mut Attempt<'_>) -> Result<Followed, Fault> {
        if attempt.tape.records.is_empty() {
            if self.outlook.is_skipping() || self.isa.is_none() {
                return Ok(Followed::Not(attempt.within.start));
            }
            if self.outlook.is_measuring() {
                return self.follow_measured(attempt);
            }
            self.note_checkpoint();
        }
        attempt.run.largest = self.large();
        let (last, mark) = (self.last(), attempt.tape.mark());
        let end = match self.walk(attempt)? {
            Reach::Ended(end) => end,
            Reach::Declined(start) => return Ok(Followed::Not(start)),
        };
        if attempt.tape.records.len() == mark.records + 1 {
            return Ok(Followed::To { end, ends_batch: self.keep_one(attempt, last)? });
        }
        // A cast may have made one of them large, and where that one starts is not known.
        if self.is_swollen(&last) {
            attempt.tape.rewind(mark);
            self.take_back();
            return Ok(Followed::Not(attempt.within.start));
        }
        Ok(Followed::To { end, ends_batch: self.end_if_full() })
    }

    /// Follows one record, as a batch of its own.
    fn follow_measured(&mut self, attempt: &mut Attempt<'_>) -> Result<Followed, Fault> {
        let (start, rest) = (attempt.within.start, &attempt.text[attempt.within.clone()]);
        let line = &rest[..rest.len().min(self.options.align / 3 + 1)];
        let size = self.size_of(memchr::memchr(b'\n', line).unwrap_or(line.len()));
        let before = (size != Size::Usual).then(|| self.values.fields.run.save(&self.values.fields.encoded));
        self.make_way(size);
        self.note_checkpoint();
        attempt.run.largest = if size == Size::Usual { self.large() } else { usize::MAX };
        attempt.run.stop = 0;
        let (last, mark) = (self.last(), attempt.tape.mark());
        if let Reach::Ended(end) = self.walk(attempt)? {
            if self.size_of(end - start) == size {
                match size {
                    Size::Usual => self.outlook.count_usual(end - start),
                    _ => self.outlook.expect_large(),
                }
                return self.keep_one(attempt, last).map(|_| Followed::To { end, ends_batch: true });
            }
            attempt.tape.rewind(mark);
            self.take_back();
        }
        before.into_iter().for_each(|before| self.values.fields.restore(before));
        self.outlook.give_up_measuring();
        Ok(Followed::Not(start))
    }

    /// Runs the attempt. If a record is declined, all that is on the tape is taken back.
    fn walk(&mut self, attempt: &mut Attempt<'_>) -> Result<Reach, Fault> {
        self.prepare(attempt.text);
        let (values, before) = (&mut self.values, attempt.tape.records.len());
        let reach = match self.options.dialect {
            Dialect::Standard => attempt.followed_by(Live::<false>::new(values)),
            Dialect::Sneller => attempt.followed_by(Live::<true>::new(values)),
        }?;
        match reach {
            Reach::Ended(_) => values.fields.run.block_records += (attempt.tape.records.len() - before) as u64,
            Reach::Declined(_) => self.take_back(),
        }
        Ok(reach)
    }

    /// Finishes with a walk of one record, and tells whether that ended a block.
    fn keep_one(&mut self, attempt: &Attempt<'_>, last: Last) -> Result<bool, Fault> {
        if let Some(record) = attempt.tape.records.last() {
            self.look_over(TapeRef { text: attempt.text, buffer: attempt.tape }, record, last)?;
        }
        Ok(self.end_if_full())
    }

    fn last(&self) -> Last {
        let encoded = self.encoded();
        Last { data: encoded.data.len(), tables: encoded.tables.len() }
    }

    fn note_checkpoint(&mut self) {
        let Fields { run, encoded, .. } = &self.values.fields;
        run.note(encoded, &mut self.checkpoint.0);
        self.checkpoint.1 = self.values.sneller.counts;
    }

    fn take_back(&mut self) {
        self.values.sneller.drop_open();
        self.values.fields.go_back(&self.checkpoint.0);
        self.values.sneller.counts = self.checkpoint.1;
    }
}
