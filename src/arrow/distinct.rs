//! Dictionary encoding: a set that numbers values in the order first seen. Their hashes never shape the output.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::cells::recycle;
use crate::append::Appender;

/// Ids have 16 bits.
pub(super) const MOST_ENTRIES: usize = 1 << 16;
pub(super) const MOST_BYTES: usize = 8 << 20;

/// The entries at which a dictionary whose values hardly repeat is given up.
pub(super) const TRIAL: usize = 1 << 14;

/// In Parquet's plain encoding, these bytes of length stand before a string.
pub(super) const PREFIX: usize = 4;

/// Strings up to this length are hashed and compared as whole words, with no call and no branch on their length.
pub(super) const SHORT: usize = 32;

/// All sets hash alike, so that one can take in another without hashing again.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

pub(super) fn hardly_repeats(entries: usize, values: usize) -> bool {
    entries * 8 > values * 7
}

/// A window's values as ids in a dictionary of its own.
#[derive(Default)]
pub(super) struct Coded {
    /// Values are being coded, and none has been refused.
    pub is_active: bool,
    pub distinct: Distinct,
    pub ids: Vec<u16>,
    /// The size of all values in the plain encoding.
    pub plain_len: usize,
    seeds: [u64; 4],
}

impl Coded {
    pub fn activate(&mut self) {
        static SEEDS: LazyLock<[u64; 4]> = LazyLock::new(|| [0u8, 1, 2, 3].map(|n| HASHER.hash_one(n)));
        (self.is_active, self.seeds) = (true, *SEEDS);
        self.distinct.make_room(1);
    }

    /// Appends the string `source[range]`, unless too many values differ.
    #[inline(always)]
    pub fn push_string(&mut self, source: &[u8], range: Range<usize>) -> bool {
        let (string, distinct) = (&source[range.clone()], &self.distinct);
        let prefix = (string.len() as u32).to_le_bytes();
        let (hash, found);
        if string.len() <= SHORT {
            let mask = words(&[[u8::MAX; SHORT], [0; SHORT]].as_flattened()[SHORT - string.len()..]);
            let masked = |bytes: &[u8]| {
                let words = words(bytes);
                [0, 1, 2, 3].map(|at| words[at] & mask[at])
            };
            let ([a, b, c, d], seeds) = (masked(&source[range.start..]), self.seeds);
            hash = fold(a ^ seeds[0], b ^ seeds[1]) ^ fold(c ^ seeds[2], d ^ seeds[3]);
            found = distinct.find(hash, |held| {
                held.split_first_chunk().is_some_and(|(len, held)| {
                    let held = masked(held);
                    (*len == prefix) & ((held[0] ^ a) | (held[1] ^ b) | (held[2] ^ c) | (held[3] ^ d) == 0)
                })
            });
        } else {
            hash = hash_long(string);
            found = distinct.find(hash, |held| held.starts_with(&prefix) && held[PREFIX..].starts_with(string));
        }
        self.push(found, hash, &prefix, string)
    }

    /// Appends values of one width, unless too many differ.
    pub fn push_fixed(&mut self, data: &[u8], width: usize) -> bool {
        self.ids.reserve(data.len() / width);
        if width == size_of::<u64>() {
            return data.as_chunks().0.iter().all(|cell| {
                let hash = fold(u64::from_le_bytes(*cell) ^ self.seeds[0], self.seeds[1] | 1);
                let hash = fold(u64::from(hash) ^ self.seeds[2], self.seeds[3] | 1);
                self.push(self.distinct.find(hash, |held| held.first_chunk() == Some(cell)), hash, &[], cell)
            });
        }
        data.chunks_exact(width).all(|cell| {
            let hash = hash_long(cell);
            self.push(self.distinct.find(hash, |held| held.starts_with(cell)), hash, &[], cell)
        })
    }

    #[inline(always)]
    fn push(&mut self, found: Result<u16, usize>, hash: u32, prefix: &[u8], value: &[u8]) -> bool {
        let Some(id) = found.map_or_else(|slot| self.add(slot, hash, prefix, value), Some) else { return false };
        self.ids.push(id);
        self.plain_len += prefix.len() + value.len();
        true
    }

    #[inline(never)]
    fn add(&mut self, slot: usize, hash: u32, prefix: &[u8], value: &[u8]) -> Option<u16> {
        let entries = self.distinct.len();
        let is_full = entries == MOST_ENTRIES || self.distinct.plain().len() + value.len() > MOST_BYTES;
        let is_hopeless = entries >= TRIAL && hardly_repeats(entries, self.ids.len());
        (!is_full && !is_hopeless).then(|| self.distinct.add(slot, hash, prefix, value))
    }

    /// Appends each string to `data` and its start to `offsets`, and stops coding.
    pub fn move_strings(&mut self, data: &mut Vec<u8>, offsets: &mut Vec<u32>) {
        let mut data = Appender::new(data);
        for &id in &self.ids {
            let range = self.distinct.range(id.into());
            offsets.push(data.len() as u32);
            data.copy(&self.distinct.plain, range.start + PREFIX..range.end);
        }
        self.clear();
    }

    pub fn clear(&mut self) {
        (self.is_active, self.plain_len) = (false, 0);
        recycle(&mut self.ids);
        self.distinct.clear();
    }
}

/// Distinct values, in a hash table with linear probing.
#[derive(Default)]
pub(super) struct Distinct {
    /// The values in the plain encoding, and then [`SHORT`] bytes, so that the last can be read as whole words.
    plain: Vec<u8>,
    entries: Vec<Entry>,
    /// A power of two, with at most a third in use.
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    end: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    start: u32,
    /// The top of the hash.
    tag: u16,
    id: u16,
}

const EMPTY: Slot = Slot { start: u32::MAX, tag: 0, id: 0 };

impl Distinct {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The values in the plain encoding.
    pub fn plain(&self) -> &[u8] {
        &self.plain[..self.entries.last().map_or(0, |last| last.end as usize)]
    }

    /// Where a value is in [`Self::plain`].
    #[inline]
    pub fn range(&self, id: usize) -> Range<usize> {
        id.checked_sub(1).map_or(0, |before| self.entries[before].end as usize)..self.entries[id].end as usize
    }

    /// Adds the values of `other`, for which there must be ids left, and gives the id of each.
    pub fn absorb(&mut self, other: &Self) -> Vec<u16> {
        self.make_room(other.len());
        let id = |(id, entry): (usize, &Entry)| {
            // Strings start with their length, so no value is the start of another.
            let value = &other.plain[other.range(id)];
            let found = self.find(entry.hash, |held| held.starts_with(value));
            found.unwrap_or_else(|slot| self.add(slot, entry.hash, &[], value))
        };
        other.entries.iter().enumerate().map(id).collect()
    }

    /// A value's id, or else the slot to add it in. `is_it` gets all bytes from the start of some value on.
    #[inline(always)]
    fn find(&self, hash: u32, is_it: impl Fn(&[u8]) -> bool) -> Result<u16, usize> {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            let slot = self.slots[at];
            let Some(held) = self.plain.get(slot.start as usize..) else { return Err(at) };
            if slot.tag == (hash >> 16) as u16 && is_it(held) {
                return Ok(slot.id);
            }
            at += 1;
        }
    }

    #[inline]
    fn add(&mut self, slot: usize, hash: u32, prefix: &[u8], value: &[u8]) -> u16 {
        let (id, start) = (self.len() as u16, self.plain().len());
        self.plain.truncate(start);
        self.plain.extend_from_slice(prefix);
        self.plain.extend_from_slice(value);
        self.entries.push(Entry { hash, end: self.plain.len() as u32 });
        self.plain.extend_from_slice(&[0; SHORT]);
        self.slots[slot] = Slot { start: start as u32, tag: (hash >> 16) as u16, id };
        if self.len() * 3 > self.slots.len() {
            self.make_room(self.len() * 2);
        }
        id
    }

    fn make_room(&mut self, entries: usize) {
        let size = slots_for(entries);
        if size <= self.slots.len() {
            return;
        }
        self.slots = vec![EMPTY; size];
        let mut start = 0;
        for (id, &Entry { hash, end }) in self.entries.iter().enumerate() {
            let mut at = hash as usize & (size - 1);
            while self.slots[at].start != EMPTY.start {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = Slot { start, tag: (hash >> 16) as u16, id: id as u16 };
            start = end;
        }
    }

    /// Keeps room for as many values again.
    fn clear(&mut self) {
        self.slots.truncate(slots_for(self.len()));
        self.slots.shrink_to(2 * self.slots.len());
        self.slots.fill(EMPTY);
        recycle(&mut self.plain);
        recycle(&mut self.entries);
    }
}

/// A small table has slots to spare, since each collision there is a missed branch for many of a column's values.
fn slots_for(entries: usize) -> usize {
    (entries * 3).max((entries * 16).min(2048)).next_power_of_two()
}

/// The first [`SHORT`] bytes, with zeros for any that are missing.
#[inline(always)]
fn words(bytes: &[u8]) -> [u64; 4] {
    #[cold]
    fn padded(bytes: &[u8]) -> [u8; SHORT] {
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
    }
    let bytes = bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes));
    [0, 1, 2, 3].map(|at| u64::from_le_bytes(bytes.as_chunks().0[at]))
}

/// The folded multiply of wyhash and foldhash.
#[inline(always)]
fn fold(a: u64, b: u64) -> u32 {
    let product = u128::from(a) * u128::from(b);
    let folded = product as u64 ^ (product >> 64) as u64;
    (folded ^ folded >> 32) as u32
}

#[inline]
fn hash_long(bytes: &[u8]) -> u32 {
    let mut hasher = HASHER.build_hasher();
    hasher.write(bytes);
    hasher.finish() as u32
}
