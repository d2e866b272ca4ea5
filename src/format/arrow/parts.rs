//! Keeps count of what a table format writes, so that each of a series of part files is complete.

use std::collections::VecDeque;
use std::io::Read;

use crate::error::{Error, Result};
use crate::sink::Destination;

/// Smaller writes are gathered, as a wide table has many small pages.
const GATHER: usize = 256 << 10;

pub(super) struct Parts<'a> {
    destination: &'a mut dyn Destination,
    gathered: Vec<u8>,
    /// Bytes that count as written, and follow those gathered.
    backlog: VecDeque<Vec<u8>>,
    any_ended: bool,
    /// The bytes and rows in the current file.
    pub len: u64,
    pub rows: u64,
}

impl<'a> Parts<'a> {
    pub fn new(destination: &'a mut dyn Destination) -> Self {
        Self { destination, gathered: Vec::new(), backlog: VecDeque::new(), any_ended: false, len: 0, rows: 0 }
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        self.catch_up(usize::MAX)?;
        self.write(bytes)
    }

    pub fn put_later(&mut self, bytes: Vec<u8>) {
        self.len += bytes.len() as u64;
        self.backlog.push_back(bytes);
    }

    /// Writes about `amount` of what was left for later.
    pub fn catch_up(&mut self, mut amount: usize) -> Result<()> {
        while amount > 0
            && let Some(bytes) = self.backlog.pop_front()
        {
            amount = amount.saturating_sub(bytes.len());
            self.write(&bytes)?;
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let is_large = bytes.len() > GATHER / 8;
        if !self.gathered.is_empty() && (is_large || self.gathered.len() + bytes.len() > GATHER) {
            self.flush()?;
        }
        if is_large {
            return self.destination.put(bytes);
        }
        self.gathered.extend_from_slice(bytes);
        Ok(())
    }

    /// Whether to finish a file now. Only empty input gives a file with no rows.
    pub fn is_due(&self, last: bool) -> bool {
        let is_full = self.destination.part_size().is_some_and(|size| self.len >= size);
        if self.rows > 0 { last || is_full } else { last && !self.any_ended }
    }

    pub fn end_file(&mut self) -> Result<()> {
        self.catch_up(usize::MAX)?;
        self.flush()?;
        self.destination.finish_file(self.rows)?;
        (self.len, self.rows, self.any_ended) = (0, 0, true);
        Ok(())
    }

    /// Takes back the current file, and gives its bytes.
    pub fn restart(&mut self) -> Result<TakenBack> {
        self.catch_up(usize::MAX)?;
        self.flush()?;
        (self.len, self.rows) = (0, 0);
        let name = self.destination.name().to_owned();
        let bytes = self.destination.restart().map_err(|error| Error::io(&name, error))?;
        Ok(TakenBack { name, bytes })
    }

    fn flush(&mut self) -> Result<()> {
        self.destination.put(&self.gathered)?;
        self.gathered.clear();
        Ok(())
    }
}

pub(super) struct TakenBack {
    name: String,
    bytes: Box<dyn Read>,
}

impl TakenBack {
    /// The next `len` bytes.
    pub fn read(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.bytes.read_exact(&mut bytes).map_err(|error| Error::io(&self.name, error))?;
        Ok(bytes)
    }
}
