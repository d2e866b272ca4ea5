//! One worker's steps from a window's columns to its pages.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow_buffer::BooleanBuffer;
use parquet::basic::{Encoding, Type};

use super::bounds::Bounds;
use super::closing::Closing;
use super::dictionary::{ChunkDictionary, Known, Renumbering};
use super::levels::WindowLevels;
use super::page::{Packed, Packer};
use super::{Group, Leaf, ParquetOutput, Table, delta, hybrid, verify};
use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::format::arrow::cells::{Cells, NUMBER};
use crate::format::arrow::column::Kind;
use crate::format::arrow::distinct::PREFIX;
use crate::format::arrow::parts::Unfilled;
use crate::format::arrow::shred::Shredder;
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// Values in a dictionary count for this fraction of their size in a row group. Their ids take no more, and readers
/// that decode a whole row group still have a bound.
const CODED_SHARE: usize = 4;

/// With fewer strings than this, the header of their delta-encoded lengths takes more than it saves.
const FEW_STRINGS: u32 = 128;

/// Values of this size get their page's other bytes put before them, as a copy would double the memory they take.
const LARGE: usize = 256 << 10;

pub(super) struct ParquetWriter<'a, 'b> {
    output: &'b ParquetOutput<'a>,
    /// The window's layout has its columns, and any that the window has brought.
    table: Arc<Table>,
    window: Shredder,
    sealed: Result<()>,
    /// The window has had a record in fragments. Its numbers may take four times their text, so they are coded at once.
    is_dense: bool,
    levels: WindowLevels,
    /// For each column, whether its values have been searched for distinct ones, or are being.
    is_searched: Vec<bool>,
    /// For each leaf that has a snapshot of its dictionary.
    known: Vec<Option<Known>>,
    /// For each leaf, unless its page does without the dictionary.
    renumberings: Vec<Option<Renumbering>>,
    /// The row group's dictionaries, if this window is its last.
    closing: Option<Arc<Closing>>,
    packer: Packer,
    body: Vec<u8>,
    pages: Vec<Packed>,
    unfilled: Unfilled,
}

impl<'a, 'b> ParquetWriter<'a, 'b> {
    pub fn new(output: &'b ParquetOutput<'a>, table: Arc<Table>) -> Self {
        let window = Shredder::growing(table.layout.clone());
        let (levels, is_searched, known, renumberings, closing, body, pages, unfilled) = Default::default();
        let (sealed, packer) = (Ok(()), Packer::new(output.compression));
        let mut writer = Self {
            output,
            table,
            window,
            sealed,
            is_dense: false,
            levels,
            is_searched,
            known,
            renumberings,
            closing,
            packer,
            body,
            pages,
            unfilled,
        };
        writer.begin_window();
        writer
    }

    fn has_grown(&self) -> bool {
        !Arc::ptr_eq(&self.window.layout, &self.table.layout)
    }

    fn begin_window(&mut self) {
        self.window.clear();
        self.is_dense = false;
        self.known.clear();
        self.is_searched.clear();
        self.is_searched.resize(self.window.columns.len(), false);
        for leaf in self.table.leaves.iter().filter(|leaf| !leaf.is_plain.load(Ordering::Relaxed)) {
            // The keys of maps are not on the tape as strings.
            let is_key = self.table.layout.nodes[leaf.column].position.is_in_map;
            if leaf.kind == Kind::Utf8 && !is_key && !self.table.layout.is_wide() {
                self.window.columns[leaf.column].coded.activate();
                self.is_searched[leaf.column] = true;
            }
        }
    }

    /// Does all that does not depend on earlier windows. The window must have the table's layout.
    fn prepare(&mut self, is_again: bool) -> Result<()> {
        self.window.seal()?;
        self.levels.encode(&self.window, self.output.verifies);
        self.known.clear();
        for leaf in &self.table.leaves {
            let cells = &mut self.window.columns[leaf.column];
            if !is_again {
                narrow_decimals(leaf, &mut cells.data);
            }
            if !leaf.is_plain.load(Ordering::Relaxed) && !std::mem::replace(&mut self.is_searched[leaf.column], true) {
                search(leaf, cells);
            }
            let snapshot = lock(&leaf.snapshot).upgrade();
            self.known.push(snapshot.and_then(|snapshot| snapshot.look_up(&cells.coded)));
        }
        Ok(())
    }

    /// Brings the window and the row group to one table, which has the columns of both.
    #[cold]
    fn catch_up(&mut self, group: &mut Group) -> Result<()> {
        let was_prepared = !self.has_grown();
        if !was_prepared {
            group.take_in(&self.window.layout)?;
        }
        self.table = group.table.clone();
        self.window.adopt(self.table.layout.clone());
        self.is_searched = self.window.columns.iter().map(|cells| cells.coded.is_active).collect();
        self.prepare(was_prepared)
    }
}

impl Writer for ParquetWriter<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.window.write(tape)?;
        self.is_dense |= tape.buffer.is_fragment();
        if self.is_dense {
            let columns = self.window.layout.nodes.iter().zip(&mut self.window.columns);
            columns.filter(|(node, _)| node.kind.width() == Some(NUMBER)).for_each(|(_, cells)| cells.code_numbers());
        }
        Ok(())
    }

    fn batch_size(&self) -> usize {
        self.window.batch_size()
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn takes_fragments(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.window.adopt(self.table.layout.clone());
        self.begin_window();
    }

    fn seal(&mut self) {
        self.sealed = if self.has_grown() || self.window.is_broken { Ok(()) } else { self.prepare(false) };
    }

    fn arrange(&mut self, last: bool) -> Result<()> {
        std::mem::replace(&mut self.sealed, Ok(()))?;
        let group = &mut *lock(&self.output.group);
        if self.has_grown() || !Arc::ptr_eq(&self.table, &group.table) {
            self.catch_up(group)?;
        }
        let (leaves, columns) = (&self.table.leaves, &mut self.window.columns);
        let mut bytes = 0;
        for ((leaf, levels), dictionary) in leaves.iter().zip(&self.levels.leaves).zip(&mut group.dictionaries) {
            let cells = &mut columns[leaf.column];
            if !self.is_searched[leaf.column] && !dictionary.is_given_up {
                search(leaf, cells);
            }
            // A column counts from its first value on, so that it makes no difference when it was added.
            dictionary.has_had_values |= cells.count() > 0;
            if dictionary.has_had_values {
                let is_coded = cells.coded.is_active && !dictionary.is_given_up;
                bytes += levels.bytes.len() + plain_len(leaf, cells) / if is_coded { CODED_SHARE } else { 1 };
            }
        }
        // A row counts for a byte at least, however little its levels take.
        group.bytes += bytes.max(self.window.rows() as usize) as u64;
        let closes = last || group.bytes >= self.output.group_size.after(group.chunks_before);
        self.renumberings.clear();
        for (at, (leaf, dictionary)) in leaves.iter().zip(&mut group.dictionaries).enumerate() {
            let known = self.known.get_mut(at).and_then(Option::take);
            let (cells, before) = (&self.window.columns[leaf.column], dictionary.bytes());
            self.renumberings
                .push((cells.count() > 0).then(|| dictionary.admit(&cells.coded, known, closes)).flatten());
            group.bytes += (dictionary.bytes() - before) as u64;
            leaf.is_plain.store(dictionary.is_given_up && !closes, Ordering::Relaxed);
            // A lone worker would only pay for the copies.
            if !closes && self.output.threads > 1 {
                *lock(&leaf.snapshot) = dictionary.snapshot();
            }
        }
        if closes {
            group.bytes = 0;
            group.chunks_before +=
                group.dictionaries.iter().filter(|dictionary| dictionary.has_had_values).count() as u64;
            let dictionaries = group.dictionaries.iter_mut().map(ChunkDictionary::close);
            let closing = Arc::new(Closing::new(self.table.clone(), dictionaries));
            group.closing = Arc::downgrade(&closing);
            self.closing = Some(closing);
        }
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        let Self { output, table, window, levels, packer, body, pages, .. } = self;
        let leaves = if window.rows() > 0 { &table.leaves[..] } else { &[] };
        for ((leaf, renumbering), page_levels) in leaves.iter().zip(self.renumberings.drain(..)).zip(&levels.leaves) {
            let cells = &mut window.columns[leaf.column];
            let digest = page_levels.digest.map(|levels| verify::with_values(levels, leaf, cells));
            let nulls = page_levels.count - cells.count() as usize;
            body.clear();
            body.extend_from_slice(&levels.bytes[page_levels.bytes.clone()]);
            let (encoding, bounds, whole) = match renumbering {
                Some(renumbering) => (
                    put_ids(&renumbering, &mut cells.coded.ids, body),
                    Bounds::of_distinct(leaf, &cells.coded.distinct),
                    &body[..],
                ),
                None => {
                    decode(leaf, cells);
                    let is_plain = leaf.physical == Type::INT64 && packer.prefers_plain(&cells.data)?;
                    put_values(leaf, cells, !table.layout.is_portable && !is_plain, body)
                }
            };
            pages.push(Packed { nulls, bounds, digest, ..packer.data_page(leaf, whole, encoding, page_levels.count)? });
        }
        let closing = self.closing.clone().or_else(|| lock(&output.group).closing.upgrade());
        closing.inspect(|closing| closing.help(packer));
        Ok(())
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let mut file = lock(&self.output.file);
        file.add(&self.table, std::mem::take(&mut self.pages), self.window.rows())?;
        if let Some(closing) = self.closing.take() {
            file.close_group(closing.finish(&mut self.packer)?, last)?;
        }
        self.unfilled = std::mem::take(&mut file.parts.unfilled);
        Ok(())
    }

    fn fill(&mut self, threads: usize) -> Result<()> {
        self.begin_window();
        self.unfilled.fill(threads)
    }
}

/// The size of a column's values in the plain encoding, whichever form they are in.
fn plain_len(leaf: &Leaf, cells: &Cells) -> usize {
    match leaf.width {
        _ if cells.coded.is_active => cells.coded.plain_len,
        Some(_) => cells.data.len(),
        None => cells.data.len() + PREFIX * cells.count() as usize,
    }
}

/// Codes values that are plain, unless too many differ. The plain ones stay.
fn search(leaf: &Leaf, cells: &mut Cells) {
    if matches!(leaf.kind, Kind::Bool | Kind::Null) || cells.coded.is_active {
        return;
    }
    cells.coded.activate();
    let is_coded = match leaf.width {
        Some(width) => cells.coded.push_fixed(&mut cells.data, width),
        None => cells.coded.push_all(&mut cells.data, &cells.offsets) == cells.count() as usize,
    };
    if !is_coded {
        cells.coded.clear();
    }
}

fn put_ids(renumbering: &Renumbering, ids: &mut [u16], body: &mut Vec<u8>) -> Encoding {
    ids.iter_mut().for_each(|id| *id = renumbering.ids[usize::from(*id)]);
    body.push(renumbering.width as u8);
    hybrid::put_ids(ids, renumbering.width, body);
    Encoding::RLE_DICTIONARY
}

/// Makes sure that the cells have their plain values.
fn decode(leaf: &Leaf, cells: &mut Cells) {
    if leaf.width.is_none() && cells.offsets.is_empty() {
        cells.decode();
        cells.offsets.push(cells.data.len() as u32);
    } else if leaf.kind.width() == Some(NUMBER) {
        cells.decode_numbers();
    }
}

/// Encodes the values after the levels in `body`, and gives the whole page. The cells are of no use afterwards.
fn put_values<'a>(
    leaf: &Leaf,
    cells: &'a mut Cells,
    has_deltas: bool,
    body: &'a mut Vec<u8>,
) -> (Encoding, Bounds, &'a [u8]) {
    let (data, mut encoding) = (&cells.data, Encoding::PLAIN);
    let bounds = Bounds::of(leaf, data, cells.ranges());
    if leaf.kind == Kind::Bool {
        let bits = BooleanBuffer::collect_bool(data.len(), |at| data[at] != 0);
        body.extend_from_slice(&bits.values()[..data.len().div_ceil(8)]);
        return (encoding, bounds, body);
    } else if leaf.physical == Type::INT64 && has_deltas && delta::put_integers(data, body) {
        return (Encoding::DELTA_BINARY_PACKED, bounds, body);
    } else if leaf.width.is_none() && (!has_deltas || cells.count() < FEW_STRINGS && data.len() < LARGE) {
        for range in cells.ranges() {
            body.extend_from_slice(&(range.len() as u32).to_le_bytes());
            body.extend_from_slice(&data[range]);
        }
        return (encoding, bounds, body);
    } else if leaf.width.is_none() {
        delta::put_lengths(&cells.offsets, body);
        encoding = Encoding::DELTA_LENGTH_BYTE_ARRAY;
    }
    if data.len() < LARGE {
        body.extend_from_slice(data);
        return (encoding, bounds, body);
    }
    cells.data.splice(..0, body.iter().copied());
    (encoding, bounds, &cells.data)
}

/// Parquet gives a decimal only the bytes that its precision needs, big-endian unless they are an integer type.
fn narrow_decimals(leaf: &Leaf, data: &mut Vec<u8>) {
    let (Kind::Decimal { .. }, Some(wide), Some(narrow)) = (leaf.kind, leaf.kind.width(), leaf.width) else { return };
    let count = data.len() / wide;
    for at in 0..count {
        data.copy_within(at * wide..at * wide + narrow, at * narrow);
        if leaf.physical == Type::FIXED_LEN_BYTE_ARRAY {
            data[at * narrow..][..narrow].reverse();
        }
    }
    data.truncate(count * narrow);
}
