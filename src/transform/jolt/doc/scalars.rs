//! Reads and makes strings and numbers, and gives any value's text as Java prints it.

use std::ops::Range;

use super::{Arena, Doc, Name, Val, mark};
use crate::legacy::{Entry, ROOT, Tag, flag};
use crate::transform::jolt::failure::{Failure, Fallible, deeper};
use crate::transform::jolt::number::Number;

/// A string that is being built at the end of the side buffer, from this offset on.
#[derive(Clone, Copy)]
pub(crate) struct Draft(usize);

/// Bytes that a short copy moves, whatever its length, with no call and no branch on the length.
const SHORT: usize = 32;

#[inline(always)]
pub(super) fn made_string(start: usize, len: usize) -> Entry {
    Entry { flags: flag::MADE, ..Entry::new(Tag::Escaped, ROOT, 0, 0, start as u64 | (len as u64) << 32) }
}

/// Whether a scalar's content is in the side buffer and not in the input, and where.
#[inline(always)]
fn locate(entry: &Entry) -> (bool, Range<usize>) {
    let (start, len) = match entry.tag {
        Tag::Escaped => (entry.value as u32 as usize, (entry.value >> 32) as usize),
        _ => (entry.start as usize, entry.len as usize),
    };
    (entry.tag == Tag::Escaped || entry.flags & flag::MADE != 0, start..start + len)
}

#[inline(always)]
fn content<'a>(text: &'a [u8], side: &'a [u8], entry: &Entry) -> &'a str {
    let (is_in_side, range) = locate(entry);
    // SAFETY: the parser has checked the input's strings, and made ones are put together from whole characters.
    unsafe { std::str::from_utf8_unchecked(&(if is_in_side { side } else { text })[range]) }
}

impl Doc<'_> {
    /// A string's content, or a number's text.
    #[inline(always)]
    pub fn content(&self, scalar: Val) -> &str {
        content(self.text, &self.side, self.entry(scalar))
    }

    #[inline(always)]
    pub fn str(&self, value: Val) -> Option<&str> {
        if self.is_string(value) { Some(self.content(value)) } else { None }
    }

    /// A string's content, with the arena at hand.
    #[inline(always)]
    pub fn content_and_arena(&mut self, scalar: Val) -> (&str, &mut Arena) {
        (content(self.text, &self.side, &self.entries[scalar.0 as usize]), &mut self.arena)
    }

    /// A string's content as a key.
    pub fn intern(&mut self, string: Val) -> Fallible<Name> {
        self.spend(self.content(string).len())?;
        let (text, arena) = self.content_and_arena(string);
        Ok(arena.names.intern(text))
    }

    /// The value of a number.
    #[inline]
    pub fn number(&self, value: Val) -> Option<Number> {
        let entry = self.entry(value);
        match entry.tag {
            Tag::Int if entry.flags & mark::WIDE != 0 => Some(Number::Long(entry.value as i64)),
            Tag::Int => Some(Number::narrowest(entry.value as i64)),
            // The tape has `-0` as a float, and Java as an integer.
            Tag::Float if entry.value == 1 << 63 && entry.len == 2 => Some(Number::Int(0)),
            Tag::Float => Some(Number::Double(f64::from_bits(entry.value))),
            Tag::BigInt | Tag::Decimal => Number::parse(self.content(value)),
            _ => None,
        }
    }

    /// The value of a number, or of a string that reads as one.
    #[inline]
    pub fn numeric(&self, value: Val) -> Option<Number> {
        if self.is_string(value) { Number::parse(self.content(value)) } else { self.number(value) }
    }

    /// The value of a number whose kind is int.
    #[inline(always)]
    pub fn int(&self, value: Val) -> Option<i32> {
        let entry = self.entry(value);
        if entry.tag == Tag::Int && entry.flags & mark::WIDE == 0 {
            return (entry.value as i64).try_into().ok();
        }
        if let Number::Int(int) = self.number(value)? { Some(int) } else { None }
    }

    #[inline]
    pub fn make_number(&mut self, number: &Number) -> Fallible<Val> {
        let start = self.side.len();
        number.write(&mut self.side);
        let (tag, value, is_wide) = match *number {
            Number::Int(int) => (Tag::Int, i64::from(int) as u64, false),
            Number::Long(long) => (Tag::Int, long as u64, true),
            Number::Big(_) => (Tag::BigInt, 0, false),
            Number::Double(double) => (Tag::Float, double.to_bits(), !double.is_finite()),
        };
        let len = self.side_since(start)?;
        self.owe(len);
        let flags = flag::MADE | if is_wide { mark::WIDE } else { 0 };
        Ok(self.add(Entry { flags, ..Entry::new(tag, ROOT, start, len, value) }))
    }

    /// A number that keeps this text, which the tape's parser has read as `tag` and `value`.
    #[inline]
    pub fn copy_number(&mut self, text: &str, tag: Tag, value: u64) -> Fallible<Val> {
        let Draft(start) = self.draft();
        self.append_str(text)?;
        let len = self.side_since(start)?;
        Ok(self.add(Entry { flags: flag::MADE, ..Entry::new(tag, ROOT, start, len, value) }))
    }

    #[inline]
    pub fn make_string(&mut self, content: &str) -> Fallible<Val> {
        let draft = self.draft();
        self.append_str(content)?;
        self.finish(draft)
    }

    /// A part of a string, between two character boundaries. It shares the whole one's text.
    #[inline(always)]
    pub fn substring(&mut self, string: Val, part: Range<usize>) -> Val {
        let (len, whole) = (self.content(string)[part.clone()].len(), *self.entry(string));
        let start = locate(&whole).1.start + part.start;
        if whole.tag == Tag::String {
            self.add(Entry::new(Tag::String, ROOT, start, len, 0))
        } else if len == self.content(string).len() {
            string
        } else {
            self.add(made_string(start, len))
        }
    }

    #[inline(always)]
    pub fn draft(&self) -> Draft {
        Draft(self.side.len())
    }

    #[inline(always)]
    pub fn drafted(&mut self, draft: Draft) -> &mut str {
        // SAFETY: only whole characters are appended.
        unsafe { std::str::from_utf8_unchecked_mut(&mut self.side[draft.0..]) }
    }

    #[inline(always)]
    pub fn finish(&mut self, Draft(start): Draft) -> Fallible<Val> {
        let len = self.side_since(start)?;
        Ok(self.add(made_string(start, len)))
    }

    #[inline(always)]
    fn side_since(&self, start: usize) -> Fallible<usize> {
        let end = self.side.len();
        if u32::try_from(end).is_ok() { Ok(end - start) } else { Err(Failure::TooLarge) }
    }

    #[inline(always)]
    pub fn append_str(&mut self, text: &str) -> Fallible {
        self.spend(text.len())?;
        self.side.extend_from_slice(text.as_bytes());
        Ok(())
    }

    #[inline]
    pub fn append_repeated(&mut self, c: char, count: usize) -> Fallible {
        if !c.is_ascii() || count > SHORT {
            return self.append_str(&c.to_string().repeat(count));
        }
        let end = self.side.len() + count;
        self.side.extend_from_slice(&[c as u8; SHORT]);
        self.side.truncate(end);
        self.spend(count)
    }

    /// Appends a part of a scalar's content, between two character boundaries.
    #[inline(always)]
    pub fn append_part(&mut self, scalar: Val, part: Range<usize>) -> Fallible {
        assert!(self.content(scalar).get(part.clone()).is_some(), "a part of a string splits a character");
        let (is_in_side, whole) = locate(self.entry(scalar));
        self.append_located(is_in_side, whole.start + part.start..whole.start + part.end)
    }

    #[inline(always)]
    fn append_content(&mut self, scalar: Val) -> Fallible {
        let (is_in_side, range) = locate(self.entry(scalar));
        self.append_located(is_in_side, range)
    }

    #[inline(always)]
    fn append_located(&mut self, is_in_side: bool, range: Range<usize>) -> Fallible {
        self.spend(range.len())?;
        let (home, end) = (if is_in_side { &self.side } else { self.text }, self.side.len() + range.len());
        match home[range.start..].first_chunk::<SHORT>() {
            Some(&bytes) if range.len() <= SHORT => {
                self.side.extend_from_slice(&bytes);
                self.side.truncate(end);
            }
            _ if is_in_side => self.side.extend_from_within(range),
            _ => self.side.extend_from_slice(&self.text[range]),
        }
        Ok(())
    }

    /// Appends what Java's `toString` gives.
    #[inline(always)]
    pub fn append_text(&mut self, value: Val) -> Fallible {
        match self.tag(value) {
            Tag::String | Tag::Escaped | Tag::Int => self.append_content(value),
            _ => self.append_nested_text(value, 0),
        }
    }

    fn append_nested_text(&mut self, value: Val, depth: usize) -> Fallible {
        let is_object = match self.tag(value) {
            Tag::Null | Tag::End => return self.append_str("null"),
            Tag::False => return self.append_str("false"),
            Tag::True => return self.append_str("true"),
            Tag::String | Tag::Escaped | Tag::Int | Tag::BigInt => {
                return self.append_content(value);
            }
            Tag::Float | Tag::Decimal => {
                let start = self.side.len();
                self.number(value).inspect(|number| number.write(&mut self.side));
                return self.spend(self.side.len() - start);
            }
            tag => tag == Tag::Object,
        };
        self.append_str(if is_object { "{" } else { "[" })?;
        let (mut children, mut separator) = (self.children(value), "");
        while let Some(child) = self.next(&mut children) {
            self.append_str(std::mem::replace(&mut separator, ", "))?;
            if is_object {
                self.spend(self.arena.names.len_of(child.name))?;
                self.side.extend_from_slice(self.arena.names.text(child.name).as_bytes());
                self.append_str("=")?;
            }
            self.append_nested_text(child.value, deeper(depth)?)?;
        }
        self.append_str(if is_object { "}" } else { "]" })
    }

    /// The value's text, as a string.
    #[inline]
    pub fn text_of(&mut self, value: Val) -> Fallible<Val> {
        if self.is_string(value) {
            return Ok(value);
        }
        let draft = self.draft();
        self.append_text(value)?;
        self.finish(draft)
    }
}
