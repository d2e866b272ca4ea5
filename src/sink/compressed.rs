//! Compresses whatever a format writes, on several threads.
//!
//! Each block of a fixed size becomes one gzip member or zstd frame, so the bytes do not depend on the threads.

use std::io::{self, Write};
use std::sync::Mutex;

use flate2::write::GzEncoder;

use super::{Destination, Zstd};
use crate::sequencer::lock;
use crate::source::in_parallel;

const BLOCK: usize = 1 << 20;
const BLOCKS_FOR_A_THREAD: usize = 2;
const MOST_THREADS: usize = 32;

#[derive(Clone, Copy)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
}

impl Codec {
    fn compress(self, block: &[u8]) -> io::Result<Vec<u8>> {
        let mut packed = Vec::new();
        match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(packed, flate2::Compression::default());
                encoder.write_all(block).and_then(|()| encoder.finish())
            }
            Self::Zstd => Zstd::default().compress(block, &mut packed).map(|()| packed).map_err(io::Error::other),
        }
    }
}

pub(crate) struct Compressed<'a> {
    destination: &'a mut dyn Destination,
    codec: Codec,
    threads: usize,
    /// Empty only at the start of a file.
    waiting: Vec<u8>,
}

impl<'a> Compressed<'a> {
    pub fn new(destination: &'a mut dyn Destination, codec: Codec, threads: usize) -> Self {
        Self { destination, codec, threads: threads.clamp(1, MOST_THREADS), waiting: Vec::new() }
    }

    /// With nothing waiting, this writes one empty block, since a file of no bytes would be one that is cut short.
    fn send(&mut self) -> io::Result<()> {
        let mut blocks: Vec<_> = self.waiting.chunks(BLOCK).map(|block| (block, Ok(Vec::new()))).collect();
        if blocks.is_empty() {
            blocks.push((&[], Ok(Vec::new())));
        }
        let (codec, threads, left) = (self.codec, self.threads.min(blocks.len()), Mutex::new(blocks.iter_mut()));
        let next = || lock(&left).next();
        in_parallel(threads, || {
            while let Some((block, packed)) = next() {
                *packed = codec.compress(block);
            }
        });
        blocks.into_iter().try_for_each(|(_, packed)| self.destination.write_all(&packed?))?;
        self.waiting.clear();
        Ok(())
    }
}

impl Write for Compressed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let batch = self.threads * BLOCKS_FOR_A_THREAD * BLOCK;
        if self.waiting.len() == batch && !bytes.is_empty() {
            self.send()?;
        }
        self.waiting.write(&bytes[..bytes.len().min(batch - self.waiting.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.destination.flush()
    }
}

impl Destination for Compressed<'_> {
    fn name(&self) -> &str {
        self.destination.name()
    }

    fn part_size(&self) -> Option<u64> {
        self.destination.part_size()
    }

    fn end_file(&mut self, records: u64) -> io::Result<()> {
        self.send()?;
        self.destination.end_file(records)
    }
}
