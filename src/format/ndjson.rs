//! NDJSON output.

use std::sync::Mutex;

use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::sequencer::lock;
use crate::sink::{Destination, Placed, Zstd};
use crate::tally::Tally;
use crate::tape::{Printer, TapeRef};

/// What the workers that write one NDJSON output share.
pub(crate) struct NdjsonFile<'a> {
    zstd: bool,
    open: Mutex<OpenFile<'a>>,
}

struct OpenFile<'a> {
    destination: &'a mut dyn Destination,
    records: u64,
    bytes: u64,
}

impl<'a> NdjsonFile<'a> {
    pub fn new(destination: &'a mut dyn Destination, zstd: bool) -> Self {
        Self { zstd, open: Mutex::new(OpenFile { destination, records: 0, bytes: 0 }) }
    }

    pub fn writer(&self) -> Box<dyn Writer + '_> {
        let (json, lines, frame, zstd, placed) = Default::default();
        Box::new(NdjsonWriter { file: self, json, lines, records: 0, frame, zstd, placed })
    }
}

struct NdjsonWriter<'a, 'b> {
    file: &'a NdjsonFile<'b>,
    json: Printer,
    lines: Vec<u8>,
    records: u64,
    frame: Vec<u8>,
    zstd: Zstd,
    placed: Placed,
}

impl Writer for NdjsonWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        // Huge pages are faster to fill and to copy from, and a vector that grows step by step starts with small ones.
        if self.lines.is_empty() {
            crate::append::reserve(&mut self.lines, tape.text.len());
        }
        self.json.write_lines(tape, &mut self.lines);
        self.records += tape.buffer.records.len() as u64 - u64::from(tape.buffer.stays_open > 0);
        Ok(())
    }

    fn takes_fragments(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.lines.clear();
        self.records = 0;
    }

    fn pack(&mut self) -> Result<()> {
        if self.file.zstd { self.zstd.compress(&self.lines, &mut self.frame) } else { Ok(()) }
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let mut open = lock(&self.file.open);
        let part_size = open.destination.part_size().unwrap_or(u64::MAX);
        let (mut rest, mut records) = (&if self.file.zstd { &self.frame } else { &self.lines }[..], self.records);
        while !rest.is_empty() {
            if records > 0 && open.records > 0 && open.bytes >= part_size {
                open.finish()?;
            }
            // A part ends with the line that fills it, or with the frame.
            let fills_at = usize::try_from(part_size.saturating_sub(open.bytes + 1)).unwrap_or(usize::MAX);
            let line_end =
                rest.get(fills_at..).filter(|_| !self.file.zstd).and_then(|after| memchr::memchr(b'\n', after));
            let (piece, later) = rest.split_at(line_end.map_or(rest.len(), |at| fills_at + at + 1));
            let count = if later.is_empty() { records } else { memchr::memchr_iter(b'\n', piece).count() as u64 };
            self.placed = open.destination.place(&[piece])?;
            open.bytes += piece.len() as u64;
            open.records += count;
            (rest, records) = (later, records - count);
        }
        if last { open.finish() } else { Ok(()) }
    }

    fn fill(&mut self, _: usize) -> Result<()> {
        std::mem::take(&mut self.placed).fill(&[if self.file.zstd { &self.frame } else { &self.lines }])?;
        self.discard();
        Ok(())
    }
}

impl OpenFile<'_> {
    fn finish(&mut self) -> Result<()> {
        self.bytes = 0;
        self.destination.finish_file(std::mem::take(&mut self.records))
    }
}
