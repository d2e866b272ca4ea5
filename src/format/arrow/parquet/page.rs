//! Compresses a page and puts its header before it.

use std::io::{self, Write};

use bytes::{Bytes, BytesMut};
use parquet::basic::{Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use zstd::zstd_safe::CParameter;

use super::bounds::Bounds;
use super::verify::Digest;
use super::{Leaf, delta, failed};
use crate::error::Result;
use crate::format::arrow::{Compression, ZSTD_LEVEL};

/// From this size on, zstd's quickest level forgets more than pays. A table of twice its size makes prose 4 to 9% smaller,
/// for a tenth more time.
const LARGE_PAGE: usize = 256 << 10;

/// The integers that are tried in both encodings, in a page that has four times as many.
const TRIAL: usize = 1024;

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

    /// Whether these integers come out clearly smaller without delta encoding, which hides repeats from zstd.
    pub fn prefers_plain(&mut self, integers: &[u8]) -> Result<bool> {
        let (len, mut deltas) = (TRIAL * size_of::<i64>(), Vec::new());
        let is_tried = self.compression == Compression::Zstd && integers.len() >= 4 * len;
        if !is_tried || !delta::put_integers(&integers[..len], &mut deltas) || deltas.len() <= TRIAL {
            return Ok(false);
        }
        let mut size = |bytes: &[u8]| self.compress(bytes, false).map(|packed| packed.len()).map_err(failed);
        Ok(size(&integers[..len])? * 5 < size(&deltas)? * 4)
    }

    fn compress(&mut self, body: &[u8], has_doubles: bool) -> io::Result<Bytes> {
        let most = snap::raw::max_compress_len(body.len()).max(zstd::compress_bound(body.len()));
        let room = std::mem::take(&mut self.room).try_into_mut().ok().filter(|room| room.len() >= most);
        let mut room = room.unwrap_or_else(|| BytesMut::zeroed(most + most / 4));
        let len = match self.compression {
            Compression::None => (&mut room[..]).write(body)?,
            Compression::Snappy => self.snappy.compress(body, &mut room)?,
            Compression::Zstd => {
                // Zero leaves a parameter to the level. Coordinates repeat from far back, and share their first bytes
                // with their neighbours, so these make them a quarter smaller. Matches of five bytes would make
                // doubles that do not repeat three times as slow.
                let (window, hash, least_match) = match (has_doubles, body.len() >= LARGE_PAGE) {
                    (true, _) => (21, 16, 6),
                    (false, true) => (21, 15, 0),
                    (false, false) => (0, 0, 0),
                };
                for parameter in
                    [CParameter::WindowLog(window), CParameter::HashLog(hash), CParameter::MinMatch(least_match)]
                {
                    self.zstd.set_parameter(parameter)?;
                }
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
