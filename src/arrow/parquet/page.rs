//! Compresses a page and puts its header before it.

use std::io;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use super::bounds::Bounds;
use super::failed;
use crate::arrow::Compression;
use crate::error::Result;

/// More than a page's header takes.
const HEADER_ROOM: usize = 48;

/// A page as it stands in the file.
pub(super) struct Packed {
    pub bytes: Vec<u8>,
    /// The size that `bytes` would have without compression.
    pub plain_len: usize,
    /// The values and nulls of a data page.
    pub levels: usize,
    pub nulls: usize,
    /// The bounds of the values that the page spells out. Those of ids come with the dictionary.
    pub bounds: Bounds,
}

pub(super) struct Packer {
    compression: Compression,
    snappy: snap::raw::Encoder,
    zstd: zstd::bulk::Compressor<'static>,
    compressed: Vec<u8>,
}

impl Packer {
    pub fn new(compression: Compression) -> Self {
        Self { compression, snappy: snap::raw::Encoder::new(), zstd: Default::default(), compressed: Vec::new() }
    }

    pub fn data_page(&mut self, body: &[u8], encoding: Encoding, levels: usize) -> Result<Packed> {
        let page = Page::DataPage {
            buf: self.compress(body).map_err(failed)?,
            num_values: levels as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        frame(page, body.len(), levels)
    }

    pub fn dictionary_page(&mut self, body: &[u8], entries: usize) -> Result<Packed> {
        let (buf, num_values) = (self.compress(body).map_err(failed)?, entries as u32);
        frame(Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false }, body.len(), 0)
    }

    fn compress(&mut self, body: &[u8]) -> io::Result<Bytes> {
        let room = snap::raw::max_compress_len(body.len()).max(zstd::compress_bound(body.len()));
        if self.compressed.len() < room && self.compression != Compression::None {
            self.compressed = vec![0; room + room / 4];
        }
        let len = match self.compression {
            Compression::None => return Ok(Bytes::copy_from_slice(body)),
            Compression::Snappy => self.snappy.compress(body, &mut self.compressed)?,
            Compression::Zstd => self.zstd.compress_to_buffer(body, &mut self.compressed[..])?,
        };
        Ok(Bytes::copy_from_slice(&self.compressed[..len]))
    }
}

fn frame(page: Page, body_len: usize, levels: usize) -> Result<Packed> {
    let mut sink = TrackedWrite::new(Vec::with_capacity(HEADER_ROOM + page.buffer().len()));
    let written =
        SerializedPageWriter::new(&mut sink).write_page(CompressedPage::new(page, body_len)).map_err(failed)?;
    let bytes = sink.into_inner().map_err(failed)?;
    Ok(Packed { bytes, plain_len: written.uncompressed_size, levels, nulls: 0, bounds: Bounds::default() })
}
