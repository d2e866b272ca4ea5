//! Turns a window's tapes into runs and blocks, record by record.

use super::feed::{self, Last, Live};
use super::fields::Fields;
use super::run::{Checkpoint, Encoded};
use super::values::Values;
use super::{Dialect, IonOptions, check, chunk, sneller};
use crate::error::Fault;
use crate::hints::HintStage;
use crate::index::Backend;
use crate::output::Followed;
use crate::simd::{Isa, with_isa};
use crate::stage::Tally;
use crate::tape::{Attempt, Frame, Reach, Record, TapeRef, mismatch};

/// After a large record, the walker is not followed for this many batches: following one is work thrown away.
const WARY_BATCHES: u8 = 8;

pub(super) struct Encoder {
    options: IonOptions,
    isa: Option<Isa>,
    /// The backend to blame, if each record is to be decoded again and compared.
    checked_for: Option<Backend>,
    values: Values,
    frames: Vec<Frame>,
    /// The state before the first record on the tape, while the walker is followed.
    checkpoint: (Checkpoint, sneller::Counts),
    wary_batches: u8,
}

impl Encoder {
    pub fn new(options: IonOptions, isa: Option<Isa>, checked_for: Option<Backend>) -> Self {
        Self {
            options,
            isa,
            checked_for,
            values: Values::default(),
            frames: Vec::new(),
            checkpoint: Default::default(),
            wary_batches: 0,
        }
    }

    /// Blocks are small so that chunks fill up.
    fn full_block(&self) -> usize {
        self.options.align / 128
    }

    /// The size over which a record gets a block to itself, and a table ends its run so that repeating it costs little.
    fn large(&self) -> usize {
        self.options.align / 8
    }

    pub fn write(&mut self, tape: TapeRef<'_>) -> Result<(), Fault> {
        let (mut records, large) = (&tape.buffer.records[..], self.large());
        self.wary_batches = self.wary_batches.saturating_sub(1);
        while let Some(first) = records.first() {
            let (len, fields) = ((first.end - first.start) as usize, &mut self.values.fields);
            if len > large {
                self.wary_batches = WARY_BATCHES;
                // One that may fill a chunk gets a table without others' keys.
                if len > self.options.align / 3 { fields.end_run() } else { fields.run.end_block(&mut fields.encoded) }
            }
            self.prepare(tape.text);
            let (values, frames) = (&mut self.values, &mut self.frames);
            let (count, last) = match self.options.dialect {
                Dialect::Standard => with_isa(
                    self.isa,
                    #[inline(always)]
                    || feed::from_tape::<false>(values, frames, tape, records, large),
                ),
                Dialect::Sneller => with_isa(
                    self.isa,
                    #[inline(always)]
                    || feed::from_tape::<true>(values, frames, tape, records, large),
                ),
            }?;
            self.values.fields.run.block_records += count as u64;
            self.look_over(tape, &records[count - 1], last)?;
            self.end_if_full();
            records = &records[count..];
        }
        Ok(())
    }

    /// As [`crate::output::Writer::follow`].
    pub fn follow(
        &mut self,
        attempt: &mut Attempt<'_>,
        mut hints: Option<&mut HintStage<'_>>,
    ) -> Result<Followed, Fault> {
        let before = attempt.tape.records.len();
        // A check compares with the tape, which would lack the hints. Each kind of walker costs much code.
        let suits = |hints: &HintStage<'_>| {
            self.checked_for.is_none() && self.options.dialect == Dialect::Standard && hints.is_worth_following()
        };
        if before == 0 && (self.wary_batches > 0 || self.isa.is_none() || !hints.as_deref().is_none_or(suits)) {
            return Ok(Followed::Not(attempt.within.start));
        }
        let Fields { run, encoded, .. } = &self.values.fields;
        let last = Last { data: encoded.data.len(), tables: encoded.tables.len() };
        if before == 0 {
            run.note(encoded, &mut self.checkpoint.0);
            self.checkpoint.1 = self.values.sneller.counts;
            hints.iter_mut().for_each(|hints| hints.start_batch());
        }
        self.prepare(attempt.text);
        attempt.run.largest = self.large();
        let reach = match (self.options.dialect, hints) {
            (Dialect::Standard, None) => attempt.followed_by(Live::<false>::new(&mut self.values)),
            (Dialect::Standard, Some(hints)) => attempt.followed_by(hints.before(Live::<false>::new(&mut self.values))),
            (Dialect::Sneller, _) => attempt.followed_by(Live::<true>::new(&mut self.values)),
        };
        let end = match reach? {
            Reach::Ended(end) => end,
            Reach::Declined(start) => {
                self.values.sneller.drop_open();
                self.values.fields.go_back(&self.checkpoint.0);
                self.values.sneller.counts = self.checkpoint.1;
                return Ok(Followed::Not(start));
            }
        };
        let (tape, records) = (TapeRef { text: attempt.text, buffer: attempt.tape }, &attempt.tape.records[before..]);
        self.values.fields.run.block_records += records.len() as u64;
        // No record that is followed is large, so only a check has anything to look at.
        if self.checked_for.is_some() {
            self.look_over(tape, &records[0], last)?;
        }
        Ok(Followed::To { end, ends_batch: self.end_if_full() })
    }

    /// Makes room for the window, and has the hot loop stop after any record that may end a block or a run, or that is to be checked.
    fn prepare(&mut self, text: &[u8]) {
        if self.values.fields.encoded.data.is_empty() {
            // Growing step by step would start with small pages.
            self.values.make_room(text.len());
        }
        let Fields { run, encoded, .. } = &self.values.fields;
        self.values.pause_at = if self.checked_for.is_some() { 0 } else { run.block_start + self.full_block() };
        self.values.most_tables = encoded.tables.len() - run.table_len(encoded) + self.large() + 1;
    }

    /// Checks the last record that was written, and parts it from those before if it came out large.
    fn look_over(&mut self, tape: TapeRef<'_>, record: &Record, last: Last) -> Result<(), Fault> {
        let (IonOptions { align, dialect, .. }, large) = (self.options, self.large());
        let Fields { run, encoded, .. } = &mut self.values.fields;
        let data = &encoded.data[last.data..];
        if dialect == Dialect::Sneller && chunk::HEAD_OVERHEAD + run.table_len(encoded) + data.len() > align {
            return Err(sneller::too_large(record));
        }
        if let Some(backend) = self.checked_for
            && !check::same_record(tape, tape.entries_of(record), data, &|id| run.name(id, &encoded.tables), dialect)
        {
            return Err(mismatch(backend, "Ion", record.start as usize));
        }
        if data.len() + (encoded.tables.len() - last.tables) > 4 * large {
            // A transform made the record large. It may need a chunk to itself.
            run.split_block(run.block_records - 1, last.data, last.tables, encoded);
        }
        Ok(())
    }

    /// Ends the run or the block if it is full, and tells whether it was.
    fn end_if_full(&mut self) -> bool {
        let (full_block, large, fields) = (self.full_block(), self.large(), &mut self.values.fields);
        if fields.run.table_len(&fields.encoded) > large {
            fields.end_run();
        } else if fields.encoded.data.len() - fields.run.block_start >= full_block {
            fields.run.end_block(&mut fields.encoded);
        } else {
            return false;
        }
        true
    }

    pub fn report(&mut self, warnings: &mut Tally) {
        if self.options.dialect == Dialect::Sneller {
            self.values.sneller.report(warnings);
        }
    }

    pub fn seal(&mut self) {
        let Fields { run, encoded, .. } = &mut self.values.fields;
        run.end_run(encoded);
    }

    pub fn encoded(&self) -> &Encoded {
        &self.values.fields.encoded
    }

    /// Starts on the next window.
    pub fn restart(&mut self) {
        self.values.fields.restart();
        self.values.sneller.drop_open();
        self.values.sneller.counts = sneller::Counts::default();
    }
}
