//! Gathers pages into row groups, and row groups into files.

use parquet::basic::{CompressionCodec, Encoding};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

use super::bounds::Bounds;
use super::footer::{Footer, MAGIC};
use super::page::Packed;
use super::{Leaf, failed};
use crate::arrow::Compression;
use crate::arrow::parts::Parts;
use crate::error::Result;

pub(super) struct File<'a> {
    parts: Parts<'a>,
    schema: SchemaDescPtr,
    codec: CompressionCodec,
    footer: Footer,
    /// The row group that is being gathered.
    chunks: Vec<Chunk>,
    rows: u64,
}

#[derive(Default)]
struct Chunk {
    dictionary: Option<Vec<u8>>,
    pages: Vec<Vec<u8>>,
    encodings: Vec<Encoding>,
    plain_len: usize,
    levels: usize,
    nulls: usize,
    bounds: Bounds,
}

impl Chunk {
    fn count(&mut self, leaf: &Leaf, page: Packed) -> Vec<u8> {
        if !self.encodings.contains(&page.encoding) {
            self.encodings.push(page.encoding);
        }
        self.plain_len += page.plain_len;
        self.levels += page.levels;
        self.nulls += page.nulls;
        self.bounds.merge(leaf, page.bounds);
        page.bytes
    }
}

impl<'a> File<'a> {
    pub fn new(parts: Parts<'a>, schema: SchemaDescPtr, compression: Compression) -> Result<Self> {
        let codec = match compression {
            Compression::Zstd => CompressionCodec::ZSTD,
            Compression::Snappy => CompressionCodec::SNAPPY,
            Compression::None => CompressionCodec::UNCOMPRESSED,
        };
        let chunks = schema.columns().iter().map(|_| Chunk::default()).collect();
        Ok(Self { parts, footer: Footer::new(schema.clone())?, schema, codec, chunks, rows: 0 })
    }

    /// Adds a window: a page for each leaf.
    pub fn add(&mut self, leaves: &[Leaf], pages: Vec<Packed>, rows: u32) -> Result<()> {
        self.rows += u64::from(rows);
        // Writing the last row group a little faster than this one grows keeps turns short and memory level.
        self.parts.catch_up(pages.iter().map(|page| page.bytes.len()).sum::<usize>() * 5 / 4 + (256 << 10))?;
        for ((chunk, leaf), page) in self.chunks.iter_mut().zip(leaves).zip(pages) {
            let bytes = chunk.count(leaf, page);
            chunk.pages.push(bytes);
        }
        Ok(())
    }

    /// Writes the row group, and the file's end if it is due.
    pub fn close_group(&mut self, leaves: &[Leaf], dictionaries: Vec<Option<Packed>>, last: bool) -> Result<()> {
        if self.rows > 0 {
            self.start()?;
            self.parts.catch_up(usize::MAX)?;
            let (start, schema) = (self.parts.len, self.schema.clone());
            let mut columns = Vec::with_capacity(leaves.len());
            for (at, (leaf, dictionary)) in leaves.iter().zip(dictionaries).enumerate() {
                let mut chunk = std::mem::take(&mut self.chunks[at]);
                chunk.dictionary = dictionary.map(|page| chunk.count(leaf, page));
                columns.push(self.put_chunk(leaf, schema.column(at), chunk)?);
            }
            let group = RowGroupMetaData::builder(schema)
                .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
                .set_column_metadata(columns)
                .set_num_rows(self.rows as i64)
                .set_file_offset(start as i64);
            self.footer.add(group.build().map_err(failed)?)?;
            self.parts.rows += std::mem::take(&mut self.rows);
        }
        if self.parts.is_due(last) { self.finish() } else { Ok(()) }
    }

    fn put_chunk(&mut self, leaf: &Leaf, column: ColumnDescPtr, chunk: Chunk) -> Result<ColumnChunkMetaData> {
        let start = self.parts.len as i64;
        let dictionary_len = chunk.dictionary.as_ref().map(|page| page.len() as i64);
        chunk.dictionary.into_iter().chain(chunk.pages).for_each(|page| self.parts.put_later(page));
        ColumnChunkMetaData::builder(column)
            .set_compression_codec(self.codec)
            .set_encodings([chunk.encodings, vec![Encoding::RLE]].concat())
            .set_num_values(chunk.levels as i64)
            .set_dictionary_page_offset(dictionary_len.map(|_| start))
            .set_data_page_offset(start + dictionary_len.unwrap_or(0))
            .set_total_compressed_size(self.parts.len as i64 - start)
            .set_total_uncompressed_size(chunk.plain_len as i64)
            .set_statistics(chunk.bounds.statistics(leaf, chunk.nulls as u64))
            .build()
            .map_err(failed)
    }

    fn start(&mut self) -> Result<()> {
        if self.parts.len == 0 { self.parts.put(MAGIC) } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        self.start()?;
        self.footer.put(&mut self.parts)?;
        self.parts.end_file()
    }
}
