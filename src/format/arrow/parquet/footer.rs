//! A file's footer. The parquet crate can only encode a whole one, from about 900 bytes for each column chunk where we
//! keep 170: for 16,000 columns in 40 row groups, 570 MiB against 105. So each row group is encoded as the footer of a
//! file that has no other, from which it is then cut.
//!
//! ```text
//! version, schema | rows | row groups | writer, column orders | length, magic
//! ```

use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData};
use parquet::schema::types::SchemaDescPtr;

use super::failed;
use super::hybrid::put_varint;
use super::page_index::{STRUCT, put_list};
use crate::append::Appender;
use crate::error::{Error, Result};
use crate::format::arrow::parts::Parts;

pub(super) const MAGIC: &[u8] = b"PAR1";
const CREATED_BY: &str = concat!("tapemill version ", env!("CARGO_PKG_VERSION"));

/// The bytes of the footer's length and the magic.
const TRAILER: usize = size_of::<u32>() + MAGIC.len();

/// Writes the footer of the current file.
pub(super) fn put(
    schema: &SchemaDescPtr,
    groups: impl ExactSizeIterator<Item = Result<RowGroupMetaData>>,
    parts: &mut Parts<'_>,
) -> Result<()> {
    let mut head = encode(schema, Vec::new())?;
    // A column could have the same name, but it would stand earlier.
    let name_at = memchr::memmem::rfind(&head, CREATED_BY.as_bytes()).expect("a footer names its writer");
    // The name's field header and length take a byte each.
    let mut tail = head.split_off(name_at - 2);
    head.truncate(head.len() - counts(0, 0).len());
    use_type_order(&mut tail, schema.num_columns());

    let start = parts.len;
    parts.put(&head)?;
    parts.put(&counts(parts.rows, groups.len()))?;
    for group in groups {
        let group = group?;
        let before = head.len() + counts(group.num_rows() as u64, 1).len();
        let alone = encode(schema, vec![group])?;
        parts.put(&alone[before..alone.len() - tail.len()])?;
    }
    parts.put(&tail)?;
    let too_large = |_| Error::TooLarge("the Parquet footer is over 2 GiB; write a folder of parts".to_owned());
    parts.put(&i32::try_from(parts.len - start).map_err(too_large)?.to_le_bytes())?;
    parts.put(MAGIC)
}

/// A footer without its trailer.
fn encode(schema: &SchemaDescPtr, groups: Vec<RowGroupMetaData>) -> Result<Vec<u8>> {
    let about = FileMetaData::new(1, 0, Some(CREATED_BY.to_owned()), None, schema.clone(), None);
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(about, groups))
        .with_preserve_page_index_locations(true)
        .finish()
        .map_err(failed)?;
    bytes.truncate(bytes.len() - TRAILER);
    Ok(bytes)
}

/// The count of rows and the start of the list of row groups, in Thrift's compact protocol.
fn counts(rows: u64, groups: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut out = Appender::new(&mut bytes);
    put_varint(rows << 1, &mut out);
    put_list(STRUCT, groups, &mut out);
    drop(out);
    bytes
}

/// The parquet crate always declares IEEE total order for floats, and pyarrow then ignores their statistics. Ours also
/// hold in the order that every reader knows, so this declares that one.
fn use_type_order(tail: &mut [u8], columns: usize) {
    // In Thrift, each column's order is a union of empty structs: a field header and two stop bytes.
    const TYPE_ORDER: [u8; 3] = [0x1C, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2C, 0, 0];
    // Their list is the last field, and a stop byte follows.
    let end = tail.len() - 1;
    let orders = tail[..end].rchunks_exact_mut(TYPE_ORDER.len()).take(columns);
    orders.filter(|order| **order == TOTAL_ORDER).for_each(|order| order.copy_from_slice(&TYPE_ORDER));
}
