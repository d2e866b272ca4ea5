//! Turns a window's tapes into runs and blocks, record by record.

use super::feed::{self, Last};
use super::fields::Fields;
use super::outlook::Outlook;
use super::run::{Checkpoint, Encoded};
use super::values::Values;
use super::{Dialect, IonOptions, check, chunk, sneller};
use crate::error::Fault;
use crate::index::Backend;
use crate::simd::{Isa, with_isa};
use crate::stage::Tally;
use crate::tape::{Frame, Record, TapeRef, mismatch};

pub(super) struct Encoder {
    pub options: IonOptions,
    pub isa: Option<Isa>,
    /// The backend to blame, if each record is to be decoded again and compared.
    pub checked_for: Option<Backend>,
    pub values: Values,
    frames: Vec<Frame>,
    pub outlook: Outlook,
    /// The state before the first record on the tape, while the walker is followed.
    pub checkpoint: (Checkpoint, sneller::Counts),
}

/// What a record's size in JSON calls for before it is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    Usual,
    /// A block to itself.
    Large,
    /// It may fill a chunk, so it gets a table without others' keys.
    Huge,
}

impl Encoder {
    pub fn new(options: IonOptions, isa: Option<Isa>, checked_for: Option<Backend>) -> Self {
        let (values, frames, outlook, checkpoint) = Default::default();
        Self { options, isa, checked_for, values, frames, outlook, checkpoint }
    }

    /// Blocks are small so that chunks fill up.
    fn full_block(&self) -> usize {
        self.options.align / 128
    }

    /// The size over which a record gets a block to itself, and a table ends its run so that repeating it costs little.
    pub fn large(&self) -> usize {
        self.options.align / 8
    }

    pub fn size_of(&self, len: usize) -> Size {
        match len {
            _ if len > self.options.align / 3 => Size::Huge,
            _ if len > self.large() => Size::Large,
            _ => Size::Usual,
        }
    }

    pub fn make_way(&mut self, size: Size) {
        let fields = &mut self.values.fields;
        match size {
            Size::Usual => {}
            Size::Large => fields.run.end_block(&mut fields.encoded),
            Size::Huge => fields.end_run(),
        }
    }

    pub fn write(&mut self, tape: TapeRef<'_>) -> Result<(), Fault> {
        let (mut records, large) = (&tape.buffer.records[..], self.large());
        self.outlook.after_batch();
        while let Some(first) = records.first() {
            let size = self.size_of((first.end - first.start) as usize);
            if size != Size::Usual {
                self.outlook.expect_large();
                self.make_way(size);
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

    /// Makes room for the window, and has the hot loop stop after any record that may end a block or a run, or
    /// that is to be checked.
    pub fn prepare(&mut self, text: &[u8]) {
        if self.values.fields.encoded.data.is_empty() {
            // Growing step by step would start with small pages.
            self.values.make_room(text.len());
        }
        let Fields { run, encoded, .. } = &self.values.fields;
        self.values.pause_at = if self.checked_for.is_some() { 0 } else { run.block_start + self.full_block() };
        self.values.most_tables = encoded.tables.len() - run.table_len(encoded) + self.large() + 1;
    }

    /// Checks the last record that was written, and parts it from those before if it came out large.
    pub fn look_over(&mut self, tape: TapeRef<'_>, record: &Record, last: Last) -> Result<(), Fault> {
        let (IonOptions { align, dialect, .. }, is_swollen) = (self.options, self.is_swollen(&last));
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
        if is_swollen {
            run.split_block(run.block_records - 1, last.data, last.tables, encoded);
        }
        Ok(())
    }

    /// Whether so much has been written since `last` that it may need a chunk to itself, as after a transform or a
    /// cast.
    pub fn is_swollen(&self, last: &Last) -> bool {
        let Encoded { data, tables, .. } = self.encoded();
        (data.len() - last.data) + (tables.len() - last.tables) > 4 * self.large()
    }

    /// Ends the run or the block if it is full, and tells whether it was.
    pub fn end_if_full(&mut self) -> bool {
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
        self.outlook.start_window();
        self.values.sneller.drop_open();
        self.values.sneller.counts = sneller::Counts::default();
    }
}
