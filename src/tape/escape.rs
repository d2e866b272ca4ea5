//! From a string's content to its JSON text.

/// Whether `content` holds a byte that JSON must escape.
#[inline]
pub(crate) fn is_needed(content: &[u8]) -> bool {
    first_special(content).is_some()
}

/// Appends `content`, which is UTF-8, as the inside of a JSON string.
#[inline]
pub(crate) fn write(mut content: &[u8], out: &mut Vec<u8>) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    while let Some(at) = first_special(content) {
        out.extend_from_slice(&content[..at]);
        match content[at] {
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            0x08 => out.extend_from_slice(b"\\b"),
            0x0C => out.extend_from_slice(b"\\f"),
            byte => {
                let (high, low) = (HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]);
                out.extend_from_slice(&[b'\\', b'u', b'0', b'0', high, low]);
            }
        }
        content = &content[at + 1..];
    }
    out.extend_from_slice(content);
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
    let Some(last) = content.last_chunk() else {
        return content.iter().position(|&byte| byte < 0x20 || byte == b'"' || byte == b'\\');
    };
    let mut words = content.as_chunks().0.iter().enumerate();
    words.find_map(|(n, word)| Some(n * 8 + in_word(word)?)).or_else(|| Some(content.len() - 8 + in_word(last)?))
}

/// `content` as a JSON string, with its quotes.
pub(crate) fn quoted(content: &str) -> String {
    let mut text = vec![b'"'];
    write(content.as_bytes(), &mut text);
    text.push(b'"');
    String::from_utf8_lossy(&text).into_owned()
}
