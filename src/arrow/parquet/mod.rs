//! Parquet. Each window becomes one page of each column, so all threads work on a row group however few its columns.
//!
//! The parquet crate supplies the schema, page headers and footer. Its column writers take a level for every null and
//! keep a chunk on one thread, so the page bodies are encoded here.

mod bounds;
mod dictionary;
mod file;
mod hybrid;
mod levels;
mod page;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use arrow_buffer::BooleanBuffer;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Encoding, Type};

use self::bounds::Bounds;
use self::dictionary::{ChunkDictionary, Coded, Dictionary};
use self::file::File;
use self::page::{Packed, Packer};
use super::Compression;
use super::column::Kind;
use super::layout::Layout;
use super::parts::Parts;
use super::shred::{Cells, Shredder};
use crate::error::{Error, Fault, Result};
use crate::output::{Destination, Writer};
use crate::stage::{Tally, lock};
use crate::tape::TapeRef;

/// A row group ends with the window that brings its values, before encoding and compression, to this size.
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
        let group = Group { dictionaries: leaves.iter().map(|_| ChunkDictionary::default()).collect(), bytes: 0 };
        Ok(Self {
            layout,
            compression,
            leaves,
            group_bytes: GROUP_BYTES.min(destination.part_size().unwrap_or(u64::MAX)),
            group: Mutex::new(group),
            file: Mutex::new(File::new(Parts::new(destination), schema, compression)),
        })
    }

    pub fn writer(&self) -> impl Writer {
        ParquetWriter {
            output: self,
            window: Shredder::new(self.layout),
            sealed: Ok(()),
            plans: Vec::new(),
            closing: None,
            packer: Packer::new(self.compression),
            body: Vec::new(),
            pages: Vec::new(),
            dictionary_pages: None,
        }
    }
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::io("Parquet", std::io::Error::other(error))
}

/// How one leaf's values in this window will be written.
enum Plan {
    /// No search for distinct values has been made.
    Open,
    Searched(Option<Coded>),
    Plain,
    Ids {
        ids: Vec<u16>,
        renumbered: Vec<u16>,
        width: u32,
    },
}

struct ParquetWriter<'a, 'b> {
    output: &'b ParquetOutput<'a>,
    window: Shredder<'a>,
    sealed: Result<()>,
    plans: Vec<Plan>,
    /// The row group's dictionaries, if this window is its last.
    closing: Option<Vec<Option<Dictionary>>>,
    packer: Packer,
    body: Vec<u8>,
    pages: Vec<Packed>,
    dictionary_pages: Option<Vec<Option<Packed>>>,
}

impl Writer for ParquetWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        self.window.write(tape, warnings)
    }

    fn discard(&mut self) {
        self.window.clear();
    }

    fn seal(&mut self) {
        self.sealed = self.window.seal();
        self.plans.clear();
        for leaf in self.output.leaves.iter().filter(|_| self.sealed.is_ok()) {
            let cells = &mut self.window.columns[leaf.column];
            if matches!(leaf.kind, Kind::Decimal { .. }) {
                narrow_decimals(leaf, &mut cells.data);
            }
            let is_plain = leaf.is_plain.load(Ordering::Relaxed);
            self.plans.push(if is_plain { Plan::Open } else { Plan::Searched(search(leaf, cells)) });
        }
    }

    fn arrange(&mut self, last: bool) -> Result<()> {
        std::mem::replace(&mut self.sealed, Ok(()))?;
        let (output, columns) = (self.output, &self.window.columns);
        let group = &mut *lock(&output.group);
        group.bytes += u64::from(self.window.rows()) + columns.iter().map(|cells| cells.size() as u64).sum::<u64>();
        let closes = last || group.bytes >= output.group_bytes;
        if self.window.rows() > 0 {
            for ((leaf, plan), dictionary) in output.leaves.iter().zip(&mut self.plans).zip(&mut group.dictionaries) {
                let cells = &columns[leaf.column];
                let coded = match std::mem::replace(plan, Plan::Plain) {
                    _ if dictionary.is_given_up => None,
                    Plan::Searched(coded) => coded,
                    _ => search(leaf, cells),
                };
                let renumbered = dictionary.admit(coded.as_ref(), leaf.width, cells.data.len(), closes);
                if let (Some(coded), Some(renumbered)) = (coded, renumbered) {
                    *plan = Plan::Ids { ids: coded.ids, renumbered, width: dictionary.id_width() };
                }
                leaf.is_plain.store(dictionary.is_given_up && !closes, Ordering::Relaxed);
            }
        }
        if closes {
            group.bytes = 0;
            self.closing = Some(group.dictionaries.iter_mut().map(ChunkDictionary::close).collect());
        }
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        let Self { output, window, packer, body, pages, .. } = self;
        let mut plans = output.leaves.iter().zip(self.plans.drain(..));
        if window.rows() > 0 {
            levels::for_each_leaf(window, &mut |levels| {
                let Some((leaf, plan)) = plans.next() else { return Ok(()) };
                let cells = &window.columns[leaf.column];
                body.clear();
                levels.put(body);
                let (encoding, bounds) = put_values(leaf, plan, &cells.data, body);
                let count = levels.count();
                pages.push(Packed {
                    nulls: count - cells.values as usize,
                    bounds,
                    ..packer.data_page(body, encoding, count)?
                });
                Ok(())
            })?;
        }
        if let Some(dictionaries) = self.closing.take() {
            let mut page = |leaf, dictionary: Dictionary| {
                let bounds = Bounds::of(leaf, &dictionary.plain);
                Ok(Packed { bounds, ..packer.dictionary_page(&dictionary.plain, dictionary.len())? })
            };
            let pages = output
                .leaves
                .iter()
                .zip(dictionaries)
                .map(|(leaf, used)| used.map(|used| page(leaf, used)).transpose());
            self.dictionary_pages = Some(pages.collect::<Result<_>>()?);
        }
        Ok(())
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let (leaves, mut file) = (&self.output.leaves, lock(&self.output.file));
        file.add(leaves, std::mem::take(&mut self.pages), self.window.rows());
        self.window.clear();
        self.dictionary_pages.take().map_or(Ok(()), |dictionaries| file.close_group(leaves, dictionaries, last))
    }
}

fn search(leaf: &Leaf, cells: &Cells) -> Option<Coded> {
    let has_dictionary = !matches!(leaf.kind, Kind::Bool | Kind::Null);
    has_dictionary.then(|| Coded::new(&cells.data, leaf.width, cells.values as usize))?
}

fn put_values(leaf: &Leaf, plan: Plan, data: &[u8], body: &mut Vec<u8>) -> (Encoding, Bounds) {
    if let Plan::Ids { mut ids, renumbered, width } = plan {
        ids.iter_mut().for_each(|id| *id = renumbered[usize::from(*id)]);
        body.push(width as u8);
        hybrid::put_ids(&ids, width, body);
        return (Encoding::RLE_DICTIONARY, Bounds::default());
    }
    if leaf.kind == Kind::Bool {
        let bits = BooleanBuffer::collect_bool(data.len(), |at| data[at] != 0);
        body.extend_from_slice(&bits.values()[..data.len().div_ceil(8)]);
    } else {
        body.extend_from_slice(data);
    }
    (Encoding::PLAIN, Bounds::of(leaf, data))
}

/// Parquet gives a decimal only the bytes that its precision needs, big-endian unless they are an integer type.
fn narrow_decimals(leaf: &Leaf, data: &mut Vec<u8>) {
    let (Some(wide), Some(narrow)) = (leaf.kind.width(), leaf.width) else { return };
    let count = data.len() / wide;
    for at in 0..count {
        data.copy_within(at * wide..at * wide + narrow, at * narrow);
        if leaf.physical == Type::FIXED_LEN_BYTE_ARRAY {
            data[at * narrow..][..narrow].reverse();
        }
    }
    data.truncate(count * narrow);
}
