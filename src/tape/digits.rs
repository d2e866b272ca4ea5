//! The values of runs of ASCII digits, several at a time: eight in a word (SWAR), or sixteen in a vector.

use crate::simd::last_digits;

pub(super) const POWERS_OF_TEN: &[u64; 20] = &{
    let (mut powers, mut n) = ([1; 20], 1);
    while n < powers.len() {
        (powers[n], n) = (powers[n - 1] * 10, n + 1);
    }
    powers
};

/// The value of the last `count` of `bytes`, which are digits, unless that is beyond 64 bits.
#[inline(always)]
pub(super) fn last_32_digits(bytes: &[u8; 32], count: usize) -> Option<u64> {
    let (high, low) = (bytes.first_chunk()?, bytes.last_chunk()?);
    if count <= 16 {
        return Some(last_digits(low, count));
    }
    let high = (count <= 32).then(|| last_digits(high, count - 16))?;
    high.checked_mul(POWERS_OF_TEN[16])?.checked_add(last_digits(low, 16))
}

/// The value of the ASCII digits of `head` and then `tail`, 38 at most.
#[inline]
pub(crate) fn value_of(head: &[u8], tail: &[u8]) -> u128 {
    [head, tail].iter().flat_map(|digits| digits.chunks(19)).fold(0, |value, digits| {
        let (eights, rest) = digits.as_chunks();
        let eight = |&text| u64::from(eight_digits(u64::from_le_bytes(text) & 0x0F0F_0F0F_0F0F_0F0F));
        let last = eights.iter().fold(0, |value, text| value * 100_000_000 + eight(text));
        let last = rest.iter().fold(last, |value, digit| value * 10 + u64::from(digit - b'0'));
        value * u128::from(POWERS_OF_TEN[digits.len()]) + u128::from(last)
    })
}

/// How many digits stand in a row from `at` on.
#[inline(always)]
pub(super) fn count_digits(text: &[u8], at: usize) -> usize {
    let mut end = at;
    while let Some(&word) = text.get(end..).and_then(<[u8]>::first_chunk) {
        let others = not_below_ten(u64::from_le_bytes(word) ^ 0x3030_3030_3030_3030);
        end += others.trailing_zeros() as usize / 8;
        if others != 0 {
            return end - at;
        }
    }
    end - at + text.iter().skip(end).take_while(|byte| byte.is_ascii_digit()).count()
}

/// Whether each of these bytes is the value of a digit.
#[inline(always)]
pub(super) fn are_below_ten(values: u64) -> bool {
    not_below_ten(values) == 0
}

/// The top bit of the first byte that is ten or more, and perhaps of later bytes.
#[inline(always)]
fn not_below_ten(values: u64) -> u64 {
    (values | values.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080
}

/// The number whose digits have the values of these bytes, the lowest byte first.
#[inline(always)]
pub(super) fn eight_digits(values: u64) -> u32 {
    let twos = values.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}
