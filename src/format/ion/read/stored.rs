//! An Ion file's bytes, read from start to end, with gaps if the input allows them.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use super::head::Extent;
use crate::format::ion::binary::VERSION_MARKER;
use crate::source::{Body, Input, Resident};

/// The least that is asked of the input at a time. It holds most chunks' metadata.
const LEAST_READ: usize = 8 << 10;

/// A shorter chunk of a mapped file costs less to copy than its pages cost to map and to give back.
const LEAST_IN_PLACE: u64 = 256 << 10;

/// A chunk's bytes.
pub(super) enum Bytes<'a> {
    InPlace(Arc<dyn Resident + 'a>, Range<usize>),
    Copied(Buffer),
}

impl Bytes<'_> {
    pub fn as_slice(&self) -> &[u8] {
        match self {
            Self::InPlace(resident, range) => &resident.bytes()[range.clone()],
            Self::Copied(buffer) => buffer.bytes(),
        }
    }

    /// Maps the pages all at once.
    pub fn prepare(&self) {
        if let Self::InPlace(resident, range) = self {
            resident.prepare(range.clone());
        }
    }
}

impl Drop for Bytes<'_> {
    fn drop(&mut self) {
        if let Self::InPlace(resident, range) = self {
            resident.release(range.clone());
        }
    }
}

/// Bytes that have been read, in room that is zeroed only once.
#[derive(Default)]
pub(super) struct Buffer {
    room: Vec<u8>,
    len: usize,
}

impl Buffer {
    fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }

    /// Reads until it holds `len` bytes or the reader ends. It grows with the bytes that arrive, since `len` may be a
    /// lie.
    fn fill(&mut self, len: usize, reader: &mut dyn Read) -> io::Result<()> {
        while self.len < len {
            if self.len == self.room.len() {
                let more = (len - self.len).min(self.len.max(1 << 20));
                self.room.try_reserve(more)?;
                self.room.resize(self.len + more, 0);
            }
            let end = len.min(self.room.len());
            match reader.read(&mut self.room[self.len..end]) {
                Ok(0) => break,
                Ok(count) => self.len += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

enum Access<'a> {
    Stream(Box<dyn Read + Send + 'a>),
    Ranges { input: Input<'a>, size: u64 },
    Resident(Arc<dyn Resident + 'a>),
}

pub(super) struct Stored<'a> {
    access: Access<'a>,
    /// The whole file, if it lies in memory.
    resident: Option<Arc<dyn Resident + 'a>>,
    /// The offset of the next byte, after decompression.
    pub at: u64,
    /// From `used` on, the bytes from `at` on that were read to be looked at.
    ahead: Buffer,
    used: usize,
}

impl<'a> Stored<'a> {
    /// `body` is the file after decompression. If chunks may be skipped, and its `input` is plain Ion of a known
    /// size, there is a request for each range instead.
    pub fn new(body: Body<'a>, input: Option<Input<'a>>, may_skip: bool) -> io::Result<Self> {
        let resident = if let Body::Resident(resident) = &body { Some(resident.clone()) } else { None };
        let new = |access, resident| Self { access, resident, at: 0, ahead: Buffer::default(), used: 0 };
        // Touching a head in a mapped file would read far ahead on the disk. What was fetched already has no such cost.
        let is_fetched = resident.as_ref().is_some_and(|resident| !resident.counts_as_stored());
        if let Some((size, input)) =
            input.filter(|_| may_skip && !is_fetched).and_then(|input| Some((input.size()?, input)))
        {
            let mut stored = new(Access::Ranges { input, size }, resident.clone());
            if stored.peek(VERSION_MARKER.len())?.starts_with(&VERSION_MARKER) {
                return Ok(stored);
            }
        }
        // The first chunk tells the usual size.
        Ok(match resident.filter(|all| first_chunk_len(all.bytes()) >= Some(LEAST_IN_PLACE)) {
            Some(all) => new(Access::Resident(all.clone()), Some(all)),
            None => new(Access::Stream(body.into_reader()), None),
        })
    }

    /// The next `len` bytes or more, or all that are left.
    pub fn peek(&mut self, len: usize) -> io::Result<&[u8]> {
        if self.ahead.len - self.used < len {
            self.ahead.room.copy_within(self.used..self.ahead.len, 0);
            (self.ahead.len, self.used) = (self.ahead.len - self.used, 0);
            self.access.fill(self.at + self.ahead.len as u64, len.max(LEAST_READ), &mut self.ahead)?;
        }
        Ok(&self.ahead.bytes()[self.used..])
    }

    /// The next `len` bytes, if there are so many.
    pub fn take(&mut self, len: u64) -> io::Result<Option<Bytes<'a>>> {
        let start = self.at as usize;
        if let Some(resident) = self.resident.clone().filter(|_| len >= LEAST_IN_PLACE) {
            resident.check_unchanged()?;
            return Ok(self.skip(len)?.then(|| Bytes::InPlace(resident, start..self.at as usize)));
        }
        let mut buffer = Buffer::default();
        Ok(self.read(len, &mut buffer)?.then_some(Bytes::Copied(buffer)))
    }

    /// Appends the next `len` bytes to `buffer`, and says whether there were so many.
    fn read(&mut self, len: u64, buffer: &mut Buffer) -> io::Result<bool> {
        if matches!(self.access, Access::Ranges { size, .. } if len > size - self.at) {
            return Ok(false);
        }
        let (start, end) = (buffer.len, buffer.len.saturating_add(len.try_into().unwrap_or(usize::MAX)));
        buffer.fill(end, &mut &self.ahead.bytes()[self.used..])?;
        let known = buffer.len - start;
        self.used += known;
        if buffer.len < end {
            self.access.fill(self.at + known as u64, end, buffer)?;
        }
        self.at += (buffer.len - start) as u64;
        Ok(buffer.len == end)
    }

    /// Passes over `len` bytes, and says whether there were so many.
    pub fn skip(&mut self, len: u64) -> io::Result<bool> {
        let known = len.min((self.ahead.len - self.used) as u64);
        self.used += known as usize;
        let skipped = match &mut self.access {
            Access::Ranges { size, .. } => len.min(*size - self.at),
            Access::Resident(all) => len.min(all.bytes().len() as u64 - self.at),
            Access::Stream(reader) => known + io::copy(&mut reader.take(len - known), &mut io::sink())?,
        };
        self.at += skipped;
        Ok(skipped == len)
    }
}

fn first_chunk_len(file: &[u8]) -> Option<u64> {
    Some(Extent::of(file).ok()?.metadata(file).ok()?.len)
}

impl Access<'_> {
    /// Fills `buffer` up to `len` with the bytes from `at` on.
    fn fill(&mut self, at: u64, len: usize, buffer: &mut Buffer) -> io::Result<()> {
        match self {
            Self::Stream(reader) => buffer.fill(len, reader),
            Self::Resident(all) => buffer.fill(len, &mut &all.bytes()[at as usize..]),
            Self::Ranges { size, .. } if at >= *size => Ok(()),
            Self::Ranges { input, .. } => {
                buffer.fill(len, &mut input.open_range(at..at + (len - buffer.len) as u64)?.into_reader())
            }
        }
    }
}
