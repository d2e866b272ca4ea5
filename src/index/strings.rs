//! From the quotes and backslashes of many blocks to their strings, in passes that the compiler vectorizes.
//!
//! ```text
//!            "a\"b\\",1
//! escapes    ..1..1....
//! quotes     1......1..
//! inside     1111111...
//! ```

/// The most words that are taken at a time. With more, memory would stand idle during the passes.
pub(super) const STRETCH: usize = 128;

/// What one stretch of blocks passes on to the next.
#[derive(Clone, Copy, Default)]
pub(super) struct Strings {
    /// 1 if the next block's first byte is escaped.
    escaped: u64,
    /// All ones if the next block starts inside a string.
    pub inside: u64,
}

/// Room for the passes.
#[repr(align(64))]
pub(super) struct Scratch {
    inside: [u64; STRETCH],
    carries: [u64; STRETCH],
}

impl Scratch {
    pub const EMPTY: Self = Self { inside: [0; STRETCH], carries: [0; STRETCH] };
}

impl Strings {
    /// Keeps only the quotes that are not escaped and the backslashes that start an escape. Gives the bytes that are
    /// inside strings. Both have the same length, from 1 to [`STRETCH`].
    #[inline(always)]
    pub fn find<'s>(
        &mut self,
        quotes: &mut [u64],
        backslashes: &mut [u64],
        scratch: &'s mut Scratch,
    ) -> impl Iterator<Item = u64> + use<'s> {
        let (inside, carries) = (&mut scratch.inside[..quotes.len()], &mut scratch.carries[..quotes.len()]);
        if backslashes.iter().fold(self.escaped, |all, word| all | word) != 0 {
            self.escape(quotes, backslashes, carries);
        }
        for (inside, &quotes) in inside.iter_mut().zip(&*quotes) {
            *inside = prefix_xor(quotes);
        }
        for (carry, &inside) in carries.iter_mut().zip(&*inside) {
            *carry = self.inside;
            self.inside ^= ((inside as i64) >> 63) as u64;
        }
        inside.iter().zip(&*carries).map(|(inside, carry)| inside ^ carry)
    }

    #[inline(always)]
    fn escape(&mut self, quotes: &mut [u64], backslashes: &mut [u64], escaped: &mut [u64]) {
        escaped[0] = self.escaped;
        let mut full_words = 0;
        for (escaped, &before) in escaped[1..].iter_mut().zip(&*backslashes) {
            *escaped = escapes(before) >> 63;
            full_words += u64::from(before == u64::MAX);
        }
        // Only a word of nothing but backslashes passes on what came before it.
        for n in if full_words > 0 { 1..escaped.len() } else { 0..0 } {
            if backslashes[n - 1] == u64::MAX {
                escaped[n] = escaped[n - 1];
            }
        }
        for ((quotes, backslashes), &escaped) in quotes.iter_mut().zip(&mut *backslashes).zip(&*escaped) {
            *backslashes = escapes(*backslashes & !escaped);
            *quotes &= !(*backslashes << 1 | escaped);
        }
        self.escaped = backslashes[backslashes.len() - 1] >> 63;
    }
}

/// Each bit becomes the parity of the bits up to it.
#[inline(always)]
pub(super) fn prefix_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// In a run of backslashes every other one starts an escape.
#[inline(always)]
fn escapes(runs: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    // Adding a run's first bit clears the run, which singles out the runs that start on an even bit.
    let even_runs = runs & !runs.wrapping_add(runs & !(runs << 1) & EVEN);
    runs & (even_runs ^ !EVEN)
}
