//! A column chunk: the pages of one leaf in one row group, and what the footer says about them.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding, EncodingMask, PageType};
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::serialized_reader::SerializedPageReader;

use super::bounds::Bounds;
use super::page::Packed;
use super::page_index::PageIndex;
use super::verify::Digest;
use super::{Leaf, failed};
use crate::error::Result;
use crate::format::arrow::Compression;

#[derive(Default)]
pub(super) struct Chunk {
    pub summary: Summary,
    /// Its bytes, in pieces that end with whole pages.
    pub pages: Vec<Vec<u8>>,
    /// For each data page, if it is to be verified.
    pub digests: Vec<Digest>,
}

/// What is kept of each chunk until the file ends.
#[derive(Default)]
pub(super) struct Summary {
    pub len: usize,
    pub dictionary_len: usize,
    /// The size that the pages would have without compression.
    plain_len: usize,
    /// The values and nulls.
    levels: usize,
    nulls: usize,
    encodings: EncodingMask,
    /// From these a reader learns whether the dictionary has all the values.
    page_counts: Vec<PageEncodingStats>,
    bounds: Bounds,
    pub index: PageIndex,
}

impl Chunk {
    pub fn add_page(&mut self, leaf: &Leaf, page: Packed) {
        self.digests.extend(page.digest);
        self.summary.index.add(leaf, &page);
        let bytes = self.summary.count(leaf, PageType::DATA_PAGE, page);
        self.pages.push(bytes);
    }

    pub fn add_dictionary(&mut self, leaf: &Leaf, page: Packed) {
        self.summary.dictionary_len = page.bytes.len();
        let bytes = self.summary.count(leaf, PageType::DICTIONARY_PAGE, page);
        self.pages.insert(0, bytes);
    }

    /// The parquet crate's reader of these pages.
    pub fn reader(&self, leaf: &Leaf, compression: Compression) -> Result<SerializedPageReader<Bytes>> {
        let (bytes, about) = (Arc::new(Bytes::from(self.pages.concat())), self.summary.describe(leaf, compression, 0)?);
        SerializedPageReader::new(bytes, &about, self.summary.levels, None).map_err(failed)
    }
}

impl Summary {
    fn count(&mut self, leaf: &Leaf, page_type: PageType, page: Packed) -> Vec<u8> {
        let encoding = page.encoding;
        match self.page_counts.iter_mut().find(|pages| (pages.page_type, pages.encoding) == (page_type, encoding)) {
            Some(pages) => pages.count += 1,
            None => self.page_counts.push(PageEncodingStats { page_type, encoding, count: 1 }),
        }
        self.encodings.insert(page.encoding);
        self.encodings.insert(Encoding::RLE);
        self.len += page.bytes.len();
        self.plain_len += page.plain_len;
        self.levels += page.levels;
        self.nulls += page.nulls;
        self.bounds.merge(leaf, page.bounds);
        page.bytes
    }

    /// The metadata of the chunk, if it stands at `start` in its file.
    pub fn describe(&self, leaf: &Leaf, compression: Compression, start: u64) -> Result<ColumnChunkMetaData> {
        let codec = match compression {
            Compression::Zstd => CompressionCodec::ZSTD,
            Compression::Snappy => CompressionCodec::SNAPPY,
            Compression::None => CompressionCodec::UNCOMPRESSED,
        };
        ColumnChunkMetaData::builder(leaf.stored.clone())
            .set_compression_codec(codec)
            .set_encodings_mask(self.encodings)
            .set_page_encoding_stats(self.page_counts.clone())
            .set_num_values(self.levels as i64)
            .set_dictionary_page_offset((self.dictionary_len > 0).then_some(start as i64))
            .set_data_page_offset(start as i64 + self.dictionary_len as i64)
            .set_total_compressed_size(self.len as i64)
            .set_total_uncompressed_size(self.plain_len as i64)
            .set_statistics(self.bounds.clone().statistics(leaf, self.nulls as u64))
            .build()
            .map_err(failed)
    }
}
