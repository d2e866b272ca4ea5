//! From a string's JSON text to its content.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::append::Appender;
use crate::simd::{cold_path, opaque, padded, positions_of};

/// The bytes that are searched for backslashes at a time.
const STRIDE: usize = 32;
/// A stride, and as much again for a copy that starts at its end.
const SPAN: usize = 2 * STRIDE;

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

/// Appends the content of the string whose text, which stage two has checked, is `source[range]`.
#[inline(always)]
pub(crate) fn append(source: &[u8], Range { start: mut at, end }: Range<usize>, out: &mut Appender<'_>) {
    let mut copy = None;
    'strides: while at < end {
        let span = padded::<SPAN>(source, at..end, &mut copy);
        let stride_at = |at: usize| span[at.min(STRIDE)..].first_chunk::<STRIDE>().expect("a span has two strides");
        let len = STRIDE.min(end - at);
        let (mut backslashes, mut done) = (u64::from(positions_of(b'\\', stride_at(0))) & ((1 << len) - 1), 0);
        // Whether a stride has one short escape or none takes no branch.
        loop {
            let (next, is_escape) = ((backslashes | 1 << len).trailing_zeros() as usize, backslashes != 0);
            let mut room = out.make_room();
            room.prefetch();
            room.put(*stride_at(done), next.wrapping_sub(done).min(STRIDE));
            let meaning = SHORT_ESCAPES[usize::from(stride_at(next)[1])];
            if opaque(meaning.into()) < opaque(is_escape.into()) {
                at = append_unicode_escapes(source, at + next..end, out);
                continue 'strides;
            }
            room.put([meaning], is_escape.into());
            done = next + 2 * usize::from(is_escape);
            backslashes &= u64::MAX << done;
            if backslashes == 0 {
                room.put(*stride_at(done), len.saturating_sub(done));
                break;
            }
        }
        if done > len {
            cold_path();
            at += done;
        } else {
            at += opaque(len);
        }
    }
}

/// Appends the `\u` escapes that stand in a row from `at` on, as they do for text in most scripts. Gives their end.
#[inline(always)]
fn append_unicode_escapes(source: &[u8], Range { start: mut at, end }: Range<usize>, out: &mut Appender<'_>) -> usize {
    let mut copy = None;
    loop {
        let bytes = padded::<16>(source, at..end, &mut copy);
        let (utf8, utf8_len, escape_len) =
            unicode_escape(bytes.first_chunk().expect("it is longer")).unwrap_or((b'?'.into(), 1, 2));
        let (after, mut room) = (&bytes[escape_len..], out.make_room());
        room.put(utf8.to_le_bytes(), utf8_len);
        // Whether a space comes between them takes no branch.
        let gap = usize::from(after[0] != b'\\');
        if at + escape_len + gap >= end || [after[gap], after[gap + 1]] != *b"\\u" {
            return at + escape_len;
        }
        room.put([after[0]], gap);
        at += escape_len + gap;
    }
}

/// The value of four hex digits. A bad one makes it very large, which is no character and no surrogate.
#[inline(always)]
pub(super) fn code_unit(digits: [u8; 4]) -> u32 {
    digits.iter().fold(0, |unit, &digit| unit << 4 | i32::from(HEX[usize::from(digit)]) as u32)
}

/// For a `\u` escape or a surrogate pair of them: its UTF-8 with the first byte lowest, that length, and its own.
#[inline(always)]
pub(super) fn unicode_escape(text: &[u8; 12]) -> Option<(u32, usize, usize)> {
    let unit = |at: usize| code_unit([text[at], text[at + 1], text[at + 2], text[at + 3]]);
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
