//! When a row group ends: with the window that brings its levels, values and dictionaries, before compression, to a size.

const USUAL: u64 = 64 << 20;

/// Trino refuses a footer of over 15 MB, and a column chunk takes about this much of one.
const CHUNK_IN_FOOTER: u64 = 200;
/// The length of the input is not known, so row groups double each time that the footer has grown by this much.
const FOOTER_STEP: u64 = 2 << 20;
/// A row group is held in memory, so they stop at 1 GiB.
const MOST_DOUBLINGS: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct GroupSize {
    first: u64,
    grows: bool,
}

impl GroupSize {
    /// The size of parts bounds their footers too.
    pub fn new(asked: Option<u64>, part_size: Option<u64>) -> Self {
        let first = asked.unwrap_or(USUAL).min(part_size.unwrap_or(u64::MAX));
        Self { first, grows: asked.is_none() && part_size.is_none() }
    }

    /// The size of the row group that follows so many column chunks.
    pub fn after(self, chunks: u64) -> u64 {
        let doublings = if self.grows { chunks * CHUNK_IN_FOOTER / FOOTER_STEP } else { 0 };
        self.first << doublings.min(MOST_DOUBLINGS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How much data goes into a file before its footer has 15 MB.
    fn capacity(size: GroupSize, columns: u64) -> u64 {
        (0..15_000_000 / CHUNK_IN_FOOTER / columns).map(|groups| size.after(groups * columns)).sum()
    }

    #[test]
    fn row_groups_grow_only_with_a_large_footer() {
        let (growing, fixed) = (GroupSize::new(None, None), GroupSize::new(Some(USUAL), None));
        assert_eq!((growing.after(10_000), growing.after(1 << 30), fixed.after(1 << 30)), (USUAL, 1 << 30, USUAL));
        assert!(capacity(fixed, 1000) < 7 << 30 && capacity(growing, 1000) > 40 << 30);
    }
}
