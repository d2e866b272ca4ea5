//! The Arrow IPC file and stream formats. Workers encode and compress their own batches.

mod backfill;
mod file;
mod stream;

use std::sync::{Arc, Mutex};

use arrow_ipc::writer::IpcWriteOptions;
use arrow_ipc::{CompressionType, MetadataVersion};

use self::backfill::Written;
use self::file::{ALIGNMENT, File};
use self::stream::{Encoder, Message, Stream};
use super::batch::failed;
use super::layout::{Layout, Origin};
use super::parts::Parts;
use super::shred::Shredder;
use super::{Compression, ZSTD_LEVEL, growth};
use crate::error::{Error, Fault, Result};
use crate::format::Writer;
use crate::option_names::tables::COMPRESSION_ZSTD;
use crate::sequencer::lock;
use crate::sink::Destination;
use crate::source::Cancel;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// What the workers that write an Arrow file share.
pub(crate) struct IpcOutput<'a> {
    /// It has the columns of all windows so far.
    stream: Mutex<Arc<Stream>>,
    file: Mutex<File<'a>>,
    /// Kept while the layout may grow.
    windows: Mutex<Vec<Written>>,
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

    /// A guessed layout grows with keys that turn up late, and `destination` must then be able to restart.
    pub fn new(
        layout: Arc<Layout>,
        options: IpcWriteOptions,
        is_stream: bool,
        verifies: bool,
        destination: &'a mut dyn Destination,
    ) -> Result<Self> {
        let (stream, file) = (Stream::new(layout, options, verifies)?, File::new(Parts::new(destination), is_stream));
        Ok(Self { stream: Mutex::new(stream), file: Mutex::new(file), windows: Mutex::default() })
    }

    pub fn writer(&self) -> impl Writer {
        let stream = lock(&self.stream).clone();
        let window = Shredder::growing(stream.layout.clone());
        IpcWriter { output: self, window, encoder: Encoder::new(stream), ready: Vec::new() }
    }

    /// Ends the output after the last window. Gives the layout, with the columns that have turned up.
    pub fn finish(&self, threads: usize, cancel: &Cancel) -> Result<Arc<Layout>> {
        let (stream, file, windows) = (&*lock(&self.stream), &mut *lock(&self.file), &*lock(&self.windows));
        if windows.first().is_some_and(|first| !Arc::ptr_eq(&first.stream, stream)) {
            backfill::rewrite(file, windows, stream, threads, cancel)?;
        }
        file.finish_if_due(stream, true).map(|()| stream.layout.clone())
    }
}

struct IpcWriter<'a, 'b> {
    output: &'b IpcOutput<'a>,
    /// Its layout has the encoder's columns, and any that the window has brought.
    window: Shredder,
    encoder: Encoder,
    ready: Vec<Message>,
}

impl Writer for IpcWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.window.write(tape)
    }

    fn batch_size(&self) -> usize {
        self.window.batch_size()
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn takes_fragments(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.window.clear();
        self.window.adopt(self.encoder.stream.layout.clone());
    }

    fn arrange(&mut self, _: bool) -> Result<()> {
        let stream = &mut *lock(&self.output.stream);
        if !Arc::ptr_eq(&self.window.layout, &self.encoder.stream.layout)
            && let Some(joined) = growth::join(&stream.layout, &self.window.layout)?
        {
            *stream = stream.with_layout(joined)?;
        }
        if !Arc::ptr_eq(stream, &self.encoder.stream) {
            self.encoder = Encoder::new(stream.clone());
        }
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        self.window.adopt(self.encoder.stream.layout.clone());
        self.ready = self.encoder.begin(&mut self.window)?;
        Ok(())
    }

    fn commit(&mut self, _: bool) -> Result<()> {
        let (file, stream) = (&mut *lock(&self.output.file), self.encoder.stream.clone());
        let (mut ready, mut batches) = (self.ready.drain(..), Vec::new());
        while let Some(batch) = ready.next().map_or_else(|| self.encoder.next(&self.window), |batch| Ok(Some(batch)))? {
            file.append(&stream, &batch)?;
            batches.push((batch.len(), batch.rows));
        }
        self.encoder.batches.end(&mut self.window);
        if stream.layout.origin == Origin::Guessed {
            lock(&self.output.windows).push(Written { stream, batches });
        }
        Ok(())
    }
}
