//! The exact decimal value of a number that the tape has already validated.

use arrow_buffer::i256;

use crate::tape::number::{Parts, nearest_double, value_of};

/// A number as its significant digits, `head` then `tail`, times ten to the `power`. Zero has no digits.
#[derive(Debug, Clone, Copy)]
pub(super) struct Exact<'a> {
    is_negative: bool,
    head: &'a [u8],
    tail: &'a [u8],
    power: i64,
}

impl<'a> Exact<'a> {
    /// NaN and the infinities count as beyond every type.
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Self {
        /// A power this large is beyond every type, however the digits shift it.
        const VAST: i64 = 1 << 40;
        let Some(parts) = Parts::of(text) else {
            return Self { is_negative: false, head: b"1", tail: b"", power: VAST };
        };
        let (head, tail) = parts.significant();
        let zeros = parts.digits().rev().take_while(|&digit| digit == b'0').count();
        let power = parts.power().map_or(VAST, |power| power.clamp(-VAST, VAST)) + zeros as i64;
        Self { is_negative: parts.negative, head, tail, power: if head.len() + tail.len() == 0 { 0 } else { power } }
    }

    /// How many digits stand before the point.
    pub fn whole(self) -> u64 {
        (self.len() + self.power).max(0) as u64
    }

    /// How many digits stand after the point.
    pub fn scale(self) -> u64 {
        (-self.power).max(0) as u64
    }

    /// The number times ten to the `scale`, if that is an integer of at most `precision` digits. No integer is -0.
    pub fn scaled(self, precision: u8, scale: u8) -> Option<i256> {
        if self.len() == 0 {
            return (!self.is_negative).then_some(i256::ZERO);
        }
        let zeros = self.power + i64::from(scale);
        if zeros < 0 || self.len() + zeros > i64::from(precision) {
            return None;
        }
        let size = if self.len() + zeros <= 38 {
            i256::from_i128(value_of(self.head, self.tail) as i128 * 10i128.pow(zeros as u32))
        } else {
            let (ten, digits) = (i256::from_i128(10), self.significant().map(|digit| i128::from(digit - b'0')));
            digits.fold(i256::ZERO, |sum, digit| sum * ten + i256::from_i128(digit)) * ten.wrapping_pow(zeros as u32)
        };
        Some(if self.is_negative { -size } else { size })
    }

    fn len(self) -> i64 {
        (self.head.len() + self.tail.len()) as i64
    }

    fn significant(self) -> impl Iterator<Item = &'a u8> {
        self.head.iter().chain(self.tail)
    }
}

/// Every integer up to this size is a double.
pub(super) const ALWAYS_EXACT: u64 = 1 << 53;

/// The double that is exactly the integer `text` and also prints as it, so that no reader shows another number.
pub(super) fn exact_double(text: &[u8]) -> Option<f64> {
    let double = Some(nearest_double(text)).filter(|double| double.is_finite())?;
    let mut buffer = zmij::Buffer::new();
    let (printed, wanted) = (Exact::of(buffer.format_finite(double).as_bytes()), Exact::of(text));
    let prints_the_same = printed.power == wanted.power && printed.significant().eq(wanted.significant());
    (prints_the_same && format!("{double:.0}").as_bytes() == text).then_some(double)
}
