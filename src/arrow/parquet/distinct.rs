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

/// An open-addressed table. It is looked up once for most values of a conversion, and never deletes.
#[derive(Default)]
pub(super) struct Dictionary {
    /// The cells, plainly encoded.
    pub plain: Vec<u8>,
    entries: Vec<Entry>,
    /// A power of two, with at most a third in use.
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    start: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    start: u32,
    /// The top of the hash.
    tag: u16,
    id: u16,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The dictionary of the `count` cells in `data` and the id of each, unless it fills up or `stop` says so.
    /// That is asked with the number of entries and of cells so far, whenever an entry is added.
    pub fn of(
        data: &[u8],
        width: Option<usize>,
        count: usize,
        stop: impl Fn(usize, usize) -> bool,
    ) -> Option<(Self, Vec<u16>)> {
        match width {
            Some(8) => Self::of_cells(data.as_chunks::<8>().0.iter().map(|cell| &cell[..]), count, stop),
            Some(width) => Self::of_cells(data.chunks_exact(width), count, stop),
            None => Self::of_cells(cell::prefixed(data), count, stop),
        }
    }

    #[inline(always)]
    fn of_cells<'a>(
        cells: impl Iterator<Item = &'a [u8]>,
        count: usize,
        stop: impl Fn(usize, usize) -> bool,
    ) -> Option<(Self, Vec<u16>)> {
        let (mut dictionary, mut ids, hasher) = (Self::default(), vec![0; count], HASHER.clone());
        dictionary.make_room(count.min(256));
        for (n, (id, cell)) in ids.iter_mut().zip(cells).enumerate() {
            let mut hasher = hasher.build_hasher();
            hasher.write(cell);
            let hash = hasher.finish() as u32;
            *id = match dictionary.find(cell, hash) {
                Ok(id) => id,
                Err(_) if dictionary.len() == MOST_ENTRIES || stop(dictionary.len(), n) => return None,
                Err(slot) => dictionary.add(cell, hash, slot),
            };
        }
        Some((dictionary, ids))
    }

    /// Adds the entries of `other`, for which there must be ids left, and gives the id of each.
    pub fn absorb(&mut self, other: &Self) -> Vec<u16> {
        self.make_room(other.len());
        let ends = other.entries.iter().skip(1).map(|next| next.start as usize).chain([other.plain.len()]);
        let id = |(&Entry { hash, start }, end): (&Entry, usize)| {
            let cell = &other.plain[start as usize..end];
            self.find(cell, hash).unwrap_or_else(|slot| self.add(cell, hash, slot))
        };
        other.entries.iter().zip(ends).map(id).collect()
    }

    /// The cell's id, or else the slot to add it in.
    #[inline(always)]
    fn find(&self, cell: &[u8], hash: u32) -> Result<u16, usize> {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            let slot = self.slots[at];
            // Cells of varying width start with their length, so none is the start of another.
            if slot.tag == (hash >> 16) as u16 && holds_at(&self.plain, slot.start as usize, cell) {
                return Ok(slot.id);
            } else if slot.start == EMPTY.start {
                return Err(at);
            }
            at += 1;
        }
    }

    #[inline(never)]
    fn add(&mut self, cell: &[u8], hash: u32, slot: usize) -> u16 {
        let (id, start) = (self.len() as u16, self.plain.len() as u32);
        self.slots[slot] = Slot { start, tag: (hash >> 16) as u16, id };
        self.entries.push(Entry { hash, start });
        self.plain.extend_from_slice(cell);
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
        for (id, &Entry { hash, start }) in self.entries.iter().enumerate() {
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
