//! Checks the escapes that stage one has found, 64 bytes at a time, so that the walker need not stop at any.

use super::unescape::{code_unit, unicode_escape};
use crate::simd::{Cpu, Isa, Kernel, U8x64, padded};

/// A block, and the bytes after it that a surrogate pair at its end takes.
const SPAN: usize = 64 + 12;

/// The sorts of byte that may follow a backslash. A byte is of a sort if both its nibbles have that bit.
const SHORT: u8 = 0x0F;
const HEX: u8 = 0x30;
const NIBBLES: [[u8; 16]; 2] = {
    let sorts: [&[u8]; 6] = [b"\"/", b"\\", b"bfn", b"rt", b"0123456789", b"abcdefABCDEF"];
    let (mut tables, mut sort) = ([[0; 16]; 2], 0);
    while sort < sorts.len() {
        let mut n = 0;
        while n < sorts[sort].len() {
            tables[0][(sorts[sort][n] & 0x0F) as usize] |= 1 << sort;
            tables[1][(sorts[sort][n] >> 4) as usize] |= 1 << sort;
            n += 1;
        }
        sort += 1;
    }
    tables
};

/// The position of the first escape that JSON lacks or that is half of a surrogate pair. `escapes` is stage one's bitmap
/// from `start` on, and the escapes before that were sound.
pub(super) fn first_bad_escape(isa: Isa, text: &[u8], start: usize, escapes: &[u64]) -> Option<usize> {
    isa.run(Check { text, start, escapes })
}

struct Check<'a> {
    text: &'a [u8],
    start: usize,
    escapes: &'a [u64],
}

impl Kernel for Check<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<V: U8x64>(self, cpu: Cpu<V>) -> Option<usize> {
        for (group, words) in self.escapes.chunks(64).enumerate() {
            // A branch for each word would often be mispredicted.
            let mut busy = words.iter().rev().fold(0, |busy, &word| busy << 1 | u64::from(word != 0));
            while busy != 0 {
                let word = busy.trailing_zeros() as usize;
                busy &= busy - 1;
                let at = self.start + 64 * (64 * group + word);
                let bad = bad_escapes(cpu, self.text, at, words[word]);
                if bad != 0 {
                    return Some(at + bad.trailing_zeros() as usize);
                }
            }
        }
        None
    }
}

/// The bad ones among the `escapes` of the block at `at`.
#[inline(always)]
fn bad_escapes<V: U8x64>(cpu: Cpu<V>, text: &[u8], at: usize, escapes: u64) -> u64 {
    let mut copy = None;
    let block = padded::<SPAN>(text, at..text.len(), &mut copy);
    let letters = cpu.load_at(block, 1);
    let others = escapes & !are(cpu, letters, SHORT);
    if others == 0 {
        return 0;
    }
    let first_digits = cpu.load_at(block, 2);
    let (first, last) = (are(cpu, first_digits, HEX), are(cpu, cpu.load_at(block, 5), HEX));
    let are_hex = first & (first >> 1 | last << 2) & (first >> 2 | last << 1) & last;
    let mut bad = others & !(letters.simd_eq(cpu.splat(b'u')) & are_hex);
    let mut near_surrogates = others & !bad & (first_digits | cpu.splat(0x20)).simd_eq(cpu.splat(b'd'));
    while near_surrogates != 0 {
        let bit = near_surrogates.trailing_zeros() as usize;
        near_surrogates &= near_surrogates - 1;
        let escape = block[bit..].first_chunk().expect("a block has room for a pair");
        bad |= u64::from(unicode_escape(escape).is_none() && !ends_pair(text, at + bit)) << bit;
    }
    bad
}

#[inline(always)]
fn are<V: U8x64>(cpu: Cpu<V>, bytes: V, sorts: u8) -> u64 {
    let low = cpu.table(&NIBBLES[0]).swizzle(bytes & cpu.splat(0x0F));
    !(low & cpu.table(&NIBBLES[1]).swizzle(bytes.high_nibbles()) & cpu.splat(sorts)).simd_eq(cpu.splat(0))
}

/// Whether the escape of a high surrogate stands just before `at`. Having been checked, it has this one as its partner.
#[inline(always)]
fn ends_pair(text: &[u8], at: usize) -> bool {
    let Some((before, [b'\\', b'u', digits @ ..])) = text[..at].split_last_chunk::<6>() else { return false };
    let is_escape = before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
    is_escape && (0xD800..0xDC00).contains(&code_unit(*digits))
}
