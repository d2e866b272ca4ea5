//! Turns a window's tapes into runs and bundles, record by record.

use std::mem::take;

use super::run::Encoded;
use super::values::{Lengths, ValueEncoder};
use super::{Dialect, IonOptions, check, chunk, sneller};
use crate::append;
use crate::error::Fault;
use crate::index::{Backend, Engine};
use crate::simd::{Isa, with_isa};
use crate::tally::Tally;
use crate::tape::{Record, TapeRef, mismatch};

/// The leaves that are checked of a record that outlasts its sample.
const SAMPLED_LEAVES: usize = 32;

pub(super) struct Encoder {
    options: IonOptions,
    isa: Option<Isa>,
    backend: Backend,
    values: ValueEncoder,
    pub encoded: Encoded,
    /// The lengths before a record that has come in part, and goes on in the next fragment.
    unfinished: Option<Lengths>,
}

impl Encoder {
    pub fn new(options: IonOptions, engine: &Engine) -> Self {
        let (values, encoded) = (ValueEncoder::new(engine.isa), Encoded::default());
        Self { options, isa: engine.isa, backend: engine.backend, values, encoded, unfinished: None }
    }

    /// Bundles are small so that chunks fill up.
    fn full_bundle(&self) -> usize {
        self.options.align / 128
    }

    /// The size over which a record gets a bundle to itself, and a table ends its run so that repeating it costs little.
    fn large(&self) -> usize {
        self.options.align / 8
    }

    pub fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        if self.encoded.data.is_empty() {
            // Growing step by step would start with small pages.
            append::reserve(&mut self.encoded.data, tape.text.len());
        }
        let (mut records, mut samples, large) = (&tape.buffer.records[..], &tape.buffer.samples[..], self.large());
        while let Some(first) = records.first() {
            samples = &samples[samples.partition_point(|sample| sample.end <= first.start as usize)..];
            let sample = samples.first().cloned().unwrap_or(usize::MAX..usize::MAX);
            let is_usual = |record: &Record| record.range().len() <= large && (record.start as usize) < sample.start;
            let usual = records.iter().take_while(|record| is_usual(record)).count();
            let taken;
            (taken, records) = records.split_at(usual.max(1));
            let len = if self.unfinished.is_some() { 0 } else { first.range().len() };
            if len > self.options.align / 3 {
                // It may fill a chunk, so it gets a table without others' keys.
                self.values.fields.end_run(&mut self.encoded);
            } else if len > large {
                self.values.fields.run.end_bundle(&mut self.encoded);
            }
            let leaves = if first.end as usize <= sample.end { usize::MAX } else { SAMPLED_LEAVES };
            self.write_records(tape, taken, sample.contains(&(first.start as usize)).then_some(leaves))?;
        }
        let (times, numbers) = (take(&mut self.values.times.shortened), take(&mut self.values.rounded));
        warnings.add("timestamps that lost digits below a microsecond in the Sneller dialect", times);
        warnings.add("numbers that were rounded to a double in the Sneller dialect", numbers);
        Ok(())
    }

    /// Writes records that may share a bundle. With `checked_leaves`, there is only one, and it is decoded again.
    fn write_records(
        &mut self,
        tape: TapeRef<'_>,
        mut records: &[Record],
        checked_leaves: Option<usize>,
    ) -> Result<(), Fault> {
        let (IonOptions { align, dialect, .. }, full_bundle, large) = (self.options, self.full_bundle(), self.large());
        let Self { values, encoded, unfinished, .. } = self;
        while !records.is_empty() {
            let run = &values.fields.run;
            let tables = encoded.tables.len() - run.table_len(encoded) + large + 1;
            let pause = Lengths { data: run.bundle_start + full_bundle, tables };
            let (count, last) = match dialect {
                Dialect::Standard => with_isa(
                    self.isa,
                    #[inline(always)]
                    || values.write::<false>(tape, records, pause, encoded),
                ),
                Dialect::Sneller => with_isa(
                    self.isa,
                    #[inline(always)]
                    || values.write::<true>(tape, records, pause, encoded),
                ),
            }?;
            let last = unfinished.take().unwrap_or(last);
            if tape.buffer.stays_open > 0 {
                *unfinished = Some(last);
                break;
            }
            let (record, run, bytes) = (&records[count - 1], &mut values.fields.run, &encoded.data[last.data..]);
            records = &records[count..];
            run.bundle_records += count as u64;
            if dialect == Dialect::Sneller && chunk::HEAD_OVERHEAD + run.table_len(encoded) + bytes.len() > align {
                return Err(sneller::too_large(record));
            }
            let (leaves, name) = ((tape, tape.entries_of(record)), |id| run.name(id, &encoded.tables));
            if checked_leaves.is_some_and(|most| !check::same_record(leaves, most, bytes, &name, dialect)) {
                return Err(mismatch(self.backend, "Ion", record.start as usize));
            }
            // After a transform or a cast, a record that looked small may need a chunk to itself.
            if bytes.len() + (encoded.tables.len() - last.tables) > 4 * large {
                run.split_bundle(run.bundle_records - 1, last.data, last.tables, encoded);
            }
            if encoded.tables.len() >= pause.tables {
                values.fields.end_run(encoded);
            } else if encoded.data.len() - run.bundle_start >= full_bundle {
                run.end_bundle(encoded);
            }
        }
        Ok(())
    }

    pub fn seal(&mut self) {
        self.values.fields.end_run(&mut self.encoded);
    }

    /// Starts on the next window.
    pub fn restart(&mut self) {
        self.values.fields.restart(&mut self.encoded);
        (self.values.times.shortened, self.values.rounded, self.unfinished) = (0, 0, None);
    }
}
