//! Numbers and timestamps in Ion's encoding.

use num_bigint::BigUint;

use super::binary::{self, code};
use crate::tape::Timestamp;
use crate::tape::number::Parts;

/// The end of a buffer that has room for [`Out::STEP`] more bytes. Writes may spill past what they keep.
#[derive(Clone, Copy)]
pub(super) struct Out(pub *mut u8);

impl Out {
    /// The most that is written between two checks for room.
    pub const STEP: usize = 256;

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

    #[inline(always)]
    pub unsafe fn int(&mut self, int: i64) {
        let magnitude = int.unsigned_abs();
        let len = (71 - magnitude.leading_zeros()) / 8;
        // SAFETY: as above.
        unsafe {
            self.put([if int < 0 { code::NEGATIVE } else { code::POSITIVE } | len as u8], 1);
            self.put(magnitude.rotate_right(8 * len).to_be_bytes(), len as usize);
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

    /// Ion stores the clock in UTC, with the offset beside it. The fraction takes at least `fraction_len` bytes.
    #[inline(always)]
    pub unsafe fn timestamp(&mut self, utc: &Timestamp, offset: Option<i16>, fraction_len: u32) {
        let minutes = u64::from(offset.unwrap_or(0).unsigned_abs());
        let sign = if offset >= Some(0) { 0 } else { 0x40 };
        let offset = if minutes < 64 {
            (0x80 | sign | minutes, 1)
        } else {
            (sign | minutes >> 7 | (0x80 | minutes & 0x7F) << 8, 2)
        };
        let year = u64::from(utc.year);
        let year = if year < 128 { (0x80 | year, 1) } else { (year >> 7 | (0x80 | year & 0x7F) << 8, 2) };
        let clock = u64::from_le_bytes([utc.month, utc.day, utc.hour, utc.minute, utc.second, 0x40 | utc.digits, 0, 0]);
        let clock = (clock | 0x8080_8080_8080, 5 + usize::from(utc.digits > 0));
        // The fraction is a signed integer, so its top bit must be clear.
        let fraction_len = ((39 - (utc.fraction << 1).leading_zeros()) / 8).max(fraction_len);
        // SAFETY: as above.
        unsafe {
            self.encoded(binary::header(code::TIMESTAMP, offset.1 + year.1 + clock.1 + fraction_len as usize));
            self.encoded(offset);
            self.encoded(year);
            self.encoded(clock);
            self.put(utc.fraction.rotate_right(8 * fraction_len).to_be_bytes(), fraction_len as usize);
        }
    }
}

/// Appends an integer or a decimal of any size. Gives `None` if the exponent is beyond 64 bits, where no reader follows.
pub(super) fn push_long_number(parts: Parts<'_>, is_int: bool, out: &mut Vec<u8>) -> Option<()> {
    let values = parts.digits().map(|digit| digit - b'0');
    let (short, long);
    let magnitude = if parts.whole.len() + parts.fraction.len() <= 38 {
        short = values.fold(0u128, |value, digit| value * 10 + u128::from(digit)).to_be_bytes();
        &short[short.iter().take_while(|&&byte| byte == 0).count()..]
    } else {
        long = BigUint::from_radix_be(&values.collect::<Vec<_>>(), 10)?.to_bytes_be();
        &long[..]
    };
    if is_int {
        binary::push_value(if parts.negative { code::NEGATIVE } else { code::POSITIVE }, magnitude, out);
        return Some(());
    }
    let start = out.len();
    binary::push_var_int(parts.power()?, out);
    let sign_at = out.len();
    if magnitude.first().is_none_or(|&first| first >= 0x80) {
        out.push(0);
    }
    out.extend_from_slice(magnitude);
    out[sign_at] |= if parts.negative { 0x80 } else { 0 };
    let (header, header_len) = binary::header(code::DECIMAL, out.len() - start);
    out.splice(start..start, header.to_le_bytes().into_iter().take(header_len));
    Some(())
}
