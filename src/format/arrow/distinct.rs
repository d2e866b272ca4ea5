//! Dictionary encoding: a set that numbers values in the order first seen. Their hashes never shape the output.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::cells::recycle;
use crate::append::Appender;
use crate::simd::{Isa, prefetch, with_isa};

/// Ids have 16 bits.
pub(super) const MOST_ENTRIES: usize = 1 << 16;
pub(super) const MOST_BYTES: usize = 8 << 20;

/// The entries at which a dictionary whose values hardly repeat is given up.
pub(super) const TRIAL: usize = 1 << 14;

/// In Parquet's plain encoding, these bytes of length stand before a string.
pub(super) const PREFIX: usize = 4;

/// Values are hashed and compared in whole words, this many bytes at a time, so as many must follow each in its buffer.
pub(super) const WORDS: usize = 32;

/// This many values are hashed, and their slots fetched, before the first of them is looked up.
pub(super) const AT_A_TIME: usize = 64;

/// Random, so that no input can be made of colliding values. All sets hash alike, so that one can take in another.
static SEEDS: LazyLock<[u64; 4]> = LazyLock::new(|| {
    let random = RandomState::default();
    [0u8, 1, 2, 3].map(|n| random.hash_one(n) | 1)
});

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
    isa: Option<Isa>,
}

impl Coded {
    pub fn activate(&mut self) {
        (self.is_active, self.isa) = (true, Isa::best());
        self.distinct.make_room(1);
    }

    /// Appends up to [`AT_A_TIME`] strings, each from a start to an end in `source`. Gives how many it has taken,
    /// which is not all if too many values differ.
    #[inline(never)]
    pub fn push_strings(&mut self, source: &[u8], ranges: &[[u32; 2]]) -> usize {
        self.push_words::<PREFIX>(source, ranges)
    }

    /// As [`Self::push_strings`], for all that lie between `offsets` in `data`.
    pub fn push_all(&mut self, data: &mut Vec<u8>, offsets: &[u32]) -> usize {
        let ranges = offsets.windows(2).map(|ends| [ends[0], ends[1]]);
        with_room_after(data, |data| in_turns(ranges, |ranges| self.push_strings(data, ranges)))
    }

    /// Appends values of one width, and tells whether it has taken them all.
    pub fn push_fixed(&mut self, data: &mut Vec<u8>, width: usize) -> bool {
        let (count, seeds) = (data.len() / width, *SEEDS);
        if width != size_of::<u64>() {
            let ranges = (0..count).map(|at| [(at * width) as u32, ((at + 1) * width) as u32]);
            return with_room_after(data, |data| in_turns(ranges, |ranges| self.push_words::<0>(data, ranges)))
                == count;
        }
        let hash =
            |value: &[u8; 8]| narrow(fold(u64::from_le_bytes(*value) ^ seeds[0], seeds[1]).wrapping_mul(seeds[2]));
        let is_at = |value: &[u8; 8], held: &[u8]| held.first_chunk() == Some(value);
        data.as_chunks()
            .0
            .chunks(AT_A_TIME)
            .all(|values| self.push::<0, _>(values, hash, is_at, |value| value) == values.len())
    }

    #[inline(always)]
    fn push_words<const PREFIX: usize>(&mut self, source: &[u8], ranges: &[[u32; 2]]) -> usize {
        let seeds = *SEEDS;
        with_isa(
            self.isa,
            #[inline(always)]
            move || {
                self.push::<PREFIX, _>(
                    ranges,
                    #[inline(always)]
                    |&[start, end]| hash(&source[start as usize..], (end - start) as usize, seeds),
                    #[inline(always)]
                    |&[start, end], held| {
                        held.split_at_checked(PREFIX).is_some_and(|(prefix, held)| {
                            *prefix == (end - start).to_le_bytes()[..PREFIX]
                                && are_equal(&source[start as usize..], held, (end - start) as usize)
                        })
                    },
                    |&[start, end]| &source[start as usize..end as usize],
                )
            },
        )
    }

    /// `is_at` gets a value and all bytes from the start of one in the dictionary on.
    #[inline(always)]
    fn push<'a, const PREFIX: usize, T>(
        &mut self,
        values: &'a [T],
        hash: impl Fn(&T) -> u32,
        is_at: impl Fn(&T, &[u8]) -> bool,
        bytes: impl Fn(&'a T) -> &'a [u8],
    ) -> usize {
        let (mut hashes, mut ids, mut taken, mut len) = ([0; AT_A_TIME], [0; AT_A_TIME], 0, 0);
        let (slots, values) = (&self.distinct.slots[..], &values[..values.len().min(AT_A_TIME)]);
        for (hashed, value) in hashes.iter_mut().zip(values) {
            *hashed = hash(value);
            prefetch::<true>(slots.as_ptr().wrapping_add(*hashed as usize & slots.len().wrapping_sub(1)).cast());
            len += PREFIX + bytes(value).len();
        }
        let (mut slots, mut plain) = (slots, &self.distinct.plain[..]);
        while let Some(value) = values.get(taken) {
            ids[taken] = match find(slots, plain, hashes[taken], |held| is_at(value, held)) {
                Ok(id) => id,
                Err(slot) => {
                    let Some(id) = self.add::<PREFIX>(slot, hashes[taken], bytes(value), taken) else { break };
                    (slots, plain) = (&self.distinct.slots, &self.distinct.plain);
                    id
                }
            };
            taken += 1;
        }
        self.ids.extend_from_slice(&ids[..taken]);
        self.plain_len += len;
        taken
    }

    /// `pending` values have been looked up, and are not yet among the ids.
    #[inline(never)]
    fn add<const PREFIX: usize>(&mut self, slot: usize, hash: u32, value: &[u8], pending: usize) -> Option<u16> {
        let (entries, prefix) = (self.distinct.len(), (value.len() as u32).to_le_bytes());
        let is_full = entries == MOST_ENTRIES || self.distinct.plain().len() + value.len() > MOST_BYTES;
        let is_hopeless = entries >= TRIAL && hardly_repeats(entries, self.ids.len() + pending);
        (!is_full && !is_hopeless).then(|| self.distinct.add(slot, hash, &prefix[..PREFIX], value))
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
#[derive(Clone, Default)]
pub(super) struct Distinct {
    /// The values in the plain encoding, and then [`WORDS`] bytes, so that the last can be read as whole words.
    plain: Vec<u8>,
    entries: Vec<Entry>,
    /// A power of two, with at most a third in use.
    slots: Vec<Slot>,
}

/// What one set has found of another's values.
pub(super) struct Lookup {
    ids: Vec<u16>,
    /// The other set's ids of those that it lacks, in order.
    pub missing: Vec<u16>,
}

impl Lookup {
    pub fn of_none(other: &Distinct) -> Self {
        Self { ids: vec![0; other.len()], missing: (0..other.len()).map(|id| id as u16).collect() }
    }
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

    /// Finds the values of `other` that are here.
    pub fn look_up(&self, other: &Self) -> Lookup {
        let mut lookup = Lookup::of_none(other);
        lookup
            .missing
            .retain(|&id| self.find_of(other, id.into()).map(|found| lookup.ids[usize::from(id)] = found).is_err());
        lookup
    }

    /// Adds the values of `other`, for which there must be ids left, and gives the id of each. `lookup` may be from when
    /// this had fewer.
    pub fn absorb(&mut self, other: &Self, Lookup { mut ids, missing }: Lookup) -> Vec<u16> {
        self.make_room(other.len());
        for id in missing.into_iter().map(usize::from) {
            let found = self.find_of(other, id);
            ids[id] =
                found.unwrap_or_else(|slot| self.add(slot, other.entries[id].hash, &[], &other.plain[other.range(id)]));
        }
        ids
    }

    /// As [`find`], for a value of `other`. Those after it are likely to be next.
    #[inline(always)]
    fn find_of(&self, other: &Self, id: usize) -> Result<u16, usize> {
        if let Some(ahead) = other.entries.get(id + 8) {
            prefetch::<true>(self.slots.as_ptr().wrapping_add(ahead.hash as usize & (self.slots.len() - 1)).cast());
        }
        // Strings start with their length, so no value is the start of another.
        let range = other.range(id);
        find(&self.slots, &self.plain, other.entries[id].hash, |held| {
            are_equal(&other.plain[range.start..], held, range.len())
        })
    }

    #[inline(always)]
    fn add(&mut self, slot: usize, hash: u32, prefix: &[u8], value: &[u8]) -> u16 {
        let (id, start) = (self.len() as u16, self.plain().len());
        self.plain.truncate(start);
        self.plain.extend_from_slice(prefix);
        self.plain.extend_from_slice(value);
        self.entries.push(Entry { hash, end: self.plain.len() as u32 });
        self.plain.extend_from_slice(&[0; WORDS]);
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
    (entries * 3).max((entries * 8).min(256)).next_power_of_two()
}

/// A value's id, or else the slot to add it in. `is_it` gets all bytes from the start of some value on.
#[inline(always)]
fn find(slots: &[Slot], plain: &[u8], hash: u32, is_it: impl Fn(&[u8]) -> bool) -> Result<u16, usize> {
    let mut at = hash as usize;
    loop {
        at &= slots.len() - 1;
        let slot = slots[at];
        let Some(held) = plain.get(slot.start as usize..) else { return Err(at) };
        if slot.tag == (hash >> 16) as u16 && is_it(held) {
            return Ok(slot.id);
        }
        at += 1;
    }
}

fn with_room_after<T>(data: &mut Vec<u8>, read: impl FnOnce(&[u8]) -> T) -> T {
    data.extend_from_slice(&[0; WORDS]);
    let result = read(data);
    data.truncate(data.len() - WORDS);
    result
}

/// Gives `push` some ranges at a time for as long as it takes them all, and counts those that it has taken.
fn in_turns(mut ranges: impl ExactSizeIterator<Item = [u32; 2]>, mut push: impl FnMut(&[[u32; 2]]) -> usize) -> usize {
    let (mut turn, mut total) = ([[0; 2]; AT_A_TIME], 0);
    while let len @ 1.. = ranges.len().min(AT_A_TIME) {
        turn.iter_mut().zip(&mut ranges).for_each(|(place, range)| *place = range);
        let taken = push(&turn[..len]);
        total += taken;
        if taken < len {
            break;
        }
    }
    total
}

/// Ones in the first `len` bytes, of [`WORDS`] at most.
#[inline(always)]
fn mask(len: usize) -> &'static [u8; WORDS] {
    const ONES_THEN_ZEROS: &[u8] = [[u8::MAX; WORDS], [0; WORDS]].as_flattened();
    ONES_THEN_ZEROS[WORDS - len..].first_chunk().expect("it has twice the length")
}

/// The hash of the first `len` bytes.
#[inline(always)]
fn hash(mut bytes: &[u8], mut len: usize, seeds: [u64; 4]) -> u32 {
    let mix = |hash: u64, bytes: &[u8; WORDS], mask: &[u8; WORDS]| {
        let word = |at: usize| {
            u64::from_le_bytes(bytes.as_chunks().0[at]) & u64::from_le_bytes(mask.as_chunks().0[at]) ^ seeds[at]
        };
        fold(word(0) ^ hash, word(1)) ^ fold(word(2), word(3))
    };
    let mut hash = 0;
    while let Some((words, rest)) = bytes.split_first_chunk() {
        if len <= WORDS {
            return narrow(mix(hash, words, mask(len)));
        }
        (hash, bytes, len) = (mix(hash, words, &[u8::MAX; WORDS]), rest, len - WORDS);
    }
    unreachable!("a value has words after it")
}

/// Whether both start with the same `len` bytes.
#[inline(always)]
fn are_equal(mut a: &[u8], mut b: &[u8], mut len: usize) -> bool {
    while let (Some((words_a, rest_a)), Some((words_b, rest_b))) =
        (a.split_first_chunk::<WORDS>(), b.split_first_chunk::<WORDS>())
    {
        if len <= WORDS {
            let half = |bytes: &[u8; WORDS], at: usize| u128::from_ne_bytes(bytes.as_chunks().0[at]);
            let differences = |at: usize| (half(words_a, at) ^ half(words_b, at)) & half(mask(len), at);
            return differences(0) | differences(1) == 0;
        } else if words_a != words_b {
            break;
        }
        (a, b, len) = (rest_a, rest_b, len - WORDS);
    }
    false
}

/// The folded multiply of wyhash and foldhash.
#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn narrow(hash: u64) -> u32 {
    (hash ^ hash >> 32) as u32
}
