//! A cursor for reading a tape.

use super::buffer::{Entry, Tag, TapeRef};

/// One value on a [`Tape`](super::Tape). It is cheap to copy, and prints as compact JSON.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) tape: TapeRef<'a>,
    /// All of the value's entries.
    pub(crate) entries: &'a [Entry],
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
        let entry = &self.entries[0];
        match entry.tag {
            Tag::Null | Tag::End => Item::Null,
            Tag::False => Item::Bool(false),
            Tag::True => Item::Bool(true),
            Tag::Int => Item::Int(entry.value as i64),
            Tag::Float => Item::Float(f64::from_bits(entry.value)),
            Tag::BigInt => Item::BigInt(self.tape.str(entry)),
            Tag::Decimal => Item::Decimal(self.tape.str(entry)),
            Tag::String | Tag::Escaped => Item::String(self.tape.str(entry)),
            Tag::Object => Item::Object(self.children()),
            Tag::List => Item::List(self.children()),
        }
    }

    /// The value's key, if it is a member of an object.
    pub fn key(self) -> Option<&'a str> {
        self.tape.buffer.paths.name(self.entries[0].path)
    }

    /// An object's members or an array's elements. Other values have none.
    pub fn children(self) -> Values<'a> {
        Values { tape: self.tape, entries: self.entries.get(1..self.entries.len() - 1).unwrap_or_default() }
    }

    /// The last member with this key, if the value is an object that has one.
    pub fn get(self, key: &str) -> Option<Self> {
        self.children().filter(|member| member.key() == Some(key)).last()
    }

    /// The content of a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Item::String(text) = self.item() { Some(text) } else { None }
    }

    /// The value of an integer that fits.
    pub fn as_i64(self) -> Option<i64> {
        if let Item::Int(int) = self.item() { Some(int) } else { None }
    }

    /// A number exactly as it was written.
    pub fn number_text(self) -> Option<&'a str> {
        let entry = &self.entries[0];
        matches!(entry.tag, Tag::Int | Tag::Float | Tag::BigInt | Tag::Decimal).then(|| self.tape.str(entry))
    }
}

/// An iterator over the records of a tape, or the children of a container.
#[derive(Clone)]
pub struct Values<'a> {
    tape: TapeRef<'a>,
    entries: &'a [Entry],
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let entries = self.entries.split_off(..self.entries.first()?.span())?;
        Some(Value { tape: self.tape, entries })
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

impl<'a> TapeRef<'a> {
    /// The records.
    pub fn values(self) -> Values<'a> {
        Values { tape: self, entries: &self.buffer.entries }
    }
}
