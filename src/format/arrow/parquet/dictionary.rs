//! When to use a dictionary. Each window finds its own distinct values, so the ordered step has only those to look up.

use super::hybrid::bit_width;
use crate::format::arrow::distinct::{Coded, Distinct, MOST_BYTES, MOST_ENTRIES, TRIAL, hardly_repeats};

/// What a dictionary page takes beside its values, with its header.
const PAGE_BYTES: usize = 32;

/// The chunk's id for each of a window's, and the bits that they are written in.
pub(super) struct Renumbering {
    pub ids: Vec<u16>,
    pub width: u32,
}

/// The dictionary of one column in the current row group. Once a page does without it, so does the rest of the chunk.
#[derive(Default)]
pub(super) struct ChunkDictionary {
    distinct: Distinct,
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
    pub fn admit(&mut self, window: &Coded, is_last: bool) -> Option<Renumbering> {
        let needs_proof = self.windows == 0 && (is_last || self.is_doubted);
        let has_room = self.distinct.len() + window.distinct.len() <= MOST_ENTRIES;
        if self.is_given_up || !window.is_active || !has_room || needs_proof && !pays(window) {
            self.is_given_up = true;
            return None;
        }
        let ids = self.distinct.absorb(&window.distinct);
        (self.values, self.windows) = (self.values + window.ids.len(), self.windows + 1);
        let (entries, bytes) = (self.distinct.len(), self.distinct.plain().len());
        let is_tried = entries >= TRIAL || self.windows > 1 && (entries >= TRIAL / 4 || bytes >= MOST_BYTES / 8);
        self.is_given_up = bytes >= MOST_BYTES || is_tried && hardly_repeats(entries, self.values);
        Some(Renumbering { ids, width: bit_width(entries - 1).max(1) })
    }

    pub fn bytes(&self) -> usize {
        self.distinct.plain().len()
    }

    /// Ends the chunk, and gives its dictionary if a page refers to it.
    pub fn close(&mut self) -> Option<Distinct> {
        let next = Self { is_doubted: self.is_given_up, has_had_values: self.has_had_values, ..Self::default() };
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
