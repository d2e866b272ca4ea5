//! Ion output: each worker encodes its window, the packer cuts chunks in order, and the workers finish and send them.

use std::ops::Range;
use std::sync::Mutex;

use super::assembly::{Chunk, Data};
use super::encoder::Encoder;
use super::packer::Packer;
use super::{ChunkStream, Dialect, IonOptions, MultiWriter, check};
use crate::error::{Error, Fault, Position, Result};
use crate::format::Writer;
use crate::index::Engine;
use crate::sequencer::lock;
use crate::sink::{Destination, Placed, Zstd};
use crate::tally::Tally;
use crate::tape::{TapeRef, mismatch};

/// Where chunks go.
pub(crate) enum Target<'a> {
    /// With the number of records in the open file.
    File(Mutex<(&'a mut dyn Destination, u64)>),
    Streams(&'a dyn MultiWriter),
}

impl<'a> Target<'a> {
    pub fn file(destination: &'a mut dyn Destination) -> Self {
        Self::File(Mutex::new((destination, 0)))
    }
}

/// What the workers that write one Ion output share.
pub(crate) struct IonFile<'a> {
    options: IonOptions,
    engine: Engine,
    /// Read each finished chunk again. Records are checked wherever the tape was sampled.
    is_checked: bool,
    packer: Mutex<Packer>,
    target: Target<'a>,
}

impl<'a> IonFile<'a> {
    pub fn new(target: Target<'a>, options: IonOptions, engine: Engine, is_checked: bool) -> Result<Self> {
        options.check()?;
        let packer = match &target {
            Target::File(file) => Packer::new(options, false, lock(file).0.part_size()),
            Target::Streams(_) => Packer::new(options, true, None),
        };
        Ok(Self { options, engine, is_checked, packer: Mutex::new(packer), target })
    }

    pub fn writer(&self) -> Box<dyn Writer + '_> {
        let encoder = Encoder::new(self.options, &self.engine);
        let (chunks, spare, joined, zstd, placed, stream, has_had_enough) = Default::default();
        Box::new(IonWriter { file: self, encoder, chunks, spare, joined, zstd, placed, stream, has_had_enough })
    }
}

struct IonWriter<'a, 'b> {
    file: &'a IonFile<'b>,
    encoder: Encoder,
    chunks: Vec<Chunk>,
    /// Buffers of chunks that have been sent, whose pages are in place.
    spare: Vec<Vec<u8>>,
    /// Each chunk in one piece, where it is compressed or goes to a stream.
    joined: Vec<Vec<u8>>,
    zstd: (Zstd, Vec<u8>),
    placed: Placed,
    stream: Option<Box<dyn ChunkStream + 'b>>,
    has_had_enough: bool,
}

impl<'b> IonWriter<'_, 'b> {
    /// The bytes that these of the window's chunks have in a file.
    fn slices(&self, chunks: Range<usize>) -> Vec<&[u8]> {
        if self.file.options.zstd {
            return self.joined[chunks].iter().map(Vec::as_slice).collect();
        }
        self.chunks[chunks].iter().flat_map(|chunk| chunk.slices(&self.encoder.encoded.data)).collect()
    }

    fn send(&mut self, streams: &'b dyn MultiWriter) -> Result<()> {
        let failed = |error| Error::io("the chunk stream", error);
        for (chunk, bytes) in self.chunks.iter().zip(&self.joined) {
            let stream = match &mut self.stream {
                Some(stream) => stream,
                unopened => unopened.insert(streams.open().map_err(failed)?),
            };
            if stream.write_chunk(chunk.metadata.ordinal, bytes).map_err(failed)?.is_break() {
                self.has_had_enough = true;
                break;
            }
        }
        Ok(())
    }
}

impl Writer for IonWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        self.encoder.write(tape, warnings)
    }

    fn needs_unique_keys(&self) -> bool {
        self.file.options.dialect == Dialect::Sneller
    }

    fn takes_fragments(&self) -> bool {
        self.file.options.dialect == Dialect::Standard
    }

    fn discard(&mut self) {
        self.encoder.restart();
        for segment in self.chunks.drain(..).flat_map(|chunk| chunk.segments) {
            if let (Data::Copied(bytes), ..2) = (segment.data, self.spare.len()) {
                self.spare.push(bytes);
            }
        }
    }

    fn seal(&mut self) {
        self.encoder.seal();
    }

    fn arrange(&mut self, last: bool) -> Result<()> {
        lock(&self.file.packer).add(&self.encoder.encoded, last, &mut self.chunks, &mut self.spare);
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        let file = self.file;
        self.chunks.iter_mut().for_each(Chunk::frame);
        if file.options.zstd || file.is_checked || matches!(file.target, Target::Streams(_)) {
            self.joined.resize_with(self.joined.len().max(self.chunks.len()), Vec::new);
            for (chunk, bytes) in self.chunks.iter().zip(&mut self.joined) {
                bytes.clear();
                chunk.slices(&self.encoder.encoded.data).for_each(|slice| bytes.extend_from_slice(slice));
                if file.is_checked && !check::is_sound_chunk(bytes) {
                    let origin = Position { offset: chunk.offset, ..Position::START };
                    return Err(mismatch(file.engine.backend, "Ion chunk", 0).locate("the output", &[], origin));
                }
                if file.options.zstd {
                    self.zstd.0.compress(bytes, &mut self.zstd.1)?;
                    std::mem::swap(bytes, &mut self.zstd.1);
                }
            }
        }
        match file.target {
            Target::Streams(streams) if !streams.needs_order() => self.send(streams),
            _ => Ok(()),
        }
    }

    fn commit(&mut self, _: bool) -> Result<()> {
        match &self.file.target {
            Target::Streams(streams) if streams.needs_order() => self.send(*streams)?,
            Target::Streams(_) => {}
            Target::File(file) => {
                let (destination, records) = &mut *lock(file);
                let mut start = 0;
                for chunks in self.chunks.split_inclusive(|chunk| chunk.metadata.is_last) {
                    self.placed = destination.place(&self.slices(start..start + chunks.len()))?;
                    start += chunks.len();
                    *records += chunks.iter().map(|chunk| chunk.metadata.records).sum::<u64>();
                    if self.chunks[start - 1].metadata.is_last {
                        destination.finish_file(std::mem::take(records))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fill(&mut self, _: usize) -> Result<()> {
        std::mem::take(&mut self.placed).fill(&self.slices(0..self.chunks.len()))?;
        self.discard();
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        self.has_had_enough
    }
}
