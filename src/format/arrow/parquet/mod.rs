//! Parquet. Each window becomes one page of each column, so all threads work on a row group however few its columns.
//!
//! The parquet crate supplies the schema, page headers and footer. Its column writers take a level for every null and
//! keep a chunk on one thread, so the page bodies are encoded here.

mod backfill;
mod bounds;
mod chunk;
mod closing;
mod delta;
mod dictionary;
mod file;
mod footer;
mod group_size;
mod hybrid;
mod levels;
mod page;
mod page_index;
mod verify;
mod writer;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};

use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::Type;
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

use self::closing::Closing;
use self::dictionary::{ChunkDictionary, Snapshot};
use self::file::File;
use self::group_size::GroupSize;
use self::writer::ParquetWriter;
use super::column::Kind;
use super::layout::Layout;
use super::parts::Parts;
use super::{Compression, growth};
use crate::error::{Error, Result};
use crate::format::Writer;
use crate::sequencer::lock;
use crate::sink::Destination;

/// A layout as Parquet stores it.
struct Table {
    layout: Arc<Layout>,
    schema: SchemaDescPtr,
    leaves: Vec<Leaf>,
}

/// A column that has no children, which is what Parquet stores.
struct Leaf {
    column: usize,
    kind: Kind,
    stored: ColumnDescPtr,
    physical: Type,
    /// The bytes of each value, unless that varies.
    width: Option<usize>,
    /// Spares workers a search for distinct values that would be thrown away. It changes speed, never bytes.
    is_plain: AtomicBool,
    /// Spares the ordered step most lookups. It too changes only speed.
    snapshot: Mutex<Weak<Snapshot>>,
}

impl Table {
    fn new(layout: Arc<Layout>) -> Result<Arc<Self>> {
        let schema = ArrowSchemaConverter::new().with_coerce_types(true).schema_root("schema").convert(&layout.arrow());
        let schema = Arc::new(schema.map_err(failed)?);
        let nodes = layout.nodes.iter().enumerate().filter(|(_, node)| node.children.is_empty());
        let leaves = nodes.zip(schema.columns()).map(|((column, node), stored)| {
            let physical = stored.physical_type();
            let width = match physical {
                Type::INT32 => Some(4),
                Type::INT64 => Some(8),
                Type::FIXED_LEN_BYTE_ARRAY => Some(stored.type_length() as usize),
                _ => node.kind.width(),
            };
            let (is_plain, snapshot) = Default::default();
            Leaf { column, kind: node.kind, stored: stored.clone(), physical, width, is_plain, snapshot }
        });
        Ok(Arc::new(Self { leaves: leaves.collect(), layout, schema }))
    }

    /// The first leaf that is this column or inside it.
    fn first_leaf(&self, column: usize) -> usize {
        self.leaves.partition_point(|leaf| leaf.column < column)
    }

    /// For each leaf, the one with the same path and type in an earlier table.
    fn same_leaves(&self, old: &Self) -> Vec<Option<usize>> {
        let counterparts = growth::counterparts(&self.layout, &old.layout);
        let same = |leaf: &Leaf| counterparts[leaf.column].filter(|&column| old.layout.nodes[column].kind == leaf.kind);
        self.leaves.iter().map(|leaf| same(leaf).map(|column| old.first_leaf(column))).collect()
    }
}

/// What the workers that write a Parquet file share.
pub(crate) struct ParquetOutput<'a> {
    compression: Compression,
    /// Each page is read back and compared.
    verifies: bool,
    threads: usize,
    group_size: GroupSize,
    group: Mutex<Group>,
    file: Mutex<File<'a>>,
}

/// The row group that windows are being assigned to.
struct Group {
    /// It has the columns of all windows so far.
    table: Arc<Table>,
    dictionaries: Vec<ChunkDictionary>,
    bytes: u64,
    /// The chunks in earlier groups, of columns that had had values by then.
    chunks_before: u64,
    /// The group before, until it is written.
    closing: Weak<Closing>,
}

impl<'a> ParquetOutput<'a> {
    /// A guessed layout grows with keys that turn up late, and `destination` must then be able to restart.
    pub fn new(
        layout: Arc<Layout>,
        compression: Compression,
        row_group_size: Option<u64>,
        verifies: bool,
        threads: usize,
        destination: &'a mut dyn Destination,
    ) -> Result<Self> {
        let table = Table::new(layout)?;
        let dictionaries = table.leaves.iter().map(|_| ChunkDictionary::default()).collect();
        Ok(Self {
            compression,
            verifies,
            threads,
            group_size: GroupSize::new(row_group_size, destination.part_size()),
            file: Mutex::new(File::new(Parts::new(destination), table.clone(), compression)),
            group: Mutex::new(Group { table, dictionaries, bytes: 0, chunks_before: 0, closing: Weak::new() }),
        })
    }

    pub fn writer(&self) -> impl Writer {
        let table = lock(&self.group).table.clone();
        ParquetWriter::new(self, table)
    }

    /// The layout, with the columns that have turned up.
    pub fn layout(&self) -> Arc<Layout> {
        lock(&self.group).table.layout.clone()
    }
}

impl Group {
    /// Adds the columns that a window has found.
    fn take_in(&mut self, found: &Layout) -> Result<()> {
        if let Some(joined) = growth::join(&self.table.layout, found)? {
            let table = Table::new(Arc::new(joined))?;
            let kept =
                |old: Option<usize>| old.map(|old| std::mem::take(&mut self.dictionaries[old])).unwrap_or_default();
            self.dictionaries = table.same_leaves(&self.table).into_iter().map(kept).collect();
            self.table = table;
        }
        Ok(())
    }
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::io("Parquet", std::io::Error::other(error))
}
