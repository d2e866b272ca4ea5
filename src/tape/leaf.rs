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
    tag: Tag,
}

/// By the low six bits of the first byte, so that which of them it is takes no branch. The `u64` packs each length at the
/// bit with that number, as a shift gives it sooner than the table would.
const LITERALS: &([Literal; 64], u64) = &{
    let spellings: [(&[u8], Tag); 5] = [
        (b"null", Tag::Null),
        (b"false", Tag::False),
        (b"true", Tag::True),
        (b"{}", Tag::EmptyObject),
        (b"[]", Tag::EmptyList),
    ];
    let (mut table, mut lengths, mut n) = ([Literal { word: 1, mask: 0, tag: Tag::Null }; 64], 0, 0);
    while n < spellings.len() {
        let ((text, tag), mut bytes) = (spellings[n], [0; 8]);
        bytes.split_at_mut(text.len()).0.copy_from_slice(text);
        let (word, mask) = (u64::from_le_bytes(bytes), (1 << (8 * text.len())) - 1);
        table[text[0] as usize % 64] = Literal { word, mask, tag };
        lengths |= (text.len() as u64) << (text[0] % 64);
        n += 1;
    }
    (table, lengths)
};

/// The tag and length of the `null`, `true`, `false`, `{}` or `[]` that `text` starts with.
#[inline(always)]
pub(super) fn literal(text: &[u8; 8]) -> Option<(Tag, usize)> {
    let (literal, len) = (&LITERALS.0[usize::from(text[0]) % 64], const { LITERALS.1 } >> (text[0] % 64) & 7);
    (u64::from_le_bytes(*text) & literal.mask == literal.word).then_some((literal.tag, len as usize))
}

#[inline(always)]
pub(super) fn starts_number(byte: u8) -> bool {
    (b'-'..=b'9').contains(&byte)
}

/// Whether only a scalar, and no more glue, can start with this byte. Which sort it is takes no branch.
#[inline(always)]
pub(super) fn starts_scalar(byte: u8) -> bool {
    const STARTS: &[bool; 256] = &{
        let (mut starts, mut byte) = ([false; 256], 0);
        while byte < 128 {
            (starts[byte as usize], byte) = (matches!(byte, b'"' | b'-'..=b'9' | b'f' | b'n' | b't'), byte + 1);
        }
        starts
    };
    STARTS[usize::from(byte)]
}

/// Whether a leaf starts here, or what may be meant for one.
#[inline(always)]
pub(super) fn starts_leaf(text: &[u8; 8]) -> bool {
    starts_scalar(text[0]) || {
        cold_path();
        literal(text).is_some()
    }
}

/// The tag and length of the number at `offset`, unless it is long or wrong.
#[inline(always)]
pub(super) fn short_number<V: U8x64>(cpu: Cpu<V>, spot: Spot<'_>, offset: u8) -> Option<(Tag, usize)> {
    let (text, others) = (spot.bytes::<64>(offset), cpu.non_digits(spot.bytes(offset)));
    // The bitmap gives the usual length much sooner than the digits do, and the next leaf need not wait for more.
    let to_structural = spot.bits::<0>(Bitmap::Structurals, offset).trailing_zeros() as usize;
    let is_end = |len: u32| opaque(len as usize) == to_structural;
    // Shortcuts for the usual numbers: nothing but digits, and a fraction.
    if is_end(others.trailing_zeros()) && text[0] >= b'0' + u8::from(to_structural > 1) {
        return Some((Tag::Integer, to_structural));
    }
    let after_first = others & !1;
    let point = after_first.trailing_zeros() as usize;
    if is_end((after_first & after_first.wrapping_sub(1)).trailing_zeros()) && text[point] == b'.' {
        let sign = usize::from(text[0] == b'-');
        // A point just after the sign fails as a leading zero does.
        if opaque(point + 1) < to_structural && text[sign] >= b'0' + u8::from(point > sign + 1) {
            return Some((Tag::Fraction, to_structural));
        }
    }
    cold_path();
    let number = number::syntax(
        #[inline(always)]
        |at| text[at % 64],
        #[inline(always)]
        |at| ((u64::from(others) | u64::MAX << 32) >> (at % 64)).trailing_zeros() as usize,
    );
    let (tag, len) = number.filter(|&(_, len)| len < 32)?;
    Some((
        tag,
        if is_end(len as u32) {
            to_structural
        } else {
            cold_path();
            len
        },
    ))
}

/// The length of the string whose opening quote is at `offset`, unless it is long or has escapes.
#[inline(always)]
pub(super) fn short_string(spot: Spot<'_>, offset: u8) -> Option<usize> {
    let (quotes, escapes) = (spot.bits::<1>(Bitmap::Quotes, offset), spot.bits::<1>(Bitmap::Escapes, offset));
    if quotes == 0 || escapes & (quotes ^ (quotes - 1)) != 0 { None } else { Some(quotes.trailing_zeros() as usize) }
}

/// The search for a string's closing quote.
pub(super) struct StringSearch {
    /// Of the quote if it was found, or else of a byte before it, in the view.
    pub at: usize,
    pub is_found: bool,
    pub tag: Tag,
}

/// Looks for the first quote after the byte at `at`, as far as the view goes.
#[inline(always)]
pub(super) fn string_end(view: View<'_>, mut at: usize) -> StringSearch {
    let mut passed = 0;
    let tag = |is_escaped: bool| if is_escaped { Tag::Escaped } else { Tag::String };
    while let Some(spot) = view.spot(at) {
        let (quotes, escapes) = (spot.bits::<1>(Bitmap::Quotes, 0), spot.bits::<1>(Bitmap::Escapes, 0));
        if quotes != 0 {
            let (at, escapes) = (at + 1 + quotes.trailing_zeros() as usize, passed | escapes & (quotes ^ (quotes - 1)));
            return StringSearch { at, is_found: true, tag: tag(escapes != 0) };
        }
        spot.prefetch();
        (at, passed) = (at + REACH, passed | escapes);
    }
    StringSearch { at, is_found: false, tag: tag(passed != 0) }
}
