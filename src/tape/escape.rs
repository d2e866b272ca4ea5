//! From a string's content to its JSON text.

use crate::simd::positions_of;

/// Whether `content` holds a byte that JSON must escape.
#[inline]
pub(crate) fn is_needed(content: &[u8]) -> bool {
    first_special(content).is_some()
}

/// Appends `content`, which is UTF-8, as the inside of a JSON string.
#[inline]
pub(crate) fn write(mut content: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = first_special(content) {
        let (sequence, len) = sequence(content[at]);
        out.extend_from_slice(&content[..at]);
        out.extend_from_slice(&sequence[..len]);
        content = &content[at + 1..];
    }
    out.extend_from_slice(content);
}

/// The escape for a byte that needs one, in the first `.1` bytes of `.0`.
#[inline]
pub(crate) fn sequence(byte: u8) -> ([u8; 6], usize) {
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

#[inline]
fn first_special(content: &[u8]) -> Option<usize> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    // A borrow can only mark lanes above the first true one.
    let in_word = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound));
        let marks = below(word ^ (ONES * 0x02), 0x21) | below(word ^ (ONES * u64::from(b'\\')), 1);
        let marks = marks & !word & (ONES << 7);
        (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
    };
    let is_special = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
    let in_vector = |bytes: &[u8; 32]| {
        let marks = positions_of::<32>(0xFF, &std::array::from_fn(|at| 0xFF * u8::from(is_special(bytes[at]))));
        (marks != 0).then(|| marks.trailing_zeros() as usize)
    };
    match content.len() {
        32.. => first_in_chunks(content, in_vector),
        8.. => first_in_chunks(content, in_word),
        _ => content.iter().position(|&byte| is_special(byte)),
    }
}

/// Searches a text of one chunk or more. The last chunk overlaps the one before it.
#[inline(always)]
fn first_in_chunks<const N: usize>(text: &[u8], find: impl Fn(&[u8; N]) -> Option<usize>) -> Option<usize> {
    let mut chunks = text.as_chunks().0.iter().enumerate();
    chunks
        .find_map(|(n, chunk)| Some(n * N + find(chunk)?))
        .or_else(|| Some(text.len() - N + find(text.last_chunk()?)?))
}

/// `content` as a JSON string, with its quotes.
pub(crate) fn quoted(content: &str) -> String {
    let mut text = vec![b'"'];
    write(content.as_bytes(), &mut text);
    text.push(b'"');
    String::from_utf8_lossy(&text).into_owned()
}
