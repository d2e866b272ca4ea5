//! Stage one on SIMD, written once for AVX2, AVX-512 and NEON.

use std::ops::Range;

use super::strings::{STRETCH, Scratch, Strings};
use super::{Indexer, SECTION, Summary, Words, utf8};
use crate::error::Result;
use crate::simd::{Cpu, Isa, Kernel, U8x64, cold_path, prefetch};

/// Blocks that are tested for non-ASCII bytes together: a test for each block would often be mispredicted.
const GROUP: usize = 16;
const _: () = assert!(STRETCH.is_multiple_of(GROUP));
/// How far ahead of the scan memory is asked for.
const PREFETCH_DISTANCE: usize = 8192;

pub(super) struct Simd {
    isa: Isa,
    strings: Strings,
    last_bytes: [u8; 3],
    scratch: Scratch,
    controls: [u64; STRETCH],
}

impl Simd {
    pub fn new(isa: Isa) -> Self {
        Self { isa, strings: Strings::default(), last_bytes: [0; 3], scratch: Scratch::EMPTY, controls: [0; STRETCH] }
    }
}

impl Indexer for Simd {
    fn reset(&mut self) {
        (self.strings, self.last_bytes) = Default::default();
    }

    fn index(&mut self, rest: &[u8], mut out: Words<'_>) -> Result<Option<usize>> {
        let text = &rest[..rest.len().min(out.quotes.len() * 64)];
        Ok(self.isa.run(Index { text, out: &mut out, state: self }))
    }

    fn summarize(&mut self, text: &[u8], out: &mut Vec<Summary>) -> Result<()> {
        self.isa.run(Summarize { text, out, scratch: &mut self.scratch });
        Ok(())
    }
}

struct Index<'a, 'w> {
    text: &'a [u8],
    out: &'a mut Words<'w>,
    state: &'a mut Simd,
}

impl Kernel for Index<'_, '_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<V: U8x64>(mut self, cpu: Cpu<V>) -> Option<usize> {
        let text = self.text;
        let words = text.len().div_ceil(64);
        for first in (0..words).step_by(STRETCH) {
            let (mut word, mut broken) = (first, None);
            while word < words.min(first + STRETCH) && broken.is_none() {
                let count = GROUP.min(words - word);
                let found = match (word * 64).checked_sub(3).and_then(|from| text[from..].first_chunk()) {
                    Some(group) => self.classify_group(cpu, group, word),
                    None => {
                        cold_path();
                        self.classify_edge(cpu, word, count)
                    }
                };
                (broken, word) = (found, word + count);
            }
            if let Some(bad) = self.resolve(first..word).into_iter().chain(broken).min() {
                return Some(bad).filter(|&at| at < text.len());
            }
        }
        self.state.last_bytes = *text.last_chunk().unwrap_or(&self.state.last_bytes);
        None
    }
}

impl Index<'_, '_> {
    /// Takes the strings out of a stretch of marks, and gives the offset of the first control character in one.
    #[inline(always)]
    fn resolve(&mut self, words: Range<usize>) -> Option<usize> {
        let (Words { quotes, escapes, structurals }, Simd { strings, scratch, controls, .. }) =
            (&mut *self.out, &mut *self.state);
        let (inside, mut any) = (strings.find(&mut quotes[words.clone()], &mut escapes[words.clone()], scratch), 0);
        for ((marks, controls), inside) in structurals[words.clone()].iter_mut().zip(&mut *controls).zip(inside) {
            (*marks, *controls) = (*marks & !(inside | *controls), *controls & inside);
            any |= *controls;
        }
        let first = (any != 0).then(|| controls.iter().position(|&word| word != 0))??;
        Some((words.start + first) * 64 + controls[first].trailing_zeros() as usize)
    }

    /// Marks the characters of a group of blocks in the words from `word` on. `group` starts three bytes before the
    /// blocks. Gives the offset of the first byte that is not UTF-8.
    #[inline(always)]
    fn classify_group<V: U8x64>(&mut self, cpu: Cpu<V>, group: &[u8; 3 + GROUP * 64], word: usize) -> Option<usize> {
        let seen = self.mark(
            cpu,
            word..word + GROUP,
            #[inline(always)]
            |n| {
                prefetch::<true>(group.as_ptr().wrapping_add(n * 64 + PREFETCH_DISTANCE));
                (cpu.load_at(group, 3 + n * 64), 0)
            },
        );
        if (seen | cpu.load_at(group, 0)).is_ascii() {
            return None;
        }
        first_non_utf8(cpu, GROUP, |n| ((word + n) * 64, group[n * 64..].first_chunk().expect(HAS_BLOCK)))
    }

    /// The same for the first group, which has no bytes before it, and the last, which may be short. A short document
    /// has no others, so they are not copied. The last block is instead read from where it ends with the text.
    #[inline(always)]
    fn classify_edge<V: U8x64>(&mut self, cpu: Cpu<V>, word: usize, count: usize) -> Option<usize> {
        let (mut text, mut padded) = (self.text, [b' '; 128]);
        if text.len() < 3 + 64 {
            padded[..text.len()].copy_from_slice(text);
            text = &padded;
        }
        let start = |n: usize| ((word + n) * 64).min(text.len() - 64);
        let seen = self.mark(
            cpu,
            word..word + count,
            #[inline(always)]
            |n| (cpu.load_at(text, start(n)), (word + n) * 64 - start(n)),
        );
        let before = *text[..word * 64].last_chunk().unwrap_or(&self.state.last_bytes);
        if seen.is_ascii() && before.is_ascii() {
            return None;
        }
        let mut first = [0; 3 + 64];
        first[..3].copy_from_slice(&before);
        first[3..].copy_from_slice(&text[..64]);
        let block = |start: usize| start.checked_sub(3).map_or(Some(&first), |from| text[from..].first_chunk());
        first_non_utf8(cpu, count, |n| (start(n), block(start(n)).expect(HAS_BLOCK)))
    }

    /// Marks the characters of some blocks in `words`, whether or not they are in strings, and gives all their bytes
    /// ORed. `load` gives each block, and how many of its first bytes to leave out.
    #[inline(always)]
    fn mark<V: U8x64>(&mut self, cpu: Cpu<V>, words: Range<usize>, load: impl Fn(usize) -> (V, usize)) -> V {
        // Setting bit 5 turns brackets into braces. It also turns two control characters into `,` and `:`.
        const BY_LOW_NIBBLE: [u8; 16] = *b"\0\0\0\0\0\0\0\0\0\0:{,}\0\0";
        let (Words { quotes, escapes, structurals }, count) = (&mut *self.out, words.end - words.start);
        let (quotes, backslashes) = (&mut quotes[words.start..][..count], &mut escapes[words.start..][..count]);
        let marks = &mut structurals[words.start..][..count];
        let controls = &mut self.state.controls[words.start % STRETCH..][..count];
        let mut seen = cpu.splat(0);
        for n in 0..count {
            let (block, skip) = load(n);
            quotes[n] = block.simd_eq(cpu.splat(b'"')) >> skip;
            backslashes[n] = block.simd_eq(cpu.splat(b'\\')) >> skip;
            controls[n] = block.simd_le(cpu.splat(0x1F)) >> skip;
            let by_low_nibble = cpu.table(&BY_LOW_NIBBLE).swizzle(block & cpu.splat(0x0F));
            marks[n] = by_low_nibble.simd_eq(block | cpu.splat(0x20)) >> skip;
            seen = seen | block;
        }
        seen
    }
}

const HAS_BLOCK: &str = "the text has this block";

/// The offset of the first byte of `count` blocks that is not UTF-8. `block` gives the offset of each, and its bytes
/// after the three before it.
#[inline(always)]
fn first_non_utf8<'t, V: U8x64>(
    cpu: Cpu<V>,
    count: usize,
    block: impl Fn(usize) -> (usize, &'t [u8; 3 + 64]),
) -> Option<usize> {
    let mut errors = cpu.splat(0);
    for n in 0..count {
        errors = errors | utf8::errors(cpu, block(n).1);
    }
    for n in if errors.is_zero() { 0..0 } else { 0..count } {
        let (start, bytes) = block(n);
        let good = utf8::errors(cpu, bytes).simd_eq(cpu.splat(0)).trailing_ones() as usize;
        if good < 64 {
            return Some(start + good);
        }
    }
    None
}

struct Summarize<'a> {
    text: &'a [u8],
    out: &'a mut Vec<Summary>,
    scratch: &'a mut Scratch,
}

impl Kernel for Summarize<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: U8x64>(self, cpu: Cpu<V>) {
        let (mut strings, mut bitmaps) = (Strings::default(), [[0; STRETCH]; 4]);
        for section in self.text.chunks(SECTION) {
            let mut summary = Summary::default();
            strings.inside = 0;
            for stretch in section.chunks(STRETCH * 64) {
                let [quotes, backslashes, opens, closes] =
                    bitmaps.each_mut().map(|all| &mut all[..stretch.len().div_ceil(64)]);
                let (blocks, rest) = stretch.as_chunks::<64>();
                let mut last = [b' '; 64];
                last[..rest.len()].copy_from_slice(rest);
                for n in 0..quotes.len() {
                    let bytes = blocks.get(n).unwrap_or(&last);
                    prefetch::<true>(bytes.as_ptr().wrapping_add(PREFETCH_DISTANCE));
                    let block = cpu.load_at(bytes, 0);
                    let braces = block | cpu.splat(0x20);
                    (quotes[n], backslashes[n]) = (block.simd_eq(cpu.splat(b'"')), block.simd_eq(cpu.splat(b'\\')));
                    (opens[n], closes[n]) = (braces.simd_eq(cpu.splat(b'{')), braces.simd_eq(cpu.splat(b'}')));
                }
                for ((inside, &opens), &closes) in
                    strings.find(quotes, backslashes, self.scratch).zip(&*opens).zip(&*closes)
                {
                    summary.depth[0].add_block(opens & !inside, closes & !inside);
                    summary.depth[1].add_block(opens & inside, closes & inside);
                }
            }
            self.out.push(Summary { odd_quotes: strings.inside != 0, ..summary });
        }
    }
}
