//! Stage one on SIMD, written once for AVX2, AVX-512 and NEON.

use super::{Indexer, SECTION, Summary, Words, utf8};
use crate::error::Result;
use crate::simd::{Isa, Kernel, U8x64, cold_path, prefetch};

/// Blocks that are tested for non-ASCII bytes together: a test for each block would often be mispredicted.
/// A slice of the scanner is its first block and 17 such groups.
const GROUP: usize = 15;
/// How far ahead of the scan memory is asked for.
const PREFETCH_DISTANCE: usize = 8192;

pub(super) struct Simd {
    isa: Isa,
    carry: Carry,
}

#[derive(Clone, Copy, Default)]
struct Carry {
    strings: Strings,
    last_bytes: [u8; 3],
}

impl Simd {
    pub fn new(isa: Isa) -> Self {
        Self { isa, carry: Carry::default() }
    }
}

impl Indexer for Simd {
    fn reset(&mut self) {
        self.carry = Carry::default();
    }

    fn index(&mut self, rest: &[u8], out: Words<'_>) -> Result<Option<usize>> {
        let text = &rest[..rest.len().min(out.quotes.len() * 64)];
        Ok(self.isa.run(Index { text, out, carry: &mut self.carry }))
    }

    fn summarize(&mut self, text: &[u8], out: &mut Vec<Summary>) -> Result<()> {
        self.isa.run(Summarize { text, out });
        Ok(())
    }
}

/// Finds strings, block by block.
#[derive(Clone, Copy, Default)]
struct Strings {
    /// 1 if the next block's first byte is escaped.
    escaped: u64,
    /// All ones if the next block starts inside a string.
    inside: u64,
    /// Not zero if this slice has had an escape.
    escapes_seen: u64,
}

/// ```text
///            "a\"b\\",1
/// escapes    ..1..1....
/// quotes     1......1..
/// inside     1111111...
/// ```
struct StringBits {
    escapes: u64,
    quotes: u64,
    inside: u64,
}

impl Strings {
    /// `expects_escapes` changes only the speed: a test for them pays where they are rare, and is mispredicted
    /// elsewhere.
    #[inline(always)]
    fn next<V: U8x64>(&mut self, block: V, expects_escapes: bool) -> StringBits {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        // SAFETY: `block` proves that the CPU has `V`.
        unsafe {
            let (backslashes, mut quotes) = (block.simd_eq(V::splat(b'\\')), block.simd_eq(V::splat(b'"')));
            let mut escapes = 0;
            if expects_escapes || backslashes | self.escaped != 0 {
                if !expects_escapes {
                    cold_path();
                }
                // In a run of backslashes every other one starts an escape. Adding a run's first bit clears the run,
                // which singles out the runs that start on an even bit.
                let runs = backslashes & !self.escaped;
                let even_runs = runs & !runs.wrapping_add(runs & !(runs << 1) & EVEN);
                escapes = runs & (even_runs ^ !EVEN);
                quotes &= !(escapes << 1 | self.escaped);
                (self.escaped, self.escapes_seen) = (escapes >> 63, self.escapes_seen | escapes);
            }
            let inside = V::prefix_xor(quotes) ^ self.inside;
            self.inside = ((inside as i64) >> 63) as u64;
            StringBits { escapes, quotes, inside }
        }
    }
}

struct Index<'a> {
    text: &'a [u8],
    out: Words<'a>,
    carry: &'a mut Carry,
}

impl Kernel for Index<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    unsafe fn run<V: U8x64>(mut self) -> Option<usize> {
        let text = self.text;
        let (whole, words) = (text.len() / 64, text.len().div_ceil(64));
        assert!(self.out.escapes.len() >= words && self.out.structurals.len() >= words);
        let mut strings = self.carry.strings;
        let had_escapes = std::mem::take(&mut strings.escapes_seen);
        let mut word = 0;
        while word < words {
            // SAFETY: `from` has three bytes before it and its blocks after it, and `out` has `words` words.
            let (bad, count) = unsafe {
                let mut from = text.as_ptr().add(word * 64);
                if word > 0 && word + GROUP <= whole {
                    match had_escapes | strings.escapes_seen {
                        0 => (self.group::<V, GROUP, false>(&mut strings, from, word), GROUP),
                        _ => (self.group::<V, GROUP, true>(&mut strings, from, word), GROUP),
                    }
                } else {
                    cold_path();
                    // The first block has no bytes before it and the last may be short, so they are read from a copy.
                    let mut copy = [b' '; 3 + 64];
                    if word == 0 || word == whole {
                        let block = &text[word * 64..text.len().min(word * 64 + 64)];
                        copy[..3].copy_from_slice(text[..word * 64].last_chunk().unwrap_or(&self.carry.last_bytes));
                        copy[3..][..block.len()].copy_from_slice(block);
                        from = copy.as_ptr().add(3);
                    }
                    (self.group::<V, 1, true>(&mut strings, from, word), 1)
                }
            };
            if let Some(bad) = bad {
                return Some(word * 64 + bad).filter(|&at| at < text.len());
            }
            word += count;
        }

        *self.carry = Carry { strings, last_bytes: *text.last_chunk().unwrap_or(&self.carry.last_bytes) };
        None
    }
}

impl Index<'_> {
    /// Indexes `COUNT` blocks into the words from `word` on, and gives the offset of their first bad byte.
    #[inline(always)]
    unsafe fn group<V: U8x64, const COUNT: usize, const EXPECTS_ESCAPES: bool>(
        &mut self,
        strings: &mut Strings,
        from: *const u8,
        word: usize,
    ) -> Option<usize> {
        // Setting bit 5 turns brackets into braces. It also turns two control characters into `,` and `:`.
        const BY_LOW_NIBBLE: [u8; 16] = *b"\0\0\0\0\0\0\0\0\0\0:{,}\0\0";
        // SAFETY: the caller vouches for the CPU, the blocks, the three bytes before them and the words.
        unsafe {
            let Words { quotes, escapes, structurals } = &mut self.out;
            let (quotes, escapes, structurals) =
                (quotes.as_mut_ptr().add(word), escapes.as_mut_ptr().add(word), structurals.as_mut_ptr().add(word));
            let mut bad = None;
            let mut seen = V::load(from.sub(3));
            for n in 0..COUNT {
                prefetch::<true>(from.wrapping_add(n * 64 + PREFETCH_DISTANCE));
                let block = V::load(from.add(n * 64));
                let bits = strings.next(block, EXPECTS_ESCAPES);
                let controls = block.simd_le(V::splat(0x1F));
                let marks = V::table(&BY_LOW_NIBBLE).swizzle(block & V::splat(0x0F)).simd_eq(block | V::splat(0x20));
                (*quotes.add(n), *escapes.add(n)) = (bits.quotes, bits.escapes);
                *structurals.add(n) = marks & !(bits.inside | controls);
                seen = seen | block;
                if controls & bits.inside != 0 {
                    cold_path();
                    bad = Some(n * 64 + (controls & bits.inside).trailing_zeros() as usize);
                    break;
                }
            }
            if !seen.is_ascii() {
                let mut errors = V::splat(0);
                for n in 0..COUNT {
                    errors = errors | utf8::errors::<V>(from.add(n * 64));
                }
                for n in if errors.is_zero() { 0..0 } else { 0..COUNT } {
                    let good = utf8::errors::<V>(from.add(n * 64)).simd_eq(V::splat(0)).trailing_ones() as usize;
                    if good < 64 {
                        return Some(bad.unwrap_or(usize::MAX).min(n * 64 + good));
                    }
                }
            }
            bad
        }
    }
}

struct Summarize<'a> {
    text: &'a [u8],
    out: &'a mut Vec<Summary>,
}

impl Kernel for Summarize<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: U8x64>(self) {
        let mut strings = Strings::default();
        for section in self.text.chunks(SECTION) {
            let mut summary = Summary::default();
            strings.inside = 0;
            let (blocks, rest) = section.as_chunks::<64>();
            let mut last = [b' '; 64];
            last[..rest.len()].copy_from_slice(rest);
            for n in 0..section.len().div_ceil(64) {
                let from = blocks.get(n).unwrap_or(&last).as_ptr();
                prefetch::<true>(from.wrapping_add(PREFETCH_DISTANCE));
                // SAFETY: the caller vouches for the CPU, and `from` is an array of 64.
                let (block, opens, closes) = unsafe {
                    let block = V::load(from);
                    let braces = block | V::splat(0x20);
                    (block, braces.simd_eq(V::splat(b'{')), braces.simd_eq(V::splat(b'}')))
                };
                let inside = strings.next(block, true).inside;
                summary.depth[0].add_block(opens & !inside, closes & !inside);
                summary.depth[1].add_block(opens & inside, closes & inside);
            }
            self.out.push(Summary { odd_quotes: strings.inside != 0, ..summary });
        }
    }
}
