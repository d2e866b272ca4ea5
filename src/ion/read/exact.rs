//! Compares numbers of any types exactly.

use std::cmp::Ordering;

use super::value::{Long, Value};
use crate::tape::number::{self, Parts};

/// A finite number as `±0.digits × 10^scale`, without zeros at either end of the digits. Powers are never multiplied
/// out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::ion) struct Exact {
    sign: i8,
    scale: i128,
    digits: Vec<u8>,
}

impl Exact {
    fn new(negative: bool, mut digits: Vec<u8>, power: i64) -> Self {
        let Some(first) = digits.iter().position(|&digit| digit != b'0') else {
            return Self { sign: 0, scale: 0, digits: Vec::new() };
        };
        digits.drain(..first);
        let scale = i128::from(power) + digits.len() as i128;
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        Self { sign: if negative { -1 } else { 1 }, scale, digits }
    }

    /// The value of a JSON number, unless its exponent is beyond 64 bits.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let parts = Parts::of(text)?;
        Some(Self::new(parts.negative, parts.digits().collect(), parts.power()?))
    }

    pub fn of_long(long: Long<'_>) -> Self {
        let mut digits = Vec::new();
        long.push_digits(&mut digits);
        Self::new(long.negative, digits, long.power.unwrap_or(0))
    }

    fn of_int(int: i64) -> Self {
        Self::new(int < 0, itoa::Buffer::new().format(int.unsigned_abs()).into(), 0)
    }

    /// `None` if it is not finite.
    fn of_float(float: f64) -> Option<Self> {
        // No double has more than 767 significant digits.
        Self::parse(format!("{float:.767e}").as_bytes())
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitudes = (self.scale, &self.digits).cmp(&(other.scale, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { magnitudes.reverse() } else { magnitudes })
    }
}

/// A number that many others are compared with.
#[derive(Debug, Clone)]
pub(in crate::ion) struct Number {
    exact: Exact,
    /// The nearest double, and how that compares with the number. Rounding keeps order, so only ties need more.
    near: f64,
    near_order: Ordering,
}

impl Number {
    /// Gives `text` the value that it would have as input.
    pub fn parse(text: &str) -> Option<Self> {
        let is_float = matches!(number::parse(text.as_bytes())?, number::Number::Float(_));
        let near = text.parse().ok()?;
        let exact = if is_float { Exact::of_float(near) } else { Exact::parse(text.as_bytes()) }?;
        Some(Self::new(exact, near))
    }

    pub fn of_long(long: Long<'_>) -> Option<Self> {
        let exact = Exact::of_long(long);
        let sign = if long.negative { "-" } else { "" };
        let near = format!("{sign}0.{}0e{}", str::from_utf8(&exact.digits).ok()?, exact.scale).parse().ok()?;
        Some(Self::new(exact, near))
    }

    fn new(exact: Exact, near: f64) -> Self {
        let near_order = Exact::of_float(near).map_or(near.total_cmp(&0.0), |near| near.compare(&exact));
        Self { exact, near, near_order }
    }

    /// How `value` compares with this number, unless it is NaN or no number.
    #[inline]
    pub fn order_of(&self, value: Value<'_>) -> Option<Ordering> {
        match value {
            Value::Float(float) => Some(float.partial_cmp(&self.near)?.then(self.near_order)),
            Value::Int(int) => Some((int as f64).partial_cmp(&self.near)?.then_with(|| {
                if int.unsigned_abs() <= 1 << 53 { self.near_order } else { Exact::of_int(int).compare(&self.exact) }
            })),
            Value::Long(long) => Some(Exact::of_long(long).compare(&self.exact)),
            _ => None,
        }
    }
}
