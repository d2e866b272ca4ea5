//! Numbers in Ion's encoding.

use num_bigint::BigUint;

use super::binary::{self, code};
use crate::tape::number::{Parts, value_of};

/// Short strings are copied this many bytes at a time.
pub(super) const STRIDE: usize = 64;

/// The headers of strings, by length. A header has two bytes from a length of 14 on.
const SHORT_HEADERS: &[[u8; 2]; 128] = &{
    let mut headers = [[0; 2]; 128];
    let mut len = 0;
    while len < 128 {
        headers[len as usize] = [code::STRING | if len < 14 { len } else { code::LONG }, 0x80 | len];
        len += 1;
    }
    headers
};

/// The end of a buffer that has room for [`Out::STEP`] more bytes. Writes may spill past what they keep.
#[derive(Clone, Copy)]
pub(crate) struct Out(pub *mut u8);

impl Out {
    /// The most that one entry writes, unless it makes room for itself.
    pub const STEP: usize = 80;

    /// Writes `bytes` and keeps the first `len`.
    #[inline(always)]
    pub unsafe fn put<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        // SAFETY: the caller has checked for room.
        unsafe {
            self.0.cast::<[u8; N]>().write(bytes);
            self.0 = self.0.add(len);
        }
    }

    /// Writes what [`binary::header`] or [`binary::var_uint`] gives.
    #[inline(always)]
    pub unsafe fn encoded(&mut self, (bytes, len): (u64, usize)) {
        // SAFETY: as above.
        unsafe { self.put(bytes.to_le_bytes(), len) }
    }

    /// The header for a length under 128.
    #[inline(always)]
    pub unsafe fn short_header(&mut self, code: u8, len: usize) {
        // SAFETY: as above.
        unsafe {
            let header = u16::from_le_bytes(*SHORT_HEADERS.get_unchecked(len)) ^ u16::from(code ^ code::STRING);
            self.put(header.to_le_bytes(), 1 + usize::from(len >= 14));
        }
    }

    #[inline(always)]
    pub unsafe fn int(&mut self, int: i64) {
        let (magnitude, code) =
            if int < 0 { (int.unsigned_abs(), code::NEGATIVE) } else { (int as u64, code::POSITIVE) };
        let spare = magnitude.leading_zeros() & !7;
        let len = 8 - spare / 8;
        // SAFETY: as above.
        unsafe {
            self.put([code | len as u8], 1);
            self.put(magnitude.wrapping_shl(spare).to_be_bytes(), len as usize);
        }
    }

    #[inline(always)]
    pub unsafe fn float(&mut self, float: f64) {
        // SAFETY: as above.
        unsafe {
            self.put([code::FLOAT | 8], 1);
            self.put(float.to_be_bytes(), 8);
        }
    }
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
