//! Compresses a page and puts its header before it.

use std::io::{self, Write};

use bytes::{Bytes, BytesMut};
use parquet::basic::{Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use super::bounds::Bounds;
use super::verify::Digest;
use super::{Leaf, failed};
use crate::error::Result;
use crate::format::arrow::{Compression, ZSTD_LEVEL};

/// The level for plain doubles, which come out up to a quarter smaller than at the level of all else: coordinates
/// repeat from too far back for that.
const ZSTD_LEVEL_OF_DOUBLES: i32 = 2;

/// More than a page's header takes.
const HEADER_ROOM: usize = 48;

/// A page as it stands in the file.
pub(super) struct Packed {
    pub bytes: Vec<u8>,
    /// The size that `bytes` would have without compression.
    pub plain_len: usize,
    pub encoding: Encoding,
    /// The values and nulls of a data page.
    pub levels: usize,
    pub nulls: usize,
    /// The bounds of a data page's values.
    pub bounds: Bounds,
    pub digest: Option<Digest>,
}

pub(super) struct Packer {
    compression: Compression,
    snappy: snap::raw::Encoder,
    zstd: zstd::bulk::Compressor<'static>,
    /// Room for a compressed page, which is lent to the parquet crate without a copy.
    room: Bytes,
}

impl Packer {
    pub fn new(compression: Compression) -> Self {
        let zstd = zstd::bulk::Compressor::new(ZSTD_LEVEL).expect("zstd has this level");
        Self { compression, snappy: snap::raw::Encoder::new(), zstd, room: Bytes::new() }
    }

    pub fn data_page(&mut self, leaf: &Leaf, body: &[u8], encoding: Encoding, levels: usize) -> Result<Packed> {
        let page = Page::DataPage {
            buf: self.compress(body, leaf.physical == Type::DOUBLE && encoding == Encoding::PLAIN).map_err(failed)?,
            num_values: levels as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        frame(page, body.len(), levels)
    }

    pub fn dictionary_page(&mut self, leaf: &Leaf, body: &[u8], entries: usize) -> Result<Packed> {
        let (buf, num_values) = (self.compress(body, leaf.physical == Type::DOUBLE).map_err(failed)?, entries as u32);
        frame(Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false }, body.len(), 0)
    }

    fn compress(&mut self, body: &[u8], has_doubles: bool) -> io::Result<Bytes> {
        let most = snap::raw::max_compress_len(body.len()).max(zstd::compress_bound(body.len()));
        let room = std::mem::take(&mut self.room).try_into_mut().ok().filter(|room| room.len() >= most);
        let mut room = room.unwrap_or_else(|| BytesMut::zeroed(most + most / 4));
        let len = match self.compression {
            Compression::None => (&mut room[..]).write(body)?,
            Compression::Snappy => self.snappy.compress(body, &mut room)?,
            Compression::Zstd => {
                self.zstd.set_compression_level(if has_doubles { ZSTD_LEVEL_OF_DOUBLES } else { ZSTD_LEVEL })?;
                self.zstd.compress_to_buffer(body, &mut room[..])?
            }
        };
        self.room = room.freeze();
        Ok(self.room.slice(..len))
    }
}

fn frame(page: Page, body_len: usize, levels: usize) -> Result<Packed> {
    let encoding = page.encoding();
    let mut sink = TrackedWrite::new(Vec::with_capacity(HEADER_ROOM + page.buffer().len()));
    let written =
        SerializedPageWriter::new(&mut sink).write_page(CompressedPage::new(page, body_len)).map_err(failed)?;
    let bytes = sink.into_inner().map_err(failed)?;
    Ok(Packed {
        bytes,
        plain_len: written.uncompressed_size,
        encoding,
        levels,
        nulls: 0,
        bounds: Bounds::default(),
        digest: None,
    })
}
