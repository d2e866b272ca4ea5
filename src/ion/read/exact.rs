//! Compares numbers of any types exactly.

use std::cmp::Ordering;

use super::value::{Long, Value};
use crate::tape::{Exact, number};

fn exact_of(long: Long<'_>) -> Exact {
    let mut digits = Vec::new();
    long.push_digits(&mut digits);
    Exact::new(long.negative, digits, long.power.unwrap_or(0))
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
        let exact = exact_of(long);
        let near = exact.to_f64()?;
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
            Value::Long(long) => Some(exact_of(long).compare(&self.exact)),
            _ => None,
        }
    }
}
