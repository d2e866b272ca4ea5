//! Strings and numbers in Ion's encoding.

use std::ops::Range;

use num_bigint::BigUint;

use super::binary::{self, code};
use crate::append::Appender;
use crate::tape::number::{Parts, value_of};

/// The header for a length under 128, as [`binary::header`] gives it.
#[inline(always)]
pub(super) fn short_header(code: u8, len: usize) -> (u64, usize) {
    const HEADERS: &[u16; 128] = &{
        let (mut headers, mut len) = ([0; 128], 0);
        while len < 128 {
            headers[len as usize] = u16::from_le_bytes([if len < 14 { len } else { code::LONG }, 0x80 | len]);
            len += 1;
        }
        headers
    };
    (u64::from(HEADERS[len % 128] | u16::from(code)), 1 + usize::from(len >= 14))
}

#[inline(always)]
pub(super) fn put_string(source: &[u8], range: Range<usize>, out: &mut Appender<'_>) {
    let len = range.end.wrapping_sub(range.start);
    if len <= Appender::SHORT {
        out.put_word(short_header(code::STRING, len));
        out.copy(source, range);
    } else {
        out.put_word(binary::header(code::STRING, len));
        out.copy(source, range);
    }
}

#[inline(always)]
pub(super) fn put_int(int: i64, out: &mut Appender<'_>) {
    let (magnitude, code) = (int.unsigned_abs(), if int < 0 { code::NEGATIVE } else { code::POSITIVE });
    let spare = magnitude.leading_zeros() & !7;
    let len = 8 - spare / 8;
    out.push(code | len as u8);
    out.put(magnitude.wrapping_shl(spare).to_be_bytes(), len as usize);
}

#[inline(always)]
pub(super) fn put_float(float: f64, out: &mut Appender<'_>) {
    out.push(code::FLOAT | 8);
    out.put(float.to_be_bytes(), 8);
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
