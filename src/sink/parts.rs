//! A series of numbered part files in a folder or in one of its partitions.

use std::io::{self, IoSlice, Write};

use super::Destination;
use super::draft::Draft;
use super::manifest::Part;
use super::names::MOST_PARTS;
use super::store::Pending;
use crate::option_names::PART_SIZE;

pub(super) struct Parts<'a> {
    draft: &'a Draft,
    partition: &'a str,
    ended: usize,
    open: Option<Box<dyn Pending>>,
    open_bytes: u64,
}

impl<'a> Parts<'a> {
    pub fn new(draft: &'a Draft, partition: &'a str) -> Self {
        Self { draft, partition, ended: 0, open: None, open_bytes: 0 }
    }

    fn open_name(&self) -> String {
        format!("{}{}", self.partition, self.draft.series.name(self.draft.options.task.unwrap_or(self.ended)))
    }

    fn create(&self) -> io::Result<Box<dyn Pending>> {
        if self.ended == MOST_PARTS {
            return Err(io::Error::other(format!("over {MOST_PARTS} parts; raise {PART_SIZE}")));
        }
        self.draft.folder.store.create(&self.open_name())
    }
}

impl Write for Parts<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        if slices.iter().all(|slice| slice.is_empty()) {
            return Ok(0);
        }
        let file = self.open.take().map_or_else(|| self.create(), Ok)?;
        self.open.insert(file).write_vectored(slices).inspect(|len| self.open_bytes += *len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Destination for Parts<'_> {
    fn name(&self) -> &str {
        self.draft.name()
    }

    fn part_size(&self) -> Option<u64> {
        self.draft.options.task.is_none().then_some(self.draft.options.part_size)
    }

    fn end_file(&mut self, records: u64) -> io::Result<()> {
        let (open, bytes) = (self.open.take(), std::mem::take(&mut self.open_bytes));
        // An empty part serves only to give a folder something to read.
        let options = &self.draft.options;
        if records == 0 && (self.ended > 0 || options.append || options.task > Some(0) && !self.partition.is_empty()) {
            return Ok(());
        }
        let mut file = open.map_or_else(|| self.create(), Ok)?;
        file.seal()?;
        self.draft.add(Part { name: self.open_name(), records, bytes, ticket: None }, file);
        self.ended += 1;
        Ok(())
    }
}
