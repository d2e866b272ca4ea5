//! When to use a dictionary. Each window finds its own distinct values, so the ordered step has only those to look up.

use super::distinct::{Dictionary, Distinct, MOST_ENTRIES};
use super::hybrid::bit_width;

/// A chunk's dictionary takes no further window once it is this large.
const MOST_BYTES: usize = 8 << 20;

/// The entries that all columns together may spend on finding out that their values hardly repeat.
const TRIAL_BUDGET: usize = 1 << 19;

fn hardly_repeats(entries: usize, values: usize) -> bool {
    entries * 8 > values * 7
}

/// A window's values as ids in a dictionary of its own.
pub(super) struct Coded {
    distinct: Distinct,
    pub ids: Vec<u16>,
    plain_len: usize,
    /// The entries at which a dictionary whose values hardly repeat is given up.
    trial: usize,
}

impl Coded {
    /// `None` if too many of the `count` cells in `data` differ. The window has `total` values in all its columns.
    pub fn new(data: &[u8], width: Option<usize>, count: usize, total: usize) -> Option<Self> {
        let share = TRIAL_BUDGET as u64 * count as u64 / total.max(1) as u64;
        let trial = share.clamp(32, 1 << 14) as usize;
        let is_hopeless = |entries, values| entries >= trial && hardly_repeats(entries, values);
        let (distinct, ids) = Distinct::of(data, width, count, is_hopeless)?;
        Some(Self { distinct, ids, plain_len: data.len(), trial })
    }

    /// Whether the ids and the dictionary are smaller than the plain values.
    fn pays(&self) -> bool {
        let bits = bit_width(self.distinct.len()) as usize;
        self.distinct.bytes() + self.ids.len() * bits / 8 < self.plain_len
    }
}

/// The dictionary of one column in the current row group. Once a page does without it, so does the rest of the chunk.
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
    /// Takes in a window, whose cells are `data`, and gives the chunk's id for each of the window's,
    /// or `None` if the page is to do without.
    pub fn admit(&mut self, window: Option<&Coded>, data: &[u8], is_last: bool) -> Option<Vec<u16>> {
        let is_welcome = |window: &&Coded| {
            let needs_proof = self.windows == 0 && (is_last || self.is_doubted && !window.ids.is_empty());
            self.dictionary.len() + window.distinct.len() <= MOST_ENTRIES && (!needs_proof || window.pays())
        };
        let Some(window) = window.filter(is_welcome) else {
            self.is_given_up = true;
            return None;
        };
        let dictionary = &mut self.dictionary;
        let ids = dictionary.absorb(&window.distinct, data);
        self.values += window.ids.len();
        self.windows += usize::from(!ids.is_empty());
        self.is_used = true;
        let (entries, bytes) = (dictionary.len(), dictionary.plain.len());
        let is_tried = entries >= window.trial || self.windows > 1 && bytes >= 64 * window.trial;
        self.is_given_up = bytes >= MOST_BYTES || is_tried && hardly_repeats(entries, self.values);
        Some(ids)
    }

    pub fn id_width(&self) -> u32 {
        bit_width(self.dictionary.len().saturating_sub(1)).max(1)
    }

    /// Ends the chunk, and gives its dictionary if a page refers to it.
    pub fn close(&mut self) -> Option<Dictionary> {
        let closed = std::mem::replace(self, Self { is_doubted: self.is_given_up, ..Self::default() });
        closed.is_used.then_some(closed.dictionary)
    }
}
