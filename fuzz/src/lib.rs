//! What the fuzz targets share.

use std::sync::LazyLock;

use tapemill::Backend;

/// The backends that run here, but for the scalar reference.
pub static FAST_BACKENDS: LazyLock<Vec<Backend>> = LazyLock::new(|| {
    let found: Vec<_> = Backend::ALL.into_iter().filter(|&b| b != Backend::Scalar && b.is_available()).collect();
    eprintln!("backends compared with the scalar reference: {found:?}");
    found
});

/// The start of an input, read as options. A bit of zero is the default, so `@@@@` chooses nothing.
pub struct Choices(u32);

impl Choices {
    /// The choices, from the low six bits of four bytes, and the rest of the input.
    pub fn split(input: &[u8]) -> Option<(Self, &[u8])> {
        let (head, rest) = input.split_first_chunk::<4>()?;
        Some((Self(head.iter().rev().fold(0, |bits, byte| bits << 6 | u32::from(byte & 63))), rest))
    }

    pub fn bits(&mut self, count: u32) -> usize {
        let taken = self.0 & ((1 << count) - 1);
        self.0 >>= count;
        taken as usize
    }

    pub fn flag(&mut self) -> bool {
        self.bits(1) == 1
    }

    pub fn among<T, const N: usize>(&mut self, options: [T; N]) -> T {
        options.into_iter().nth(self.bits(N.next_power_of_two().ilog2()) % N).unwrap()
    }

    /// Inputs are short, so this may put spaces before one until it lies across the end of a 16 KiB slice.
    pub fn placed(&mut self, text: &[u8]) -> Vec<u8> {
        let spaces = if self.flag() { 16 * 1024 - self.bits(8) } else { 0 };
        [&b" ".repeat(spaces), text].concat()
    }
}
