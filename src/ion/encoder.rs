//! Turns a window's tapes into runs and blocks, record by record.

use super::fields::{Field, Fields};
use super::run::Encoded;
use super::values::Values;
use super::{Dialect, IonOptions, check, chunk, sneller};
use crate::error::Fault;
use crate::index::Backend;
use crate::simd::{Isa, with_isa};
use crate::stage::Tally;
use crate::tape::{ByPath, TapeRef, mismatch};

pub(super) struct Encoder {
    options: IonOptions,
    isa: Option<Isa>,
    /// The backend to blame, if each record is to be decoded again and compared.
    checked_for: Option<Backend>,
    fields: ByPath<Field>,
    values: Values,
}

impl Encoder {
    pub fn new(options: IonOptions, isa: Option<Isa>, checked_for: Option<Backend>) -> Self {
        Self { options, isa, checked_for, fields: ByPath::default(), values: Values::default() }
    }

    pub fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let (IonOptions { align, dialect, .. }, isa, values) = (self.options, self.isa, &mut self.values);
        // Blocks are small so that chunks fill up, and tables are bounded so that repeating one costs little.
        let (full_block, large) = (align / 128, align / 8);
        let fields = self.fields.update(&tape.buffer.paths, |_, _| Field::UNSEEN);
        let mut records = &tape.buffer.records[..];
        while let Some(first) = records.first() {
            // A large record gets a block to itself, and one that may fill a chunk gets a table without others' keys.
            match (first.end - first.start) as usize {
                len if len > align / 3 => values.fields.end_run(fields),
                len if len > large => values.fields.run.end_block(&mut values.fields.encoded),
                _ => {}
            }
            // The hot loop stops after any record that may end a block or a run, and before any large one.
            let block_end = if self.checked_for.is_some() { 0 } else { values.fields.run.block_start + full_block };
            let table_end = values.fields.encoded.tables.len();
            let (count, last_start) = match dialect {
                Dialect::Standard => with_isa(
                    isa,
                    #[inline(always)]
                    || values.write::<false>(tape, records, fields, block_end, large),
                ),
                Dialect::Sneller => with_isa(
                    isa,
                    #[inline(always)]
                    || values.write::<true>(tape, records, fields, block_end, large),
                ),
            }?;
            let last = &records[count - 1];
            records = &records[count..];
            let Fields { run, encoded, .. } = &mut values.fields;
            run.block_records += count as u64;
            let (data, table_len) = (&encoded.data[last_start..], run.table_len(encoded));
            if dialect == Dialect::Sneller && chunk::HEAD_OVERHEAD + table_len + data.len() > align {
                return Err(sneller::too_large(last));
            }
            if let Some(backend) = self.checked_for
                && !check::same_record(tape, tape.entries_of(last), data, &|id| run.name(id, &encoded.tables), dialect)
            {
                return Err(mismatch(backend, "Ion", last.start as usize));
            }
            if data.len() + (encoded.tables.len() - table_end) > 4 * large {
                // A transform made the record large. It may need a chunk to itself.
                run.split_block(run.block_records - 1, last_start, table_end, encoded);
            }
            if table_len > large {
                values.fields.end_run(fields);
            } else if encoded.data.len() - run.block_start >= full_block {
                run.end_block(encoded);
            }
        }
        values.sneller.report(warnings);
        Ok(())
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
        self.values.sneller = sneller::State::default();
        self.fields.clear();
    }
}
