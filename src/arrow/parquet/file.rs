//! Gathers pages into row groups, and row groups into files.

use std::sync::Arc;

use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::chunk::{Chunk, Summary};
use super::footer::{self, MAGIC};
use super::page::Packed;
use super::{Leaf, Table, backfill, failed, verify};
use crate::arrow::Compression;
use crate::arrow::parts::Parts;
use crate::error::Result;

pub(super) struct File<'a> {
    parts: Parts<'a>,
    compression: Compression,
    /// The row group that is being gathered.
    table: Arc<Table>,
    chunks: Vec<Chunk>,
    /// The rows of each of its pages.
    page_rows: Vec<u32>,
    /// The row groups in the current file.
    written: Vec<Written>,
}

struct Written {
    /// The columns that were known when it was written.
    table: Arc<Table>,
    start: u64,
    rows: u64,
    chunks: Vec<Summary>,
}

impl<'a> File<'a> {
    pub fn new(parts: Parts<'a>, table: Arc<Table>, compression: Compression) -> Self {
        let chunks = table.leaves.iter().map(|_| Chunk::default()).collect();
        Self { parts, compression, table, chunks, page_rows: Vec::new(), written: Vec::new() }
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
            self.put_group(chunks, page_rows.into_iter().map(u64::from).sum())?;
        }
        if self.parts.is_due(last) { self.finish() } else { Ok(()) }
    }

    /// Copies the file so far, and gives each row group chunks of nulls for the columns that turned up after it.
    /// Those could stand at the end of the file instead, but Hadoop's readers go by where a row group's bytes lie.
    fn widen_written(&mut self) -> Result<()> {
        let mut old = self.parts.restart()?;
        old.read(MAGIC.len())?;
        for group in std::mem::take(&mut self.written) {
            let read =
                |summary: Summary| Ok(Chunk { pages: vec![old.read(summary.len)?], summary, digests: Vec::new() });
            let chunks = group.chunks.into_iter().map(read).collect::<Result<_>>()?;
            self.put_group(backfill::widen(chunks, &group.table, &self.table, self.compression)?, group.rows)?;
        }
        Ok(())
    }

    fn put_group(&mut self, chunks: Vec<Chunk>, rows: u64) -> Result<()> {
        self.start()?;
        self.parts.catch_up(usize::MAX)?;
        let (start, mut summaries) = (self.parts.len, Vec::with_capacity(chunks.len()));
        for chunk in chunks {
            chunk.pages.into_iter().for_each(|page| self.parts.put_later(page));
            summaries.push(chunk.summary);
        }
        self.written.push(Written { table: self.table.clone(), start, rows, chunks: summaries });
        self.parts.rows += rows;
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        if self.parts.len == 0 { self.parts.put(MAGIC) } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        self.start()?;
        let groups = self.written.drain(..).map(|group| group.describe(self.compression));
        footer::put(&self.table.schema, groups, &mut self.parts)?;
        self.parts.end_file()
    }
}

impl Written {
    fn describe(self, compression: Compression) -> Result<RowGroupMetaData> {
        let mut end = self.start;
        let describe = |(chunk, leaf): (&Summary, &Leaf)| {
            end += chunk.len as u64;
            chunk.describe(leaf, compression, end - chunk.len as u64)
        };
        let columns: Vec<_> = self.chunks.iter().zip(&self.table.leaves).map(describe).collect::<Result<_>>()?;
        RowGroupMetaData::builder(self.table.schema.clone())
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(columns)
            .set_num_rows(self.rows as i64)
            .set_file_offset(self.start as i64)
            .build()
            .map_err(failed)
    }
}
