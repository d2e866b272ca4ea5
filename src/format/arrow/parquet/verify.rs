//! `--verify full`: the parquet crate decodes each chunk before it is written, and must find the levels and values that
//! went into each page. Those are gone by then, so they are compared by checksum.

use crc32fast::Hasher;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, DataType};

use super::chunk::Chunk;
use super::{Leaf, failed};
use crate::error::{Error, Result, printable};
use crate::format::arrow::Compression;
use crate::format::arrow::cells::Cells;
use crate::format::arrow::distinct::PREFIX;

/// The checksum of a page's repetition levels, definition levels and values.
pub(super) type Digest = u32;

pub(super) fn of_levels(repetitions: &[u8], definitions: &[u8]) -> Digest {
    let mut hasher = Hasher::new();
    hasher.update(repetitions);
    hasher.update(definitions);
    hasher.finalize()
}

pub(super) fn with_values(levels: Digest, leaf: &Leaf, cells: &Cells) -> Digest {
    let (mut hasher, distinct) = (Hasher::new_with_initial(levels), &cells.coded.distinct);
    if leaf.width.is_some() {
        hasher.update(&cells.data);
    } else if cells.offsets.is_empty() {
        cells
            .coded
            .ids
            .iter()
            .for_each(|&id| add_string(&distinct.plain()[distinct.range(id.into())][PREFIX..], &mut hasher));
    } else {
        cells.ranges().for_each(|range| add_string(&cells.data[range], &mut hasher));
    }
    hasher.finalize()
}

fn add_string(string: &[u8], hasher: &mut Hasher) {
    hasher.update(&string.len().to_le_bytes());
    hasher.update(string);
}

/// Checks a chunk whose pages have these numbers of rows, if it has digests.
pub(super) fn chunk(chunk: &Chunk, leaf: &Leaf, page_rows: &[u32], compression: Compression) -> Result<()> {
    if chunk.digests.is_empty() {
        return Ok(());
    }
    let found = match get_column_reader(leaf.stored.clone(), Box::new(chunk.reader(leaf, compression)?)) {
        ColumnReader::BoolColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::Int32ColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::Int64ColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::Int96ColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::FloatColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::DoubleColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::ByteArrayColumnReader(reader) => digests(reader, leaf, page_rows),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => digests(reader, leaf, page_rows),
    };
    // The pages of nulls that a late column starts with have no digests.
    if found.is_ok_and(|found| found.ends_with(&chunk.digests)) {
        return Ok(());
    }
    Err(Error::misread(&format!("a Parquet page of the column {}", printable(&leaf.stored.path().string()))))
}

fn digests<T: DataType>(mut reader: ColumnReaderImpl<T>, leaf: &Leaf, page_rows: &[u32]) -> Result<Vec<Digest>> {
    let page = |&rows: &u32| {
        let (mut repetitions, mut definitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        reader
            .read_records(rows as usize, Some(&mut definitions), Some(&mut repetitions), &mut values)
            .map_err(failed)?;
        let narrow = |levels: Vec<i16>| levels.into_iter().map(|level| level as u8).collect::<Vec<_>>();
        let mut hasher = Hasher::new_with_initial(of_levels(&narrow(repetitions), &narrow(definitions)));
        for value in values.iter().map(AsBytes::as_bytes) {
            if leaf.width.is_some() { hasher.update(value) } else { add_string(value, &mut hasher) }
        }
        Ok(hasher.finalize())
    };
    page_rows.iter().map(page).collect()
}
