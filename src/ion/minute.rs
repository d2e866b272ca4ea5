//! Timestamps in Ion's encoding. The next one at a path is probably spelled the same way, and often in the same minute.

use super::binary::{self, code};
use super::scalars::{Out, STRIDE};
use crate::tape::number::eight_digits;
use crate::tape::{Forms, Timestamp};

/// Where the seconds and the fraction start in the text.
const SECOND: usize = 17;
const FRACTION: usize = 20;

/// The form of the last timestamp at some path, and its minute.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Minute {
    /// The text with zeros for all digits but the offset's, and by how much each byte may differ from that.
    pattern: [u8; STRIDE],
    play: [u8; STRIDE],
    len: usize,
    digits: usize,
    /// Selects the fraction's digits among the eight bytes before its end, and a ninth before those.
    masks: (u64, u8),
    nanos_per_unit: u32,
    offset: Option<i16>,
    encoded_offset: (u64, usize),

    /// The minute's text, then the offset and the clock in UTC as they are stored.
    text: [u8; 16],
    encoded: (u64, usize),
    unix_nanos: i128,
}

impl Minute {
    pub const NONE: Self = Self {
        pattern: [0; STRIDE],
        play: [0; STRIDE],
        len: usize::MAX,
        digits: 0,
        masks: (0, 0),
        nanos_per_unit: 0,
        offset: None,
        encoded_offset: (0, 0),
        text: [0; 16],
        encoded: (0, 0),
        unix_nanos: 0,
    };

    /// Whether the first `len` bytes of `text` have its form.
    #[inline(always)]
    pub fn has_form_of(&self, text: &[u8; STRIDE], len: usize) -> bool {
        let excess = |at: usize| (text[at] ^ self.pattern[at]).saturating_sub(self.play[at]);
        len == self.len && (0..STRIDE).fold(0, |all, at| all | excess(at)) == 0
    }

    /// Takes on the form of `text`, if that is a timestamp.
    #[inline(never)]
    pub fn take_form(&mut self, text: &[u8], is_sneller: bool) -> Option<()> {
        let time = Timestamp::parse(text, if is_sneller { Forms::Sneller } else { Forms::Strict })?;
        let stored = if is_sneller { Some(0) } else { time.offset };
        let minutes = u64::from(stored.unwrap_or(0).unsigned_abs());
        let sign = if stored >= Some(0) { 0 } else { 0x40 };
        self.encoded_offset = if minutes < 64 {
            (0x80 | sign | minutes, 1)
        } else {
            (sign | minutes >> 7 | (0x80 | minutes & 0x7F) << 8, 2)
        };
        let digits = usize::from(time.digits);
        (self.len, self.digits, self.offset, self.text) = (text.len(), digits, time.offset, [0; 16]);
        self.nanos_per_unit = Timestamp { fraction: 1, ..time }.subsec_nanos();
        let selected = u64::MAX.checked_shl(64 - 8 * digits.min(8) as u32).unwrap_or(0);
        self.masks = (selected & 0x0F0F_0F0F_0F0F_0F0F, if digits == 9 { 0x0F } else { 0 });

        self.pattern[..text.len()].copy_from_slice(text);
        self.pattern[..SECOND + 2].copy_from_slice(b"0000-00-00T00:00:00");
        self.pattern[10] = text[10];
        self.pattern[FRACTION..][..digits].fill(b'0');
        self.play = std::array::from_fn(|at| if at < text.len() { 0 } else { u8::MAX });
        self.play[..SECOND + 2].copy_from_slice(&[9, 9, 9, 9, 0, 9, 9, 0, 9, 9, 0, 9, 9, 0, 9, 9, 0, 5, 9]);
        self.play[FRACTION..][..digits].fill(9);
        Some(())
    }

    /// Goes to the minute of a text that has its form, and tells whether that is a real one. Gives `None` where that
    /// takes a call and none is allowed.
    ///
    /// A time whose year leaves 1 to 9999 in UTC does not count, since Ion stores it that way and ion-rs refuses it.
    #[inline(always)]
    pub fn go_to(&mut self, text: &[u8; STRIDE], may_call: bool) -> Option<bool> {
        let text = text.first_chunk()?;
        if *text == self.text {
            return Some(true);
        }
        let time = Timestamp::of_minute(text, self.offset);
        if !time.is_real() {
            return Some(false);
        }
        let mut utc = if self.offset == Some(0) { Some(time) } else { time.in_utc_that_day() };
        if utc.is_none() {
            may_call.then_some(())?;
            utc = time.at_offset(Some(0)).filter(Timestamp::is_real);
        }
        let Some(utc) = utc else { return Some(false) };
        let clock = (u64::from(u32::from_le_bytes([utc.month, utc.day, utc.hour, utc.minute]) | 0x8080_8080), 4);
        let join = |a: (u64, usize), b: (u64, usize)| (a.0 | b.0 << (8 * a.1), a.1 + b.1);
        self.encoded = join(self.encoded_offset, join(binary::var_uint(u64::from(utc.year % 0x4000)), clock));
        (self.text, self.unix_nanos) = (*text, i128::from(time.unix_seconds()) * 1_000_000_000);
        Some(true)
    }

    /// Writes a time in its form and minute. Gives its nanoseconds since 1970, and whether the Sneller dialect dropped
    /// any.
    ///
    /// # Safety
    ///
    /// `out` must have room for a step.
    #[inline(always)]
    pub unsafe fn write<const SNELLER: bool>(&self, text: &[u8; STRIDE], out: &mut Out) -> (i128, bool) {
        let second = u64::from(text[SECOND] & 0x0F) * 10 + u64::from(text[SECOND + 1] & 0x0F);
        let (mut digits, mut fraction, mut nanos, mut has_lost_digits) = (self.digits, 0, 0, false);
        // SAFETY: there are nine digits at most, and see above.
        unsafe {
            if digits > 0 {
                let last = text.as_ptr().add(FRACTION + digits - 8).cast::<[u8; 8]>().read();
                fraction = eight_digits(u64::from_le_bytes(last) & self.masks.0)
                    + u32::from(text[FRACTION] & self.masks.1) * 100_000_000;
                nanos = fraction * self.nanos_per_unit;
            }
            if SNELLER {
                // Either six digits or none.
                (fraction, has_lost_digits) = (nanos / 1000, nanos % 1000 != 0);
                (digits, nanos) = (if fraction == 0 { 0 } else { 6 }, fraction * 1000);
            }
            if digits == 0 {
                out.put([code::TIMESTAMP | (self.encoded.1 as u8 + 1)], 1);
                out.encoded(self.encoded);
                out.put([0x80 | second as u8], 1);
            } else {
                // The fraction is a signed integer, so its top bit must be clear.
                let fraction_len = if SNELLER { 3 } else { (39 - (fraction << 1).leading_zeros()) / 8 };
                out.short_header(code::TIMESTAMP, self.encoded.1 + 2 + fraction_len as usize);
                out.encoded(self.encoded);
                out.put([0x80 | second as u8, 0xC0 | digits as u8], 2);
                out.put(fraction.rotate_right(8 * fraction_len).to_be_bytes(), fraction_len as usize);
            }
        }
        (self.unix_nanos + i128::from(second * 1_000_000_000 + u64::from(nanos)), has_lost_digits)
    }
}
