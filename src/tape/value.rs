//! A cursor for reading a tape.

use std::ops::Range;
use std::sync::OnceLock;

use super::buffer::TapeRef;
use super::entry::{Entry, Tag, split_values};
use super::number::Number;
use super::paths::PathId;

/// One value on a [`Tape`](super::Tape). It is cheap to copy, and prints as compact JSON.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) tape: TapeRef<'a>,
    /// The value's leaves, and its own path, with which all of theirs start.
    pub(crate) entries: &'a [Entry],
    pub(crate) path: PathId,
    strings: &'a DecodedStrings,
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
            let is_object = children.clone().next().is_some_and(|first| first.key().is_some());
            return if is_object { Item::Object(children) } else { Item::List(children) };
        };
        match leaf.tag() {
            Tag::Null => Item::Null,
            Tag::False => Item::Bool(false),
            Tag::True => Item::Bool(true),
            Tag::String => Item::String(self.spelling(leaf)),
            Tag::Escaped => Item::String(self.strings.content(self.tape, leaf)),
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
    pub fn key(self) -> Option<&'a str> {
        self.tape.buffer.paths.name(self.path)
    }

    /// An object's members or an array's elements. Other values have none.
    pub fn children(self) -> Values<'a> {
        let entries = if self.leaf().is_some() { &[] } else { self.entries };
        Values { tape: self.tape, entries, depth: self.tape.buffer.paths.depth(self.path) + 1, strings: self.strings }
    }

    /// The last member with this key, if the value is an object that has one.
    pub fn get(self, key: &str) -> Option<Self> {
        self.children().filter(|member| member.key() == Some(key)).last()
    }

    /// The content of a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Item::String(text) = self.leaf().map(|_| self.item())? { Some(text) } else { None }
    }

    /// The value of an integer that fits.
    pub fn as_i64(self) -> Option<i64> {
        if let Item::Int(int) = self.leaf().map(|_| self.item())? { Some(int) } else { None }
    }

    /// A number exactly as it was written.
    pub fn number_text(self) -> Option<&'a str> {
        self.leaf().filter(|leaf| leaf.tag().is_number()).map(|leaf| self.spelling(leaf))
    }

    /// The value's entry, unless it is a container with something in it.
    #[inline]
    pub(crate) fn leaf(self) -> Option<&'a Entry> {
        self.entries.first().filter(|first| first.path == self.path)
    }

    fn spelling(self, leaf: &Entry) -> &'a str {
        simdutf8::basic::from_utf8(self.tape.spelling(leaf)).unwrap_or("\u{FFFD}")
    }
}

/// An iterator over the records of a tape, or the children of a container.
#[derive(Clone)]
pub struct Values<'a> {
    tape: TapeRef<'a>,
    entries: &'a [Entry],
    /// How many containers are around each.
    depth: usize,
    strings: &'a DecodedStrings,
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let entries = split_values(self.entries, self.depth).next()?;
        self.entries = &self.entries[entries.len()..];
        let path = self.tape.buffer.paths.ancestor(entries[0].path, self.depth);
        Some(Value { tape: self.tape, entries, path, strings: self.strings })
    }
}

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

/// A home for the content of strings with escapes, so that a [`Value`] can lend it. All are decoded when the first is
/// asked for.
#[derive(Debug, Clone, Default)]
pub(crate) struct DecodedStrings {
    /// It serves the entries from this one on.
    first_entry: usize,
    /// The contents, and for each the index of its entry and its range.
    decoded: OnceLock<(String, Vec<Decoded>)>,
}

type Decoded = (usize, Range<usize>);

impl DecodedStrings {
    pub fn from_entry(first_entry: usize) -> Self {
        Self { first_entry, decoded: OnceLock::new() }
    }

    /// The records of `tape` that it serves. It must be used for no other.
    pub fn values<'a>(&'a self, tape: TapeRef<'a>) -> Values<'a> {
        Values { tape, entries: &tape.buffer.entries[self.first_entry..], depth: 0, strings: self }
    }

    fn content(&self, tape: TapeRef<'_>, entry: &Entry) -> &str {
        let entries = &tape.buffer.entries[self.first_entry..];
        let (contents, ranges) = self.decoded.get_or_init(|| {
            let (mut contents, mut ranges, mut scratch) = (String::new(), Vec::new(), Vec::new());
            for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.tag() == Tag::Escaped) {
                let start = contents.len();
                contents += simdutf8::basic::from_utf8(tape.content(entry, &mut scratch)).unwrap_or("\u{FFFD}");
                ranges.push((index, start..contents.len()));
            }
            (contents, ranges)
        });
        let index = (std::ptr::from_ref(entry).addr() - entries.as_ptr().addr()) / size_of::<Entry>();
        &contents[ranges[ranges.partition_point(|&(other, _)| other < index)].1.clone()]
    }
}
