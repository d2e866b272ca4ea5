//! The deserializer's place on a tape, and the decoding of the leaf there.

use serde::de::value::{BorrowedStrDeserializer, StrDeserializer};
use serde::de::{Error, Expected, Unexpected, Visitor};

use super::misfit::{Cursor, Misfit};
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

impl Default for Tools {
    #[inline]
    fn default() -> Self {
        Self { isa: Isa::best(), content: Vec::new() }
    }
}

/// What a value is, for one comparison to tell: a leaf's tag with its flags, or one of the constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind(u8);

impl Kind {
    /// Containers with something in them. No leaf has these tags.
    const OBJECT: Self = Self(Tag::EmptyList as u8 + 1);
    const ARRAY: Self = Self(Tag::EmptyList as u8 + 2);
    /// A container whose children have all been passed.
    pub const CLOSED: Self = Self(Tag::EmptyList as u8 + 3);
}

/// Stands at one value. The result may borrow for `'de`, and the tape is there for `'t`.
///
/// Reading a value need not move it. A container finds each further child from wherever the last one left it.
pub(super) struct Reader<'de, 't> {
    /// The value's path, and its first leaf until something inside it has been read.
    pub path: PathId,
    pub leaf: &'t Entry,
    pub kind: Kind,
    /// The value is a member of which only the key has been read.
    pub is_at_key: bool,
    /// The leaves after `leaf`.
    pub rest: std::slice::Iter<'t, Entry>,
    /// The depth at which no container may be opened.
    pub too_deep: usize,
    pub buffer: &'t TapeBuffer,
    /// The same, if the result may borrow from it.
    lasting: Option<&'de TapeBuffer>,
    text: &'de [u8],
    /// A part of the text that is known to be UTF-8, and where it starts.
    checked: &'de str,
    checked_from: u32,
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
        let mut rest = buffer.entries.iter();
        let leaf = rest.next().expect("a value has a leaf");
        let (path, kind, is_at_key, too_deep, lasting, checked_from) = (ROOT, Kind::CLOSED, false, DEEPEST, None, 0);
        let mut reader =
            Self { path, leaf, kind, is_at_key, rest, too_deep, buffer, lasting, text, checked, checked_from, tools };
        reader.enter::<false>(leaf, 0);
        reader
    }

    #[inline]
    pub fn of_value(Value { tape, entries, path, .. }: Value<'de>, tools: &'t mut Tools) -> Self
    where
        'de: 't,
    {
        let ((leaf, rest), depth) = (entries.split_first().expect("a value has a leaf"), tape.buffer.paths.depth(path));
        let span = leaf.start as usize..rest.last().unwrap_or(leaf).end as usize;
        // One check of all leaves costs less than one for each. Those of a changed record may lie far apart.
        let is_near = span.len() <= 4096 * entries.len() && !leaf.has(flag::MADE);
        let checked = tape.text.get(span.clone()).filter(|_| is_near).map(simdutf8::basic::from_utf8);
        let mut reader = Self {
            path,
            leaf,
            kind: Kind::CLOSED,
            is_at_key: false,
            rest: rest.iter(),
            too_deep: depth + DEEPEST,
            buffer: tape.buffer,
            lasting: Some(tape.buffer),
            text: tape.text,
            checked: checked.and_then(Result::ok).unwrap_or_default(),
            checked_from: span.start as u32,
            tools,
        };
        reader.enter::<false>(leaf, depth);
        reader
    }

    /// Moves to the value that starts with `leaf`, and has `depth` containers around it. Gives its key, if asked.
    #[inline(always)]
    pub fn enter<const GIVES_KEY: bool>(&mut self, leaf: &'t Entry, depth: usize) -> &'t str {
        let (paths, mut path, mut kind) = (&self.buffer.paths, leaf.path, Kind(leaf.tag_and_flags()));
        while paths.depth(path) > depth {
            (path, kind) = (paths.parent(path), if paths.is_member(path) { Kind::OBJECT } else { Kind::ARRAY });
        }
        let name = if GIVES_KEY { paths.name_or_empty(path) } else { "" };
        (self.leaf, self.path, self.kind) = (leaf, path, kind);
        name
    }

    pub fn spot(&self) -> Cursor {
        let leaf = self.buffer.entries.element_offset(self.leaf).expect("the leaf is on the tape");
        Cursor { leaf, path: self.path, is_at_key: self.is_at_key }
    }

    #[inline(always)]
    fn tape(&self) -> TapeRef<'_> {
        TapeRef { text: self.text, buffer: self.buffer }
    }

    /// The value's tag, unless it is a container with something in it.
    #[inline(always)]
    pub fn tag(&self) -> Option<Tag> {
        (self.kind.0 % 16 < Kind::OBJECT.0).then(|| self.leaf.tag())
    }

    /// Whether the value is a leaf with this tag.
    #[inline(always)]
    pub fn is(&self, tag: Tag) -> bool {
        self.kind.0 % 16 == tag as u8
    }

    /// Whether it is also as the parser left it.
    #[inline(always)]
    fn is_plain(&self, tag: Tag) -> bool {
        self.kind.0 == tag as u8
    }

    #[inline(always)]
    pub fn is_object(&self) -> bool {
        self.kind == Kind::OBJECT || self.is(Tag::EmptyObject)
    }

    #[inline(always)]
    pub fn is_array(&self) -> bool {
        self.kind == Kind::ARRAY || self.is(Tag::EmptyList)
    }

    /// The text of the leaf, which is a string and not in the side buffer, if that is in the checked part.
    #[inline(always)]
    fn checked_string(&self) -> Option<&'de str> {
        let offset = |at: u32| at.wrapping_sub(self.checked_from) as usize;
        let bytes = self.checked.as_bytes().get(offset(self.leaf.start)..offset(self.leaf.end))?;
        debug_assert!(str::from_utf8(bytes).is_ok());
        // SAFETY: they are part of a `str`, and a string on a tape neither starts nor ends inside a character.
        Some(unsafe { str::from_utf8_unchecked(bytes) })
    }

    /// The value, if it is the usual sort of string.
    #[inline(always)]
    pub fn quick_string(&self) -> Option<&'de str> {
        if self.is_plain(Tag::String) { self.checked_string() } else { None }
    }

    /// The value, if it is any string.
    pub fn string(&mut self) -> Option<Text<'de, '_>> {
        if let Some(text) = self.quick_string() {
            return Some(Text::Lasting(text));
        }
        let (leaf, tape) = (self.leaf, TapeRef { text: self.text, buffer: self.buffer });
        if self.is_plain(Tag::Escaped) && self.checked_string().is_some() {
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
        self.buffer.paths.name_or_empty(self.path)
    }

    /// The same, for the result to borrow if it can.
    pub fn key(&self) -> Text<'de, 't> {
        let name = self.name();
        let in_text = || {
            let tape = self.tape();
            let start = tape.key_before(tape.start_of(self.leaf, self.path)?, self.path)? + 1;
            self.checked
                .get(start..start + name.len())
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

    /// The nearest double to nearly any number with a point and no exponent.
    #[inline(always)]
    pub fn quick_fraction(&self) -> Option<f64> {
        if self.is_plain(Tag::Fraction) { self.quick_float::<false>() } else { None }
    }

    /// The same for one with an exponent.
    #[inline(always)]
    pub fn quick_scientific(&self) -> Option<f64> {
        if self.is_plain(Tag::Scientific) { self.quick_float::<true>() } else { None }
    }

    #[inline(always)]
    fn quick_float<const HAS_EXPONENT: bool>(&self) -> Option<f64> {
        with_isa(
            self.tools.isa,
            #[inline(always)]
            move || {
                let tag = if HAS_EXPONENT { Tag::Scientific } else { Tag::Fraction };
                number::quick_float(tag, self.text, self.leaf.range())
            },
        )
    }

    /// The value's text, if it is a number.
    pub fn number_text(&self) -> Option<&str> {
        self.tag().filter(|tag| tag.is_number()).and_then(|_| str::from_utf8(self.tape().spelling(self.leaf)).ok())
    }

    /// The error of a value that is not what was `expected`.
    #[cold]
    pub fn misfit(&mut self, expected: &dyn Expected) -> Misfit {
        let found = match self.tag() {
            Some(Tag::Null) => Unexpected::Unit,
            Some(tag @ (Tag::True | Tag::False)) => Unexpected::Bool(tag == Tag::True),
            _ if self.is_object() => Unexpected::Map,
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
