//! Reads the text of a spec: its JSON, and the small languages of its keys and paths.

mod chooser;
mod constant;
mod pattern;
mod syntax;

pub(super) use chooser::KeyChooser;
pub(super) use constant::{Constant, Field, Object};
pub(super) use pattern::{LINE_ENDS, StarPattern};
pub(super) use syntax::{KeyForm, Lookup, Position, Reference, Segment, Slot, Template, TemplatePart, alternatives};

use super::doc::{Names, Pool};

/// The result of reading a part of a spec.
pub(super) type Parsed<T> = Result<T, Refusal>;

/// What is wrong with a spec, and where.
#[derive(Debug)]
pub(super) struct Refusal {
    pub cause: String,
    /// The keys that lead to the fault, innermost first.
    pub keys: Vec<String>,
}

pub(super) fn refuse<T>(cause: impl Into<String>) -> Parsed<T> {
    Err(Refusal { cause: cause.into(), keys: Vec::new() })
}

/// What the steps of a chain share while they are compiled.
#[derive(Default)]
pub(super) struct Compiler {
    pub names: Names,
    pub pool: Pool,
    ids: u32,
    entries: usize,
}

impl Compiler {
    /// Each part of `a|b` gets its own copy of what is below it, so nesting them multiplies.
    const MOST_ENTRIES: usize = 1 << 20;

    /// Calls `compile` for each member of a spec's object, and adds the member's key to any refusal.
    pub fn each(&mut self, object: &Object, mut compile: impl FnMut(&mut Self, &Field) -> Parsed<()>) -> Parsed<()> {
        object.fields.iter().try_for_each(|field| {
            self.count(field.key.len()).and_then(|()| compile(self, field)).map_err(|mut refusal| {
                refusal.keys.push(field.key.clone());
                refusal
            })
        })
    }

    /// A number under which a part of the spec can remember its answers.
    fn new_id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    /// Accounts for compiling a key, path or constant of `len` bytes.
    pub fn count(&mut self, len: usize) -> Parsed<()> {
        self.entries += 1 + len / 16;
        if self.entries > Self::MOST_ENTRIES {
            return refuse("the spec is too large: it has over a million entries once each `|` is written out");
        }
        Ok(())
    }
}

/// Orders two UTF-8 texts by their UTF-16 units, as Java does.
pub(super) fn java_order(a: &[u8], b: &[u8]) -> std::cmp::Ordering {
    // Only U+E000 to U+FFFF are elsewhere than in UTF-8: after the characters that take four bytes.
    let rank = |&byte: &u8| u16::from(byte) + if matches!(byte, 0xEE | 0xEF) { 0x100 } else { 0 };
    a.iter().map(rank).cmp(b.iter().map(rank))
}

/// A UTF-8 text's length in UTF-16 units.
#[inline(always)]
pub(super) fn java_len(text: &[u8]) -> usize {
    const HIGH_BITS: u64 = 0x8080_8080_8080_8080;
    // One for each byte that starts a character, and one more if that has four bytes.
    let difference = |word: u64| {
        let count = |marks: u64| (((marks & HIGH_BITS) >> 7).wrapping_mul(HIGH_BITS >> 7) >> 56) as usize;
        count(word & word << 1 & word << 2 & word << 3).wrapping_sub(count(word & !(word << 1)))
    };
    let (words, rest) = text.as_chunks();
    let last = match text.last_chunk() {
        Some(last) => u64::from_le_bytes(*last) >> 8 >> (56 - 8 * rest.len()),
        None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    words.fold(text.len().wrapping_add(difference(last)), |len, word| len.wrapping_add(difference(word)))
}
