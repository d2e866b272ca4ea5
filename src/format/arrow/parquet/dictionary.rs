//! When to use a dictionary. Each window finds its own distinct values, so the ordered step has only those to look up,
//! less those that the worker has found in a snapshot of the dictionary.

use std::sync::{Arc, Weak};

use super::hybrid::bit_width;
use crate::format::arrow::distinct::{Coded, Distinct, Lookup, MOST_BYTES, MOST_ENTRIES, TRIAL, hardly_repeats};

/// What a dictionary page takes beside its values, with its header.
const PAGE_BYTES: usize = 32;

/// After two windows, so many values tell whether a column repeats within a row group, however sparse it is.
const LEAST_TRIAL: usize = 64;

/// A snapshot of fewer bytes would save less than it costs to hand around.
const LEAST_SNAPSHOT: usize = 4 << 10;

/// A copy of a dictionary, for workers to read. Its ids hold until the chunk ends, since values are only added.
pub(super) struct Snapshot {
    chunk: u64,
    distinct: Distinct,
}

/// What a [`Snapshot`] had of a window's values.
pub(super) struct Known {
    chunk: u64,
    lookup: Lookup,
}

impl Snapshot {
    pub fn look_up(&self, window: &Coded) -> Option<Known> {
        window.is_active.then(|| Known { chunk: self.chunk, lookup: self.distinct.look_up(&window.distinct) })
    }
}

/// The chunk's id for each of a window's, and the bits that they are written in.
pub(super) struct Renumbering {
    pub ids: Vec<u16>,
    pub width: u32,
}

/// The dictionary of one column in the current row group. Once a page does without it, so does the rest of the chunk.
#[derive(Default)]
pub(super) struct ChunkDictionary {
    distinct: Distinct,
    /// The number of chunks before this one.
    chunk: u64,
    snapshot: Option<Arc<Snapshot>>,
    /// The values that have been looked up here and found, since the snapshot was taken.
    found_since: usize,
    values: usize,
    /// The windows that it has taken in.
    windows: usize,
    pub is_given_up: bool,
    /// The chunk before gave up, so this one gets no trial.
    is_doubted: bool,
    /// In this chunk or an earlier one.
    pub has_had_values: bool,
}

impl ChunkDictionary {
    /// Takes in a window that has values, unless its page is to do without.
    pub fn admit(&mut self, window: &Coded, known: Option<Known>, is_last: bool) -> Option<Renumbering> {
        let needs_proof = self.windows == 0 && (is_last || self.is_doubted);
        let has_room = self.distinct.len() + window.distinct.len() <= MOST_ENTRIES;
        if self.is_given_up || !window.is_active || !has_room || needs_proof && !pays(window) {
            self.is_given_up = true;
            return None;
        }
        let known = known.filter(|known| known.chunk == self.chunk);
        let lookup = known.map_or_else(|| Lookup::of_none(&window.distinct), |known| known.lookup);
        let if_all_are_new = self.distinct.len() + lookup.missing.len();
        let ids = self.distinct.absorb(&window.distinct, lookup);
        self.found_since += if_all_are_new - self.distinct.len();
        (self.values, self.windows) = (self.values + window.ids.len(), self.windows + 1);
        let (entries, bytes) = (self.distinct.len(), self.distinct.plain().len());
        let is_tried = entries >= TRIAL || self.windows > 1 && (entries >= LEAST_TRIAL || bytes >= MOST_BYTES / 8);
        self.is_given_up = bytes >= MOST_BYTES || is_tried && hardly_repeats(entries, self.values);
        Some(Renumbering { ids, width: bit_width(entries - 1).max(1) })
    }

    /// Takes a new one once the lookups that it would have saved have cost about as much.
    pub fn snapshot(&mut self) -> Weak<Snapshot> {
        if self.is_given_up {
            self.snapshot = None;
        } else if self.bytes() >= LEAST_SNAPSHOT && self.found_since >= self.distinct.len() {
            self.snapshot = Some(Arc::new(Snapshot { chunk: self.chunk, distinct: self.distinct.clone() }));
            self.found_since = 0;
        }
        self.snapshot.as_ref().map(Arc::downgrade).unwrap_or_default()
    }

    pub fn bytes(&self) -> usize {
        self.distinct.plain().len()
    }

    /// Ends the chunk, and gives its dictionary if a page refers to it.
    pub fn close(&mut self) -> Option<Distinct> {
        let Self { chunk, is_given_up, has_had_values, .. } = *self;
        let next = Self { chunk: chunk + 1, is_doubted: is_given_up, has_had_values, ..Self::default() };
        let closed = std::mem::replace(self, next);
        (closed.windows > 0).then_some(closed.distinct)
    }
}

/// Whether a dictionary is worth it for one window alone. A codec finds repeats in plain values too, and none in ids.
fn pays(window: &Coded) -> bool {
    let (entries, values) = (window.distinct.len(), window.ids.len());
    let coded_len = window.distinct.plain().len() + values * bit_width(entries) as usize / 8 + PAGE_BYTES;
    entries * 4 <= values && coded_len < window.plain_len
}
