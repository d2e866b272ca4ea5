//! A set of cells that numbers them in the order first seen. Their hashes never shape the output.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use crate::arrow::cell;

/// Ids have 16 bits.
pub(super) const MOST_ENTRIES: usize = 1 << 16;

/// All sets hash alike, so that one can take in another without hashing again.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

const EMPTY: Slot = Slot { start: u32::MAX, tag: 0, id: 0 };

/// Distinct cells, copied and plainly encoded.
#[derive(Default)]
pub(super) struct Dictionary {
    pub plain: Vec<u8>,
    distinct: Distinct,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.distinct.len()
    }

    /// Adds the cells that `window` has found in `data`, for which there must be ids left, and gives the id of each.
    pub fn absorb(&mut self, window: &Distinct, data: &[u8]) -> Vec<u16> {
        if self.plain.is_empty() {
            self.plain.reserve(window.bytes());
        }
        self.distinct.make_room(window.len());
        let id = |&entry: &Entry| {
            let cell = &data[entry.start as usize..][..entry.len as usize];
            self.distinct.find(&self.plain, cell, entry.hash).unwrap_or_else(|slot| {
                let start = self.plain.len() as u32;
                self.plain.extend_from_slice(cell);
                self.distinct.add(Entry { start, ..entry }, slot)
            })
        };
        window.entries.iter().map(id).collect()
    }
}

/// Where the distinct cells of some buffer are. This table is looked up once for most values of a conversion.
#[derive(Default)]
pub(super) struct Distinct {
    entries: Vec<Entry>,
    /// A power of two, with at most a third in use.
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    start: u32,
    len: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    start: u32,
    /// The top of the hash.
    tag: u16,
    id: u16,
}

impl Distinct {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.entries.iter().map(|entry| entry.len as usize).sum()
    }

    /// The distinct ones of the `count` cells in `data` and the id of each, unless ids run out or `stop` says so.
    /// That is asked with the number of entries and of cells so far, whenever an entry is added.
    pub fn of(
        data: &[u8],
        width: Option<usize>,
        count: usize,
        stop: impl Fn(usize, usize) -> bool,
    ) -> Option<(Self, Vec<u16>)> {
        match width {
            Some(8) => Self::of_cells(data, data.as_chunks::<8>().0.iter().map(|cell| &cell[..]), count, stop),
            Some(width) => Self::of_cells(data, data.chunks_exact(width), count, stop),
            None => Self::of_cells(data, cell::prefixed(data), count, stop),
        }
    }

    #[inline(always)]
    fn of_cells<'a>(
        data: &[u8],
        cells: impl Iterator<Item = &'a [u8]>,
        count: usize,
        stop: impl Fn(usize, usize) -> bool,
    ) -> Option<(Self, Vec<u16>)> {
        let (mut distinct, mut ids, hasher, mut start) = (Self::default(), vec![0; count], HASHER.clone(), 0);
        distinct.make_room(count.min(256));
        for (n, (id, cell)) in ids.iter_mut().zip(cells).enumerate() {
            let mut hasher = hasher.build_hasher();
            hasher.write(cell);
            let (hash, len) = (hasher.finish() as u32, cell.len() as u32);
            *id = match distinct.find(data, cell, hash) {
                Ok(id) => id,
                Err(_) if distinct.len() == MOST_ENTRIES || stop(distinct.len(), n) => return None,
                Err(slot) => distinct.add(Entry { hash, start, len }, slot),
            };
            start += len;
        }
        Some((distinct, ids))
    }

    /// The cell's id, or else the slot to add it in.
    #[inline(always)]
    fn find(&self, buffer: &[u8], cell: &[u8], hash: u32) -> Result<u16, usize> {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            let slot = self.slots[at];
            // Cells of varying width start with their length, so none is the start of another.
            if slot.tag == (hash >> 16) as u16 && holds_at(buffer, slot.start as usize, cell) {
                return Ok(slot.id);
            } else if slot.start == EMPTY.start {
                return Err(at);
            }
            at += 1;
        }
    }

    #[inline(never)]
    fn add(&mut self, entry: Entry, slot: usize) -> u16 {
        let id = self.len() as u16;
        self.slots[slot] = Slot { start: entry.start, tag: (entry.hash >> 16) as u16, id };
        self.entries.push(entry);
        if self.len() * 3 > self.slots.len() {
            self.make_room(self.len() * 2);
        }
        id
    }

    fn make_room(&mut self, entries: usize) {
        let size = (entries * 3).next_power_of_two();
        if size <= self.slots.len() {
            return;
        }
        self.slots = vec![EMPTY; size];
        for (id, &Entry { hash, start, .. }) in self.entries.iter().enumerate() {
            let mut at = hash as usize & (size - 1);
            while self.slots[at].start != EMPTY.start {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = Slot { start, tag: (hash >> 16) as u16, id: id as u16 };
        }
    }
}

/// Most cells are short, and two loads that overlap then spare a call.
#[inline(always)]
fn holds_at(bytes: &[u8], start: usize, cell: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a[..N] == b[..N]) & (a[a.len() - N..] == b[b.len() - N..])
    }
    let Some(held) = bytes.get(start..start.wrapping_add(cell.len())) else { return false };
    match cell.len() {
        8..=16 => same_ends::<8>(held, cell),
        4..8 => same_ends::<4>(held, cell),
        17..=32 => same_ends::<16>(held, cell),
        _ => held == cell,
    }
}
