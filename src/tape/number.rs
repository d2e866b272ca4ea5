//! Numbers on the fast path.

use super::buffer::Tag;
use crate::simd::U8x64;

/// The most characters that a number may have.
pub(crate) const MAX_LEN: usize = 4096;

/// Significant digits up to which a fraction means the nearest double.
const DOUBLE_DIGITS: usize = 17;

static POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut n = 1;
    while n < 20 {
        powers[n] = powers[n - 1] * 10;
        n += 1;
    }
    powers
};

/// For each `n`, `10^-n` as 64 leading bits, rounded down, and the biased exponent that [`to_double`] starts from.
static TENTHS: [(u64, u64); 20] = {
    let mut tenths = [(0, 0); 20];
    let mut n = 1;
    while n < 20 {
        let bits = POWERS_OF_TEN[n].ilog2() + 1;
        tenths[n] = (((1u128 << (63 + bits)) / POWERS_OF_TEN[n] as u128) as u64, 1023 + 62 - bits as u64);
        n += 1;
    }
    tenths
};

/// Decodes the `len` bytes at `from` if they are a number of the usual sort: up to 19 digits and no exponent.
/// `None` only means that [`parse`] has to look.
///
/// # Safety
///
/// The CPU must have `V`, and `from` must have 64 readable bytes.
#[inline(always)]
pub(super) unsafe fn parse_short<V: U8x64>(from: *const u8, len: usize) -> Option<(Tag, u64)> {
    // SAFETY: each read is at most 32 bytes, from an offset of at most 22.
    unsafe {
        let negative = *from == b'-';
        let (from, len) = (from.add(usize::from(negative)), len.wrapping_sub(usize::from(negative)));
        let digits = u64::from(V::digit_mask(from));
        let whole = digits.trailing_ones() as usize;
        if whole.wrapping_sub(1) >= 18 || (*from == b'0') & (whole > 1) {
            return None;
        }
        let int = parse_digits::<V>(from, whole);
        if whole == len {
            let value = if negative { int.wrapping_neg() } else { int };
            return if negative & (int == 0) { None } else { Some((Tag::Int, value)) };
        }
        let places = (digits >> (whole + 1)).trailing_ones() as usize;
        let too_long = places + if int == 0 { 0 } else { whole } > 19;
        if (*from.add(whole) != b'.') | (places == 0) | (whole + 1 + places != len) | too_long {
            return None;
        }
        let significand = int * POWERS_OF_TEN.get_unchecked(places) + parse_digits::<V>(from.add(whole + 1), places);
        if significand >= POWERS_OF_TEN[DOUBLE_DIGITS] {
            return None;
        }
        Some((Tag::Float, to_double(significand, *TENTHS.get_unchecked(places))? | u64::from(negative) << 63))
    }
}

/// The value of up to 19 digits.
#[inline(always)]
unsafe fn parse_digits<V: U8x64>(from: *const u8, count: usize) -> u64 {
    // SAFETY: the caller vouches for the CPU and for 19 bytes.
    unsafe {
        if count <= 16 {
            V::parse_digits(from, count)
        } else {
            V::parse_digits(from, count - 16) * POWERS_OF_TEN[16] + V::parse_digits(from.add(count - 16), 16)
        }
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
