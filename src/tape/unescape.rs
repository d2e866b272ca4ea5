//! Decodes strings that have escapes, on the fast path.

use std::hint::select_unpredictable;

use super::cursor::{Cursor, REACH};
use super::follower::Follower;
use super::scanner::MARGIN;
use super::walk::Walk;
use crate::simd::{LOOSE, cold_path, copy_start, opaque};

/// What the character after a backslash stands for, or zero.
const SHORT_ESCAPES: &[u8; 256] = &{
    let mut table = [0; 256];
    let (letters, meanings) = (b"\"\\/bfnrt", b"\"\\/\x08\x0C\n\r\t");
    let mut n = 0;
    while n < letters.len() {
        table[letters[n] as usize] = meanings[n];
        n += 1;
    }
    table
};

/// A hex digit's value, or -1.
const HEX: &[i8; 256] = &{
    let mut table = [-1; 256];
    let mut byte = 0;
    while byte < 256 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            table[byte] = value as i8;
        }
        byte += 1;
    }
    table
};

impl<F: Follower> Walk<'_, F> {
    /// Decodes the string whose content begins at `start` into the side buffer, with the cursor on its first escape.
    /// Leaves the cursor on the closing quote, and gives the value of the string's entry.
    #[inline(always)]
    pub unsafe fn unescape(&mut self, cursor: &mut Cursor<F>, start: usize) -> Option<u64> {
        let (side, plain) = (&mut self.tape.side, self.text.get(start..cursor.at())?);
        let offset = side.len();
        side.reserve(plain.len() + LOOSE);
        // SAFETY: there is room, and the bytes are then written.
        unsafe {
            copy_start(&self.text[start..], plain.len(), side.as_mut_ptr().add(offset));
            side.set_len(offset + plain.len());
        }
        loop {
            cursor.ensure(self)?;
            let (side, safe) = (&mut self.tape.side, self.safe);
            side.reserve(safe.addr() - cursor.pointer.addr() + MARGIN);
            // SAFETY: the cursor was just ensured, and there is room for the view.
            unsafe {
                let mut out = side.as_mut_ptr().add(side.len());
                let has_ended = decode(cursor, safe, &mut out)?;
                side.set_len(out.offset_from_unsigned(side.as_ptr()));
                if has_ended {
                    let end = u32::try_from(side.len()).ok()?;
                    return Some(offset as u64 | (u64::from(end) - offset as u64) << 32);
                }
            }
        }
    }
}

/// Decodes up to the closing quote and says so, or else up to `safe`.
///
/// A round reads [`REACH`] bytes and an escape of up to 12. It writes 64 bytes, and keeps no more than it has read.
#[inline(always)]
unsafe fn decode<F: Follower>(cursor: &mut Cursor<F>, safe: *const u8, out: &mut *mut u8) -> Option<bool> {
    // SAFETY: as above.
    unsafe {
        while cursor.pointer < safe {
            cursor.prefetch();
            out.cast::<[u8; 64]>().write(cursor.bytes());
            // Whether a round meets a short escape or nothing takes no branch.
            let plain = (cursor.stops() | 1 << REACH).trailing_zeros() as usize;
            let is_stop = cursor.stops() << (63 - REACH) != 0;
            *out = out.add(plain);
            cursor.advance(plain);
            let [byte, letter] = cursor.bytes();
            if byte == b'"' {
                return Some(true);
            }
            let meaning = SHORT_ESCAPES[usize::from(letter)];
            if opaque(meaning.into()) < opaque(is_stop.into()) {
                cold_path();
                (letter == b'u').then_some(())?;
                // Text in most scripts has these in runs.
                loop {
                    let (utf8, utf8_len, len) = character(cursor.bytes())?;
                    out.cast::<[u8; 4]>().write(utf8.to_le_bytes());
                    *out = out.add(utf8_len);
                    cursor.advance(len);
                    if cursor.pointer >= safe || cursor.bytes() != *b"\\u" {
                        break;
                    }
                    cursor.prefetch();
                }
            } else {
                out.write(meaning);
                *out = out.add(is_stop.into());
                cursor.advance(2 * usize::from(is_stop));
            }
        }
    }
    Some(false)
}

/// The UTF-8 of a `\u` escape or a surrogate pair of them with the first byte lowest, its length, and that of the text.
#[inline(always)]
fn character(text: [u8; 12]) -> Option<(u32, usize, usize)> {
    // A bad digit makes the unit very large, which is no character and no surrogate.
    let digit = |at: usize| i32::from(HEX[usize::from(text[at])]) as u32;
    let unit = |at: usize| digit(at) << 12 | digit(at + 1) << 8 | digit(at + 2) << 4 | digit(at + 3);
    let last_three = |code: u32| code >> 12 & 0x3F | code << 2 & 0x3F00 | code << 16 & 0x3F_0000;
    let high = unit(2);
    if let 0..0xD800 | 0xE000..0x1_0000 = high {
        let long = select_unpredictable(high < 0x800, last_three(high) >> 8 | 0x80C0, last_three(high) | 0x80_80E0);
        let utf8_len = 1 + usize::from(high >= 0x80) + usize::from(high >= 0x800);
        return Some((select_unpredictable(high < 0x80, high, long), utf8_len, 6));
    }
    let (0xD800..0xDC00, b"\\u", low @ 0xDC00..0xE000) = (high, &text[6..8], unit(8)) else { return None };
    let code = 0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    Some((code >> 18 | last_three(code) << 8 | 0x8080_80F0, 4, 12))
}
