//! A chunk as a series of tapes. A record is decoded only as far as the tests need, unless it passes them.

use super::decoder::{Decoder, Refusal, Task};
use super::feed::Chunk;
use super::records::{Records, StoredRecord};
use crate::error::{Error, Fault, Position, Result};
use crate::key_path::Coverage;
use crate::tape::{Printer, Rules, TapeBuffer, TapeRef};
use crate::transform::{Need, Picker};

/// The bytes of Ion whose records are taken at a time, so that they, their tape and the output stay in cache.
const BATCH: usize = 16 << 10;

/// Why a chunk was not read to its end.
pub(crate) enum Failure {
    /// The file is damaged.
    File(Error),
    /// A record is past a limit.
    Record(Fault),
}

/// The tapes of one chunk, whose text is the chunk's bytes.
pub(crate) struct Tapes<'c> {
    chunk: &'c Chunk<'c>,
    records: Records<'c>,
    /// Records under the symbol table in force, which are wanted from `done` on.
    batch: Vec<StoredRecord<'c>>,
    done: usize,
    /// The number of the table that the decoder knows.
    table: usize,
    /// What ends the chunk after the batch.
    refusal: Option<Refusal>,
}

/// What a worker lends for decoding.
pub(crate) struct Tools<'t, 'p> {
    pub decoder: &'t mut Decoder,
    pub tape: &'t mut TapeBuffer,
    /// What the tapes go to next, if no transform comes before it. Much that it would drop is then left out.
    pub picker: Option<&'t mut Picker<'p>>,
    pub coverage: &'t mut Coverage,
}

impl<'c> Tapes<'c> {
    /// Fails unless the chunk's checksum matches.
    pub fn new(chunk: &'c Chunk<'c>) -> Result<Self> {
        chunk.bytes.prepare();
        chunk.head.check(&chunk.name, chunk.bytes())?;
        let records = Records::new(chunk.bytes(), chunk.head.metadata.records);
        Ok(Self { chunk, records, batch: Vec::new(), done: 0, table: 0, refusal: None })
    }

    /// Fills the tape with the next records, and gives the bytes of JSON that they stand for, or `None` at the end.
    pub fn next(&mut self, mut tools: Tools<'_, '_>) -> Result<Option<usize>, Failure> {
        while self.done == self.batch.len() {
            match self.refusal.take() {
                Some(Refusal::Limit(fault)) => return Err(Failure::Record(fault)),
                Some(Refusal::Damage(at)) => {
                    let (head, at) = (&self.chunk.head, self.chunk.head.offset + at as u64);
                    let cause = format_args!("the records from byte {at} on are not what they should be");
                    return Err(Failure::File(head.damaged(&self.chunk.name, cause)));
                }
                None if self.records.is_done() => return Ok(None),
                None => self.take_batch(&mut tools),
            }
        }
        let size = self.decode(self.done, Need::Output, &mut tools);
        self.done += tools.tape.records.len();
        Ok(Some(size))
    }

    fn take_batch(&mut self, tools: &mut Tools<'_, '_>) {
        self.done = 0;
        self.refusal =
            self.records.batch(BATCH, &mut self.batch).is_none().then_some(Refusal::Damage(self.records.start));
        if std::mem::replace(&mut self.table, self.records.symbols.table) != self.table {
            tools.decoder.forget_symbols();
        }
        self.watch(tools);
        let (mut tested, mut passed) = (0, 0);
        while tested < self.batch.len() && tools.picker.as_ref().is_some_and(|picker| picker.has_tests()) {
            self.decode(tested, Need::Test, tools);
            let end = tested + tools.tape.records.len();
            tools.picker.iter_mut().for_each(|picker| picker.filter(self.chunk.bytes(), tools.tape, &[]));
            for record in &tools.tape.records {
                tested += self.batch[tested..].iter().take_while(|stored| stored.start < record.start as usize).count();
                self.batch[passed] = self.batch[tested];
                passed += 1;
            }
            tested = end;
        }
        self.batch.drain(passed..tested);
    }

    /// Shows whole records to a picker that may have to warn of a path. Whether it still looks depends on the worker,
    /// so this must change nothing else, and refuses nothing.
    fn watch(&self, Tools { decoder, tape, picker, coverage }: &mut Tools<'_, '_>) {
        let mut rest = &self.batch[..];
        while let Some(picker) = picker.as_deref_mut().filter(|picker| picker.is_watching() && !rest.is_empty()) {
            let task =
                Task { records: rest, symbols: &self.records.symbols, least: Need::Nothing, picker: Some(picker) };
            let is_sound = decoder.decode(task, tape).is_ok();
            picker.watch(TapeRef { text: self.chunk.bytes(), buffer: tape }, &[], coverage);
            rest = if is_sound { &rest[tape.records.len()..] } else { &[] };
        }
    }

    /// Decodes records of the batch from `first` on. One that is refused ends the batch, and the chunk.
    fn decode(&mut self, first: usize, least: Need, tools: &mut Tools<'_, '_>) -> usize {
        let (symbols, picker) = (&self.records.symbols, tools.picker.as_deref_mut());
        let decoded = tools.decoder.decode(Task { records: &self.batch[first..], symbols, least, picker }, tools.tape);
        decoded.unwrap_or_else(|refusal| {
            self.batch.truncate(first + tools.tape.records.len());
            self.refusal = Some(refusal);
            0
        })
    }
}

/// Finds a chunk's records for messages, in ascending order.
pub(crate) struct Locator<'c> {
    chunk: &'c Chunk<'c>,
    records: Records<'c>,
    /// The latest record, and how many there have been.
    found: (Option<StoredRecord<'c>>, u64),
    decoder: Decoder,
    tape: TapeBuffer,
    printer: Printer,
}

impl<'c> Locator<'c> {
    pub fn new(chunk: &'c Chunk<'c>, rules: Rules) -> Self {
        let (records, (tape, printer)) = (Records::new(chunk.bytes(), chunk.head.metadata.records), Default::default());
        Self { chunk, records, found: (None, 0), decoder: Decoder::new(rules, None), tape, printer }
    }

    /// The place and the JSON of the record that holds the byte `at`. Its line is the one on which `cat` prints it.
    pub fn record_at(&mut self, at: usize) -> (Position, Vec<u8>) {
        while self.found.0.is_none_or(|record| record.item.body.end <= at)
            && let Some(Some(item)) = self.records.advance()
        {
            self.found = (Some(StoredRecord { start: self.records.start, item }), self.found.1 + 1);
        }
        let (records, mut json) = (self.found.0.as_slice(), Vec::new());
        self.decoder.forget_symbols();
        let task = Task { records, symbols: &self.records.symbols, least: Need::Nothing, picker: None };
        if self.decoder.decode(task, &mut self.tape).is_ok() {
            self.printer.write_lines(TapeRef { text: self.chunk.bytes(), buffer: &self.tape }, &mut json);
            json.pop();
        }
        let offset = self.chunk.head.offset + self.records.start as u64;
        (Position { offset, line: self.chunk.records_before.saturating_add(self.found.1), column: 1 }, json)
    }
}
