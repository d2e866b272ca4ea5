//! Timestamps in Ion's encoding.

use super::binary::{self, code};
use super::ranges::{Ranges, widen};
use super::scalars::short_header;
use crate::append::Room;
use crate::tape::{Forms, PathId, Seconds, Timestamp, TimestampCache};

/// The last timestamps are kept by path id, modulo this.
const CACHES: usize = 64;

pub(super) struct Times {
    caches: [TimestampCache<EncodedMinute>; CACHES],
    /// Times that lost digits in the Sneller dialect, and are yet to be warned of.
    pub shortened: u64,
}

impl Default for Times {
    fn default() -> Self {
        Self { caches: [TimestampCache::EMPTY; _], shortened: 0 }
    }
}

impl Times {
    /// The timestamp that `text` spells, if Ion can hold it.
    #[inline(always)]
    pub fn parse<const SNELLER: bool>(&mut self, path: PathId, text: &[u8]) -> Option<(EncodedMinute, Seconds)> {
        self.caches[path as usize % CACHES].parse(
            text,
            if SNELLER { Forms::Sneller } else { Forms::Strict },
            #[inline(always)]
            |time| EncodedMinute::new(time, SNELLER),
        )
    }

    /// Writes a timestamp, and widens `ranges` to hold it.
    #[inline(always)]
    pub fn put<const SNELLER: bool>(
        &mut self,
        (minute, mut seconds): (EncodedMinute, Seconds),
        ranges: Option<&mut Ranges>,
        room: &mut Room<'_>,
    ) {
        if SNELLER {
            // Six digits after the second, or none if those are zero.
            let (micros, nanos) = (seconds.subsec_nanos() / 1000, seconds.subsec_nanos() % 1000);
            self.shortened += u64::from(nanos != 0);
            seconds = Seconds { fraction: micros, digits: if micros == 0 { 0 } else { 6 }, ..seconds };
        }
        let Seconds { second, digits, fraction, .. } = seconds;
        // The fraction is a signed integer, so its top bit must be clear.
        let fraction_len = if SNELLER { 3 } else { (39 - (fraction << 1).leading_zeros()) / 8 };
        let tail_len = if digits == 0 { 1 } else { 2 + fraction_len as usize };
        let fraction = u64::from(fraction.rotate_right(8 * fraction_len).swap_bytes());
        let tail = u64::from(0x80 | second) | u64::from(0xC0 | digits) << 8 | fraction << 16;
        for (word, len) in
            [short_header(code::TIMESTAMP, minute.encoded.1 + tail_len), minute.encoded, (tail, tail_len)]
        {
            room.put(word.to_le_bytes(), len);
        }
        if let Some(ranges) = ranges {
            let nanos =
                minute.unix_nanos + i128::from(u64::from(second) * 1_000_000_000 + u64::from(seconds.subsec_nanos()));
            widen(&mut ranges.times, [nanos; 2]);
        }
    }
}

/// A timestamp up to its minute.
#[derive(Clone, Copy)]
pub(super) struct EncodedMinute {
    /// The offset and the clock in UTC as they are stored.
    encoded: (u64, usize),
    unix_nanos: i128,
}

impl EncodedMinute {
    /// A time whose year leaves 1 to 9999 in UTC has none, since Ion stores it that way and ion-rs refuses it.
    #[inline(always)]
    fn new(time: Timestamp, is_sneller: bool) -> Option<Self> {
        let utc = match time.in_utc_that_day() {
            Some(utc) => utc,
            None => time.at_offset(Some(0))?,
        };
        (1..=9999).contains(&utc.year).then_some(())?;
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
        Some(Self { encoded, unix_nanos: time.unix_nanos() })
    }
}
