//! Gives a visitor the number with some text, be that a value or a key.

use serde::de::Visitor;

use super::misfit::Misfit;
use super::reader::unfit_number;

/// What a type has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// Of up to 64 bits.
    Integer,
    I128,
    U128,
    F32,
    /// A double, or any number.
    F64,
}

#[derive(Clone, Copy)]
enum Decoded {
    U64(u64),
    I64(i64),
    I128(i128),
    U128(u128),
    F32(f32),
    F64(f64),
}

/// `text` is a JSON number, NaN or an infinity.
#[inline(never)]
pub(super) fn visit<'de, V: Visitor<'de>>(text: &str, wanted: Wanted, visitor: V) -> Result<V::Value, Misfit> {
    match decode(text, wanted) {
        Some(Decoded::U64(number)) => visitor.visit_u64(number),
        Some(Decoded::I64(number)) => visitor.visit_i64(number),
        Some(Decoded::I128(number)) => visitor.visit_i128(number),
        Some(Decoded::U128(number)) => visitor.visit_u128(number),
        Some(Decoded::F32(number)) => visitor.visit_f32(number),
        Some(Decoded::F64(number)) => visitor.visit_f64(number),
        None => Err(unfit_number(text, &visitor)),
    }
}

/// `None` if the number is out of range.
fn decode(text: &str, wanted: Wanted) -> Option<Decoded> {
    let is_integer = || text.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
    // `-0` is a float.
    let negative = || text.parse().ok().filter(|&number| number != 0).map(Decoded::I64);
    let integer = || text.parse().ok().map(Decoded::U64).or_else(negative);
    let is_word = text.ends_with(char::is_alphabetic);
    match wanted {
        Wanted::I128 => text.parse().ok().map(Decoded::I128),
        Wanted::U128 => text.parse().ok().map(Decoded::U128),
        Wanted::Integer if is_integer() => integer(),
        Wanted::F32 => integer()
            .or_else(|| text.parse().ok().filter(|number: &f32| number.is_finite() || is_word).map(Decoded::F32)),
        Wanted::Integer | Wanted::F64 => integer()
            .or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite() || is_word).map(Decoded::F64)),
    }
}

/// The `f32` nearest to the number that `double` is nearest to, unless rounding twice might miss that.
#[inline]
pub(super) fn narrow(double: f64) -> Option<f32> {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let is_halfway = double.to_bits() % (1 << DROPPED_BITS) == 1 << (DROPPED_BITS - 1);
    Some(double as f32).filter(|single| !is_halfway && single.abs() > f32::MIN_POSITIVE && single.is_finite())
}
