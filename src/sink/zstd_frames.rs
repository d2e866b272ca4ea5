//! Output that is compressed a frame at a time.

use crate::error::{Error, Result};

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
