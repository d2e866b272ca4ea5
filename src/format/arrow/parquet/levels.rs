//! Parquet's repetition and definition levels (Dremel levels), from the slots that each column has filled.
//!
//! The columns in one list share their repetition levels, and one array of definition levels. Going down into a column
//! raises that array where the column has values, and coming back lowers it again, so a sparse column costs little.

use std::ops::Range;

use super::hybrid::put_levels;
use super::verify::{self, Digest};
use crate::format::arrow::cells::{Cells, Filled};
use crate::format::arrow::shred::Shredder;

/// The encoded levels of a window.
#[derive(Default)]
pub(super) struct WindowLevels {
    pub bytes: Vec<u8>,
    /// For each column that has no children, in the schema's order.
    pub leaves: Vec<PageLevels>,
    /// Arrays to use again.
    spare: Vec<ListLevels>,
    verifies: bool,
}

pub(super) struct PageLevels {
    pub bytes: Range<usize>,
    /// The values and nulls.
    pub count: usize,
    pub digest: Option<Digest>,
}

/// The levels of the records, or of the items of one list column: an entry for each slot, and one for each place at
/// which a list is absent or empty.
#[derive(Default)]
struct ListLevels {
    repetitions: Vec<u8>,
    /// The same, encoded once for all columns.
    encoded: Vec<u8>,
    most_repeated: u8,
    definitions: Vec<u8>,
    most_defined: u8,
    /// The entry of each slot. It is empty if all entries are slots.
    entries: Vec<u32>,
}

impl WindowLevels {
    pub fn encode(&mut self, window: &Shredder, verifies: bool) {
        self.bytes.clear();
        self.leaves.clear();
        self.verifies = verifies;
        let zeros = vec![0; window.rows() as usize];
        let mut rows = ListLevels { repetitions: zeros.clone(), definitions: zeros, ..ListLevels::default() };
        for &column in &window.layout.top {
            self.descend(window, column, &mut rows, Some(&window.columns[column].filled));
        }
    }

    /// Outside of `busy`, if that is given, all definition levels are zero.
    fn descend(&mut self, window: &Shredder, column: usize, levels: &mut ListLevels, busy: Option<&[Filled]>) {
        let (node, cells) = (&window.layout.nodes[column], &window.columns[column]);
        if node.nullable {
            levels.add(cells, 1);
        }
        if node.children.is_empty() {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(&levels.encoded);
            put_levels(&levels.definitions, levels.most_defined, busy, &mut self.bytes);
            let stored = |levels, most| if most > 0 { levels } else { &[][..] };
            let digest = self.verifies.then(|| {
                let ListLevels { repetitions, most_repeated, definitions, most_defined, .. } = &*levels;
                verify::of_levels(stored(repetitions, *most_repeated), stored(definitions, *most_defined))
            });
            self.leaves.push(PageLevels { bytes: start..self.bytes.len(), count: levels.definitions.len(), digest });
        } else if node.position.has_items {
            let mut items = self.spare.pop().unwrap_or_default();
            items.unfold(levels, cells);
            node.children.iter().for_each(|&child| self.descend(window, child, &mut items, None));
            self.spare.push(items);
        } else {
            node.children.iter().for_each(|&child| self.descend(window, child, levels, busy));
        }
        if node.nullable {
            levels.add(cells, -1);
        }
    }
}

impl ListLevels {
    /// Changes the definition level of each slot that has a value.
    fn add(&mut self, cells: &Cells, change: i8) {
        self.most_defined = self.most_defined.wrapping_add_signed(change);
        let add = |level: &mut u8| *level = level.wrapping_add_signed(change);
        for slots in cells.filled.iter().map(|filled| filled.start as usize..filled.end as usize) {
            if self.entries.is_empty() {
                self.definitions[slots].iter_mut().for_each(add);
            } else {
                self.entries[slots].iter().for_each(|&entry| add(&mut self.definitions[entry as usize]));
            }
        }
    }

    /// Becomes `outer` with each of `lists` replaced by its items. An empty list stays as it is.
    fn unfold(&mut self, outer: &Self, lists: &Cells) {
        (self.most_repeated, self.most_defined) = (outer.most_repeated + 1, outer.most_defined + 1);
        let full = lists.ranges().filter(|items| !items.is_empty()).count();
        let (items, others) = (lists.offsets[lists.offsets.len() - 1] as usize, outer.definitions.len() - full);
        for (levels, most) in [(&mut self.repetitions, self.most_repeated), (&mut self.definitions, self.most_defined)]
        {
            levels.clear();
            levels.resize(items + others, most);
        }
        self.entries.clear();
        if others == 0 {
            lists
                .offsets
                .iter()
                .zip(&outer.repetitions)
                .for_each(|(&start, &level)| self.repetitions[start as usize] = level);
        } else {
            self.interleave(outer, lists);
        }
        self.encoded.clear();
        put_levels(&self.repetitions, self.most_repeated, None, &mut self.encoded);
    }

    /// Copies the entries of `outer` that have no items, and gives each list's first item the list's repetition level.
    fn interleave(&mut self, outer: &Self, lists: &Cells) {
        let (mut from, mut to) = (0, 0);
        let slots = lists.filled.iter().flat_map(|filled| filled.start as usize..filled.end as usize);
        for (slot, items) in slots.zip(lists.ranges()).filter(|(_, items)| !items.is_empty()) {
            let list = outer.entries.get(slot).map_or(slot, |&entry| entry as usize);
            if list > from {
                self.copy(outer, from..list, to);
                to += list - from;
            }
            self.repetitions[to] = outer.repetitions[list];
            self.entries.extend(to as u32..(to + items.len()) as u32);
            (from, to) = (list + 1, to + items.len());
        }
        self.copy(outer, from..outer.definitions.len(), to);
    }

    fn copy(&mut self, outer: &Self, from: Range<usize>, to: usize) {
        self.repetitions[to..to + from.len()].copy_from_slice(&outer.repetitions[from.clone()]);
        self.definitions[to..to + from.len()].copy_from_slice(&outer.definitions[from]);
    }
}
