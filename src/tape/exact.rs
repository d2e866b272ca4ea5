//! Numbers of any size and precision, for comparisons that must not round.

use std::cmp::Ordering;

use super::number::Parts;

/// A finite number as `±0.digits × 10^scale`, without zeros at either end of the digits. Powers are never multiplied
/// out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Exact {
    sign: i8,
    scale: i128,
    digits: Vec<u8>,
}

impl Exact {
    /// The number `digits × 10^power`, from ASCII digits.
    pub fn new(negative: bool, mut digits: Vec<u8>, power: i64) -> Self {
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

    pub fn of_int(int: i64) -> Self {
        Self::new(int < 0, itoa::Buffer::new().format(int.unsigned_abs()).into(), 0)
    }

    /// `None` if it is not finite.
    pub fn of_float(float: f64) -> Option<Self> {
        // No double has more than 767 significant digits.
        Self::parse(format!("{float:.767e}").as_bytes())
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let magnitudes = (self.scale, &self.digits).cmp(&(other.scale, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { magnitudes.reverse() } else { magnitudes })
    }
}
