//! Timestamps in Ion's encoding. The next one at a path is probably spelled the same way, and often in the same minute.

use super::binary::{self, code};
use super::scalars::{Out, STRIDE};
use super::time_form::{FRACTION, Form, SECOND};
use crate::simd::cold_path;
use crate::tape::number::eight_digits;
use crate::tape::{Timestamp, parse_offset};

/// The form and the minute of the last timestamp at some path.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Minute {
    form: &'static Form,
    /// The text of the minute and of the zone.
    text: ([u8; 16], u64),
    /// The offset and the clock in UTC, as they are stored.
    encoded: (u64, usize),
    unix_nanos: i128,
}

impl Minute {
    pub const NONE: Self = Self { form: Form::USUAL, text: ([0; 16], 0), encoded: (0, 0), unix_nanos: 0 };

    /// Goes to the form and minute of the first `len` bytes of `text`, and tells whether they are a timestamp. Gives
    /// `None` where that takes a call and none is allowed.
    ///
    /// A time whose year leaves 1 to 9999 in UTC does not count, since Ion stores it that way and ion-rs refuses it.
    #[inline(always)]
    pub fn go_to<const SNELLER: bool>(&mut self, text: &[u8; STRIDE], len: usize, may_call: bool) -> Option<bool> {
        if !self.form.fits(text, len) {
            cold_path();
            let Some(form) = Form::of::<SNELLER>(text, len) else { return Some(false) };
            self.form = form;
        }
        let zone = self.form.zone(text);
        let text = text.first_chunk::<16>()?;
        if *text == self.text.0 && zone == self.text.1 {
            return Some(true);
        }
        let mut time = Timestamp::of_minute(text, Some(0));
        if !((text[10] == b'T' || SNELLER && text[10] == b' ') && time.is_real()) {
            return Some(false);
        }
        let (mut utc, mut encoded_offset) = (time, (0x80, 1));
        if let [_, _, sign, h0, h1, b':', m0, m1] = zone.to_le_bytes() {
            let Some(offset) = parse_offset(sign, [h0, h1], [m0, m1]) else { return Some(false) };
            time.offset = offset;
            let mut shifted = time.in_utc_that_month();
            if shifted.is_none() {
                cold_path();
                may_call.then_some(())?;
                shifted = time.at_offset(Some(0)).filter(Timestamp::is_real);
            }
            let Some(shifted) = shifted else { return Some(false) };
            (utc, encoded_offset) = (shifted, if SNELLER { encoded_offset } else { encode_offset(offset) });
        }
        let clock = (u64::from(u32::from_le_bytes([utc.month, utc.day, utc.hour, utc.minute]) | 0x8080_8080), 4);
        let join = |a: (u64, usize), b: (u64, usize)| (a.0 | b.0 << (8 * a.1), a.1 + b.1);
        self.encoded = join(encoded_offset, join(binary::var_uint(u64::from(utc.year % 0x4000)), clock));
        (self.text, self.unix_nanos) = ((*text, zone), i128::from(time.unix_seconds()) * 1_000_000_000);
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
        let form = self.form;
        let second = u64::from(text[SECOND] & 0x0F) * 10 + u64::from(text[SECOND + 1] & 0x0F);
        let (mut digits, mut fraction, mut nanos, mut has_lost_digits) = (form.digits, 0, 0, false);
        // SAFETY: there are nine digits at most, and see above.
        unsafe {
            if digits > 0 {
                let last = text.as_ptr().add(FRACTION + digits - 8).cast::<[u8; 8]>().read();
                fraction = eight_digits(u64::from_le_bytes(last) & form.fraction_masks.0)
                    + u32::from(text[FRACTION] & form.fraction_masks.1) * 100_000_000;
                nanos = fraction * form.nanos_per_unit;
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

/// Minutes east as a VarInt, in which -0 is an unknown offset.
#[inline(always)]
fn encode_offset(offset: Option<i16>) -> (u64, usize) {
    let (minutes, sign) = (u64::from(offset.unwrap_or(0).unsigned_abs()), if offset >= Some(0) { 0 } else { 0x40 });
    let long = (sign | minutes >> 7 | (0x80 | minutes & 0x7F) << 8, 2);
    std::hint::select_unpredictable(minutes < 64, (0x80 | sign | minutes, 1), long)
}
