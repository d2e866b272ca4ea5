//! A file's footer. The parquet crate takes about 1 KiB to describe a column chunk, and a tenth of that to encode it,
//! so each row group is encoded as it ends: as the footer of a file that has no other, from which it is then cut.
//!
//! ```text
//! version, schema | rows | row groups | writer, column orders | length, magic
//! ```

use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData};
use parquet::schema::types::SchemaDescPtr;

use super::failed;
use super::hybrid::put_varint;
use crate::arrow::parts::Parts;
use crate::error::{Error, Result};

pub(super) const MAGIC: &[u8] = b"PAR1";
const CREATED_BY: &str = concat!("tapemill version ", env!("CARGO_PKG_VERSION"));

/// The bytes of the footer's length and the magic.
const TRAILER: usize = size_of::<u32>() + MAGIC.len();

pub(super) struct Footer {
    schema: SchemaDescPtr,
    /// What stands before the count of rows, and between the row groups and the trailer.
    head: Vec<u8>,
    tail: Vec<u8>,
    groups: Vec<Vec<u8>>,
}

impl Footer {
    pub fn new(schema: SchemaDescPtr) -> Result<Self> {
        let mut head = encode(&schema, Vec::new())?;
        // A column could have the same name, but it would stand earlier.
        let name_at = memchr::memmem::rfind(&head, CREATED_BY.as_bytes()).expect("a footer names its writer");
        // The name's field header and length take a byte each.
        let mut tail = head.split_off(name_at - 2);
        head.truncate(head.len() - counts(0, 0).len());
        use_type_order(&mut tail, schema.num_columns());
        Ok(Self { schema, head, tail, groups: Vec::new() })
    }

    pub fn add(&mut self, group: RowGroupMetaData) -> Result<()> {
        let start = self.head.len() + counts(group.num_rows() as u64, 1).len();
        let alone = encode(&self.schema, vec![group])?;
        self.groups.push(alone[start..alone.len() - self.tail.len()].to_vec());
        Ok(())
    }

    /// Writes the footer of the current file, and starts on the next one's.
    pub fn put(&mut self, parts: &mut Parts<'_>) -> Result<()> {
        let start = parts.len;
        parts.put(&self.head)?;
        parts.put(&counts(parts.rows, self.groups.len()))?;
        self.groups.drain(..).try_for_each(|group| parts.put(&group))?;
        parts.put(&self.tail)?;
        let too_large = |_| Error::TooLarge("the Parquet footer is over 2 GiB; write a folder of parts".to_owned());
        parts.put(&i32::try_from(parts.len - start).map_err(too_large)?.to_le_bytes())?;
        parts.put(MAGIC)
    }
}

/// A footer without its trailer.
fn encode(schema: &SchemaDescPtr, groups: Vec<RowGroupMetaData>) -> Result<Vec<u8>> {
    let about = FileMetaData::new(1, 0, Some(CREATED_BY.to_owned()), None, schema.clone(), None);
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(about, groups)).finish().map_err(failed)?;
    bytes.truncate(bytes.len() - TRAILER);
    Ok(bytes)
}

/// The count of rows and the start of the list of row groups, in Thrift's compact protocol.
fn counts(rows: u64, groups: usize) -> Vec<u8> {
    const NEXT_FIELD_IS_A_LIST: u8 = 0x19;
    const OF_STRUCTS: u8 = 0x0C;
    /// From this length on, a list's length follows its header.
    const LONG: usize = 15;
    let mut bytes = Vec::new();
    put_varint(rows << 1, &mut bytes);
    bytes.extend([NEXT_FIELD_IS_A_LIST, (groups.min(LONG) as u8) << 4 | OF_STRUCTS]);
    if groups >= LONG {
        put_varint(groups as u64, &mut bytes);
    }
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
