//! Dictionary encoding. Each window finds its own distinct values, so the ordered step only has those to look up.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::arrow::cell;

/// Ids have 16 bits.
const MOST_ENTRIES: usize = 1 << 16;
/// A chunk's dictionary takes no further window once it is this large.
const MOST_BYTES: usize = 8 << 20;
/// With this many entries or bytes, a dictionary whose values hardly repeat is given up.
const TRIAL_ENTRIES: usize = 1 << 14;
const TRIAL_BYTES: usize = 1 << 20;

/// Distinct cells in the order first seen. Their hashes never shape the output.
#[derive(Default)]
pub(super) struct Dictionary {
    /// The cells, plainly encoded.
    pub plain: Vec<u8>,
    slots: HashTable<Slot>,
    hasher: RandomState,
}

struct Slot {
    hash: u32,
    start: u32,
    id: u16,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    fn id(&mut self, cell: &[u8]) -> u16 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(cell);
        let hash = hasher.finish() as u32;
        // Cells of varying width start with their length, so none is the start of another.
        let is_same = |slot: &Slot| slot.hash == hash && self.plain[slot.start as usize..].starts_with(cell);
        match self.slots.find(spread(hash), is_same) {
            Some(slot) => slot.id,
            None => self.add(cell, hash),
        }
    }

    fn add(&mut self, cell: &[u8], hash: u32) -> u16 {
        let id = self.len() as u16;
        self.slots
            .insert_unique(spread(hash), Slot { hash, start: self.plain.len() as u32, id }, |slot| spread(slot.hash));
        self.plain.extend_from_slice(cell);
        id
    }

    fn hardly_repeats(&self, values: usize) -> bool {
        self.len() * 8 > values * 7
    }
}

/// The table takes bits from both ends of a 64-bit hash.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// A window's values as ids in a dictionary of its own.
pub(super) struct Coded {
    dictionary: Dictionary,
    pub ids: Vec<u16>,
}

impl Coded {
    /// `None` if too many of the `count` cells in `data` differ.
    pub fn new(data: &[u8], width: Option<usize>, count: usize) -> Option<Self> {
        match width {
            Some(8) => Self::of(data.as_chunks::<8>().0.iter().map(|cell| &cell[..]), count),
            Some(width) => Self::of(data.chunks_exact(width), count),
            None => Self::of(cell::prefixed(data), count),
        }
    }

    #[inline(always)]
    fn of<'a>(cells: impl Iterator<Item = &'a [u8]>, count: usize) -> Option<Self> {
        let (mut dictionary, mut ids) = (Dictionary::default(), Vec::with_capacity(count));
        for cell in cells {
            ids.push(dictionary.id(cell));
            let len = dictionary.len();
            if len >= TRIAL_ENTRIES && (len == MOST_ENTRIES || dictionary.hardly_repeats(ids.len())) {
                return None;
            }
        }
        Some(Self { dictionary, ids })
    }

    /// Whether the ids and the dictionary are smaller than `plain_len` bytes.
    fn pays(&self, plain_len: usize) -> bool {
        let bits = super::hybrid::bit_width(self.dictionary.len()) as usize;
        self.dictionary.plain.len() + self.ids.len() * bits / 8 < plain_len
    }
}

/// The dictionary of one column in the current row group. Once a page is plain, so is the rest of the chunk.
#[derive(Default)]
pub(super) struct ChunkDictionary {
    dictionary: Dictionary,
    values: usize,
    /// The windows that have brought values.
    windows: usize,
    is_used: bool,
    pub is_given_up: bool,
    /// The chunk before gave up, so this one gets no trial.
    is_doubted: bool,
}

impl ChunkDictionary {
    /// Takes in a window and gives the chunk's id for each of the window's, or `None` if the page is to be plain.
    pub fn admit(
        &mut self,
        window: Option<&Coded>,
        width: Option<usize>,
        plain_len: usize,
        is_last: bool,
    ) -> Option<Vec<u16>> {
        let has_room = |window: &&Coded| self.dictionary.len() + window.dictionary.len() <= MOST_ENTRIES;
        let needs_proof = self.windows == 0 && (is_last || self.is_doubted && plain_len > 0);
        let Some(window) = window.filter(has_room).filter(|window| !needs_proof || window.pays(plain_len)) else {
            self.is_given_up = true;
            return None;
        };
        let (dictionary, cells) = (&mut self.dictionary, &window.dictionary.plain);
        let ids = match width {
            Some(width) => cells.chunks_exact(width).map(|cell| dictionary.id(cell)).collect(),
            None => cell::prefixed(cells).map(|cell| dictionary.id(cell)).collect(),
        };
        self.values += window.ids.len();
        self.windows += usize::from(plain_len > 0);
        self.is_used = true;
        let is_tried = dictionary.len() >= TRIAL_ENTRIES || self.windows > 1 && dictionary.plain.len() >= TRIAL_BYTES;
        self.is_given_up = dictionary.plain.len() >= MOST_BYTES || is_tried && dictionary.hardly_repeats(self.values);
        Some(ids)
    }

    pub fn id_width(&self) -> u32 {
        super::hybrid::bit_width(self.dictionary.len().saturating_sub(1)).max(1)
    }

    /// Ends the chunk, and gives its dictionary if a page refers to it.
    pub fn close(&mut self) -> Option<Dictionary> {
        let closed = std::mem::replace(self, Self { is_doubted: self.is_given_up, ..Self::default() });
        closed.is_used.then_some(closed.dictionary)
    }
}
