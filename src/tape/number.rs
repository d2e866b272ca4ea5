//! Numbers: their syntax, which stage two checks, and their values, which a reader asks for.
//!
//! The quick paths round floats themselves. On a Zen 3 core they take 6.5 ns for 17 digits, 7.6 for a short fraction and
//! 13.6 with an exponent, where the fast-float2 crate takes 15.8, 11.9 and 23.1.

use std::hint::select_unpredictable;
use std::ops::Range;

pub(crate) use super::digits::value_of;
use super::digits::{POWERS_OF_TEN, count_digits, last_32_digits};
use super::eisel_lemire;
use super::entry::Tag;
pub(crate) use super::exact::Parts;
use crate::simd::{cold_path, fraction_digits, last_digits, positions_of};

/// The most characters that a number may have.
pub(crate) const MAX_LEN: usize = 4096;

/// Significant digits up to which a number may mean its nearest double.
const DOUBLE_DIGITS: usize = 17;
/// Significant digits up to which a number is always the shortest text of its nearest double.
pub(crate) const KEPT_DIGITS: usize = 15;
/// Places up to which a number without an exponent may be an amount. With more, printers that do not find the shortest
/// text of a double would make too many decimals.
const AMOUNT_PLACES: usize = 9;

/// What a number's text means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Number {
    Int(i64),
    /// The nearest double to a number that a program may have printed from it. `-0` is one.
    Float(f64),
    /// An integer beyond `i64`, known by its text.
    BigInt,
    /// A number with a fraction or exponent that no double stands for, known by its text.
    Decimal,
}

/// The tag and length of the number that a text starts with. `digits_at` counts the digits in a row from a position.
#[inline(always)]
pub(super) fn syntax(byte_at: impl Fn(usize) -> u8, digits_at: impl Fn(usize) -> usize) -> Option<(Tag, usize)> {
    let sign = usize::from(byte_at(0) == b'-');
    let (whole, mut tag) = (digits_at(sign), Tag::Integer);
    if !starts_well(byte_at(sign), whole) {
        return None;
    }
    let mut len = sign + whole;
    let after_digits = |at: usize| Some(at + digits_at(at)).filter(|&end| end > at);
    if byte_at(len) == b'.' {
        (tag, len) = (Tag::Fraction, after_digits(len + 1)?);
    }
    if byte_at(len) | 0x20 == b'e' {
        let sign = usize::from(matches!(byte_at(len + 1), b'+' | b'-'));
        (tag, len) = (Tag::Scientific, after_digits(len + 1 + sign)?);
    }
    Some((tag, len))
}

/// Whether the `count` digits before the point, which start with `first`, are some and have no leading zero.
#[inline(always)]
fn starts_well(first: u8, count: usize) -> bool {
    (count > 0) & (first >= b'0' + u8::from(count > 1))
}

/// The tag and length of the number that `text` starts with, if it is within the length limit.
#[inline]
pub(super) fn scan(text: &[u8]) -> Option<(Tag, usize)> {
    let text = &text[..text.len().min(MAX_LEN + 8)];
    syntax(|at| text.get(at).copied().unwrap_or(0), |at| count_digits(text, at)).filter(|&(_, len)| len <= MAX_LEN)
}

/// The tag of `text`, if all of it is one JSON number within the length limit.
#[inline]
pub(crate) fn tag_of(text: &[u8]) -> Option<Tag> {
    scan(text).and_then(|(tag, len)| (len == text.len()).then_some(tag))
}

/// The value of `text`, if all of it is one JSON number within the length limit.
pub(crate) fn parse(text: &[u8]) -> Option<Number> {
    Some(decode(tag_of(text)?, text, 0..text.len()))
}

/// The value of `source[range]`, which is a number with this tag. It is quickest with text before it.
#[inline(always)]
pub(crate) fn decode(tag: Tag, source: &[u8], range: Range<usize>) -> Number {
    if tag == Tag::Integer {
        if let Some(int) = quick_int(source, range.clone()) {
            return Number::Int(int);
        }
    } else if let Some(float) = quick_float(tag, source, range.clone()) {
        return Number::Float(float);
    }
    decode_any(&source[range])
}

/// The value of nearly any [`Tag::Integer`], without a call. [`decode`] knows the others.
#[inline(always)]
pub(crate) fn quick_int(source: &[u8], range: Range<usize>) -> Option<i64> {
    if let Some(int) = short_int(source, range.clone()) {
        return Some(int);
    }
    cold_path();
    long_int(source, range)
}

/// As [`quick_int`], for the other numbers.
#[inline(always)]
pub(crate) fn quick_float(tag: Tag, source: &[u8], range: Range<usize>) -> Option<f64> {
    if tag == Tag::Fraction
        && let Some(float) = short_fraction(source, range.clone())
    {
        return Some(float);
    }
    cold_path();
    long_float(tag, source, range)
}

/// The digits before and after the point, less the zeros at either end, of nearly any [`Tag::Fraction`] that means a
/// double other than `-0`. That is all that a schema asks, and it takes no decoding.
#[cfg(feature = "arrow")]
#[inline(always)]
pub(crate) fn digits_of_double(source: &[u8], Range { start, end }: Range<usize>) -> Option<(u32, u32)> {
    let len = end.wrapping_sub(start);
    let bytes = around::<32, 32>(source, end).filter(|_| len.wrapping_sub(1) < 32)?;
    let (own, points, signs) = (u32::MAX << (32 - len), positions_of(b'.', bytes), positions_of(b'-', bytes));
    let significant = own & !(points | signs | positions_of(b'0', bytes));
    if significant == 0 {
        return (own & signs == 0).then_some((0, 0));
    }
    // These count from the end.
    let (first, point, last) = (31 - significant.trailing_zeros(), points.leading_zeros(), significant.leading_zeros());
    let (whole, places) = (first.saturating_sub(point), point.saturating_sub(last));
    let count = first - last + u32::from((whole == 0) | (places == 0));
    let most = if places as usize > AMOUNT_PLACES { DOUBLE_DIGITS } else { KEPT_DIGITS };
    (count as usize <= most).then_some((whole, places))
}

/// An integer of up to 16 characters.
#[inline(always)]
fn short_int(source: &[u8], Range { start, end }: Range<usize>) -> Option<i64> {
    let len = end.wrapping_sub(start);
    let bytes = around::<16, 16>(source, end).filter(|_| len.wrapping_sub(1) < 16)?;
    if bytes[16 - len] != b'-' {
        return Some((last_digits(bytes, len) & i64::MAX as u64) as i64);
    }
    // `-0` is a float.
    Some(-(last_digits(bytes, len - 1) as i64)).filter(|&int| int != 0)
}

/// The `N` bytes of which the first `BEFORE` come before `at`.
#[inline(always)]
fn around<const BEFORE: usize, const N: usize>(source: &[u8], at: usize) -> Option<&[u8; N]> {
    // An offset that wraps is out of range, which leaves one test.
    let start = (at as u32).wrapping_sub(BEFORE as u32) as usize;
    source.get(start..start + N)?.first_chunk()
}

/// A [`Tag::Fraction`] of up to 17 digits from its first that is not zero, with under 16 before its point and up to 20 after.
///
/// This stays in the vector unit, where it overlaps with a reader's other work. The estimate is within three units in the
/// last place, so its remainder has under 53 bits and is exact. The correction is then off by less than `2^-49` of a
/// unit. A quotient that is halfway between two doubles has 16 digits before the point or over 17 in all, and any other
/// is at least `5^-places / 2` of a unit away from there.
#[inline(always)]
fn short_fraction(source: &[u8], Range { start, end }: Range<usize>) -> Option<f64> {
    /// For each number of places: `10^places`, which is exact, and its reciprocal; and the most digits that are taken.
    static DIVISORS: [([f64; 2], usize); 64] = {
        let (mut divisors, mut places, mut power) = ([([0.0; 2], 0); 64], 1, 10.0);
        while places <= 20 {
            let most = if places > AMOUNT_PLACES + 1 { DOUBLE_DIGITS } else { KEPT_DIGITS };
            (divisors[places], places, power) = (([power, 1.0 / power], most), places + 1, power * 10.0);
        }
        divisors
    };
    /// Only with 17 digits is there one before the 16 of a vector.
    const TOP_MASKS: &[u8; 32] = b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x0F\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let len = end.wrapping_sub(start);
    let bytes = around::<24, 40>(source, end).filter(|_| len.wrapping_sub(1) < 23)?;
    let first = bytes[24 - len..].first_chunk::<16>()?;
    let (sign, point) = (first[0] == b'-', positions_of(b'.', first).trailing_zeros() as usize);
    let mut skipped = usize::from(sign);
    if (len > 16) & (first[skipped] == b'0') {
        // The sign and the point sort below the digits.
        let zeros = positions_of(b'0', &first.map(|byte| byte.max(b'0')));
        skipped = (!zeros).trailing_zeros() as usize - 1;
    }
    let (places, count) = (len.wrapping_sub(1 + point) % 64, len.wrapping_sub(1 + skipped) % 32);
    let ([power, reciprocal], most) = DIVISORS[places];
    (count.wrapping_sub(1) < most).then_some(())?;
    let [middle, low] = fraction_digits(bytes[..24].last_chunk()?, count, places % 32);
    let top = f64::from(i32::from(bytes[24 - 18 + usize::from(places > 16)] & TOP_MASKS[count]));
    let high = top.mul_add(1e8, middle) * 1e8;
    let sum = high + low;
    let lost = low - (sum - high);
    let estimate = sum * reciprocal;
    let magnitude = (estimate.mul_add(-power, sum) + lost).mul_add(reciprocal, estimate);
    Some(f64::from_bits(magnitude.to_bits() | u64::from(sign) << 63))
}

#[inline(always)]
fn long_int(source: &[u8], Range { start, end }: Range<usize>) -> Option<i64> {
    let is_negative = source[start] == b'-';
    let magnitude = last_32_digits(source[..end].last_chunk()?, end - start - usize::from(is_negative))?;
    let magnitude = i64::try_from(magnitude).ok().filter(|&magnitude| magnitude > 0)?;
    Some(if is_negative { -magnitude } else { magnitude })
}

#[inline(always)]
fn long_float(tag: Tag, source: &[u8], range: Range<usize>) -> Option<f64> {
    let mut number = Scaled::of(tag, source, range)?;
    if number.digits >= POWERS_OF_TEN[DOUBLE_DIGITS] {
        (number.digits % 10 == 0 && number.digits < POWERS_OF_TEN[DOUBLE_DIGITS + 1]).then_some(())?;
        (number.digits, number.power) = (number.digits / 10, number.power + 1);
    }
    // Under 2^52 units of the last place, doubles lie closer than those units, so no amount changes. With 17 digits or
    // fewer, dropping two zeros gets there.
    let may_be_amount =
        (tag == Tag::Fraction) & (number.digits >= 1 << 52) & (-number.power <= AMOUNT_PLACES as isize + 1);
    if may_be_amount { None } else { number.nearest_double() }
}

/// A [`Tag::Fraction`] that has a digit or two more than a double may, as `%.15f` gives them.
#[inline(always)]
pub(crate) fn quick_decimal(source: &[u8], range: Range<usize>) -> Option<Scaled> {
    let number = Scaled::of(Tag::Fraction, source, range)?;
    (number.digits >= POWERS_OF_TEN[DOUBLE_DIGITS] && number.digits % 10 != 0).then_some(number)
}

/// A number that is `digits` times ten to the `power`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scaled {
    pub negative: bool,
    pub digits: u64,
    pub power: isize,
}

impl Scaled {
    #[inline(always)]
    fn of(tag: Tag, source: &[u8], Range { start, end }: Range<usize>) -> Option<Self> {
        let (end, power) = if tag == Tag::Scientific { short_exponent(source, start..end)? } else { (end, 0) };
        let (bytes, len) = (source.get(..end)?.last_chunk::<64>()?, end.wrapping_sub(start));
        let last = bytes.last_chunk::<32>()?;
        let negative = *last.get(32usize.wrapping_sub(len))? == b'-';
        let after_point = positions_of(b'.', last).leading_zeros() as usize;
        let (places, point) = if after_point < len { (after_point, 1) } else { (0, 0) };
        let whole = len.wrapping_sub(places + point + usize::from(negative));
        let whole = last_digits(bytes[..64 - places - point].last_chunk().filter(|_| whole <= 16)?, whole);
        let digits = whole.checked_mul(*POWERS_OF_TEN.get(places).unwrap_or(&u64::MAX))?;
        let digits = digits.checked_add(last_32_digits(last, places)?)?;
        Some(Self { negative, digits, power: power - places as isize })
    }

    /// `None` in the rare cases that the Eisel-Lemire algorithm leaves open.
    #[inline(always)]
    pub fn nearest_double(self) -> Option<f64> {
        Some(f64::from_bits(eisel_lemire::nearest(self.digits, self.power)? | u64::from(self.negative) << 63))
    }
}

/// Where the exponent that ends `range` starts, and its value, if that has four characters at most.
#[inline(always)]
fn short_exponent(source: &[u8], range: Range<usize>) -> Option<(usize, isize)> {
    let bytes = source.get(..range.end)?.last_chunk::<16>()?;
    // Of the characters of a number, only the exponent's letter has this bit. NaN and the infinities end with it.
    let after_letter = (u64::from_le_bytes(*bytes.last_chunk()?) & 0x4040_4040_4040_4040).leading_zeros() as usize / 8;
    (1..=4).contains(&after_letter).then_some(())?;
    let sign = bytes[16 - after_letter];
    let value = last_digits(bytes, after_letter - usize::from(sign < b'0')) as isize;
    Some((range.end - after_letter - 1, select_unpredictable(sign == b'-', -value, value)))
}

/// The rule that tells a double from a decimal. The quick paths take only numbers that are doubles beyond doubt.
///
/// A number of up to 17 digits in a normal double's range means that double, since that is how programs print them. But
/// an *amount*, with no exponent and few places, must come back digit for digit, so it is a decimal unless it is its
/// double's shortest text.
#[inline(never)]
fn decode_any(text: &[u8]) -> Number {
    let Some(parts) = Parts::of(text) else { return Number::Float(nearest_double(text)) };
    if parts.fraction.is_empty() && parts.exponent.is_empty() && text != b"-0" {
        return str::from_utf8(text).ok().and_then(|text| text.parse().ok()).map_or(Number::BigInt, Number::Int);
    }
    let exact = parts.exact();
    if exact.digit_count() > DOUBLE_DIGITS {
        return Number::Decimal;
    }
    let (double, is_amount) =
        (nearest_double(text), parts.exponent.is_empty() && -exact.power <= AMOUNT_PLACES as i128);
    if exact.digit_count() == 0 || double.is_normal() && (!is_amount || exact.is_printed_by(double)) {
        Number::Float(double)
    } else {
        Number::Decimal
    }
}

/// The double nearest to the number with this text, whether or not that stands for it.
pub(crate) fn nearest_double(text: &[u8]) -> f64 {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
}
