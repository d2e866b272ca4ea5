//! The Arrow IPC file and stream formats. Workers encode and compress batches with arrow-ipc's stream encoder.
//!
//! Only the magic and the footer are written here. The crate's `FileWriter` would do that too, but it compresses as it
//! writes, in order. That is a quarter to a third of the work, so no number of threads would give more than 4x.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{DictionaryTracker, IpcWriteOptions, StreamEncoder};
use arrow_ipc::{Block, CompressionType, FooterBuilder, MetadataVersion, root_as_message};
use arrow_schema::SchemaRef;
use flatbuffers::FlatBufferBuilder;

use super::batch::{Batches, failed};
use super::layout::Layout;
use super::parts::Parts;
use super::shred::Shredder;
use super::{Compression, ZSTD_LEVEL};
use crate::error::{Error, Fault, Result};
use crate::format::Writer;
use crate::option_names::tables::COMPRESSION_ZSTD;
use crate::sequencer::lock;
use crate::sink::Destination;
use crate::tally::Tally;
use crate::tape::TapeRef;

const MAGIC: &[u8] = b"ARROW1";
const ALIGNMENT: usize = 8;
/// Each message starts with a marker and the length of its metadata.
const PREFIX: usize = 8;
const END_OF_STREAM: [u8; 8] = [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

/// A worker encodes this much ahead of its turn. Sparse columns can make a window far larger, and the rest then waits.
const MOST_AHEAD: usize = 32 << 20;

/// What the workers that write an Arrow file share.
pub(crate) struct IpcOutput<'a> {
    layout: Arc<Layout>,
    schema: SchemaRef,
    options: IpcWriteOptions,
    /// Each batch is read back and compared.
    verifies: bool,
    /// A stream is a file without its magic and footer.
    is_stream: bool,
    /// What starts each file: the schema, then the symbols of each enum.
    head: Vec<Message>,
    file: Mutex<File<'a>>,
}

struct File<'a> {
    parts: Parts<'a>,
    head: Vec<Block>,
    batches: Vec<Block>,
}

struct Message {
    pieces: Vec<Buffer>,
    rows: usize,
}

impl Message {
    fn len(&self) -> usize {
        self.pieces.iter().map(Buffer::len).sum()
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.pieces.iter().flat_map(|piece| piece.iter().copied())
    }
}

impl<'a> IpcOutput<'a> {
    /// Refuses what the format cannot do, before any input is read.
    pub fn options(compression: Compression) -> Result<IpcWriteOptions> {
        let codec = match compression {
            Compression::Zstd => Some(CompressionType::ZSTD),
            Compression::None => None,
            Compression::Snappy => {
                return Err(Error::Usage(format!("Arrow files have no snappy; use {COMPRESSION_ZSTD} or none")));
            }
        };
        let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5);
        let level = codec.map(|_| ZSTD_LEVEL);
        options
            .and_then(|options| options.try_with_compression(codec)?.try_with_compression_level(level))
            .map_err(failed)
    }

    pub fn new(
        layout: Arc<Layout>,
        options: IpcWriteOptions,
        is_stream: bool,
        verifies: bool,
        destination: &'a mut dyn Destination,
    ) -> Result<Self> {
        let schema = layout.arrow();
        let (_, mut stream) = encoder(&layout, &schema, &options)?;
        let mut head = Vec::new();
        while !stream.is_empty() {
            let metadata = &stream[PREFIX..metadata_len(stream.iter().copied())];
            let len =
                PREFIX + metadata.len() + root_as_message(metadata).map_or(0, |found| found.bodyLength()) as usize;
            head.push(Message { pieces: vec![stream.slice_with_length(0, len)], rows: 0 });
            stream.advance(len);
        }
        // That is the empty batch.
        head.pop();
        let file = File { parts: Parts::new(destination), head: Vec::new(), batches: Vec::new() };
        Ok(Self { layout, schema, options, verifies, is_stream, head, file: Mutex::new(file) })
    }

    pub fn writer(&self) -> impl Writer {
        IpcWriter {
            output: self,
            window: Shredder::new(self.layout.clone()),
            batches: Batches::new(self.schema.clone()),
            encoder: None,
            ready: Vec::new(),
        }
    }

    fn read_back(&self, batch: &Message) -> Option<RecordBatch> {
        let stream: Vec<_> = self.head.iter().chain([batch]).flat_map(Message::bytes).collect();
        StreamReader::try_new(&stream[..], None).ok()?.next()?.ok()
    }

    fn append(&self, file: &mut File<'_>, batch: &Message) -> Result<()> {
        self.start(file)?;
        file.batches.push(put(&mut file.parts, batch)?);
        if file.parts.is_due(false) { self.finish(file) } else { Ok(()) }
    }

    fn start(&self, file: &mut File<'_>) -> Result<()> {
        if file.parts.len == 0 {
            if !self.is_stream {
                file.parts.put(MAGIC)?;
                file.parts.put(&[0; ALIGNMENT - MAGIC.len()])?;
            }
            file.head = self.head.iter().map(|message| put(&mut file.parts, message)).collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn finish(&self, file: &mut File<'_>) -> Result<()> {
        self.start(file)?;
        if self.is_stream {
            file.batches.clear();
            file.parts.put(&END_OF_STREAM)?;
            return file.parts.end_file();
        }
        let mut builder = FlatBufferBuilder::new();
        let dictionaries = builder.create_vector(&file.head[1..]);
        let batches = builder.create_vector(&std::mem::take(&mut file.batches));
        let schema = IpcSchemaEncoder::new()
            .with_dictionary_tracker(&mut DictionaryTracker::new(false))
            .schema_to_fb_offset(&mut builder, &self.schema);
        let mut footer = FooterBuilder::new(&mut builder);
        footer.add_version(MetadataVersion::V5);
        footer.add_schema(schema);
        footer.add_dictionaries(dictionaries);
        footer.add_recordBatches(batches);
        let footer = footer.finish();
        builder.finish(footer, None);
        let footer = builder.finished_data();
        for bytes in [&END_OF_STREAM, footer, &(footer.len() as u32).to_le_bytes(), MAGIC] {
            file.parts.put(bytes)?;
        }
        file.parts.end_file()
    }
}

fn put(parts: &mut Parts<'_>, message: &Message) -> Result<Block> {
    let metadata_len = metadata_len(message.bytes());
    let block = Block::new(parts.len as i64, metadata_len as i32, (message.len() - metadata_len) as i64);
    parts.rows += message.rows as u64;
    message.pieces.iter().try_for_each(|piece| parts.put(piece)).map(|()| block)
}

/// The bytes before a message's body.
fn metadata_len(message: impl Iterator<Item = u8>) -> usize {
    PREFIX
        + message.take(PREFIX).skip(PREFIX / 2).zip(0..).map(|(byte, at)| usize::from(byte) << (8 * at)).sum::<usize>()
}

/// An encoder that has the schema and the symbols of each enum behind it, and the stream that it has made of them and
/// of an empty batch.
fn encoder(layout: &Arc<Layout>, schema: &SchemaRef, options: &IpcWriteOptions) -> Result<(StreamEncoder, Buffer)> {
    let (mut empty, mut batches) = (Shredder::new(layout.clone()), Batches::new(schema.clone()));
    batches.begin(&mut empty)?;
    let mut encoder = StreamEncoder::try_new_with_options(schema, options.clone()).map_err(failed)?;
    let pieces = encoder.encode(&batches.take(&empty, 0)?).map_err(failed)?;
    Ok((encoder, Buffer::from_vec(Message { pieces, rows: 0 }.bytes().collect())))
}

struct IpcWriter<'a, 'b> {
    output: &'b IpcOutput<'a>,
    window: Shredder,
    batches: Batches,
    encoder: Option<StreamEncoder>,
    ready: Vec<Message>,
}

impl IpcWriter<'_, '_> {
    fn next_message(&mut self) -> Result<Option<Message>> {
        let Some(batch) = self.batches.next(&self.window)? else { return Ok(None) };
        let IpcOutput { layout, schema, options, .. } = self.output;
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            unmade => unmade.insert(encoder(layout, schema, options)?.0),
        };
        let message = Message { pieces: encoder.encode(&batch).map_err(failed)?, rows: batch.num_rows() };
        if self.output.verifies && self.output.read_back(&message) != Some(batch) {
            return Err(Error::misread("an Arrow batch"));
        }
        Ok(Some(message))
    }
}

impl Writer for IpcWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.window.write(tape)
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.window.clear();
    }

    fn pack(&mut self) -> Result<()> {
        self.batches.begin(&mut self.window)?;
        let mut ahead = 0;
        while ahead < MOST_AHEAD
            && let Some(message) = self.next_message()?
        {
            ahead += message.len();
            self.ready.push(message);
        }
        Ok(())
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let output = self.output;
        let file = &mut *lock(&output.file);
        self.ready.drain(..).try_for_each(|message| output.append(file, &message))?;
        while let Some(message) = self.next_message()? {
            output.append(file, &message)?;
        }
        self.batches.end(&mut self.window);
        if file.parts.is_due(last) { output.finish(file) } else { Ok(()) }
    }
}
