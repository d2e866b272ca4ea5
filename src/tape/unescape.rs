//! Decodes strings that have escapes, on the fast path.

use super::cursor::Cursor;
use super::walker::Walk;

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

/// Decodes the string whose content begins at `start` into the side buffer, with the cursor on its first escape.
/// Leaves the cursor on the closing quote, and gives the value of the string's entry.
#[inline(always)]
pub(super) unsafe fn rest_of_string(walk: &mut Walk<'_>, cursor: &mut Cursor, start: usize) -> Option<u64> {
    let offset = walk.tape.side.len();
    walk.tape.side.extend_from_slice(walk.text.get(start..cursor.at)?);
    loop {
        cursor.ensure(walk)?;
        cursor.prefetch();
        let (side, round_start) = (&mut walk.tape.side, cursor.at);
        side.reserve(4 + 64);
        // SAFETY: the cursor was just ensured, and a round reads an escape of up to 12 bytes and then 64 more. It
        // writes up to 4 bytes and then 64, and counts only those that it wrote.
        unsafe {
            let mut out = side.as_mut_ptr().add(side.len());
            match cursor.bytes() {
                [b'"', _] => break,
                [b'\\', b'u'] => {
                    let (character, len) = code_point(cursor.bytes())?;
                    let mut utf8 = [0; 4];
                    let utf8_len = character.encode_utf8(&mut utf8).len();
                    out.cast::<[u8; 4]>().write(utf8);
                    (out, cursor.at) = (out.add(utf8_len), cursor.at + len);
                }
                [b'\\', letter] => {
                    out.write(Some(SHORT_ESCAPES[usize::from(letter)]).filter(|&byte| byte != 0)?);
                    (out, cursor.at) = (out.add(1), cursor.at + 2);
                }
                _ => {}
            }
            let before = cursor.at;
            out.cast::<[u8; 64]>().write(cursor.bytes());
            cursor.go_to_stop();
            // Only a faulty backend marks a stop that is neither a quote nor a backslash.
            (cursor.at > round_start).then_some(())?;
            side.set_len(out.offset_from_unsigned(side.as_ptr()) + cursor.at - before);
        }
    }
    let end = u32::try_from(walk.tape.side.len()).ok()?;
    Some(offset as u64 | (u64::from(end) - offset as u64) << 32)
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
