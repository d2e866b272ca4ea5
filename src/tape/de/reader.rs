//! The deserializer's place on a tape, and the decoding of the leaf there.

use serde::de::value::{BorrowedStrDeserializer, StrDeserializer};
use serde::de::{Error, Expected, Unexpected, Visitor};

use super::misfit::{Misfit, Spot};
use crate::append::Appender;
use crate::simd::{Isa, with_isa};
use crate::tape::{Entry, PathId, ROOT, Tag, TapeBuffer, TapeRef, Value, flag, number, unescape};

/// Types recurse for each container, so this keeps them within a thread's stack, whatever the rules allow.
pub(super) const DEEPEST: usize = 256;

/// What is kept from one value to the next.
pub(crate) struct Tools {
    isa: Option<Isa>,
    /// The content of a string with escapes.
    content: Vec<u8>,
}

impl Tools {
    pub fn new(isa: Option<Isa>) -> Self {
        Self { isa, content: Vec::new() }
    }
}

/// Stands at one value. The result may borrow for `'de`, and the tape is there for `'t`.
///
/// Reading a value need not move it. A container finds each further child from wherever the last one left it.
pub(super) struct Reader<'de, 't> {
    /// The value's path, and its first leaf until something inside it has been read.
    pub path: PathId,
    pub leaf: &'t Entry,
    /// The value is a member of which only the key has been read.
    pub is_at_key: bool,
    /// The leaves after `leaf`.
    pub rest: &'t [Entry],
    /// The depth at which no container may be opened.
    pub too_deep: usize,
    pub buffer: &'t TapeBuffer,
    /// The same, if the result may borrow from it.
    lasting: Option<&'de TapeBuffer>,
    text: &'de [u8],
    /// A part of the text that is known to be UTF-8, and where it starts.
    checked: &'de str,
    checked_from: usize,
    tools: &'t mut Tools,
}

/// A string that the result may borrow, or one that it may only look at.
pub(super) enum Text<'de, 's> {
    Lasting(&'de str),
    Passing(&'s str),
}

impl<'de, 't> Reader<'de, 't> {
    /// For a tape with one record. `checked` is all of `text`, or empty.
    #[inline]
    pub fn of_document(text: &'de [u8], checked: &'de str, buffer: &'t TapeBuffer, tools: &'t mut Tools) -> Self {
        let (leaf, rest) = buffer.entries.split_first().expect("a value has a leaf");
        let (path, is_at_key, too_deep, lasting, checked_from) = (ROOT, false, DEEPEST, None, 0);
        Self { path, leaf, is_at_key, rest, too_deep, buffer, lasting, text, checked, checked_from, tools }
    }

    #[inline]
    pub fn of_value(Value { tape, entries, path, .. }: Value<'de>, tools: &'t mut Tools) -> Self
    where
        'de: 't,
    {
        let (leaf, rest) = entries.split_first().expect("a value has a leaf");
        let span = leaf.start as usize..rest.last().unwrap_or(leaf).end as usize;
        // One check of all leaves costs less than one for each. Those of a changed record may lie far apart.
        let is_near = span.len() <= 4096 * entries.len() && !leaf.has(flag::MADE);
        let checked = tape.text.get(span.clone()).filter(|_| is_near).map(simdutf8::basic::from_utf8);
        Self {
            path,
            leaf,
            rest,
            too_deep: tape.buffer.paths.depth(path) + DEEPEST,
            lasting: Some(tape.buffer),
            checked_from: span.start,
            ..Self::of_document(tape.text, checked.and_then(Result::ok).unwrap_or_default(), tape.buffer, tools)
        }
    }

    pub fn spot(&self) -> Spot {
        let leaf = self.buffer.entries.element_offset(self.leaf).expect("the leaf is on the tape");
        Spot { leaf, path: self.path, is_at_key: self.is_at_key }
    }

    #[inline(always)]
    fn tape(&self) -> TapeRef<'_> {
        TapeRef { text: self.text, buffer: self.buffer }
    }

    /// The value's tag, unless it is a container with something in it.
    #[inline(always)]
    pub fn tag(&self) -> Option<Tag> {
        (self.leaf.path == self.path).then(|| self.leaf.tag())
    }

    /// Whether the value is a leaf with this tag.
    #[inline(always)]
    pub fn is(&self, tag: Tag) -> bool {
        self.leaf.path == self.path && self.leaf.tag_number() == tag as usize
    }

    /// Whether it is also as the parser left it.
    #[inline(always)]
    fn is_plain(&self, tag: Tag) -> bool {
        self.leaf.path == self.path && self.leaf.is_plain(tag)
    }

    #[inline(always)]
    fn checked(&self, start: usize, end: usize) -> Option<&'de str> {
        self.checked.get(start.wrapping_sub(self.checked_from)..end.wrapping_sub(self.checked_from))
    }

    /// The value, if it is a string.
    #[inline(always)]
    pub fn string(&mut self) -> Option<Text<'de, '_>> {
        if self.is_plain(Tag::String)
            && let Some(text) = self.checked(self.leaf.start as usize, self.leaf.end as usize)
        {
            return Some(Text::Lasting(text));
        }
        self.other_string()
    }

    fn other_string(&mut self) -> Option<Text<'de, '_>> {
        let (leaf, tape) = (self.leaf, TapeRef { text: self.text, buffer: self.buffer });
        if self.is_plain(Tag::Escaped) && self.checked(leaf.start as usize, leaf.end as usize).is_some() {
            let content = &mut self.tools.content;
            content.clear();
            with_isa(
                self.tools.isa,
                #[inline(always)]
                || unescape::append(tape.text, leaf.range(), &mut Appender::new(content)),
            );
            debug_assert!(str::from_utf8(content).is_ok());
            // SAFETY: the text is UTF-8, and each of its escapes, which stage two has checked, became a character.
            return Some(Text::Passing(unsafe { str::from_utf8_unchecked(content) }));
        }
        fn utf8(bytes: &[u8]) -> &str {
            simdutf8::basic::from_utf8(bytes).unwrap_or("\u{FFFD}")
        }
        let source = if leaf.has(flag::MADE) { self.lasting.map(|buffer| &buffer.side[..]) } else { Some(self.text) };
        Some(match (self.tag().filter(|tag| tag.is_string())?, source) {
            (Tag::String, Some(source)) => Text::Lasting(utf8(&source[leaf.range()])),
            _ => Text::Passing(utf8(tape.content(leaf, &mut self.tools.content))),
        })
    }

    /// The key of the member that is the value.
    #[inline(always)]
    pub fn name(&self) -> &'t str {
        self.buffer.paths.name(self.path).unwrap_or_default()
    }

    /// The same, for the result to borrow if it can.
    pub fn key(&self) -> Text<'de, 't> {
        let name = self.name();
        let in_text = || {
            let tape = self.tape();
            let start = tape.key_before(tape.start_of(self.leaf, self.path)?, self.path)? + 1;
            self.checked(start, start + name.len())
                .filter(|_| tape.buffer.paths.spelling(self.path) == Some(name.as_bytes()))
        };
        let lasting = self.lasting.map_or_else(in_text, |buffer| buffer.paths.name(self.path));
        lasting.map_or(Text::Passing(name), Text::Lasting)
    }

    /// The value of nearly any integer that fits.
    #[inline(always)]
    pub fn quick_int(&self) -> Option<i64> {
        number::quick_int(Some(self.text).filter(|_| self.is_plain(Tag::Integer))?, self.leaf.range())
    }

    /// The nearest double to nearly any number that is not an integer.
    #[inline(always)]
    pub fn quick_float(&self) -> Option<f64> {
        #[inline(never)]
        fn decode(isa: Option<Isa>, text: &[u8], leaf: &Entry) -> Option<f64> {
            with_isa(
                isa,
                #[inline(always)]
                || number::quick_float(leaf.tag(), text, leaf.range()),
            )
        }
        let is_float = self.is_plain(Tag::Fraction) || self.is_plain(Tag::Scientific);
        is_float.then(|| decode(self.tools.isa, self.text, self.leaf))?
    }

    /// The value's text, if it is a number.
    pub fn number_text(&self) -> Option<&str> {
        self.tag().filter(|tag| tag.is_number()).and_then(|_| str::from_utf8(self.tape().spelling(self.leaf)).ok())
    }

    /// The path of the value's first child, unless it is a leaf, and that child's depth.
    #[inline(always)]
    pub fn first_child(&self) -> (PathId, usize) {
        let depth = self.buffer.paths.depth(self.path) + 1;
        (self.buffer.paths.ancestor(self.leaf.path, depth), depth)
    }

    /// The error of a value that is not what was `expected`.
    #[cold]
    pub fn misfit(&mut self, expected: &dyn Expected) -> Misfit {
        let found = match self.tag() {
            Some(Tag::Null) => Unexpected::Unit,
            Some(tag @ (Tag::True | Tag::False)) => Unexpected::Bool(tag == Tag::True),
            Some(Tag::EmptyObject) => Unexpected::Map,
            None if self.buffer.paths.is_member(self.first_child().0) => Unexpected::Map,
            Some(Tag::EmptyList) | None => Unexpected::Seq,
            Some(tag) if tag.is_number() => return unfit_number(self.number_text().unwrap_or_default(), expected),
            Some(_) => Unexpected::Str(self.string().map_or("", Text::into_str)),
        };
        Misfit::invalid_type(found, expected)
    }
}

#[cold]
pub(super) fn unfit_number(text: &str, expected: &dyn Expected) -> Misfit {
    let ellipsis = if text.len() > 48 { "…" } else { "" };
    Misfit::invalid_value(Unexpected::Other(&format!("the number `{text:.48}{ellipsis}`")), expected)
}

impl<'de: 's, 's> Text<'de, 's> {
    pub fn into_str(self) -> &'s str {
        match self {
            Self::Lasting(text) => text,
            Self::Passing(text) => text,
        }
    }

    #[inline(always)]
    pub fn visit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self {
            Self::Lasting(text) => visitor.visit_borrowed_str(text),
            Self::Passing(text) => visitor.visit_str(text),
        }
    }

    #[inline]
    pub fn visit_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self {
            Self::Lasting(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
            Self::Passing(text) => visitor.visit_bytes(text.as_bytes()),
        }
    }

    #[inline]
    pub fn visit_unit_variant<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self {
            Self::Lasting(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            Self::Passing(name) => visitor.visit_enum(StrDeserializer::new(name)),
        }
    }
}
