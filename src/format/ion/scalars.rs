//! Numbers in Ion's encoding.

use num_bigint::BigUint;

use super::binary::{self, code};
use super::ranges::{Ranges, widen, widen_floats};
use super::sneller;
use crate::append::{Room, SHORT, Snippet};
use crate::tape::number::{Parts, Scaled, value_of};

/// The headers of strings, by length.
pub(super) static STRING_HEADERS: [Snippet; SHORT + 1] = {
    let (mut headers, mut len) = ([Snippet::new((0, 0)); SHORT + 1], 0);
    while len <= SHORT {
        (headers[len], len) = (Snippet::new(short_header(code::STRING, len)), len + 1);
    }
    headers
};

/// The header for a length under 128, as [`binary::header`] gives it.
#[inline(always)]
pub(super) const fn short_header(code: u8, len: usize) -> (u64, usize) {
    if len < 14 { (code as u64 | len as u64, 1) } else { ((code | code::LONG) as u64 | (0x80 | len as u64) << 8, 2) }
}

/// Writes an int, and widens `ranges` to hold it.
#[inline(always)]
pub(super) fn put_int(int: i64, ranges: Option<&mut Ranges>, room: &mut Room<'_>) {
    let mut put = |code: u8, magnitude: u64| {
        let spare = magnitude.leading_zeros() & !7;
        let len = 8 - spare / 8;
        room.put([code | len as u8], 1);
        room.put(magnitude.wrapping_shl(spare).to_be_bytes(), len as usize);
    };
    if int >= 0 {
        put(code::POSITIVE, int as u64)
    } else {
        put(code::NEGATIVE, int.unsigned_abs())
    }
    ranges.into_iter().for_each(|ranges| widen(&mut ranges.ints, [int; 2]));
}

/// As [`put_int`], for a float.
#[inline(always)]
pub(super) fn put_float(float: f64, is_sneller: bool, ranges: Option<&mut Ranges>, room: &mut Room<'_>) {
    if is_sneller && let Some(int) = sneller::as_int(float) {
        return put_int(int, ranges, room);
    }
    room.put([code::FLOAT | 8], 1);
    room.put(float.to_be_bytes(), 8);
    ranges.into_iter().for_each(|ranges| widen_floats(&mut ranges.floats, float));
}

/// As [`put_int`], for a decimal whose exponent takes one byte and whose coefficient takes eight.
#[inline(always)]
pub(super) fn put_decimal(decimal: Scaled, ranges: Option<&mut Ranges>, room: &mut Room<'_>) -> Option<()> {
    ((1 << 56..1 << 63).contains(&decimal.digits) && (-63..0).contains(&decimal.power)).then_some(())?;
    if let Some(ranges) = ranges {
        ranges.widen_around(decimal.nearest_double()?);
    }
    room.put([code::DECIMAL | 9, 0xC0 | -decimal.power as u8], 2);
    room.put((decimal.digits | u64::from(decimal.negative) << 63).to_be_bytes(), 8);
    Some(())
}

/// Appends an integer or a decimal of any size. Gives `None` if the exponent is beyond 64 bits, where no reader
/// follows.
pub(super) fn push_long_number(parts: Parts<'_>, is_int: bool, out: &mut Vec<u8>) -> Option<()> {
    let (short, long);
    let magnitude = if parts.whole.len() + parts.fraction.len() <= 38 {
        let value = value_of(parts.whole, parts.fraction);
        short = value.to_be_bytes();
        // Amazon's C reader tries eight bytes as an `i64` first, and misreads them if they cross a multiple of 8 KiB.
        &short[value.leading_zeros() as usize / 8 - usize::from(is_int && value >> 64 == 0)..]
    } else {
        long = BigUint::parse_bytes(&[parts.whole, parts.fraction].concat(), 10)?.to_bytes_be();
        &long[..]
    };
    if is_int {
        binary::push_value(if parts.negative { code::NEGATIVE } else { code::POSITIVE }, magnitude, out);
        return Some(());
    }
    let power = parts.power()?;
    // The coefficient's first bit is its sign.
    let needs_byte = magnitude.first().is_none_or(|&first| first >= 0x80);
    let len = binary::var_int_len(power) + usize::from(needs_byte) + magnitude.len();
    binary::push_encoded(binary::header(code::DECIMAL, len), out);
    binary::push_var_int(power, out);
    let sign_at = out.len();
    binary::push_encoded((0, needs_byte.into()), out);
    out.extend_from_slice(magnitude);
    out[sign_at] |= if parts.negative { 0x80 } else { 0 };
    Some(())
}
