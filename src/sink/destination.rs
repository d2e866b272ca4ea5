//! What a format asks of the place that it writes to.

use std::io::{self, BufWriter, Write};

use super::mapped::Reservation;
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

    /// Writes `slices`, or only sets room aside for them, so that the copying need not be done in order. A series of
    /// parts never does that.
    fn place(&mut self, slices: &[&[u8]]) -> Result<Placed> {
        write_gathered(&mut *self, slices).map(|()| Placed::default()).map_err(|error| Error::io(self.name(), error))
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

/// What is left to do for bytes that were [placed](Destination::place): a room to fill, with its destination's name.
#[derive(Default)]
#[must_use]
pub(crate) struct Placed(pub(super) Option<(Reservation, String)>);

impl Placed {
    #[cfg(feature = "arrow")]
    pub fn is_written(&self) -> bool {
        self.0.is_none()
    }

    /// Takes the same slices again, on any thread. It must come before the destination is committed or restarted.
    pub fn fill(self, slices: &[&[u8]]) -> Result<()> {
        self.0.map_or(Ok(()), |(room, name)| room.fill(slices).map_err(|error| Error::io(name, error)))
    }
}

/// Writes all of `slices`, with no call for each small one.
pub(super) fn write_gathered(writer: impl Write, slices: &[&[u8]]) -> io::Result<()> {
    let mut gathered = BufWriter::with_capacity(64 << 10, writer);
    slices.iter().try_for_each(|slice| gathered.write_all(slice))?;
    gathered.into_inner().map(drop).map_err(|error| error.into_error())
}
