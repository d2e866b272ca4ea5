//! What a format asks of the place that it writes to.

use std::io::{self, Write};

use crate::error::{Error, Result};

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
