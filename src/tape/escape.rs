//! From a string's content to its JSON text.

use std::ops::Range;

use crate::append::Appender;
use crate::simd::{padded, positions_of};

/// The bytes that are searched at a time.
const STRIDE: usize = 32;

/// Whether `content` holds a byte that JSON must escape.
#[inline]
pub(crate) fn is_needed(content: &[u8]) -> bool {
    match content.len() {
        STRIDE.. => any_chunk(content, |bytes| positions(bytes, is_special) != 0),
        8.. => any_chunk::<8>(content, |bytes| bytes.iter().fold(false, |any, &byte| any | is_special(byte))),
        _ => content.iter().any(|&byte| is_special(byte)),
    }
}

/// Whether `source[range]` is ASCII that needs no escape. It is quickest when more bytes follow the range.
#[inline(always)]
pub(crate) fn is_plain_ascii(source: &[u8], Range { start: mut at, end }: Range<usize>) -> bool {
    loop {
        let others = positions(padded(source, at..end, &mut None), |byte| is_special(byte) | !byte.is_ascii());
        if others != 0 || at + STRIDE >= end {
            return at + others.trailing_zeros() as usize >= end;
        }
        at += STRIDE;
    }
}

/// Appends `content`, which is UTF-8, as the inside of a JSON string.
#[inline]
pub(crate) fn write(content: &[u8], out: &mut Vec<u8>) {
    if is_needed(content) {
        append(content, 0..content.len(), &mut Appender::new(out));
    } else {
        out.extend_from_slice(content);
    }
}

/// As [`write`], for `source[range]`. It is quickest when more bytes follow the range.
#[inline(always)]
pub(crate) fn append(source: &[u8], Range { start: mut at, end }: Range<usize>, out: &mut Appender<'_>) {
    while at < end {
        let mut copy = None;
        let bytes = padded(source, at..end, &mut copy);
        let plain = positions(bytes, is_special).trailing_zeros() as usize;
        if plain >= STRIDE.min(end - at) {
            out.put(*bytes, STRIDE.min(end - at));
            at += STRIDE;
        } else {
            out.put(*bytes, plain);
            let (sequence, len) = sequence(bytes[plain]);
            out.put(sequence, len);
            at += plain + 1;
        }
    }
}

/// The escape for a byte that needs one, in the first `.1` bytes of `.0`.
#[inline]
fn sequence(byte: u8) -> ([u8; 6], usize) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let letter = match byte {
        b'"' | b'\\' => byte,
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        0x08 => b'b',
        0x0C => b'f',
        _ => return ([b'\\', b'u', b'0', b'0', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]], 6),
    };
    ([b'\\', letter, 0, 0, 0, 0], 2)
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    // Flipping this bit puts the quote next to the control characters.
    (byte ^ 2 <= b'"' ^ 2) | (byte == b'\\')
}

/// One bit for each byte that passes `test`, which the compiler runs on vectors.
#[inline(always)]
fn positions(bytes: &[u8; STRIDE], test: impl Fn(u8) -> bool) -> u32 {
    let mut marks = *bytes;
    for mark in &mut marks {
        *mark = 0xFF * u8::from(test(*mark));
    }
    positions_of(0xFF, &marks)
}

/// Tests a text of one chunk or more. The last chunk overlaps the one before it.
#[inline(always)]
fn any_chunk<const N: usize>(text: &[u8], test: impl Fn(&[u8; N]) -> bool) -> bool {
    text.as_chunks().0.iter().any(&test) || text.last_chunk().is_some_and(test)
}

/// `content` as a JSON string, with its quotes.
pub(crate) fn quoted(content: &str) -> String {
    let mut text = vec![b'"'];
    write(content.as_bytes(), &mut text);
    text.push(b'"');
    String::from_utf8_lossy(&text).into_owned()
}
