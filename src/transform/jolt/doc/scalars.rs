//! Reads and makes strings and numbers, and gives any value's text as Java prints it.

use std::ops::Range;

use super::value::{Body, Bounds, Kind};
use super::{Arena, Doc, Name, Val};
use crate::append::Appender;
use crate::tape::{self, Tag, flag, number, unescape};
use crate::transform::jolt::failure::{Failure, Fallible, deeper};
use crate::transform::jolt::number::Number;

/// A string that is being built at the end of the side buffer, from this offset on.
#[derive(Clone, Copy)]
pub(crate) struct Draft(usize);

/// The parser has checked the input's strings, and made ones are put together from whole characters.
#[inline]
fn as_str(content: &[u8]) -> &str {
    simdutf8::basic::from_utf8(content).unwrap_or("\u{FFFD}")
}

impl Doc<'_> {
    /// Whether the text of a value is in the side buffer and not in the input, and where. A computed number has none.
    #[inline(always)]
    fn locate(&self, value: Val) -> (bool, Range<usize>) {
        if let Some(leaf) = value.leaf() {
            let leaf = &self.leaves[leaf];
            debug_assert_ne!(leaf.tag(), Tag::Escaped, "a string must be decoded before it is read");
            return (leaf.has(flag::MADE), leaf.range());
        }
        match self.body(value) {
            Some(Body::Excerpt(text)) => (false, text.range()),
            Some(Body::Decoded { content: text, .. } | Body::Text(text) | Body::Spelled(_, text)) => {
                (true, text.range())
            }
            _ => (true, 0..0),
        }
    }

    /// The index of the value's entry, if it is a string on the tape that has escapes.
    #[inline(always)]
    fn escaped_leaf(&self, value: Val) -> Option<usize> {
        value.leaf().filter(|&leaf| self.leaves[leaf].tag() == Tag::Escaped)
    }

    /// The same value, with a content that can be read if it is a string. One that is only moved never needs this.
    #[inline(always)]
    pub fn decode(&mut self, value: Val) -> Fallible<Val> {
        self.escaped_leaf(value).map_or(Ok(value), |leaf| self.decode_leaf(value, leaf))
    }

    #[inline(never)]
    fn decode_leaf(&mut self, string: Val, leaf: usize) -> Fallible<Val> {
        const REMEMBERED: usize = 8;
        if let Some(&(_, decoded)) = self.arena.decoded.iter().rev().take(REMEMBERED).find(|known| known.0 == string) {
            return Ok(decoded);
        }
        let content = self.append_unescaped(leaf)?;
        let decoded = self.add(Kind::String, Body::Decoded { leaf: leaf as u32, content });
        self.arena.decoded.push((string, decoded));
        Ok(decoded)
    }

    #[inline(never)]
    fn append_unescaped(&mut self, leaf: usize) -> Fallible<Bounds> {
        let (entry, start) = (self.leaves[leaf], self.side.len());
        self.spend(entry.range().len())?;
        if entry.has(flag::MADE) {
            let text = self.side[entry.range()].to_vec();
            unescape::append(&text, 0..text.len(), &mut Appender::new(&mut self.side));
        } else {
            unescape::append(self.text, entry.range(), &mut Appender::new(&mut self.side));
        }
        self.side_since(start)
    }

    /// The content of a string that has been [decoded](Self::decode), as UTF-8.
    #[inline(always)]
    pub fn bytes(&self, string: Val) -> &[u8] {
        let (is_in_side, range) = self.locate(string);
        &(if is_in_side { &self.side } else { self.text })[range]
    }

    /// [`Self::bytes`], if the value is a string.
    #[inline(always)]
    pub fn string_bytes(&self, value: Val) -> Option<&[u8]> {
        if self.is_string(value) { Some(self.bytes(value)) } else { None }
    }

    /// [`Self::bytes`] as a `str`, which takes time in proportion to the length.
    #[inline]
    pub fn content(&self, string: Val) -> &str {
        as_str(self.bytes(string))
    }

    /// [`Self::content`], if the value is a string.
    #[inline]
    pub fn str(&self, value: Val) -> Option<&str> {
        self.string_bytes(value).map(as_str)
    }

    /// [`Self::content`], with the arena at hand.
    #[inline]
    pub fn content_and_arena(&mut self, string: Val) -> (&str, &mut Arena) {
        let (is_in_side, range) = self.locate(string);
        (as_str(&(if is_in_side { &self.side } else { self.text })[range]), &mut self.arena)
    }

    /// A string's content as a key.
    pub fn intern(&mut self, string: Val) -> Fallible<Name> {
        self.spend(self.bytes(string).len())?;
        let (text, arena) = self.content_and_arena(string);
        Ok(arena.names.intern(text))
    }

    /// The value of a number.
    #[inline]
    pub fn number(&self, value: Val) -> Option<Number> {
        let tag = match self.body(value) {
            Some(&Body::Int(int)) => return Some(Number::Int(int)),
            Some(&Body::Long(long)) => return Some(Number::Long(long)),
            Some(&Body::Double(double)) => return Some(Number::Double(double)),
            Some(&Body::Spelled(tag, _)) => tag,
            _ => Some(self.leaves[value.leaf()?].tag()).filter(|tag| tag.is_number())?,
        };
        let (is_in_side, range) = self.locate(value);
        match number::decode(tag, if is_in_side { &self.side } else { self.text }, range) {
            tape::Number::Int(int) => Some(Number::narrowest(int)),
            // The tape has `-0` as a float, and Java as an integer.
            tape::Number::Float(_) if tag == Tag::Integer => Some(Number::Int(0)),
            tape::Number::Float(double) => Some(Number::Double(double)),
            tape::Number::BigInt | tape::Number::Decimal => Number::parse(self.content(value)),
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
        if let Some(&Body::Int(int)) = self.body(value) {
            return Some(int);
        }
        if let Number::Int(int) = self.number(value)? { Some(int) } else { None }
    }

    #[inline]
    pub fn make_number(&mut self, number: &Number) -> Fallible<Val> {
        let body = match *number {
            Number::Int(int) => Body::Int(int),
            Number::Long(long) => Body::Long(long),
            Number::Double(double) => Body::Double(double),
            Number::Big(ref big) => return self.copy_number(&big.to_string()),
            Number::Decimal(ref text) => return self.copy_number(text),
        };
        Ok(self.add(Kind::Number, body))
    }

    /// A number that keeps this JSON text.
    pub fn copy_number(&mut self, text: &str) -> Fallible<Val> {
        let (start, tag) = (self.side.len(), number::tag_of(text.as_bytes()).ok_or(Failure::LongNumber)?);
        self.append_str(text)?;
        Ok(self.add(Kind::Number, Body::Spelled(tag, self.side_since(start)?)))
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
        let (is_in_side, whole) = self.locate(string);
        if part.len() == whole.len() {
            return string;
        }
        let part = Bounds::new(whole.start + part.start..whole.start + part.end);
        self.add(Kind::String, if is_in_side { Body::Text(part) } else { Body::Excerpt(part) })
    }

    #[inline(always)]
    pub fn draft(&self) -> Draft {
        Draft(self.side.len())
    }

    /// What has been appended to a draft. It must stay UTF-8.
    #[inline(always)]
    pub fn drafted(&mut self, draft: Draft) -> &mut [u8] {
        &mut self.side[draft.0..]
    }

    #[inline(always)]
    pub fn finish(&mut self, Draft(start): Draft) -> Fallible<Val> {
        Ok(self.add(Kind::String, Body::Text(self.side_since(start)?)))
    }

    #[inline(always)]
    pub(super) fn side_since(&self, start: usize) -> Fallible<Bounds> {
        let end = self.side.len();
        if u32::try_from(end).is_ok() { Ok(Bounds::new(start..end)) } else { Err(Failure::TooLarge) }
    }

    #[inline(always)]
    pub fn append_str(&mut self, text: &str) -> Fallible {
        self.spend(text.len())?;
        self.side.extend_from_slice(text.as_bytes());
        Ok(())
    }

    #[inline]
    pub fn append_repeated(&mut self, c: char, count: usize) -> Fallible {
        if !c.is_ascii() {
            return self.append_str(&c.to_string().repeat(count));
        }
        self.side.resize(self.side.len() + count, c as u8);
        self.spend(count)
    }

    /// Appends a part of a string's content, between two character boundaries.
    #[inline(always)]
    pub fn append_part(&mut self, string: Val, part: Range<usize>) -> Fallible {
        let (is_in_side, whole) = self.locate(string);
        self.append_located((is_in_side, whole.start + part.start..whole.start + part.end))
    }

    #[inline(always)]
    fn append_located(&mut self, (is_in_side, range): (bool, Range<usize>)) -> Fallible {
        self.spend(range.len())?;
        if is_in_side {
            self.side.extend_from_within(range);
        } else {
            self.side.extend_from_slice(&self.text[range]);
        }
        Ok(())
    }

    /// Appends what Java's `toString` gives. A string must have been decoded.
    #[inline(always)]
    pub fn append_text(&mut self, value: Val) -> Fallible {
        if self.is_string(value) { self.append_located(self.locate(value)) } else { self.append_any(value, 0) }
    }

    fn append_any(&mut self, value: Val, depth: usize) -> Fallible {
        let is_object = match self.kind(value) {
            Kind::Null => return self.append_str("null"),
            Kind::False => return self.append_str("false"),
            Kind::True => return self.append_str("true"),
            Kind::String => {
                return match self.escaped_leaf(value) {
                    Some(leaf) => self.append_unescaped(leaf).map(drop),
                    None => self.append_text(value),
                };
            }
            Kind::Number => {
                let start = self.side.len();
                self.number(value).inspect(|number| number.write(&mut self.side));
                return self.spend(self.side.len() - start);
            }
            kind => kind == Kind::Object,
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
            self.append_any(child.value, deeper(depth)?)?;
        }
        self.append_str(if is_object { "}" } else { "]" })
    }

    /// The value's text, as a string that is decoded.
    #[inline]
    pub fn text_of(&mut self, value: Val) -> Fallible<Val> {
        if self.is_string(value) {
            return self.decode(value);
        }
        let draft = self.draft();
        self.append_text(value)?;
        self.finish(draft)
    }
}
