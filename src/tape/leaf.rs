//! Finds where a leaf ends, and checks its syntax without decoding it.

use super::entry::Tag;
use super::number;
use super::scanner::{Bitmap, REACH, Spot, View};
use crate::simd::{Cpu, U8x64, cold_path, opaque};

/// The text of a leaf that is always spelled the same, as a word and a mask for it.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Literal {
    word: u64,
    mask: u64,
    len: usize,
    tag: Tag,
}

/// By the low six bits of the first byte, so that which of them it is takes no branch.
static LITERALS: [Literal; 64] = {
    let spellings: [(&[u8], Tag); 5] = [
        (b"null", Tag::Null),
        (b"false", Tag::False),
        (b"true", Tag::True),
        (b"{}", Tag::EmptyObject),
        (b"[]", Tag::EmptyList),
    ];
    let (mut table, mut n) = ([Literal { word: 1, mask: 0, len: 0, tag: Tag::Null }; 64], 0);
    while n < spellings.len() {
        let ((text, tag), mut bytes) = (spellings[n], [0; 8]);
        bytes.split_at_mut(text.len()).0.copy_from_slice(text);
        let (word, mask) = (u64::from_le_bytes(bytes), (1 << (8 * text.len())) - 1);
        table[text[0] as usize % 64] = Literal { word, mask, len: text.len(), tag };
        n += 1;
    }
    table
};

/// The tag and length of the `null`, `true`, `false`, `{}` or `[]` that `text` starts with.
#[inline(always)]
pub(super) fn literal(text: &[u8; 8]) -> Option<(Tag, usize)> {
    let literal = &LITERALS[usize::from(text[0]) % 64];
    (u64::from_le_bytes(*text) & literal.mask == literal.word).then_some((literal.tag, literal.len))
}

#[inline(always)]
pub(super) fn starts_number(byte: u8) -> bool {
    (b'-'..=b'9').contains(&byte)
}

/// Whether a leaf starts here, and not more glue.
#[inline(always)]
pub(super) fn starts_leaf(text: &[u8; 8]) -> bool {
    (text[0] == b'"') | starts_number(text[0]) | literal(text).is_some()
}

/// The tag and length of the number at `offset`, unless it is long or wrong.
#[inline(always)]
pub(super) fn short_number<V: U8x64>(cpu: Cpu<V>, spot: Spot<'_>, offset: u8) -> Option<(Tag, usize)> {
    let (text, others) = (spot.bytes::<64>(offset), u64::from(cpu.non_digits(spot.bytes(offset))) | u64::MAX << 32);
    let (tag, len) = number::syntax(|at| text[at % 64], |at| (others >> (at % 64)).trailing_zeros() as usize)?;
    // The bitmap gives the same length much sooner, and the next leaf need not wait for more than that.
    let to_structural = spot.bits::<0>(Bitmap::Structurals, offset).trailing_zeros() as usize;
    if len >= 32 {
        None
    } else if opaque(len) == to_structural {
        Some((tag, to_structural))
    } else {
        cold_path();
        Some((tag, len))
    }
}

/// The search for a string's closing quote.
pub(super) struct StringSearch {
    /// Of the quote if it was found, or else of a byte before it, in the view.
    pub at: usize,
    pub is_found: bool,
    pub tag: Tag,
}

/// Looks for the first quote after the byte at `offset`, as far as the view goes.
#[inline(always)]
pub(super) fn string_end(view: View<'_>, spot: Spot<'_>, offset: u8) -> StringSearch {
    let (mut quotes, mut escapes) = (spot.bits::<1>(Bitmap::Quotes, offset), spot.bits::<1>(Bitmap::Escapes, offset));
    let (mut at, mut passed) = (spot.at() + usize::from(offset), 0);
    let tag = |escapes: u64| if escapes == 0 { Tag::String } else { Tag::Escaped };
    while quotes == 0 {
        (at, passed) = (at + REACH, passed | escapes);
        let Some(spot) = view.spot(at) else { return StringSearch { at, is_found: false, tag: tag(passed) } };
        spot.prefetch();
        (quotes, escapes) = (spot.bits::<1>(Bitmap::Quotes, 0), spot.bits::<1>(Bitmap::Escapes, 0));
    }
    let len = quotes.trailing_zeros();
    StringSearch { at: at + 1 + len as usize, is_found: true, tag: tag(passed | escapes & ((1 << len) - 1)) }
}
