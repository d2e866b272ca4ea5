//! How a value is held while a record is transformed.

use crate::tape::{PathId, Tag};

/// A handle to a value: a scalar on the tape, or else one of the record's [`Value`]s. Two equal handles are one shared
/// value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Val(pub(super) u32);

impl Val {
    /// A tape has under 4 GiB of text, and so fewer leaves than this.
    const ON_TAPE: u32 = 1 << 31;

    #[inline(always)]
    pub(super) fn of_leaf(index: usize) -> Self {
        Self(index as u32 | Self::ON_TAPE)
    }

    /// The index of its entry, if it is a scalar on the tape.
    #[inline(always)]
    pub(super) fn leaf(self) -> Option<usize> {
        self.0.checked_sub(Self::ON_TAPE).map(|index| index as usize)
    }
}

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

/// A container, or a scalar that is not simply on the tape.
#[derive(Debug, Clone, Copy)]
pub(super) struct Value {
    pub kind: Kind,
    pub body: Body,
}

/// Where a value's content is.
#[derive(Debug, Clone, Copy)]
pub(super) enum Body {
    /// The kind says it all: a null, a boolean or an empty container.
    Keyword,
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

    /// The tag of the value of this kind that has no content.
    #[inline]
    pub(super) fn keyword(self) -> Tag {
        match self {
            Self::False => Tag::False,
            Self::True => Tag::True,
            Self::Object => Tag::EmptyObject,
            Self::List => Tag::EmptyList,
            Self::Null | Self::String | Self::Number => Tag::Null,
        }
    }

    #[inline(always)]
    pub(super) fn is_container(self) -> bool {
        matches!(self, Self::Object | Self::List)
    }
}
