//! An output that is written as the job goes: a pipe, a device or the caller's writer.

use std::io::{self, IoSlice, Write};

use super::{Destination, Sink, is_same_file};
use crate::source::{FileId, Input};

pub(super) struct Stream<W> {
    pub name: String,
    pub writer: W,
    /// The file behind a redirected descriptor.
    pub id: Option<FileId>,
}

impl<W: Write> Write for Stream<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.writer.write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl<W: Write + Send> Destination for Stream<W> {
    fn name(&self) -> &str {
        &self.name
    }
}

impl<W: Write + Send> Sink for Stream<W> {
    fn commit(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }

    fn overwrites(&self, input: &Input<'_>) -> bool {
        is_same_file(self.id.as_ref(), input)
    }
}
