//! Numbers on the fast path.

use super::buffer::Tag;
use crate::simd::{U8x64, cold_path, opaque};

/// The most characters that a number may have.
pub(crate) const MAX_LEN: usize = 4096;

/// Significant digits up to which a fraction means the nearest double.
const DOUBLE_DIGITS: usize = 17;

/// The bytes before a number's end that [`parse_short`] reads.
pub(super) const LOOK_BACK: usize = 33;

/// The most digits after the point for which [`divide`] is proven.
const MOST_PLACES: usize = 20;

/// `10^n`, which is exact, and its reciprocal; then both negated.
const POWERS_OF_TEN: &[[[f64; 2]; 2]; MOST_PLACES + 1] = &{
    let mut powers = [[[1.0; 2]; 2]; MOST_PLACES + 1];
    let mut n = 1;
    while n <= MOST_PLACES {
        let power = powers[n - 1][0][0] * 10.0;
        powers[n] = [[power, 1.0 / power], [-power, -1.0 / power]];
        n += 1;
    }
    powers
};

/// The least integer with `n` digits, which for one digit is zero.
const LEAST: &[u64; 21] = &{
    let mut least = [0; 21];
    let mut n = 2;
    while n < least.len() {
        least[n] = 10u64.pow(n as u32 - 1);
        n += 1;
    }
    least
};

/// A number of the usual sort.
pub(super) enum Short {
    Natural(u64),
    Negative(i64),
    Float(u64),
}

/// Decodes the `len` bytes at `from` if they are a number that is short and has no exponent. `first` is the first of
/// them, from `-` to `9`. `None` only means that [`parse`] has to look.
///
/// # Safety
///
/// The CPU must have `V`, and `from` must have [`LOOK_BACK`] readable bytes before it and 33 after.
#[inline(always)]
pub(super) unsafe fn parse_short<V: U8x64>(from: *const u8, first: u8, len: usize) -> Option<Short> {
    // SAFETY: `len` is used only once it is known to be 32 at most, and each count is checked before it is used.
    unsafe {
        let others = V::non_digits(from) & !1;
        // Only the tests wait for this, and not the digits or the next value.
        let (whole, end) = (others.trailing_zeros() as usize, from.wrapping_add(len));
        if whole == opaque(len) {
            if first >= b'0' {
                return natural::<V>(end, len).map(Short::Natural);
            }
            let magnitude = natural::<V>(end, len - 1).filter(|&magnitude| magnitude > 0 && first == b'-')?;
            return Some(Short::Negative(-(magnitude as i64)));
        }
        // A comparison may set only part of a register, and so wait for the last number.
        let negative = opaque(usize::from(first).wrapping_sub(b'.'.into())) >> (usize::BITS - 1);
        let places = len.wrapping_sub(whole + 1);
        let is_fraction =
            (others & others.wrapping_sub(1)).trailing_zeros() as usize == opaque(len) && *from.add(whole) == b'.';
        if !is_fraction || len > MOST_PLACES + 2 || whole >= 16 || places == 0 {
            return None;
        }
        // A zero stands alone before the point, and there is a digit.
        if *from.add(negative) < b'0' + u8::from(whole - negative > 1) {
            return None;
        }
        let [high, middle, low] = V::float_digits(end, len - 1 - negative, places);
        // The highest group holds the 17th digit from the right, and any further ones.
        (high < 10.0).then_some(())?;
        let power = *POWERS_OF_TEN.get_unchecked(places).get_unchecked(negative);
        Some(Short::Float(divide(high.mul_add(1e8, middle) * 1e8, low, power).to_bits()))
    }
}

/// The value of the `count` digits before `end`, if it fits an `i64` and has no leading zero.
#[inline(always)]
unsafe fn natural<V: U8x64>(end: *const u8, count: usize) -> Option<u64> {
    // SAFETY: as for `parse_short`.
    let value = unsafe {
        if count <= 16 {
            V::int_digits(end, count)
        } else {
            cold_path();
            (count < 20).then_some(())?;
            let value = V::int_digits(end.sub(16), count - 16) * 10u64.pow(16) + V::int_digits(end, 16);
            i64::try_from(value).ok()? as u64
        }
    };
    // SAFETY: the compiler cannot see that digits give no more, and a writer is quicker for knowing.
    unsafe { std::hint::assert_unchecked(value as i64 >= 0) };
    (value >= LEAST[count]).then_some(value)
}

/// The double nearest to `(high + low) / 10^n`, for exact integers with a sum under `10^17`, where `high` is zero or
/// the larger, and a quotient under `10^15`.
///
/// The estimate is within three units in the last place, so its remainder has under 53 bits and is exact. The
/// correction is then off by less than `2^-49` of a unit. A quotient that is halfway between two doubles has 16 digits
/// before the point or over 17 in all, and any other is at least `5^-n / 2` of a unit away from there.
#[inline(always)]
fn divide(high: f64, low: f64, [power, reciprocal]: [f64; 2]) -> f64 {
    let sum = high + low;
    let lost = low - (sum - high);
    let estimate = sum * reciprocal;
    (estimate.mul_add(-power, sum) + lost).mul_add(reciprocal, estimate)
}

/// The pieces of a number's text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub negative: bool,
    /// The digits before and after the point.
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// What follows the `e`, or nothing.
    exponent: &'a [u8],
}

impl<'a> Parts<'a> {
    /// Splits `text` if all of it is one JSON number within the length limit.
    #[inline]
    pub fn of(text: &'a [u8]) -> Option<Self> {
        fn digits(text: &[u8]) -> Option<(&[u8], &[u8])> {
            let are_digits = |eight: &&[u8; 8]| are_below_ten(u64::from_le_bytes(**eight) ^ 0x3030_3030_3030_3030);
            let skipped = 8 * text.as_chunks().0.iter().take_while(are_digits).count();
            let count = skipped + text[skipped..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then(|| text.split_at(count))
        }
        let (whole, rest) = digits(text.strip_prefix(b"-").unwrap_or(text))?;
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => digits(rest)?,
            _ => (&[][..], rest),
        };
        let unread = match rest {
            [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => digits(rest)?.1,
            _ => rest,
        };
        let is_valid = unread.is_empty() && (whole.len() == 1 || whole[0] != b'0') && text.len() <= MAX_LEN;
        is_valid.then(|| Self {
            negative: text[0] == b'-',
            whole,
            fraction,
            exponent: rest.get(1..).unwrap_or_default(),
        })
    }

    /// All digits, as ASCII, without the point.
    pub fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + Clone + use<'a> {
        self.whole.iter().chain(self.fraction).copied()
    }

    /// The power of ten that [`Self::digits`] are multiplied by, unless it is beyond 64 bits.
    #[inline]
    pub fn power(&self) -> Option<i64> {
        let written = if self.exponent.is_empty() { 0 } else { str::from_utf8(self.exponent).ok()?.parse().ok()? };
        i64::checked_sub(written, self.fraction.len() as i64)
    }
}

/// The value of the ASCII digits of `head` and then `tail`, 38 at most.
#[inline]
pub(crate) fn value_of(head: &[u8], tail: &[u8]) -> u128 {
    [head, tail].iter().flat_map(|digits| digits.chunks(19)).fold(0, |value, digits| {
        let (eights, rest) = digits.as_chunks();
        let eight = |&text| u64::from(eight_digits(u64::from_le_bytes(text) & 0x0F0F_0F0F_0F0F_0F0F));
        let last = eights.iter().fold(0, |value, text| value * 100_000_000 + eight(text));
        let last = rest.iter().fold(last, |value, digit| value * 10 + u64::from(digit - b'0'));
        value * u128::from(LEAST[digits.len() + 1]) + u128::from(last)
    })
}

/// Whether each of these bytes is the value of a digit.
#[inline(always)]
pub(super) fn are_below_ten(values: u64) -> bool {
    (values | values.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 == 0
}

/// The number whose digits have the values of these bytes, the lowest byte first.
#[inline(always)]
pub(crate) fn eight_digits(values: u64) -> u32 {
    let twos = values.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

/// Decodes `text` if all of it is one JSON number within the length limit.
pub(crate) fn parse(text: &[u8]) -> Option<(Tag, u64)> {
    let parts = Parts::of(text)?;
    // SAFETY: every byte has just been matched against ASCII.
    let text = unsafe { str::from_utf8_unchecked(text) };
    if parts.fraction.is_empty() && parts.exponent.is_empty() && text != "-0" {
        return Some(text.parse::<i64>().map_or((Tag::BigInt, 0), |int| (Tag::Int, int as u64)));
    }
    let is_zero = |digit: &u8| *digit == b'0';
    let count = parts.whole.len() + parts.fraction.len() - parts.digits().take_while(is_zero).count();
    let is_short = count <= DOUBLE_DIGITS || count - parts.digits().rev().take_while(is_zero).count() <= DOUBLE_DIGITS;
    let double = is_short.then(|| text.parse::<f64>().ok()).flatten().filter(|double| count == 0 || double.is_normal());
    Some(double.map_or((Tag::Decimal, 0), |double| (Tag::Float, double.to_bits())))
}
