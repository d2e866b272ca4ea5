//! Decodes strings that have escapes, on the fast path.

use super::cursor::{Cursor, REACH};
use super::follower::Follower;
use super::scanner::MARGIN;
use super::walk::Walk;
use crate::simd::{LOOSE, cold_path, copy_start};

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
            if meaning < u8::from(is_stop) {
                cold_path();
                let (character, len) = code_point(cursor.bytes()).filter(|_| letter == b'u')?;
                let mut utf8 = [0; 4];
                let utf8_len = character.encode_utf8(&mut utf8).len();
                out.cast::<[u8; 4]>().write(utf8);
                *out = out.add(utf8_len);
                cursor.advance(len);
            } else {
                out.write(meaning);
                *out = out.add(is_stop.into());
                cursor.advance(2 * usize::from(is_stop));
            }
        }
    }
    Some(false)
}

/// The character of a `\u` escape or a surrogate pair of them, and the bytes that it takes.
#[inline(always)]
fn code_point(text: [u8; 12]) -> Option<(char, usize)> {
    // A bad digit makes the unit negative, which is no character and no surrogate.
    let digit = |at: usize| i32::from(HEX[usize::from(text[at])]);
    let unit = |at: usize| digit(at) << 12 | digit(at + 1) << 8 | digit(at + 2) << 4 | digit(at + 3);
    let high = unit(2);
    if let Some(character) = char::from_u32(high as u32) {
        return Some((character, 6));
    }
    let low = unit(8);
    let is_pair = (0xD800..0xDC00).contains(&high) && text[6..8] == *b"\\u" && (0xDC00..0xE000).contains(&low);
    is_pair.then(|| Some((char::from_u32((0x10000 + ((high - 0xD800) << 10) + low - 0xDC00) as u32)?, 12)))?
}
