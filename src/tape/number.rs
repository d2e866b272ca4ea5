//! Numbers: their syntax, which stage two checks, and their values, which a reader asks for.

use std::ops::Range;

pub(crate) use super::digits::value_of;
use super::digits::{POWERS_OF_TEN, count_digits, digits_before, sixteen_digits};
use super::eisel_lemire;
use super::entry::Tag;

/// The most characters that a number may have.
pub(crate) const MAX_LEN: usize = 4096;

/// Significant digits up to which a number may mean its nearest double.
const DOUBLE_DIGITS: usize = 17;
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
    // There is a digit, and a zero stands alone.
    if (whole == 0) | (byte_at(sign) < b'0' + u8::from(whole > 1)) {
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

/// The value of `source[range]`, which is a number with this tag. It is quickest with text on both sides.
#[inline(always)]
pub(crate) fn decode(tag: Tag, source: &[u8], range: Range<usize>) -> Number {
    let short = if tag == Tag::Integer {
        short_int(source, range.clone()).map(Number::Int)
    } else {
        short_float(tag, source, range.clone()).map(Number::Float)
    };
    short.unwrap_or_else(|| decode_any(&source[range]))
}

/// `None` only means that [`decode_any`] has to look.
#[inline(always)]
fn short_int(source: &[u8], Range { start, end }: Range<usize>) -> Option<i64> {
    let is_negative = source[start] == b'-';
    let magnitude = i64::try_from(digits_before(source, end, end - start - usize::from(is_negative))?).ok()?;
    (magnitude >= is_negative.into()).then_some(if is_negative { -magnitude } else { magnitude })
}

/// `None` only means that [`decode_any`] has to look.
#[inline(always)]
fn short_float(tag: Tag, source: &[u8], Range { start, mut end }: Range<usize>) -> Option<f64> {
    let sign = usize::from(source[start] == b'-');
    let whole = count_digits(&source[..end], start + sign);
    let (point, mut power) = (start + sign + whole, 0);
    if tag == Tag::Scientific {
        (end, power) = short_exponent(source, point..end)?;
    }
    let places = (end - point).saturating_sub(1);
    let fraction = digits_before(source, end, places)?;
    let whole = (1..=16).contains(&whole).then(|| sixteen_digits(source, point, whole))?;
    let digits = whole.checked_mul(*POWERS_OF_TEN.get(places).unwrap_or(&u64::MAX))?.checked_add(fraction)?;
    // Under 2^52 units of the last place, doubles lie closer than those units, so no amount changes. With 17 digits or
    // fewer, dropping two zeros gets there.
    let may_be_amount = (tag == Tag::Fraction) & (digits >= 1 << 52) & (places <= AMOUNT_PLACES + 1);
    if may_be_amount | (digits >= POWERS_OF_TEN[DOUBLE_DIGITS]) {
        return None;
    }
    Some(f64::from_bits(eisel_lemire::nearest(digits, power - places as isize)? | (sign as u64) << 63))
}

/// Where the exponent that ends `range` starts, and its value, if it has three digits at most.
#[inline(always)]
fn short_exponent(source: &[u8], range: Range<usize>) -> Option<(usize, isize)> {
    let last = u64::from_le_bytes(*source[..range.end].last_chunk()?);
    // Of the characters of a number, only the exponent's letter has this bit. NaN and the infinities have it too.
    let after_letter = (last & 0x4040_4040_4040_4040).leading_zeros() as usize / 8;
    (1..=4.min(range.len().checked_sub(1)?)).contains(&after_letter).then_some(())?;
    let sign = source[range.end - after_letter];
    let value = sixteen_digits(source, range.end, after_letter - usize::from(sign < b'0')) as isize;
    Some((range.end - after_letter - 1, if sign == b'-' { -value } else { value }))
}

/// The one place that tells a double from a decimal.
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
    let (whole, fraction) = parts.significant();
    let count = whole.len() + fraction.len();
    if count > DOUBLE_DIGITS {
        return Number::Decimal;
    }
    let double = nearest_double(text);
    let is_shortest = || {
        let mut buffer = zmij::Buffer::new();
        let shortest = Parts::of(buffer.format(double).as_bytes()).map(|shortest| shortest.significant());
        shortest.is_some_and(|shortest| value_of(shortest.0, shortest.1) == value_of(whole, fraction))
    };
    let is_amount = parts.exponent.is_empty() && trim_zeros_end(parts.fraction).len() <= AMOUNT_PLACES;
    if count == 0 || double.is_normal() && (!is_amount || is_shortest()) {
        Number::Float(double)
    } else {
        Number::Decimal
    }
}

/// The double nearest to the number with this text, whether or not that stands for it.
pub(crate) fn nearest_double(text: &[u8]) -> f64 {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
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
    /// Splits the text of a JSON number. `None` is NaN or an infinity.
    #[inline]
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let (whole, rest) = unsigned.split_at(count_digits(unsigned, 0));
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => rest.split_at(count_digits(rest, 0)),
            _ => (&[][..], rest),
        };
        let exponent = rest.get(1..).unwrap_or_default();
        (!whole.is_empty()).then_some(Self { negative: unsigned.len() < text.len(), whole, fraction, exponent })
    }

    /// All digits, as ASCII, without the point.
    pub fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + Clone + use<'a> {
        self.whole.iter().chain(self.fraction).copied()
    }

    /// The digits before and after the point, without the zeros at either end of them all.
    #[inline]
    pub fn significant(&self) -> (&'a [u8], &'a [u8]) {
        match (self.whole, trim_zeros_end(self.fraction)) {
            (b"0", fraction) => (&[], &fraction[fraction.iter().take_while(|&&digit| digit == b'0').count()..]),
            (whole, []) => (trim_zeros_end(whole), &[]),
            both => both,
        }
    }

    /// The power of ten that [`Self::digits`] are multiplied by, unless it is beyond 64 bits.
    #[inline]
    pub fn power(&self) -> Option<i64> {
        let written = if self.exponent.is_empty() { 0 } else { str::from_utf8(self.exponent).ok()?.parse().ok()? };
        i64::checked_sub(written, self.fraction.len() as i64)
    }
}

#[inline]
fn trim_zeros_end(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}
