//! What may stand between two top-level values: white space, RFC 7464's record separator, and a comma that follows a
//! value and ends its line.

use crate::tape::is_space;

pub(super) const RECORD_SEPARATOR: u8 = 0x1E;

/// The position of the first byte from `at` on that is no separator. `follows_value` says that one ends at `at`.
#[inline]
pub(super) fn skip(text: &[u8], mut at: usize, follows_value: bool) -> usize {
    if follows_value {
        let comma = skip_blanks(text, at);
        if text.get(comma) == Some(&b',') && matches!(text.get(skip_blanks(text, comma + 1)), None | Some(b'\n')) {
            at = comma + 1;
        }
    }
    at + text[at..].iter().take_while(|&&byte| is_space(byte) || byte == RECORD_SEPARATOR).count()
}

/// Skips white space within a line.
#[inline]
fn skip_blanks(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|&&byte| is_space(byte) && byte != b'\n').count()
}
