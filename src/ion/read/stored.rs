//! An Ion file's bytes, read from start to end, with gaps if the input allows them.

use std::io::{self, ErrorKind, Read};

use crate::ion::binary::VERSION_MARKER;
use crate::source::{Body, Input};

/// The least that is asked of the input at a time. It holds most chunks' metadata.
const LEAST_READ: usize = 8 << 10;

/// Bytes that have been read, in room that is zeroed only once.
#[derive(Default)]
pub(super) struct Buffer {
    room: Vec<u8>,
    pub len: usize,
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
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
}

pub(super) struct Stored<'a> {
    access: Access<'a>,
    /// The offset of the next byte, after decompression.
    pub at: u64,
    /// From `used` on, the bytes from `at` on that were read to be looked at.
    ahead: Buffer,
    used: usize,
}

impl<'a> Stored<'a> {
    /// `body` is the file after decompression. With its `input`, and if that is plain Ion of a known size, there is a
    /// request for each range instead, which pays only if some are left out.
    pub fn new(body: Body<'a>, input: Option<Input<'a>>) -> io::Result<Self> {
        let new = |access| Self { access, at: 0, ahead: Buffer::default(), used: 0 };
        if let Some((size, input)) = input.and_then(|input| Some((input.size()?, input))) {
            let mut stored = new(Access::Ranges { input, size });
            if stored.peek(VERSION_MARKER.len())?.starts_with(&VERSION_MARKER) {
                return Ok(stored);
            }
        }
        Ok(new(Access::Stream(body.into_reader())))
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

    /// Appends the next `len` bytes to `buffer`, and says whether there were so many.
    pub fn read(&mut self, len: u64, buffer: &mut Buffer) -> io::Result<bool> {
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
            Access::Stream(reader) => known + io::copy(&mut reader.take(len - known), &mut io::sink())?,
        };
        self.at += skipped;
        Ok(skipped == len)
    }
}

impl Access<'_> {
    /// Fills `buffer` up to `len` with the bytes from `at` on.
    fn fill(&mut self, at: u64, len: usize, buffer: &mut Buffer) -> io::Result<()> {
        match self {
            Self::Stream(reader) => buffer.fill(len, reader),
            Self::Ranges { size, .. } if at >= *size => Ok(()),
            Self::Ranges { input, .. } => {
                buffer.fill(len, &mut input.open_range(at..at + (len - buffer.len) as u64)?.into_reader())
            }
        }
    }
}
