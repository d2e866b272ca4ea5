//! Encodes records while the walker reads them, and takes that back where the tape would give other bytes.

use super::encoder::{Encoder, Size};
use super::feed::{Last, Live};
use super::fields::Fields;
use super::run::Checkpoint;
use super::{Dialect, sneller};
use crate::error::Fault;
use crate::hints::HintStage;
use crate::output::Followed;
use crate::tape::{Attempt, Reach, TapeRef};

/// A record's size must be known before it is written, and a walk past the usual size is work thrown away. After a
/// large record, this many are therefore measured first, by the length of their line.
const MEASURED: usize = 1024;
/// That costs too much once the first few turn out to be under this size on average.
const FEW: usize = 64;
const LEAST_MEAN_LEN: usize = 400;
/// Where measuring is no use, this many batches after a large record are written from the tape.
const UNFOLLOWED: u8 = 8;

pub(super) struct Following {
    /// The state before the first record on the tape.
    checkpoint: (Checkpoint, sneller::Counts),
    records_to_measure: usize,
    /// Of those that have been measured since the last large record.
    measured_len: usize,
    is_measuring_of_use: bool,
    batches_to_skip: u8,
}

impl Default for Following {
    fn default() -> Self {
        let (checkpoint, measured_len, batches_to_skip) = Default::default();
        Self { checkpoint, records_to_measure: 1, measured_len, is_measuring_of_use: true, batches_to_skip }
    }
}

impl Following {
    /// A record that outlasts a window is the first of the next.
    pub fn start_window(&mut self) {
        self.records_to_measure = self.records_to_measure.max(1);
    }

    pub fn expect_large(&mut self) {
        if self.is_measuring_of_use {
            (self.records_to_measure, self.measured_len) = (MEASURED, 0);
        } else {
            (self.records_to_measure, self.batches_to_skip) = (0, UNFOLLOWED);
        }
    }

    fn count_usual(&mut self, len: usize) {
        (self.records_to_measure, self.measured_len) = (self.records_to_measure - 1, self.measured_len + len);
        if self.records_to_measure == MEASURED - FEW && self.measured_len < FEW * LEAST_MEAN_LEN {
            self.give_up_measuring();
        }
    }

    fn give_up_measuring(&mut self) {
        // The guess at a window's start says little.
        if std::mem::take(&mut self.records_to_measure) > 1 {
            (self.is_measuring_of_use, self.batches_to_skip) = (false, UNFOLLOWED);
        }
    }

    pub fn after_batch(&mut self) {
        self.batches_to_skip = self.batches_to_skip.saturating_sub(1);
    }
}

impl Encoder {
    /// As [`crate::output::Writer::follow`].
    pub fn follow(
        &mut self,
        attempt: &mut Attempt<'_>,
        mut hints: Option<&mut HintStage<'_>>,
    ) -> Result<Followed, Fault> {
        if attempt.tape.records.is_empty() {
            // A check compares with the tape, which would lack the hints. Each kind of walker is much code.
            let is_plain = self.checked_for.is_none() && self.options.dialect == Dialect::Standard;
            let suits_hints = hints.as_deref().is_none_or(|hints| is_plain && hints.is_worth_following());
            if self.following.batches_to_skip > 0 || self.isa.is_none() || !suits_hints {
                return Ok(Followed::Not(attempt.within.start));
            }
            hints.iter_mut().for_each(|hints| hints.start_batch());
            if self.following.records_to_measure > 0 {
                return self.follow_measured(attempt, hints);
            }
            self.note_checkpoint();
        }
        attempt.run.largest = self.large();
        let (last, mark) = (self.last(), attempt.tape.mark());
        let end = match self.walk(attempt, hints)? {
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
    fn follow_measured(
        &mut self,
        attempt: &mut Attempt<'_>,
        hints: Option<&mut HintStage<'_>>,
    ) -> Result<Followed, Fault> {
        let (start, rest) = (attempt.within.start, &attempt.text[attempt.within.clone()]);
        let line = &rest[..rest.len().min(self.options.align / 3 + 1)];
        let size = self.size_of(memchr::memchr(b'\n', line).unwrap_or(line.len()));
        let before = (size != Size::Usual).then(|| self.values.fields.run.save(&self.values.fields.encoded));
        self.make_way(size);
        self.note_checkpoint();
        attempt.run.largest = if size == Size::Usual { self.large() } else { usize::MAX };
        attempt.run.stop = 0;
        let (last, mark) = (self.last(), attempt.tape.mark());
        if let Reach::Ended(end) = self.walk(attempt, hints)? {
            if self.size_of(end - start) == size {
                match size {
                    Size::Usual => self.following.count_usual(end - start),
                    _ => self.following.expect_large(),
                }
                return self.keep_one(attempt, last).map(|_| Followed::To { end, ends_batch: true });
            }
            attempt.tape.rewind(mark);
            self.take_back();
        }
        before.into_iter().for_each(|before| self.values.fields.restore(before));
        self.following.give_up_measuring();
        Ok(Followed::Not(start))
    }

    /// Runs the attempt. If a record is declined, all that is on the tape is taken back.
    fn walk(&mut self, attempt: &mut Attempt<'_>, hints: Option<&mut HintStage<'_>>) -> Result<Reach, Fault> {
        self.prepare(attempt.text);
        if hints.is_some() {
            attempt.run.largest = attempt.run.largest.min(HintStage::LARGEST_FOLLOWED);
        }
        let (values, before) = (&mut self.values, attempt.tape.records.len());
        let reach = match (self.options.dialect, hints) {
            (Dialect::Standard, None) => attempt.followed_by(Live::<false>::new(values)),
            (Dialect::Standard, Some(hints)) => attempt.followed_by(hints.before(Live::<false>::new(values))),
            (Dialect::Sneller, _) => attempt.followed_by(Live::<true>::new(values)),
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
        run.note(encoded, &mut self.following.checkpoint.0);
        self.following.checkpoint.1 = self.values.sneller.counts;
    }

    fn take_back(&mut self) {
        self.values.sneller.drop_open();
        self.values.fields.go_back(&self.following.checkpoint.0);
        self.values.sneller.counts = self.following.checkpoint.1;
    }
}
