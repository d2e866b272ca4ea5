//! Numbers and timestamps in Ion's encoding.

use num_bigint::BigUint;

use super::binary::{self, code};
use crate::tape::number::Parts;
use crate::tape::{Forms, Seconds, Timestamp};

/// The end of a buffer that has room for [`Out::STEP`] more bytes. Writes may spill past what they keep.
#[derive(Clone, Copy)]
pub(super) struct Out(pub *mut u8);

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

    #[inline(always)]
    pub unsafe fn int(&mut self, int: i64) {
        let (magnitude, code) =
            if int < 0 { (int.unsigned_abs(), code::NEGATIVE) } else { (int as u64, code::POSITIVE) };
        let len = 8 - magnitude.leading_zeros() / 8;
        // SAFETY: as above.
        unsafe {
            self.put([code | len as u8], 1);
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

    /// The fraction takes at least `fraction_len` bytes.
    #[inline(always)]
    pub unsafe fn timestamp(&mut self, minute: &Minute, seconds: Seconds, fraction_len: u32) {
        // SAFETY: as above.
        unsafe {
            let second = u64::from(0x80 | seconds.second);
            if seconds.digits == 0 {
                self.put([code::TIMESTAMP | (minute.encoded.1 as u8 + 1)], 1);
                self.encoded(minute.encoded);
                return self.encoded((second, 1));
            }
            // The fraction is a signed integer, so its top bit must be clear.
            let fraction_len = ((39 - (seconds.fraction << 1).leading_zeros()) / 8).max(fraction_len);
            let len = minute.encoded.1 + 2 + fraction_len as usize;
            self.put(binary::short_header(code::TIMESTAMP, len).to_le_bytes(), 1 + usize::from(len >= 14));
            self.encoded(minute.encoded);
            self.encoded((second | u64::from(0xC0 | seconds.digits) << 8, 2));
            self.put(seconds.fraction.rotate_right(8 * fraction_len).to_be_bytes(), fraction_len as usize);
        }
    }
}

/// The last timestamp at some path, up to its minute: the next one probably starts the same way.
#[derive(Clone, Copy)]
pub(super) struct Minute {
    text: [u8; 16],
    offset: Option<i16>,
    /// The offset to store and the clock in UTC.
    encoded: (u64, usize),
    pub unix_seconds: i64,
}

impl Minute {
    /// No timestamp has this offset.
    pub const NONE: Self = Self { text: [0; 16], offset: Some(i16::MAX), encoded: (0, 0), unix_seconds: 0 };

    /// Becomes the minute of `text` and gives the rest, if that is a timestamp.
    #[inline(always)]
    pub fn follow(&mut self, text: &[u8], forms: Forms) -> Option<Seconds> {
        let seconds = Seconds::parse(text, forms)?;
        if *text.first_chunk()? != self.text || seconds.offset != self.offset {
            *self = Self::of(text, forms)?;
        }
        Some(seconds)
    }

    /// A time whose year leaves 1 to 9999 in UTC gives `None`, since Ion stores it that way and ion-rs refuses it.
    #[inline(never)]
    fn of(text: &[u8], forms: Forms) -> Option<Self> {
        let time = Timestamp { second: 0, ..Timestamp::parse(text, forms)? };
        let utc =
            if time.offset.unwrap_or(0) == 0 { time } else { time.at_offset(Some(0)).filter(Timestamp::is_real)? };
        let stored = if forms == Forms::Sneller { Some(0) } else { time.offset };
        let minutes = u64::from(stored.unwrap_or(0).unsigned_abs());
        let sign = if stored >= Some(0) { 0 } else { 0x40 };
        let offset = if minutes < 64 {
            (0x80 | sign | minutes, 1)
        } else {
            (sign | minutes >> 7 | (0x80 | minutes & 0x7F) << 8, 2)
        };
        let clock = (u64::from(u32::from_le_bytes([utc.month, utc.day, utc.hour, utc.minute]) | 0x8080_8080), 4);
        let join = |a: (u64, usize), b: (u64, usize)| (a.0 | b.0 << (8 * a.1), a.1 + b.1);
        let encoded = join(join(offset, binary::var_uint(utc.year.into())), clock);
        Some(Self { text: *text.first_chunk()?, offset: time.offset, encoded, unix_seconds: time.unix_seconds() })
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
