//! One worker's steps from a window's columns to its pages.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow_buffer::BooleanBuffer;
use parquet::basic::{Encoding, Type};

use super::bounds::Bounds;
use super::closing::Closing;
use super::dictionary::{ChunkDictionary, Coded};
use super::levels::WindowLevels;
use super::page::{Packed, Packer};
use super::{Leaf, ParquetOutput, delta, hybrid};
use crate::arrow::column::Kind;
use crate::arrow::shred::{Cells, Shredder};
use crate::error::{Fault, Result};
use crate::output::Writer;
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::TapeRef;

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

pub(super) struct ParquetWriter<'a, 'b> {
    output: &'b ParquetOutput<'a>,
    window: Shredder<'a>,
    sealed: Result<()>,
    levels: WindowLevels,
    /// The values in all columns of the window.
    values: usize,
    plans: Vec<Plan>,
    /// The row group's dictionaries, if this window is its last.
    closing: Option<Arc<Closing>>,
    packer: Packer,
    body: Vec<u8>,
    pages: Vec<Packed>,
}

impl<'a, 'b> ParquetWriter<'a, 'b> {
    pub fn new(output: &'b ParquetOutput<'a>) -> Self {
        Self {
            output,
            window: Shredder::new(output.layout),
            sealed: Ok(()),
            levels: WindowLevels::default(),
            values: 0,
            plans: Vec::new(),
            closing: None,
            packer: Packer::new(output.compression),
            body: Vec::new(),
            pages: Vec::new(),
        }
    }
}

impl Writer for ParquetWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let tape = crate::legacy::TapeRef { text: tape.text, buffer: &crate::legacy::expand(tape) };
        self.window.write(tape, warnings)
    }

    fn discard(&mut self) {
        self.window.clear();
    }

    fn seal(&mut self) {
        self.sealed = self.window.seal();
        self.plans.clear();
        if self.sealed.is_err() || self.window.rows() == 0 {
            return;
        }
        self.levels.encode(&self.window);
        self.values = self.output.leaves.iter().map(|leaf| self.window.columns[leaf.column].values() as usize).sum();
        for leaf in &self.output.leaves {
            let cells = &mut self.window.columns[leaf.column];
            if matches!(leaf.kind, Kind::Decimal { .. }) {
                narrow_decimals(leaf, &mut cells.data);
            }
            let is_plain = leaf.is_plain.load(Ordering::Relaxed);
            self.plans.push(if is_plain { Plan::Open } else { Plan::Searched(search(leaf, cells, self.values)) });
        }
    }

    fn arrange(&mut self, last: bool) -> Result<()> {
        std::mem::replace(&mut self.sealed, Ok(()))?;
        let (output, columns) = (self.output, &self.window.columns);
        let group = &mut *lock(&output.group);
        if !self.plans.is_empty() {
            let values: usize = output.leaves.iter().map(|leaf| columns[leaf.column].data.len()).sum();
            // A row counts for a byte at least, however little its levels take.
            group.bytes += (values + self.levels.bytes.len()).max(self.window.rows() as usize) as u64;
        }
        let closes = last || group.bytes >= output.group_bytes;
        for ((leaf, plan), dictionary) in output.leaves.iter().zip(&mut self.plans).zip(&mut group.dictionaries) {
            let coded = match std::mem::replace(plan, Plan::Plain) {
                _ if dictionary.is_given_up => None,
                Plan::Searched(coded) => coded,
                _ => search(leaf, &columns[leaf.column], self.values),
            };
            if let (Some(renumbered), Some(coded)) =
                (dictionary.admit(coded.as_ref(), &columns[leaf.column].data, closes), coded)
            {
                *plan = Plan::Ids { ids: coded.ids, renumbered, width: dictionary.id_width() };
            }
            leaf.is_plain.store(dictionary.is_given_up && !closes, Ordering::Relaxed);
        }
        if closes {
            group.bytes = 0;
            let closing = Arc::new(Closing::new(group.dictionaries.iter_mut().map(ChunkDictionary::close)));
            group.closing = Arc::downgrade(&closing);
            self.closing = Some(closing);
        }
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        let Self { output, window, levels, packer, body, pages, .. } = self;
        for ((leaf, plan), (bytes, count)) in output.leaves.iter().zip(self.plans.drain(..)).zip(&levels.leaves) {
            let cells = &window.columns[leaf.column];
            body.clear();
            body.extend_from_slice(&levels.bytes[bytes.clone()]);
            let (encoding, bounds) = put_values(leaf, plan, &cells.data, body);
            let nulls = count - cells.values() as usize;
            pages.push(Packed { nulls, bounds, ..packer.data_page(body, encoding, *count)? });
        }
        let closing = self.closing.clone().or_else(|| lock(&output.group).closing.upgrade());
        closing.inspect(|closing| closing.help(&output.leaves, packer));
        Ok(())
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let (leaves, mut file) = (&self.output.leaves, lock(&self.output.file));
        file.add(leaves, std::mem::take(&mut self.pages), self.window.rows())?;
        self.window.clear();
        let Some(closing) = self.closing.take() else { return Ok(()) };
        file.close_group(leaves, closing.finish(leaves, &mut self.packer)?, last)
    }
}

fn search(leaf: &Leaf, cells: &Cells, total: usize) -> Option<Coded> {
    let has_dictionary = !matches!(leaf.kind, Kind::Bool | Kind::Null);
    has_dictionary.then(|| Coded::new(&cells.data, leaf.width, cells.values() as usize, total))?
}

fn put_values(leaf: &Leaf, plan: Plan, data: &[u8], body: &mut Vec<u8>) -> (Encoding, Bounds) {
    if let Plan::Ids { mut ids, renumbered, width } = plan {
        ids.iter_mut().for_each(|id| *id = renumbered[usize::from(*id)]);
        body.push(width as u8);
        hybrid::put_ids(&ids, width, body);
        return (Encoding::RLE_DICTIONARY, Bounds::default());
    }
    if leaf.physical == Type::INT64 && delta::put(data, body) {
        return (Encoding::DELTA_BINARY_PACKED, Bounds::of(leaf, data));
    } else if leaf.kind == Kind::Bool {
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
