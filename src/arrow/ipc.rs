//! The Arrow IPC file and stream formats. Workers encode and compress batches; only the framing is done in order.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::writer::{
    DictionaryTracker, EncodedData, IpcDataGenerator, IpcWriteContext, IpcWriteOptions, write_message,
};
use arrow_ipc::{Block, CompressionType, FooterBuilder, MetadataVersion};
use flatbuffers::FlatBufferBuilder;

use super::batch::{Batches, failed};
use super::layout::Layout;
use super::parts::Parts;
use super::shred::Shredder;
use super::{Compression, ZSTD_LEVEL};
use crate::error::{Error, Fault, Result};
use crate::output::{Destination, Writer};
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::TapeRef;

const MAGIC: &[u8] = b"ARROW1";
const ALIGNMENT: usize = 8;
const END_OF_STREAM: [u8; 8] = [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

/// A worker encodes this much ahead of its turn. Sparse columns can make a window far larger, and the rest then waits.
const MOST_AHEAD: usize = 32 << 20;

/// What the workers that write an Arrow file share.
pub(crate) struct IpcOutput<'a> {
    layout: &'a Layout,
    options: IpcWriteOptions,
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
    bytes: Vec<u8>,
    metadata_len: usize,
    rows: usize,
}

impl<'a> IpcOutput<'a> {
    /// Refuses what the format cannot do, before any input is read.
    pub fn options(compression: Compression) -> Result<IpcWriteOptions> {
        let codec = match compression {
            Compression::Zstd => Some(CompressionType::ZSTD),
            Compression::None => None,
            Compression::Snappy => {
                return Err(Error::Usage("Arrow files have no snappy; use --compression zstd or none".to_owned()));
            }
        };
        let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5);
        let level = codec.map(|_| ZSTD_LEVEL);
        options
            .and_then(|options| options.try_with_compression(codec)?.try_with_compression_level(level))
            .map_err(failed)
    }

    pub fn new(
        layout: &'a Layout,
        options: IpcWriteOptions,
        is_stream: bool,
        destination: &'a mut dyn Destination,
    ) -> Result<Self> {
        let mut empty = Shredder::new(layout);
        empty.seal()?;
        let (mut encoder, schema) = Encoder::new(layout, &options);
        let (symbols, _) = encoder.encode(&Batches::default().take(&empty, 0)?)?;
        let head = [schema].into_iter().chain(symbols).map(|data| frame(data, &options, 0)).collect::<Result<_>>()?;
        let file = File { parts: Parts::new(destination), head: Vec::new(), batches: Vec::new() };
        Ok(Self { layout, options, is_stream, head, file: Mutex::new(file) })
    }

    pub fn writer(&self) -> impl Writer {
        IpcWriter {
            output: self,
            window: Shredder::new(self.layout),
            batches: Batches::default(),
            encoder: Encoder::new(self.layout, &self.options).0,
            ready: Vec::new(),
        }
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
            .schema_to_fb_offset(&mut builder, &self.layout.arrow);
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
    let body_len = message.bytes.len() - message.metadata_len;
    let block = Block::new(parts.len as i64, message.metadata_len as i32, body_len as i64);
    parts.rows += message.rows as u64;
    parts.put(&message.bytes).map(|()| block)
}

fn frame(data: EncodedData, options: &IpcWriteOptions, rows: usize) -> Result<Message> {
    let mut bytes = Vec::with_capacity(data.ipc_message.len() + data.arrow_data.len() + 4 * ALIGNMENT);
    let (metadata_len, _) = write_message(&mut bytes, data, options).map_err(failed)?;
    Ok(Message { bytes, metadata_len, rows })
}

struct Encoder<'a> {
    options: &'a IpcWriteOptions,
    tracker: DictionaryTracker,
    context: IpcWriteContext,
}

impl<'a> Encoder<'a> {
    /// Also gives the schema's message, as encoding that is what numbers the dictionaries.
    fn new(layout: &Layout, options: &'a IpcWriteOptions) -> (Self, EncodedData) {
        let mut tracker = DictionaryTracker::new(false);
        let schema =
            IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(&layout.arrow, &mut tracker, options);
        (Self { options, tracker, context: IpcWriteContext::default() }, schema)
    }

    /// The dictionaries that are new to this encoder, and the batch.
    fn encode(&mut self, batch: &RecordBatch) -> Result<(Vec<EncodedData>, EncodedData)> {
        IpcDataGenerator::default().encode(batch, &mut self.tracker, self.options, &mut self.context).map_err(failed)
    }
}

struct IpcWriter<'a, 'b> {
    output: &'b IpcOutput<'a>,
    window: Shredder<'a>,
    batches: Batches,
    encoder: Encoder<'b>,
    ready: Vec<Message>,
}

impl IpcWriter<'_, '_> {
    fn next_message(&mut self) -> Result<Option<Message>> {
        let Some(batch) = self.batches.next(&self.window)? else { return Ok(None) };
        frame(self.encoder.encode(&batch)?.1, self.encoder.options, batch.num_rows()).map(Some)
    }
}

impl Writer for IpcWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let tape = crate::legacy::TapeRef { text: tape.text, buffer: &crate::legacy::expand(tape) };
        self.window.write(tape, warnings)
    }

    fn discard(&mut self) {
        self.window.clear();
    }

    fn pack(&mut self) -> Result<()> {
        self.window.seal()?;
        self.batches = Batches::default();
        let mut ahead = 0;
        while ahead < MOST_AHEAD
            && let Some(message) = self.next_message()?
        {
            ahead += message.bytes.len();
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
        self.window.clear();
        if file.parts.is_due(last) { output.finish(file) } else { Ok(()) }
    }
}
