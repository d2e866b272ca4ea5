//! The number or time of a `--where` test, made ready to be compared with many values, exactly.

use std::cmp::Ordering;

use crate::tape::number::{self, Parts, nearest_double};
use crate::tape::{Exact, Forms, Number, Timestamp};

/// Each method tells how a value compares with this number.
#[derive(Debug, Clone)]
pub(crate) struct NumberBound {
    /// All of its digits.
    text: Vec<u8>,
    /// The nearest double, and how that compares with the number. Rounding keeps order, so only ties need more.
    near: f64,
    near_order: Ordering,
}

impl NumberBound {
    /// Gives `text` the value that it would have as input.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        // No double has more than 767 significant digits.
        let all_digits = |double: f64| format!("{double:.767e}").into_bytes();
        let (near, parts) = (nearest_double(text), Parts::of(text)?);
        let text = match number::parse(text)? {
            Number::Float(float) => all_digits(float),
            _ => parts.power().map(|_| text.to_vec())?,
        };
        let near_order = exact_order(&all_digits(near), &text).unwrap_or(near.total_cmp(&0.0));
        Some(Self { text, near, near_order })
    }

    /// `None` for NaN.
    #[inline]
    pub fn order_of_float(&self, float: f64) -> Option<Ordering> {
        Some(float.partial_cmp(&self.near)?.then(self.near_order))
    }

    #[inline]
    pub fn order_of_int(&self, int: i64) -> Option<Ordering> {
        match (int as f64).partial_cmp(&self.near)? {
            Ordering::Equal if int.unsigned_abs() <= 1 << 53 => Some(self.near_order),
            Ordering::Equal => exact_order(itoa::Buffer::new().format(int).as_bytes(), &self.text),
            order => Some(order),
        }
    }

    /// For a number that is known by its text.
    pub(super) fn order_of_text(&self, text: &[u8]) -> Option<Ordering> {
        nearest_double(text)
            .partial_cmp(&self.near)
            .filter(|order| order.is_ne())
            .or_else(|| exact_order(text, &self.text))
    }
}

/// `None` unless both are finite.
fn exact_order(a: &[u8], b: &[u8]) -> Option<Ordering> {
    Some(Exact::of(a)?.compare(&Exact::of(b)?))
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TimeBound {
    /// The last nanosecond that is not after the time, and how it compares with the time.
    nanos: i128,
    tie: Ordering,
}

impl TimeBound {
    /// Takes a date, or a time. RFC 3339 allows more than a timestamp can be: lower case, a space, a leap second and
    /// any number of digits.
    pub(super) fn parse(text: &str) -> Option<Self> {
        const NANOS_END: usize = 29;
        let mut text = text.replacen(' ', "T", 1).to_ascii_uppercase().into_bytes();
        if text.len() == "YYYY-MM-DD".len() {
            text.extend_from_slice(b"T00:00:00Z");
        }
        let is_leap = text.get(17..19) == Some(b"60");
        if is_leap {
            text[17..19].copy_from_slice(b"59");
        }
        let end = 20 + text.iter().skip(20).take_while(|byte| byte.is_ascii_digit()).count();
        let is_finer = end > NANOS_END && text.drain(NANOS_END..end).any(|digit| digit != b'0');
        let time = Timestamp::parse(&text, Forms::Strict)?;
        let nanos = if is_leap { Timestamp { digits: 9, fraction: 999_999_999, ..time } } else { time }.unix_nanos();
        Some(Self { nanos, tie: if is_leap || is_finer { Ordering::Less } else { Ordering::Equal } })
    }

    pub(super) fn of(time: Timestamp) -> Self {
        Self { nanos: time.unix_nanos(), tie: Ordering::Equal }
    }

    /// How the time that is so many nanoseconds after 1970 compares with this one.
    #[inline]
    pub fn order_of(&self, nanos: i128) -> Ordering {
        nanos.cmp(&self.nanos).then(self.tie)
    }
}
