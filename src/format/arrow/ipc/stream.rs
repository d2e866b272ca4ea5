//! The messages of an Arrow stream, as arrow-ipc encodes and compresses them.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::root_as_message;
use arrow_ipc::writer::{IpcWriteOptions, StreamEncoder};
use arrow_schema::SchemaRef;

use crate::error::{Error, Result};
use crate::format::arrow::batch::{Batches, failed};
use crate::format::arrow::layout::Layout;
use crate::format::arrow::shred::Shredder;

/// Each message starts with a marker and the length of its metadata.
const PREFIX: usize = 8;

/// A worker encodes this much ahead of its turn. Sparse columns can make a window far larger, and the rest then waits.
pub(super) const MOST_AHEAD: usize = 32 << 20;

pub(super) struct Message {
    pub pieces: Vec<Buffer>,
    pub rows: usize,
}

impl Message {
    pub fn len(&self) -> usize {
        self.pieces.iter().map(Buffer::len).sum()
    }

    /// The bytes before its body.
    pub fn metadata_len(&self) -> usize {
        metadata_len(self.pieces.iter().flat_map(|piece| piece.iter().copied()))
    }
}

fn metadata_len(message: impl Iterator<Item = u8>) -> usize {
    PREFIX
        + message.take(PREFIX).skip(PREFIX / 2).zip(0..).map(|(byte, at)| usize::from(byte) << (8 * at)).sum::<usize>()
}

/// What the batches of one layout have in common.
pub(super) struct Stream {
    pub layout: Arc<Layout>,
    pub schema: SchemaRef,
    options: IpcWriteOptions,
    /// Each batch is read back and compared.
    verifies: bool,
    /// What starts each file: the schema, then the symbols of each enum.
    pub head: Vec<Message>,
}

impl Stream {
    pub fn new(layout: Arc<Layout>, options: IpcWriteOptions, verifies: bool) -> Result<Arc<Self>> {
        let mut stream = Self { schema: layout.arrow(), layout, options, verifies, head: Vec::new() };
        let mut bytes = Buffer::from_vec(concat(&stream.start()?.1));
        while !bytes.is_empty() {
            let metadata = &bytes[PREFIX..metadata_len(bytes.iter().copied())];
            let len =
                PREFIX + metadata.len() + root_as_message(metadata).map_or(0, |found| found.bodyLength()) as usize;
            stream.head.push(Message { pieces: vec![bytes.slice_with_length(0, len)], rows: 0 });
            bytes.advance(len);
        }
        // That is the empty batch.
        stream.head.pop();
        Ok(Arc::new(stream))
    }

    pub fn with_layout(&self, layout: Layout) -> Result<Arc<Self>> {
        Self::new(Arc::new(layout), self.options.clone(), self.verifies)
    }

    /// An encoder that has the head behind it, and what it has made of that and of an empty batch.
    fn start(&self) -> Result<(StreamEncoder, Vec<Buffer>)> {
        let (mut empty, mut batches) = (Shredder::new(self.layout.clone()), Batches::new(self.schema.clone()));
        batches.begin(&mut empty)?;
        let mut encoder = StreamEncoder::try_new_with_options(&self.schema, self.options.clone()).map_err(failed)?;
        let pieces = encoder.encode(&batches.take(&empty, 0)?).map_err(failed)?;
        Ok((encoder, pieces))
    }

    pub fn decode(&self, batch: &Message) -> Option<RecordBatch> {
        let bytes = concat(self.head.iter().chain([batch]).flat_map(|message| &message.pieces));
        StreamReader::try_new(&bytes[..], None).ok()?.next()?.ok()
    }
}

fn concat<'a>(pieces: impl IntoIterator<Item = &'a Buffer>) -> Vec<u8> {
    Vec::from_iter(pieces.into_iter().map(Buffer::as_slice)).concat()
}

/// Makes the messages of one sealed window after another.
pub(super) struct Encoder {
    pub stream: Arc<Stream>,
    pub batches: Batches,
    started: Option<StreamEncoder>,
}

impl Encoder {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { batches: Batches::new(stream.schema.clone()), stream, started: None }
    }

    /// Seals the window, and gives its messages, or the first [`MOST_AHEAD`] bytes of them.
    pub fn begin(&mut self, window: &mut Shredder) -> Result<Vec<Message>> {
        self.batches.begin(window)?;
        let (mut ready, mut len) = (Vec::new(), 0);
        while len < MOST_AHEAD
            && let Some(message) = self.next(window)?
        {
            len += message.len();
            ready.push(message);
        }
        Ok(ready)
    }

    pub fn next(&mut self, window: &Shredder) -> Result<Option<Message>> {
        let Some(batch) = self.batches.next(window)? else { return Ok(None) };
        let encoder = match &mut self.started {
            Some(encoder) => encoder,
            unmade => unmade.insert(self.stream.start()?.0),
        };
        let message = Message { pieces: encoder.encode(&batch).map_err(failed)?, rows: batch.num_rows() };
        if self.stream.verifies && self.stream.decode(&message) != Some(batch) {
            return Err(Error::misread("an Arrow batch"));
        }
        Ok(Some(message))
    }
}
