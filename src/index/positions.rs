//! From a bitmap to the offsets of its bits.

/// The offsets of the set bits of one of the [`Bitmaps`](super::Bitmaps), in ascending order.
#[derive(Debug, Clone)]
pub struct Positions<'a> {
    /// The bits that are left of the word that starts at `start`, and the words after it.
    word: u64,
    start: usize,
    rest: &'a [u64],
}

impl<'a> Positions<'a> {
    pub(super) fn new(words: &'a [u64]) -> Self {
        let (&word, rest) = words.split_first().unwrap_or((&0, &[]));
        Self { word, start: 0, rest }
    }
}

impl Iterator for Positions<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.word == 0 {
            (self.word, self.start) = (*self.rest.split_off_first()?, self.start + 64);
        }
        let at = self.start + self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        Some(at)
    }

    fn count(self) -> usize {
        self.rest.iter().chain([&self.word]).map(|word| word.count_ones() as usize).sum()
    }
}

impl std::iter::FusedIterator for Positions<'_> {}
