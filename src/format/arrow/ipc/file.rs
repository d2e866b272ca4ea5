//! Gathers messages into files. Only the magic and the footer are written here. The arrow-ipc crate's `FileWriter` would
//! do that too, but it compresses as it writes, in order. That is a quarter to a third of the work, so no number of
//! threads would give more than 4x.

use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::writer::DictionaryTracker;
use arrow_ipc::{Block, FooterBuilder, MetadataVersion};
use flatbuffers::FlatBufferBuilder;

use super::stream::{Message, Stream};
use crate::error::Result;
use crate::format::arrow::parts::{Parts, TakenBack};

const MAGIC: &[u8] = b"ARROW1";
pub(super) const ALIGNMENT: usize = 8;
const END_OF_STREAM: [u8; 8] = [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

pub(super) struct File<'a> {
    parts: Parts<'a>,
    /// A stream is a file without its magic and footer.
    is_stream: bool,
    head: Vec<Block>,
    batches: Vec<Block>,
}

impl<'a> File<'a> {
    pub fn new(parts: Parts<'a>, is_stream: bool) -> Self {
        Self { parts, is_stream, head: Vec::new(), batches: Vec::new() }
    }

    pub fn append(&mut self, stream: &Stream, batch: &Message) -> Result<()> {
        self.start(stream)?;
        let block = self.put(batch)?;
        self.batches.push(block);
        self.finish_if_due(stream, false)
    }

    /// Takes back the file, and gives its bytes from the first batch on.
    pub fn restart(&mut self) -> Result<TakenBack> {
        let mut bytes = self.parts.restart()?;
        bytes.read(self.batches.drain(..).next().map_or(0, |first| first.offset() as usize))?;
        Ok(bytes)
    }

    pub fn finish_if_due(&mut self, stream: &Stream, last: bool) -> Result<()> {
        if !self.parts.is_due(last) {
            return Ok(());
        }
        self.start(stream)?;
        self.parts.put(&END_OF_STREAM)?;
        let batches = std::mem::take(&mut self.batches);
        if !self.is_stream {
            let mut builder = FlatBufferBuilder::new();
            let (dictionaries, batches) = (builder.create_vector(&self.head[1..]), builder.create_vector(&batches));
            let schema = IpcSchemaEncoder::new()
                .with_dictionary_tracker(&mut DictionaryTracker::new(false))
                .schema_to_fb_offset(&mut builder, &stream.schema);
            let mut footer = FooterBuilder::new(&mut builder);
            footer.add_version(MetadataVersion::V5);
            footer.add_schema(schema);
            footer.add_dictionaries(dictionaries);
            footer.add_recordBatches(batches);
            let footer = footer.finish();
            builder.finish(footer, None);
            let footer = builder.finished_data();
            [footer, &(footer.len() as u32).to_le_bytes(), MAGIC]
                .into_iter()
                .try_for_each(|bytes| self.parts.put(bytes))?;
        }
        self.parts.end_file()
    }

    fn start(&mut self, stream: &Stream) -> Result<()> {
        if self.parts.len == 0 {
            if !self.is_stream {
                self.parts.put(MAGIC)?;
                self.parts.put(&[0; ALIGNMENT - MAGIC.len()])?;
            }
            self.head = stream.head.iter().map(|message| self.put(message)).collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn put(&mut self, message: &Message) -> Result<Block> {
        let metadata_len = message.metadata_len();
        let block = Block::new(self.parts.len as i64, metadata_len as i32, (message.len() - metadata_len) as i64);
        self.parts.rows += message.rows as u64;
        message.pieces.iter().try_for_each(|piece| self.parts.put(piece)).map(|()| block)
    }
}
