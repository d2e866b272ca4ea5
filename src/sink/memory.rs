//! An output at the end of the caller's vector.

use std::io::{self, Write};

use super::{Destination, Sink};
use crate::source::Input;

pub(super) struct Memory<'a> {
    bytes: &'a mut Vec<u8>,
    /// The length that outlasts a drop.
    kept: usize,
}

impl<'a> Memory<'a> {
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self { kept: bytes.len(), bytes }
    }
}

impl Write for Memory<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        crate::append::reserve(self.bytes, bytes.len());
        self.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Destination for Memory<'_> {
    fn name(&self) -> &str {
        "<output>"
    }

    #[cfg(feature = "arrow")]
    fn can_restart(&self) -> bool {
        true
    }

    #[cfg(feature = "arrow")]
    fn restart(&mut self) -> io::Result<Box<dyn io::Read>> {
        Ok(Box::new(io::Cursor::new(self.bytes.split_off(self.kept))))
    }
}

impl Sink for Memory<'_> {
    fn commit(mut self: Box<Self>) -> io::Result<()> {
        self.kept = self.bytes.len();
        Ok(())
    }

    fn overwrites(&self, _: &Input<'_>) -> bool {
        false
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        self.bytes.truncate(self.kept);
    }
}
