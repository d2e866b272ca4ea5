//! Anything that can be read at a position, as a source.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::input::Content;
use super::{Body, ByteSource, Input, Listing};
use crate::error::Result;

/// Reads at a given position, from any thread.
pub trait ReadAt: Send + Sync {
    /// Reads some bytes at `offset` and says how many, which is 0 only at the end.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, offset);
    }
}

impl ReadAt for [u8] {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        (&self[offset.min(self.len() as u64) as usize..]).read(buffer)
    }
}

impl<T: ReadAt + ?Sized> ReadAt for &T {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        (**self).read_at(buffer, offset)
    }
}

/// A source over the first bytes of a [`ReadAt`].
#[derive(Debug)]
pub struct Positioned<'a>(Input<'a>);

impl<'a> Positioned<'a> {
    /// The first `size` bytes of `reader`, called `name` in messages. It is an error if there are fewer.
    pub fn new(name: impl Into<String>, reader: impl ReadAt + 'a, size: u64) -> Self {
        Self(Input::positioned(name, reader, size))
    }
}

impl<'a> Input<'a> {
    /// An input of `size` bytes that can be read at any position, any number of times.
    pub fn positioned(name: impl Into<String>, reader: impl ReadAt + 'a, size: u64) -> Self {
        Self::new(name, Measured { reader, size })
    }
}

impl ByteSource for Positioned<'_> {
    fn validate(&self) -> Result<Listing<'_>> {
        self.0.validate()
    }
}

pub(super) struct Measured<R> {
    pub reader: R,
    pub size: u64,
}

impl<R: ReadAt> ReadAt for Arc<Measured<R>> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.reader.read_at(buffer, offset)
    }
}

impl<R: ReadAt> Content for Measured<R> {
    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    fn open<'a>(self: Arc<Self>, range: Range<u64>) -> io::Result<Body<'a>>
    where
        Self: 'a,
    {
        Ok(Body::stream(RangeReader { reader: self, range }))
    }
}

/// Reads all of a range, or fails.
pub(super) struct RangeReader<R> {
    pub reader: R,
    pub range: Range<u64>,
}

impl<R: ReadAt> Read for RangeReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        match self.reader.read_at(&mut buffer[..wanted], self.range.start)? {
            0 => Err(io::Error::other("the input shrank while it was read")),
            len => {
                self.range.start += len as u64;
                Ok(len)
            }
        }
    }
}
