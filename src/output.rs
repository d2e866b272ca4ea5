//! What the pipeline asks of an output format, and what a format asks of the place that it writes to.

use std::io::{self, Write};

use crate::error::{Error, Fault, Result};
use crate::tally::Tally;
use crate::tape::TapeRef;

/// One worker's share of an output format. State that spans windows lives behind a lock that the workers share.
///
/// For each window the pipeline calls `write` any number of times, then the four other steps once, in the order
/// below. What a window gives must depend on its records alone, never on which windows this worker saw before.
pub(crate) trait Writer {
    /// Takes the window's next records, some 64 KiB of text at a time. Runs in parallel.
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault>;

    /// Whether it can hold only one value for a key. It then gets tapes on which the last has won.
    fn needs_unique_keys(&self) -> bool {
        false
    }

    /// Forgets all that `write` took for this window, which is about to be read again.
    fn discard(&mut self);

    /// The window has no more records. Runs in parallel, and may be followed by `discard`.
    fn seal(&mut self) {}

    /// Asked in input order, before `arrange`. True has the window read again, so that `write` can refuse the record
    /// that does not go with those of earlier windows.
    fn clashes_with_earlier_windows(&mut self) -> bool {
        false
    }

    /// Runs for one window at a time, in input order, so it must be cheap. Even empty input has a `last` window.
    fn arrange(&mut self, _last: bool) -> Result<()> {
        Ok(())
    }

    /// Heavy work on what `arrange` decided, such as compression. Runs in parallel.
    fn pack(&mut self) -> Result<()> {
        Ok(())
    }

    /// Writes to the destination. Runs for one window at a time, in input order.
    fn commit(&mut self, last: bool) -> Result<()>;

    /// Asked after each `commit`: true ends the run early, without an error.
    fn has_had_enough(&self) -> bool {
        false
    }
}

/// Where a format's bytes go: one file, or a series of part files that are each complete.
pub(crate) trait Destination: Write + Send {
    /// The name to use in messages.
    fn name(&self) -> &str;

    /// The size at which a format should finish a file and start the next, if this is a series of parts.
    fn part_size(&self) -> Option<u64> {
        None
    }

    /// Whether [`Self::restart`] works here.
    #[cfg(feature = "arrow")]
    fn can_restart(&self) -> bool {
        false
    }

    /// Takes back all that has been written, and gives it to be read.
    #[cfg(feature = "arrow")]
    fn restart(&mut self) -> io::Result<Box<dyn io::Read>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// The bytes written since the last call are a complete file of `records` records. Also called for the last file.
    fn end_file(&mut self, _records: u64) -> io::Result<()> {
        self.flush()
    }

    /// [`Self::end_file`], naming the destination on failure.
    fn finish_file(&mut self, records: u64) -> Result<()> {
        self.end_file(records).map_err(|error| Error::io(self.name(), error))
    }

    /// Writes all of `bytes`, naming the destination on failure.
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|error| Error::io(self.name(), error))
    }
}

/// Compresses pieces of output into zstd frames, which `zstd -d` joins again.
#[derive(Default)]
pub(crate) struct Zstd(Option<zstd::bulk::Compressor<'static>>);

impl Zstd {
    /// Replaces `frame` with one that holds `bytes` and their checksum.
    pub fn compress(&mut self, bytes: &[u8], frame: &mut Vec<u8>) -> Result<()> {
        let mut compress = || {
            let compressor = match &mut self.0 {
                Some(compressor) => compressor,
                empty => empty.insert(zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?),
            };
            compressor.include_checksum(true)?;
            frame.clear();
            frame.reserve(zstd::compress_bound(bytes.len()));
            compressor.compress_to_buffer(bytes, frame).map(drop)
        };
        compress().map_err(|error| Error::io("zstd", error))
    }
}
