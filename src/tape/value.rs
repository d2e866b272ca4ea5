//! A cursor for reading a tape.

use std::iter::FusedIterator;
use std::ops::Range;

use super::buffer::TapeRef;
use super::entry::{Entry, Tag, split_values};
use super::number::{self, Number};
use super::paths::PathId;
use super::store::{TextRole, ValueStore};

/// One JSON value of a parsed text. It is cheap to copy, decodes only what it is asked for, and prints as compact JSON.
///
/// ```
/// let mut parser = tapemill::Parser::new();
/// let order = parser.parse(r#"{"id": 7, "items": [{"price": 19.90}, {"price": 5}]}"#)?;
/// assert_eq!(order["items"][0]["price"].as_f64(), Some(19.9));
/// assert_eq!(order.pointer("/items/1").and_then(|item| item.raw()), Some(r#"{"price": 5}"#));
/// assert_eq!(order["items"].len(), 2);
/// assert!(order["id"] == 7 && order["missing"][3].is_null());
/// # Ok::<(), tapemill::Error>(())
/// ```
///
/// Finding a member or an element takes time for each scalar that is passed over. To read many of them, go through
/// [`Value::children`] once.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) tape: TapeRef<'a>,
    /// The value's leaves, and its own path, with which all of theirs start.
    pub(crate) entries: &'a [Entry],
    pub(crate) path: PathId,
    pub(super) store: &'a ValueStore,
}

/// What a [`Value`] is, with its content.
#[derive(Debug, Clone)]
pub enum Item<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer that fits 64 signed bits.
    Int(i64),
    /// `-0`, or a number with a fraction or exponent that has at most 17 significant digits and is in a double's range.
    /// An amount that the double would change, such as `99999999999999.99`, is not one.
    Float(f64),
    /// Any other integer, as its text.
    BigInt(&'a str),
    /// Any other number, as its text.
    Decimal(&'a str),
    /// A string, with its escapes decoded.
    String(&'a str),
    /// An object's members in input order, repeated keys included. Each has a [`Value::key`].
    Object(Values<'a>),
    /// An array's elements.
    List(Values<'a>),
}

impl<'a> Value<'a> {
    /// What the value is.
    pub fn item(self) -> Item<'a> {
        let Some(leaf) = self.leaf() else {
            let children = self.children();
            return if self.is_object() { Item::Object(children) } else { Item::List(children) };
        };
        match leaf.tag() {
            Tag::Null => Item::Null,
            Tag::False => Item::Bool(false),
            Tag::True => Item::Bool(true),
            Tag::String => Item::String(self.spelling(leaf)),
            Tag::Escaped => Item::String(self.store.content(self.tape, leaf)),
            Tag::Integer | Tag::Fraction | Tag::Scientific => match self.tape.number(leaf) {
                Number::Int(int) => Item::Int(int),
                Number::Float(float) => Item::Float(float),
                Number::BigInt => Item::BigInt(self.spelling(leaf)),
                Number::Decimal => Item::Decimal(self.spelling(leaf)),
            },
            Tag::EmptyObject => Item::Object(self.children()),
            Tag::EmptyList => Item::List(self.children()),
        }
    }

    /// The value's key, if it is a member of an object.
    #[inline]
    pub fn key(self) -> Option<&'a str> {
        self.tape.buffer.paths.name(self.path)
    }

    /// An object's members or an array's elements. Other values have none.
    #[inline]
    pub fn children(self) -> Values<'a> {
        let entries = if self.leaf().is_some() { &[] } else { self.entries };
        Values { tape: self.tape, entries, depth: self.tape.buffer.paths.depth(self.path) + 1, store: self.store }
    }

    /// How many [children](Self::children) it has.
    pub fn len(self) -> usize {
        self.children().count()
    }

    /// Whether it has no [children](Self::children).
    pub fn is_empty(self) -> bool {
        self.leaf().is_some()
    }

    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        self.tag() == Some(Tag::Null)
    }

    /// Whether it is `true` or `false`.
    pub fn is_boolean(self) -> bool {
        self.as_bool().is_some()
    }

    /// Whether it is a number, of any size.
    pub fn is_number(self) -> bool {
        self.tag().is_some_and(Tag::is_number)
    }

    /// Whether it is a string.
    pub fn is_string(self) -> bool {
        self.tag().is_some_and(Tag::is_string)
    }

    /// Whether it is an array.
    #[inline]
    pub fn is_array(self) -> bool {
        self.tag().map_or_else(|| !self.is_object(), |tag| tag == Tag::EmptyList)
    }

    /// Whether it is an object.
    #[inline]
    pub fn is_object(self) -> bool {
        let paths = &self.tape.buffer.paths;
        match self.tag() {
            Some(tag) => tag == Tag::EmptyObject,
            None => paths.is_member(paths.ancestor(self.entries[0].path, paths.depth(self.path) + 1)),
        }
    }

    /// The value of `true` or `false`.
    pub fn as_bool(self) -> Option<bool> {
        self.tag().filter(|tag| matches!(tag, Tag::True | Tag::False)).map(|tag| tag == Tag::True)
    }

    /// The content of a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Item::String(text) = self.is_string().then(|| self.item())? { Some(text) } else { None }
    }

    /// The value of an integer that fits.
    pub fn as_i64(self) -> Option<i64> {
        let leaf = self.leaf().filter(|leaf| leaf.tag() == Tag::Integer)?;
        if let Number::Int(int) = self.tape.number(leaf) { Some(int) } else { None }
    }

    /// The value of an integer that fits.
    pub fn as_u64(self) -> Option<u64> {
        self.as_i64().map_or_else(|| self.number_text()?.parse().ok(), |int| int.try_into().ok())
    }

    /// The double nearest to a number, unless that is beyond the largest.
    pub fn as_f64(self) -> Option<f64> {
        let leaf = self.leaf().filter(|leaf| leaf.tag().is_number())?;
        match self.tape.number(leaf) {
            Number::Int(int) => Some(int as f64),
            Number::Float(float) => Some(float),
            _ => Some(number::nearest_double(self.tape.spelling(leaf))).filter(|float| float.is_finite()),
        }
    }

    /// An array's elements.
    pub fn as_array(self) -> Option<Values<'a>> {
        self.is_array().then(|| self.children())
    }

    /// An object's keys and values in input order, repeated keys included.
    pub fn as_object(self) -> Option<impl DoubleEndedIterator<Item = (&'a str, Self)> + Clone> {
        self.is_object().then(|| self.children().map(|member| (member.key().unwrap_or_default(), member)))
    }

    /// A number exactly as it was written.
    pub fn number_text(self) -> Option<&'a str> {
        self.leaf().filter(|leaf| leaf.tag().is_number()).map(|leaf| self.spelling(leaf))
    }

    /// The value exactly as it was written, with its white space and escapes.
    ///
    /// There is no such text for a record that a transform has changed or that was read from Ion, and there may be none
    /// where [`Rules::replace_invalid`](crate::Rules) has mended a string. `to_string` always gives JSON.
    pub fn raw(self) -> Option<&'a str> {
        let range = self.range_in_text().filter(|_| self.store.role != TextRole::Storage)?;
        simdutf8::basic::from_utf8(&self.tape.text[range]).ok()
    }

    /// Where [`Value::raw`] is in the text that a [`Parser`](crate::Parser) or a [`Tape`](crate::Tape) was given.
    /// Streamed records have no such text.
    pub fn byte_range(self) -> Option<Range<usize>> {
        self.range_in_text().filter(|_| self.store.role == TextRole::Document)
    }

    fn range_in_text(self) -> Option<Range<usize>> {
        let (first, last) = (self.entries.first()?, self.entries.last()?);
        Some(self.tape.start_of(first, self.path)?..self.tape.end_of(last, self.path)?)
    }

    /// The value's entry, unless it is a container with something in it.
    #[inline]
    pub(crate) fn leaf(self) -> Option<&'a Entry> {
        self.entries.first().filter(|first| first.path == self.path)
    }

    #[inline]
    fn tag(self) -> Option<Tag> {
        self.leaf().map(Entry::tag)
    }

    fn spelling(self, leaf: &Entry) -> &'a str {
        simdutf8::basic::from_utf8(self.tape.spelling(leaf)).unwrap_or("\u{FFFD}")
    }
}

/// An iterator over the records of a tape, or the children of a container.
#[derive(Clone)]
pub struct Values<'a> {
    pub(super) tape: TapeRef<'a>,
    pub(super) entries: &'a [Entry],
    /// How many containers are around each.
    pub(super) depth: usize,
    pub(super) store: &'a ValueStore,
}

impl<'a> Values<'a> {
    #[inline]
    fn value(&self, entries: &'a [Entry]) -> Value<'a> {
        let path = self.tape.buffer.paths.ancestor(entries[0].path, self.depth);
        Value { tape: self.tape, entries, path, store: self.store }
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Value<'a>> {
        for _ in 0..n {
            self.entries = &self.entries[split_values(self.entries, self.depth).next()?.len()..];
        }
        let entries = split_values(self.entries, self.depth).next()?;
        self.entries = &self.entries[entries.len()..];
        Some(self.value(entries))
    }

    #[inline]
    fn count(self) -> usize {
        self.entries.iter().filter(|entry| entry.kept() <= self.depth).count()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.entries.len().min(1), Some(self.entries.len()))
    }
}

impl DoubleEndedIterator for Values<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        let start = self.entries.iter().rposition(|entry| entry.kept() <= self.depth)?;
        let last = self.entries.split_off(start..)?;
        Some(self.value(last))
    }
}

impl FusedIterator for Values<'_> {}

impl std::fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl std::fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(key) = self.key() {
            write!(f, "{key:?}: ")?;
        }
        self.item().fmt(f)
    }
}
