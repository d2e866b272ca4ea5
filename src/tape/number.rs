//! Numbers on the fast path.

use super::buffer::Tag;
use crate::simd::{U8x64, cold_path};

/// The most characters that a number may have.
pub(crate) const MAX_LEN: usize = 4096;

/// Significant digits up to which a fraction means the nearest double.
const DOUBLE_DIGITS: usize = 17;

/// The bytes before a number's end that [`parse_short`] reads.
pub(super) const LOOK_BACK: usize = 33;

/// The most digits after the point for which [`divide`] is proven.
const MOST_PLACES: usize = 20;

/// `10^n`, which is exact, and its reciprocal.
const POWERS_OF_TEN: &[[f64; 2]; MOST_PLACES + 1] = &{
    let mut powers = [[1.0; 2]; MOST_PLACES + 1];
    let mut n = 1;
    while n <= MOST_PLACES {
        let power = powers[n - 1][0] * 10.0;
        powers[n] = [power, 1.0 / power];
        n += 1;
    }
    powers
};

/// Decodes the `len` bytes at `from` if they are a number of the usual sort: short, and with no exponent.
/// `None` only means that [`parse`] has to look.
///
/// No branch waits for the value, and the arithmetic stays in the vector unit, so the walk runs on meanwhile.
///
/// # Safety
///
/// The CPU must have `V`, and `from` must have [`LOOK_BACK`] readable bytes before it and 32 after.
#[inline(always)]
pub(super) unsafe fn parse_short<V: U8x64>(from: *const u8, len: usize) -> Option<(Tag, u64)> {
    // SAFETY: `count` is from 1 to 22 and `places` is less by two, which keeps the reads and look-ups in bounds.
    unsafe {
        let negative = u64::from(*from == b'-');
        let (first, count, end) = (from.add(negative as usize), len.wrapping_sub(negative as usize), from.add(len));
        if count.wrapping_sub(1) >= MOST_PLACES + 2 {
            return None;
        }
        let others = V::non_digits(end) >> (32 - count);
        if others == 0 {
            // A zero stands alone, or else it leads or is `-0`.
            if usize::from(*first == b'0') * len > 1 {
                return None;
            }
            let magnitude = match count {
                ..=16 => V::int_digits(end, count),
                17 | 18 => V::int_digits(end.sub(16), count - 16) * 10u64.pow(16) + V::int_digits(end, 16),
                _ => return None,
            };
            return Some((Tag::Int, if negative == 1 { magnitude.wrapping_neg() } else { magnitude }));
        }
        let whole = others.trailing_zeros() as usize;
        let places = count - 1 - whole;
        let leads_with_zero = usize::from(*first == b'0') * whole > 1;
        if !others.is_power_of_two() || *first.add(whole) != b'.' || whole == 0 || places == 0 || leads_with_zero {
            return None;
        }
        let [high, middle, low] = V::float_digits(end, count - 1, places);
        // The highest group holds the 17th digit from the right, and any further ones.
        if count > DOUBLE_DIGITS + 1 {
            cold_path();
            (high < 10.0).then_some(())?;
        }
        let double = divide(high.mul_add(1e8, middle) * 1e8, low, *POWERS_OF_TEN.get_unchecked(places));
        Some((Tag::Float, double.to_bits() | negative << 63))
    }
}

/// The double nearest to `(high + low) / 10^n`, for exact integers with a sum under `10^17`, where `high` is zero or
/// the larger.
///
/// The estimate is within three units in the last place, so its remainder has under 53 bits and is exact. The correction
/// is then off by less than `2^-50` of a unit, while a quotient is either exactly halfway between two doubles, which
/// makes the correction exact, or at least `5^-n / 2` of a unit away from there.
#[inline(always)]
fn divide(high: f64, low: f64, [power, reciprocal]: [f64; 2]) -> f64 {
    let sum = high + low;
    let lost = low - (sum - high);
    let estimate = sum * reciprocal;
    estimate + (estimate.mul_add(-power, sum) + lost) / power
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
    pub fn of(text: &'a [u8]) -> Option<Self> {
        fn digits(text: &[u8]) -> Option<(&[u8], &[u8])> {
            let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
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
    pub fn power(&self) -> Option<i64> {
        let written = if self.exponent.is_empty() { 0 } else { str::from_utf8(self.exponent).ok()?.parse().ok()? };
        i64::checked_sub(written, self.fraction.len() as i64)
    }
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
    let double = text.parse::<f64>().ok().filter(|double| count == 0 || is_short && double.is_normal());
    Some(double.map_or((Tag::Decimal, 0), |double| (Tag::Float, double.to_bits())))
}
