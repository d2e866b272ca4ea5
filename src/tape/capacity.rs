//! How much of one record a tape takes before the walker stops.

use super::entry::Entry;
use super::paths::Paths;

/// The most that a path takes, with what a reader plans for it.
const PATH_BYTES: usize = 400;

/// Unit tests have fragments of a few leaves.
const MEMORY: usize = if cfg!(test) { 1024 } else { 32 << 20 };

/// A record has more text than this before it fills a tape, since each byte adds one path at most.
pub(super) const LEAST_TEXT: usize = MEMORY / PATH_BYTES;

#[derive(Clone, Copy)]
pub(super) struct Capacity {
    memory: usize,
    /// What it may take beside that, for each byte of text.
    per_byte: usize,
}

impl Capacity {
    pub const UNBOUNDED: Self = Self { memory: usize::MAX, per_byte: 0 };
    /// A record that fills this is dense.
    pub const RECORD: Self = Self { memory: MEMORY, per_byte: 2 };
    /// Small enough to stay in cache.
    pub const FRAGMENT: Self = Self { memory: MEMORY / 64, per_byte: 0 };

    /// Whether these entries, which came from `text_len` bytes and brought `new_paths`, fill it.
    #[inline(always)]
    pub fn is_filled_by(self, entries: &[Entry], new_paths: usize, text_len: usize, paths: &Paths) -> bool {
        let excess = (size_of_val(entries) + PATH_BYTES * new_paths).saturating_sub(self.memory);
        // Each fragment makes the path of its first leaf again, which must not outweigh the rest.
        let is_over = |last: &Entry| excess > self.per_byte * text_len + PATH_BYTES * paths.depth(last.path);
        excess > 0 && matches!(entries, [_, .., last] if is_over(last))
    }
}
