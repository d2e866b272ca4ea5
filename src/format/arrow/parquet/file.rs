//! Gathers pages into row groups, and row groups into files.

use std::ops::Range;
use std::sync::Arc;

use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::chunk::{Chunk, Summary};
use super::footer::{self, MAGIC};
use super::page::Packed;
use super::page_index::PageIndex;
use super::{Table, backfill, failed, verify};
use crate::error::Result;
use crate::format::arrow::Compression;
use crate::format::arrow::parts::Parts;

/// A file's page index is held until its end, so one that would take more memory than this is left out.
const MOST_INDEX: usize = 64 << 20;

pub(super) struct File<'a> {
    pub parts: Parts<'a>,
    compression: Compression,
    /// The row group that is being gathered.
    table: Arc<Table>,
    chunks: Vec<Chunk>,
    /// The rows of each of its pages.
    page_rows: Vec<u32>,
    /// The row groups in the current file.
    written: Vec<Written>,
    /// The memory that their page index takes, unless it has been given up.
    index_memory: Option<usize>,
}

struct Written {
    /// The columns that were known when it was written.
    table: Arc<Table>,
    start: u64,
    page_rows: Vec<u32>,
    chunks: Vec<Summary>,
    /// Where each chunk's column index and then each chunk's offset index stands, once they are written.
    indexes: Vec<Range<u64>>,
}

impl<'a> File<'a> {
    pub fn new(parts: Parts<'a>, table: Arc<Table>, compression: Compression) -> Self {
        let chunks = table.leaves.iter().map(|_| Chunk::default()).collect();
        Self { parts, compression, table, chunks, page_rows: Vec::new(), written: Vec::new(), index_memory: Some(0) }
    }

    /// Adds a window: a page for each leaf of `table`, unless it has no rows.
    pub fn add(&mut self, table: &Arc<Table>, pages: Vec<Packed>, rows: u32) -> Result<()> {
        if !Arc::ptr_eq(table, &self.table) {
            self.chunks = backfill::widen(std::mem::take(&mut self.chunks), &self.table, table, self.compression)?;
            self.table = table.clone();
        }
        self.page_rows.extend((rows > 0).then_some(rows));
        // Writing the last row group a little faster than this one grows keeps turns short and memory level.
        self.parts.catch_up(pages.iter().map(|page| page.bytes.len()).sum::<usize>() * 5 / 4 + (256 << 10))?;
        self.chunks
            .iter_mut()
            .zip(&table.leaves)
            .zip(pages)
            .for_each(|((chunk, leaf), page)| chunk.add_page(leaf, page));
        Ok(())
    }

    /// Writes the row group, and the file's end if it is due.
    pub fn close_group(&mut self, dictionaries: Vec<Option<Packed>>, last: bool) -> Result<()> {
        if last && self.written.iter().any(|group| !Arc::ptr_eq(&group.table, &self.table)) {
            self.widen_written()?;
        }
        let page_rows = std::mem::take(&mut self.page_rows);
        if !page_rows.is_empty() {
            let mut chunks: Vec<_> = self.chunks.iter_mut().map(std::mem::take).collect();
            for ((chunk, leaf), dictionary) in chunks.iter_mut().zip(&self.table.leaves).zip(dictionaries) {
                dictionary.into_iter().for_each(|page| chunk.add_dictionary(leaf, page));
                verify::chunk(chunk, leaf, &page_rows, self.compression)?;
            }
            self.put_group(chunks, page_rows)?;
        }
        if self.parts.is_due(last) { self.finish() } else { Ok(()) }
    }

    /// Copies the file so far, and gives each row group chunks of nulls for the columns that turned up after it.
    /// Those could stand at the end of the file instead, but Hadoop's readers go by where a row group's bytes lie.
    fn widen_written(&mut self) -> Result<()> {
        let mut old = self.parts.restart()?;
        old.read(MAGIC.len())?;
        self.index_memory = self.index_memory.and(Some(0));
        for group in std::mem::take(&mut self.written) {
            let read =
                |summary: Summary| Ok(Chunk { pages: vec![old.read(summary.len)?], summary, digests: Vec::new() });
            let chunks = group.chunks.into_iter().map(read).collect::<Result<_>>()?;
            self.put_group(backfill::widen(chunks, &group.table, &self.table, self.compression)?, group.page_rows)?;
            self.parts.unfilled.fill(1)?;
        }
        Ok(())
    }

    fn put_group(&mut self, chunks: Vec<Chunk>, page_rows: Vec<u32>) -> Result<()> {
        self.start()?;
        self.parts.catch_up(usize::MAX)?;
        let (start, mut summaries) = (self.parts.len, Vec::with_capacity(chunks.len()));
        for chunk in chunks {
            chunk.pages.into_iter().for_each(|page| self.parts.put_later(page));
            summaries.push(chunk.summary);
        }
        let memory: usize = summaries.iter().map(|chunk| chunk.index.memory()).sum();
        let group = Written { table: self.table.clone(), start, page_rows, chunks: summaries, indexes: Vec::new() };
        self.parts.rows += group.rows();
        self.written.push(group);
        let had_index = self.index_memory.is_some();
        self.index_memory = self.index_memory.map(|before| before + memory).filter(|&total| total <= MOST_INDEX);
        if self.index_memory.is_none() {
            let holding = self.written.iter_mut().rev().take(if had_index { usize::MAX } else { 1 });
            holding.flat_map(|group| &mut group.chunks).for_each(|chunk| chunk.index = PageIndex::default());
        }
        Ok(())
    }

    /// Writes all column indexes and then all offset indexes, so that a reader gets either sort in one request.
    fn put_indexes(&mut self) -> Result<()> {
        for is_offsets in [false, true] {
            for group in &mut self.written {
                let mut start = group.start;
                for chunk in &group.chunks {
                    let index = if is_offsets {
                        chunk.index.offset_index(start + chunk.dictionary_len as u64, &group.page_rows)
                    } else {
                        chunk.index.column_index()
                    };
                    group.indexes.push(self.parts.len..self.parts.len + index.len() as u64);
                    self.parts.put(&index)?;
                    start += chunk.len as u64;
                }
            }
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        if self.parts.len == 0 { self.parts.put(MAGIC) } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        self.start()?;
        if self.index_memory.replace(0).is_some() {
            self.put_indexes()?;
        }
        let groups = self.written.drain(..).map(|group| group.describe(self.compression));
        footer::put(&self.table.schema, groups, &mut self.parts)?;
        self.parts.end_file()
    }
}

impl Written {
    fn rows(&self) -> u64 {
        self.page_rows.iter().copied().map(u64::from).sum()
    }

    fn describe(self, compression: Compression) -> Result<RowGroupMetaData> {
        let mut end = self.start;
        let place = |at: usize| {
            let range = self.indexes.get(at).filter(|range| !range.is_empty());
            range.map(|range| (range.start as i64, (range.end - range.start) as i32)).unzip()
        };
        let mut columns = Vec::with_capacity(self.chunks.len());
        for (at, (chunk, leaf)) in self.chunks.iter().zip(&self.table.leaves).enumerate() {
            let ((bounds_at, bounds_len), (offsets_at, offsets_len)) = (place(at), place(self.chunks.len() + at));
            let column = chunk.describe(leaf, compression, end)?.into_builder();
            let column = column.set_column_index_offset(bounds_at).set_column_index_length(bounds_len);
            let column = column.set_offset_index_offset(offsets_at).set_offset_index_length(offsets_len);
            columns.push(column.build().map_err(failed)?);
            end += chunk.len as u64;
        }
        RowGroupMetaData::builder(self.table.schema.clone())
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(columns)
            .set_num_rows(self.rows() as i64)
            .set_file_offset(self.start as i64)
            .build()
            .map_err(failed)
    }
}
