//! UTF-8 validation by three table lookups, after Keiser and Lemire, "Validating UTF-8 in less than one instruction
//! per byte". Each bit names a way for a pair of bytes to be wrong, and survives only if all three nibbles allow it.

use crate::simd::{Cpu, U8x64};

const MISSING: u8 = 1 << 0; // a lead, then no continuation
const STRAY: u8 = 1 << 1; // ASCII, then a continuation
const OVERLONG_2: u8 = 1 << 2; // C0 or C1
const OVERLONG_3: u8 = 1 << 3; // E0, then 80..9F
const SURROGATE: u8 = 1 << 4; // ED, then A0..BF
const PAST_LOW: u8 = 1 << 5; // F0 or F5..FF, then 80..8F
const PAST_HIGH: u8 = 1 << 6; // F4..FF, then 90..BF
const TWO_TAILS: u8 = 1 << 7; // two continuations: right only after a lead of three or four bytes

/// For each bit: the first byte's high nibbles, its low nibbles and the second byte's high nibbles, one bit a nibble.
const RULES: [(u8, [u16; 3]); 8] = [
    (MISSING, [0xF000, 0xFFFF, 0xF0FF]),
    (STRAY, [0x00FF, 0xFFFF, 0x0F00]),
    (OVERLONG_2, [0x1000, 0x0003, 0x0F00]),
    (OVERLONG_3, [0x4000, 0x0001, 0x0300]),
    (SURROGATE, [0x4000, 0x2000, 0x0C00]),
    (PAST_LOW, [0x8000, 0xFFE1, 0x0100]),
    (PAST_HIGH, [0x8000, 0xFFF0, 0x0E00]),
    (TWO_TAILS, [0x0F00, 0xFFFF, 0x0F00]),
];

static TABLES: [[u8; 16]; 3] = {
    let mut tables = [[0; 16]; 3];
    let mut cell = 0;
    while cell < 8 * 3 * 16 {
        let (rule, table, nibble) = (cell / 48, cell / 16 % 3, cell % 16);
        if RULES[rule].1[table] >> nibble & 1 == 1 {
            tables[table][nibble] |= RULES[rule].0;
        }
        cell += 1;
    }
    tables
};

/// A lane is not zero where its byte cannot follow the three before it. The lanes are the 64 bytes after the first three
/// of `bytes`.
#[inline(always)]
pub(super) fn errors<V: U8x64>(cpu: Cpu<V>, bytes: &[u8; 3 + 64]) -> V {
    let previous = cpu.load_at(bytes, 2);
    let pairs = cpu.table(&TABLES[0]).swizzle(previous.high_nibbles())
        & cpu.table(&TABLES[1]).swizzle(previous & cpu.splat(0x0F))
        & cpu.table(&TABLES[2]).swizzle(cpu.load_at(bytes, 3).high_nibbles());
    let third = cpu.load_at(bytes, 1).saturating_sub(cpu.splat(0xE0 - 0x80));
    let fourth = cpu.load_at(bytes, 0).saturating_sub(cpu.splat(0xF0 - 0x80));
    pairs ^ ((third | fourth) & cpu.splat(TWO_TAILS))
}
