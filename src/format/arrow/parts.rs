//! Keeps count of what a table format writes, so that each of a series of part files is complete.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::sequencer::lock;
use crate::sink::{Destination, Placed};
use crate::source::in_parallel;

/// Smaller writes are gathered, as a wide table has many small pages.
const GATHER: usize = 256 << 10;
/// A long backlog is placed in pieces of this size, which threads can share out.
const PIECE: usize = 4 << 20;

pub(super) struct Parts<'a> {
    destination: &'a mut dyn Destination,
    gathered: Vec<u8>,
    /// Bytes that count as written, and follow those gathered.
    backlog: VecDeque<Vec<u8>>,
    /// What has left the backlog. Whoever causes that must take it and fill it in.
    pub unfilled: Unfilled,
    any_ended: bool,
    /// The bytes and rows in the current file.
    pub len: u64,
    pub rows: u64,
}

impl<'a> Parts<'a> {
    pub fn new(destination: &'a mut dyn Destination) -> Self {
        let (gathered, backlog, unfilled) = Default::default();
        Self { destination, gathered, backlog, unfilled, any_ended: false, len: 0, rows: 0 }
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

    /// Places about `amount` of what was left for later.
    pub fn catch_up(&mut self, mut amount: usize) -> Result<()> {
        while amount > 0 && !self.backlog.is_empty() {
            let (mut piece, mut len) = (Vec::new(), 0);
            while len < amount.min(PIECE)
                && let Some(bytes) = self.backlog.pop_front()
            {
                len += bytes.len();
                piece.push(bytes);
            }
            amount = amount.saturating_sub(len);
            self.flush()?;
            let placed = self.destination.place(&slices(&piece))?;
            self.unfilled.0.extend((!placed.is_written()).then_some((placed, piece)));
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
        self.unfilled.fill(1)?;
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

/// Bytes that have their place in the destination, and are not yet there.
#[derive(Default)]
pub(super) struct Unfilled(Vec<(Placed, Vec<Vec<u8>>)>);

impl Unfilled {
    pub fn fill(&mut self, threads: usize) -> Result<()> {
        let (lanes, left, outcome) = (threads.min(self.0.len()), Mutex::new(self.0.drain(..)), Mutex::new(Ok(())));
        let next = || lock(&left).next();
        in_parallel(lanes, || {
            if let Err(error) = std::iter::from_fn(next).try_for_each(|(placed, piece)| placed.fill(&slices(&piece))) {
                *lock(&outcome) = Err(error);
            }
        });
        std::mem::replace(&mut lock(&outcome), Ok(()))
    }
}

fn slices(piece: &[Vec<u8>]) -> Vec<&[u8]> {
    piece.iter().map(Vec::as_slice).collect()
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
