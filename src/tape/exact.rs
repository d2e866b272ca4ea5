//! Numbers of any size and precision, known by their text, for all that must not round.

use std::cmp::Ordering;

use super::digits::count_digits;

/// The pieces of a number's text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub negative: bool,
    /// The digits before and after the point.
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// What follows the `e`, or nothing.
    pub exponent: &'a [u8],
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
    pub fn digits(&self) -> impl Iterator<Item = u8> + use<'a> {
        self.whole.iter().chain(self.fraction).copied()
    }

    /// The power of ten that [`Self::digits`] are multiplied by, unless it is beyond 64 bits.
    #[inline]
    pub fn power(&self) -> Option<i64> {
        let written = if self.exponent.is_empty() { 0 } else { str::from_utf8(self.exponent).ok()?.parse().ok()? };
        i64::checked_sub(written, self.fraction.len() as i64)
    }

    /// The value. An exponent beyond 64 bits counts as one that is just beyond any other.
    #[inline]
    pub fn exact(&self) -> Exact<'a> {
        fn trimmed(digits: &[u8]) -> &[u8] {
            &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
        }
        let tail = trimmed(self.fraction);
        let head = if tail.is_empty() { trimmed(self.whole) } else { self.whole };
        let zeros = self.whole.len() + self.fraction.len() - head.len() - tail.len();
        let (head, tail) = match head {
            b"0" => (&[][..], &tail[tail.iter().take_while(|&&digit| digit == b'0').count()..]),
            _ => (head, tail),
        };
        let vast = if self.exponent.starts_with(b"-") { -1 << 64 } else { 1 << 64 };
        let power =
            if head.len() + tail.len() == 0 { 0 } else { self.power().map_or(vast, i128::from) + zeros as i128 };
        Exact { negative: self.negative, head, tail, power }
    }
}

/// A finite number as its significant digits, `head` and then `tail`, times ten to the `power`. Zero has no digits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exact<'a> {
    pub negative: bool,
    pub head: &'a [u8],
    pub tail: &'a [u8],
    pub power: i128,
}

impl<'a> Exact<'a> {
    /// The value of a JSON number. `None` is NaN or an infinity.
    #[inline]
    pub fn of(text: &'a [u8]) -> Option<Self> {
        Parts::of(text).map(|parts| parts.exact())
    }

    #[inline]
    pub fn digit_count(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    /// The significant digits, as ASCII.
    pub fn digits(&self) -> impl Iterator<Item = &'a u8> + use<'a> {
        self.head.iter().chain(self.tail)
    }

    /// How many digits stand before the point, or below zero how many zeros stand after it.
    #[inline]
    pub fn magnitude(&self) -> i128 {
        self.digit_count() as i128 + self.power
    }

    /// The two zeros are equal.
    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |number: &Self| if number.negative { -1 } else { 1 } * i8::from(number.digit_count() > 0);
        let sizes = self.magnitude().cmp(&other.magnitude()).then_with(|| self.digits().cmp(other.digits()));
        sign(self).cmp(&sign(other)).then(if self.negative { sizes.reverse() } else { sizes })
    }

    /// Whether this is the value of the shortest text that reads back as `double`.
    pub fn is_printed_by(&self, double: f64) -> bool {
        Exact::of(zmij::Buffer::new().format(double).as_bytes()).is_some_and(|printed| self.compare(&printed).is_eq())
    }
}
