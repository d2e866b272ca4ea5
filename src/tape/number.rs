//! Numbers on the fast path.

use super::buffer::Tag;
use crate::simd::U8x64;

/// The most characters that a number may have.
pub(crate) const MAX_LEN: usize = 4096;

/// Significant digits up to which a fraction means the nearest double.
const DOUBLE_DIGITS: usize = 17;

/// The bytes before a number's end that [`parse_short`] reads.
pub(super) const LOOK_BACK: usize = 33;

/// By sign and count of digits, the least magnitude of a short integer. Less has a leading zero, or is `-0`.
const LEAST_INT: &[[u64; 32]; 2] = &{
    let mut least = [[u64::MAX; 32]; 2];
    let mut count = 1;
    while count <= 18 {
        least[1][count] = 10u64.pow(count as u32 - 1);
        least[0][count] = if count == 1 { 0 } else { least[1][count] };
        count += 1;
    }
    least
};

/// For each `n`, `10^-n` as 64 leading bits, rounded down, and the biased exponent that [`to_double`] starts from.
const TENTHS: &[(u64, u64); 24] = &{
    let mut tenths = [(0, 0); 24];
    let mut n = 1;
    while n < 24 {
        let fives = 5u128.pow(n as u32);
        let bits = fives.ilog2() as u64 + 1;
        tenths[n] = (((1 << (63 + bits)) / fives) as u64, 1023 + 62 - bits - n as u64);
        n += 1;
    }
    tenths
};

/// Decodes the `len` bytes at `from` if they are a number of the usual sort: short, and with no exponent.
/// `None` only means that [`parse`] has to look.
///
/// # Safety
///
/// The CPU must have `V`, and `from` must have [`LOOK_BACK`] readable bytes before it and 32 after.
#[inline(always)]
pub(super) unsafe fn parse_short<V: U8x64>(from: *const u8, len: usize) -> Option<(Tag, u64)> {
    // SAFETY: `count` is from 1 to 25 and `places` is less, which keeps the reads and the table look-ups in bounds.
    unsafe {
        let negative = usize::from(*from == b'-');
        let count = len.wrapping_sub(negative);
        if count.wrapping_sub(1) >= 25 {
            return None;
        }
        let end = from.add(len);
        let others = V::non_digits(end) >> (32 - count);
        let join =
            |[high, middle, low]: [u64; 3]| ((high * 100_000_000 + middle).wrapping_mul(100_000_000)).wrapping_add(low);
        if others == 0 {
            let magnitude = join(V::digit_groups(end, count, None));
            let int = (magnitude ^ (negative as u64).wrapping_neg()).wrapping_add(negative as u64);
            return (magnitude >= *LEAST_INT[negative].get_unchecked(count) && count <= 18).then_some((Tag::Int, int));
        }
        let whole = others.trailing_zeros() as usize;
        let places = count - 1 - whole;
        let first = from.add(negative);
        if !others.is_power_of_two() || *first.add(whole) != b'.' || whole == 0 || places == 0 {
            return None;
        }
        let groups = V::digit_groups(end, count - 1, Some(places));
        // The highest group holds the 17th digit from the right, and any further ones.
        if groups[0] >= 10 || (*first == b'0') & (whole > 1) {
            return None;
        }
        Some((Tag::Float, to_double(join(groups), *TENTHS.get_unchecked(places))? | (negative as u64) << 63))
    }
}

/// The bits of the double nearest to `significand` times an entry of [`TENTHS`], unless that is too close to call.
#[inline(always)]
fn to_double(significand: u64, (tenth, exponent): (u64, u64)) -> Option<u64> {
    if significand == 0 {
        return Some(0);
    }
    let zeros = significand.leading_zeros();
    // The true product is less than two units above this one.
    let product = ((u128::from(significand << zeros) * u128::from(tenth)) >> 64) as u64;
    let top = product >> 63;
    let product = product >> top;
    // 53 bits are kept and 10 decide the rounding, which is only in doubt at or just under the halfway point.
    if (product & 0x3FF).wrapping_sub(0x1FE) <= 2 {
        return None;
    }
    // The leading bit of the 53 adds one to the exponent, and a carry out of them one more.
    Some(((exponent + top - u64::from(zeros)) << 52) + ((product + 0x200) >> 10))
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
