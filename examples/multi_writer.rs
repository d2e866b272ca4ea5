//! Takes Ion chunks from all workers at once, as a parallel upload would. This one only counts them.
//!
//! ```text
//! cargo run --release --example multi_writer
//! ```

use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use tapemill::ion::{ChunkStream, MultiWriter};
use tapemill::{Error, Splitter};

#[derive(Default)]
struct Upload {
    streams: AtomicUsize,
    bytes: AtomicUsize,
}

/// One worker's connection.
struct Connection<'a> {
    number: usize,
    upload: &'a Upload,
}

impl MultiWriter for Upload {
    fn open(&self) -> io::Result<Box<dyn ChunkStream + '_>> {
        Ok(Box::new(Connection { number: self.streams.fetch_add(1, Ordering::Relaxed), upload: self }))
    }

    fn close(&self) -> io::Result<()> {
        println!("complete: {} bytes", self.bytes.load(Ordering::Relaxed));
        Ok(())
    }

    fn close_with_error(&self, error: &Error) {
        println!("abandoned: {error}");
    }
}

impl ChunkStream for Connection<'_> {
    fn write_chunk(&mut self, ordinal: u64, chunk: &[u8]) -> io::Result<ControlFlow<()>> {
        println!("stream {} has chunk {ordinal}", self.number);
        self.upload.bytes.fetch_add(chunk.len(), Ordering::Relaxed);
        Ok(ControlFlow::Continue(()))
    }
}

fn main() -> tapemill::Result<()> {
    let json: String = (0..500_000_u64).map(|n| format!("{{\"n\":{n},\"square\":{}}}\n", n * n)).collect();
    Splitter::new(&Upload::default()).split(&json.as_bytes()).map(drop)
}
