//! Ion output as whole chunks, over several streams at once.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Mutex;

use crate::error::Error;
use crate::sequencer::lock;

/// Takes the chunks of a [`Splitter`](crate::Splitter), through one stream for each worker.
///
/// Every chunk is whole and padded, the last too. Put in order of their ordinals they are an Ion file, the same in
/// every run; only which stream gets a chunk may vary. All streams are dropped before one of the two closing methods is
/// called.
pub trait MultiWriter: Sync {
    /// Opens a worker's stream, when that worker has its first chunk.
    fn open(&self) -> io::Result<Box<dyn ChunkStream + '_>>;

    /// All chunks were written, or a stream asked to stop.
    fn close(&self) -> io::Result<()>;

    /// The conversion failed, and what was written is incomplete.
    fn close_with_error(&self, error: &Error);

    /// Whether chunks must arrive one at a time, in order of their ordinals.
    fn needs_order(&self) -> bool {
        false
    }
}

/// One worker's stream of a [`MultiWriter`].
pub trait ChunkStream {
    /// Takes one chunk. `Break` ends the conversion early and without an error; other streams may still get a few.
    fn write_chunk(&mut self, ordinal: u64, chunk: &[u8]) -> io::Result<ControlFlow<()>>;
}

/// A [`MultiWriter`] that writes all chunks, in order, to one writer.
#[derive(Debug)]
pub struct SimpleWriter<W>(Mutex<W>);

impl<W: Write + Send> SimpleWriter<W> {
    /// Wraps `writer`.
    pub fn new(writer: W) -> Self {
        Self(Mutex::new(writer))
    }

    /// Gives the writer back.
    pub fn into_inner(self) -> W {
        self.0.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl<W: Write + Send> MultiWriter for SimpleWriter<W> {
    fn open(&self) -> io::Result<Box<dyn ChunkStream + '_>> {
        Ok(Box::new(Shared(&self.0)))
    }

    fn close(&self) -> io::Result<()> {
        lock(&self.0).flush()
    }

    /// What was written lacks a last chunk, so readers refuse it.
    fn close_with_error(&self, _: &Error) {}

    fn needs_order(&self) -> bool {
        true
    }
}

struct Shared<'a, W>(&'a Mutex<W>);

impl<W: Write> ChunkStream for Shared<'_, W> {
    fn write_chunk(&mut self, _: u64, chunk: &[u8]) -> io::Result<ControlFlow<()>> {
        lock(self.0).write_all(chunk).map(ControlFlow::Continue)
    }
}
