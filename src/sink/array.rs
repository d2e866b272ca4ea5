//! Turns NDJSON into one JSON array for each file, with a record on each line.

use std::io::{self, Write};

use super::Destination;

pub(crate) struct JsonArray<'a> {
    destination: &'a mut dyn Destination,
    /// What must precede the next record. `None` inside a record.
    separator: Option<&'static [u8]>,
    text: Vec<u8>,
}

const OPENING: &[u8] = b"[\n";

impl<'a> JsonArray<'a> {
    pub fn new(destination: &'a mut dyn Destination) -> Self {
        Self { destination, separator: Some(OPENING), text: Vec::new() }
    }
}

impl Write for JsonArray<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const MOST_AT_ONCE: usize = 256 << 10;
        let taken = bytes.len().min(MOST_AT_ONCE);
        let mut rest = &bytes[..taken];
        self.text.clear();
        while !rest.is_empty() {
            let newline = memchr::memchr(b'\n', rest);
            self.text.extend_from_slice(self.separator.unwrap_or_default());
            self.text.extend_from_slice(&rest[..newline.unwrap_or(rest.len())]);
            self.separator = newline.map(|_| &b",\n"[..]);
            rest = newline.map_or(&[], |at| &rest[at + 1..]);
        }
        self.destination.write_all(&self.text).map(|()| taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.destination.flush()
    }
}

impl Destination for JsonArray<'_> {
    fn name(&self) -> &str {
        self.destination.name()
    }

    fn part_size(&self) -> Option<u64> {
        self.destination.part_size()
    }

    fn end_file(&mut self, records: u64) -> io::Result<()> {
        let is_empty = self.separator.replace(OPENING) == Some(OPENING);
        self.destination.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
        self.destination.end_file(records)
    }
}
