//! How a value is held while a record is transformed.

use crate::tape::{PathId, Tag};

/// A value, as its index among those of the record. Two equal handles are one shared value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Val(pub(super) u32);

/// What a value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    False,
    True,
    String,
    Number,
    Object,
    List,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Value {
    pub kind: Kind,
    pub body: Body,
}

/// Where a value's content is.
#[derive(Debug, Clone, Copy)]
pub(super) enum Body {
    /// The kind says it all.
    Keyword,
    /// A scalar of the input, by the index of its entry.
    Leaf(u32),
    /// A string of the input that has escapes, once a function has needed its content. That is in the side buffer.
    Decoded {
        leaf: u32,
        content: Bounds,
    },
    /// A part of a string in the input that has no escapes.
    Excerpt(Bounds),
    /// A made string's content in the side buffer, not yet escaped.
    Text(Bounds),
    /// A number in the side buffer that must keep its text.
    Spelled(Tag, Bounds),
    /// Computed numbers get a text when they are written. A long stays one whatever its size.
    Int(i32),
    Long(i64),
    Double(f64),
    /// A container of the input that nothing has looked into: its path, and the indices of its leaves.
    Closed {
        path: PathId,
        leaves: Bounds,
        was_written: bool,
    },
    /// A container whose children are listed, by the index of its node.
    Open(u32),
}

/// A range that takes eight bytes and can be copied.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bounds {
    pub start: u32,
    pub end: u32,
}

impl Bounds {
    #[inline(always)]
    pub fn new(range: std::ops::Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Kind {
    #[inline(always)]
    pub(super) fn of(tag: Tag) -> Self {
        match tag {
            Tag::String | Tag::Escaped => Self::String,
            Tag::Integer | Tag::Fraction | Tag::Scientific => Self::Number,
            Tag::Null => Self::Null,
            Tag::False => Self::False,
            Tag::True => Self::True,
            Tag::EmptyObject => Self::Object,
            Tag::EmptyList => Self::List,
        }
    }

    #[inline(always)]
    pub(super) fn is_container(self) -> bool {
        matches!(self, Self::Object | Self::List)
    }
}
