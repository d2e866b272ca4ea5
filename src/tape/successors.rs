//! Which records the walker may take after the first, without going back to the framer.

/// The records that each follow the same gap, start the same way, and start before `stop`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Successors {
    pub stop: usize,
    /// A record with more than white space after it on its line is declined.
    pub fill_lines: bool,
    /// The bytes between two records and the first of the next, which `mask` selects.
    opening: u128,
    mask: u128,
    gap_len: usize,
}

impl Successors {
    pub const NONE: Self = Self { stop: 0, fill_lines: false, opening: 0, mask: 0, gap_len: 0 };

    /// Records that start as `opening` does after its first `gap_len` bytes, which come between them. A digit at its
    /// end stands for any. If it is very long, there are no successors.
    #[inline]
    pub fn new(opening: &[u8], gap_len: usize, stop: usize) -> Self {
        let Some(last) = opening.last().filter(|_| opening.len() <= 16) else { return Self::NONE };
        let bytes = opening.iter().rev().fold(0, |bytes, &byte| bytes << 8 | u128::from(byte));
        // The few other bytes that this lets through start no value.
        let wild = if last.is_ascii_digit() { 0x0F << (8 * (opening.len() - 1)) } else { 0 };
        let mask = u128::MAX >> (128 - 8 * opening.len()) ^ wild;
        Self { stop, opening: bytes & mask, mask, gap_len, ..Self::NONE }
    }

    /// The start of the successor of a record that ends at `end`, before the bytes `after`.
    #[inline(always)]
    pub(super) fn start(&self, end: usize, after: &[u8; 16]) -> Option<usize> {
        let start = end + self.gap_len;
        (start < self.stop && u128::from_le_bytes(*after) & self.mask == self.opening).then_some(start)
    }
}
