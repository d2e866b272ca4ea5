//! Parquet. Each window becomes one page of each column, so all threads work on a row group however few its columns.
//!
//! The parquet crate supplies the schema, page headers and footer. Its column writers take a level for every null and
//! keep a chunk on one thread, so the page bodies are encoded here.

mod bounds;
mod closing;
mod delta;
mod dictionary;
mod distinct;
mod file;
mod footer;
mod hybrid;
mod levels;
mod page;
mod writer;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};

use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::Type;

use self::closing::Closing;
use self::dictionary::ChunkDictionary;
use self::file::File;
use self::writer::ParquetWriter;
use super::Compression;
use super::column::Kind;
use super::layout::Layout;
use super::parts::Parts;
use crate::error::{Error, Result};
use crate::output::{Destination, Writer};

/// A row group ends with the window that brings its levels and values, before encoding and compression, to this size.
const GROUP_BYTES: u64 = 64 << 20;

/// A column that has no children, which is what Parquet stores.
struct Leaf {
    column: usize,
    kind: Kind,
    physical: Type,
    /// The bytes of each cell, unless that varies.
    width: Option<usize>,
    /// Spares workers a search for distinct values that would be thrown away. It changes speed, never bytes.
    is_plain: AtomicBool,
}

/// What the workers that write a Parquet file share.
pub(crate) struct ParquetOutput<'a> {
    layout: &'a Layout,
    compression: Compression,
    leaves: Vec<Leaf>,
    group_bytes: u64,
    group: Mutex<Group>,
    file: Mutex<File<'a>>,
}

/// The row group that windows are being assigned to.
struct Group {
    dictionaries: Vec<ChunkDictionary>,
    bytes: u64,
    /// The group before, until it is written.
    closing: Weak<Closing>,
}

impl<'a> ParquetOutput<'a> {
    pub fn new(layout: &'a Layout, compression: Compression, destination: &'a mut dyn Destination) -> Result<Self> {
        let schema = ArrowSchemaConverter::new().with_coerce_types(true).schema_root("schema").convert(&layout.arrow);
        let schema = Arc::new(schema.map_err(failed)?);
        let nodes = layout.nodes.iter().enumerate().filter(|(_, node)| node.children.is_empty());
        let leaves: Vec<_> = (nodes.zip(schema.columns()))
            .map(|((column, node), stored)| {
                let physical = stored.physical_type();
                let width = match physical {
                    Type::INT32 => Some(4),
                    Type::INT64 => Some(8),
                    Type::FIXED_LEN_BYTE_ARRAY => Some(stored.type_length() as usize),
                    _ => node.kind.width(),
                };
                Leaf { column, kind: node.kind, physical, width, is_plain: AtomicBool::new(false) }
            })
            .collect();
        let group = Group {
            dictionaries: leaves.iter().map(|_| ChunkDictionary::default()).collect(),
            bytes: 0,
            closing: Weak::new(),
        };
        Ok(Self {
            layout,
            compression,
            leaves,
            group_bytes: GROUP_BYTES.min(destination.part_size().unwrap_or(u64::MAX)),
            group: Mutex::new(group),
            file: Mutex::new(File::new(Parts::new(destination), schema, compression)?),
        })
    }

    pub fn writer(&self) -> impl Writer {
        ParquetWriter::new(self)
    }
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::io("Parquet", std::io::Error::other(error))
}
