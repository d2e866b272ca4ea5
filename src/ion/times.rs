//! Timestamps in Ion's encoding.

use super::binary::{self, code};
use super::scalars::short_header;
use crate::append::Appender;
use crate::tape::{Seconds, Timestamp};

/// A timestamp up to its minute.
#[derive(Clone, Copy)]
pub(super) struct Minute {
    /// The offset and the clock in UTC as they are stored.
    encoded: (u64, usize),
    unix_seconds: i64,
}

impl Minute {
    /// A time whose year leaves 1 to 9999 in UTC has none, since Ion stores it that way and ion-rs refuses it.
    #[inline(always)]
    pub fn new(time: Timestamp, is_sneller: bool) -> Option<Self> {
        let utc = time.in_utc_that_day().or_else(|| time.at_offset(Some(0)).filter(Timestamp::is_real))?;
        let stored = if is_sneller { Some(0) } else { time.offset };
        let (minutes, sign) = (u64::from(stored.unwrap_or(0).unsigned_abs()), if stored >= Some(0) { 0 } else { 0x40 });
        let offset = if minutes < 64 {
            (0x80 | sign | minutes, 1)
        } else {
            (sign | minutes >> 7 | (0x80 | minutes & 0x7F) << 8, 2)
        };
        let clock = (u64::from(u32::from_le_bytes([utc.month, utc.day, utc.hour, utc.minute]) | 0x8080_8080), 4);
        let join = |a: (u64, usize), b: (u64, usize)| (a.0 | b.0 << (8 * a.1), a.1 + b.1);
        let encoded = join(offset, join(binary::var_uint(u64::from(utc.year % 0x4000)), clock));
        Some(Self { encoded, unix_seconds: time.unix_seconds() })
    }

    /// Writes a time in this minute, and gives its nanoseconds since 1970.
    #[inline(always)]
    pub fn write(self, seconds: Seconds, is_sneller: bool, out: &mut Appender<'_>) -> i128 {
        let Seconds { second, digits, fraction, .. } = seconds;
        // The fraction is a signed integer, so its top bit must be clear.
        let fraction_len = if is_sneller { 3 } else { (39 - (fraction << 1).leading_zeros()) / 8 };
        let tail_len = if digits == 0 { 1 } else { 2 + fraction_len as usize };
        let fraction = u64::from(fraction.rotate_right(8 * fraction_len).swap_bytes());
        out.put_word(short_header(code::TIMESTAMP, self.encoded.1 + tail_len));
        out.put_word(self.encoded);
        out.put_word((u64::from(0x80 | second) | u64::from(0xC0 | digits) << 8 | fraction << 16, tail_len));
        i128::from(self.unix_seconds + i64::from(second)) * 1_000_000_000 + i128::from(seconds.subsec_nanos())
    }
}
