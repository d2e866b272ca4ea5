//! The hints that change a value's type.

use crate::append::Appender;
use crate::tape::number::{self, Parts};
use crate::tape::{Entry, Forms, Number, Tag, Timestamp, flag, unescape};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cast {
    String,
    Number,
    Int,
    Bool,
    Datetime,
    UnixSeconds,
    UnixMillis,
    UnixMicros,
    UnixNanos,
}

impl Cast {
    pub const ALL: [Self; 9] = [
        Self::String,
        Self::Number,
        Self::Int,
        Self::Bool,
        Self::Datetime,
        Self::UnixSeconds,
        Self::UnixMillis,
        Self::UnixMicros,
        Self::UnixNanos,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Int => "int",
            Self::Bool => "bool",
            Self::Datetime => "datetime",
            Self::UnixSeconds => "unix_seconds",
            Self::UnixMillis => "unix_milli_seconds",
            Self::UnixMicros => "unix_micro_seconds",
            Self::UnixNanos => "unix_nano_seconds",
        }
    }

    /// The leaves that fit as they are, and that [`apply`](Self::apply) need not see.
    pub fn leaves_alone(self) -> &'static [Tag] {
        match self {
            Self::Number => &[Tag::Null, Tag::Integer, Tag::Fraction, Tag::Scientific],
            Self::Bool => &[Tag::Null, Tag::True, Tag::False],
            _ => &[Tag::Null],
        }
    }

    /// What becomes of a leaf, or `None` if it does not fit. A text that is new goes into `side`.
    #[inline(always)]
    pub fn apply(self, leaf: Entry, text: &[u8], side: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Option<Entry> {
        let (tag, source) = (leaf.tag(), if leaf.has(flag::MADE) { &side[..] } else { text });
        match (self, tag) {
            (_, Tag::Null) | (Self::Bool, Tag::True | Tag::False) => Some(leaf),
            (Self::String, Tag::String | Tag::Escaped) => {
                Some(leaf.with_flags(u8::from(may_be_time(&leaf)) * flag::NEVER_TIME))
            }
            (Self::String, Tag::Integer | Tag::Fraction | Tag::Scientific) => Some(leaf.with_tag(Tag::String)),
            (Self::String, Tag::True) => Some(made(leaf, Tag::String, b"true", side)),
            (Self::String, Tag::False) => Some(made(leaf, Tag::String, b"false", side)),
            (Self::Int, Tag::True) => Some(made(leaf, Tag::Integer, b"1", side)),
            (Self::Int, Tag::False) => Some(made(leaf, Tag::Integer, b"0", side)),
            (Self::Int, Tag::Integer) => is_integer(tag, &source[leaf.range()]).then_some(leaf),
            (Self::Number, Tag::Integer | Tag::Fraction | Tag::Scientific) => Some(leaf),
            (Self::Bool, Tag::Integer) => bool_of(leaf, &source[leaf.range()], [b"0", b"1"]),
            (_, Tag::Integer) => self.unix_time(source, leaf).map(|time| made_time(leaf, time, side)),
            (_, Tag::String | Tag::Escaped) => self.apply_to_string(leaf, text, side, scratch),
            _ => None,
        }
    }

    #[inline]
    fn apply_to_string(self, leaf: Entry, text: &[u8], side: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Option<Entry> {
        let (source, is_escaped) = (if leaf.has(flag::MADE) { &side[..] } else { text }, leaf.tag() == Tag::Escaped);
        if is_escaped {
            scratch.clear();
            unescape::append(source, leaf.range(), &mut Appender::new(scratch));
        }
        let content = if is_escaped { &scratch[..] } else { &source[leaf.range()] };
        match self {
            Self::Bool => bool_of(leaf, content, [b"false", b"true"]),
            Self::Number | Self::Int => {
                let fits =
                    |&tag: &Tag| if self == Self::Int { is_integer(tag, content) } else { is_in_range(tag, content) };
                let tag = number::tag_of(content).filter(fits)?;
                Some(if is_escaped { made(leaf, tag, scratch, side) } else { leaf.with_tag(tag) })
            }
            Self::Datetime if Timestamp::parse(content, Forms::Strict).is_some_and(is_storable) => {
                Some(leaf.with_flags(flag::TIME))
            }
            Self::Datetime => {
                let time = Timestamp::parse(content, Forms::Hinted).filter(|&time| is_storable(time))?;
                Some(made_time(leaf, time, side))
            }
            _ => None,
        }
    }

    #[inline]
    fn unix_time(self, source: &[u8], integer: Entry) -> Option<Timestamp> {
        let digits = match self {
            Self::UnixSeconds => 0,
            Self::UnixMillis => 3,
            Self::UnixMicros => 6,
            Self::UnixNanos => 9,
            _ => return None,
        };
        let count = match number::decode(Tag::Integer, source, integer.range()) {
            Number::Int(count) => count.into(),
            Number::BigInt => str::from_utf8(&source[integer.range()]).ok()?.parse().ok()?,
            Number::Float(_) | Number::Decimal => return None,
        };
        Timestamp::from_unix(count, digits)
    }
}

/// Whether a leaf is a string that is as long as a date. A flag about times would only slow down the writing of others.
#[inline(always)]
pub(super) fn may_be_time(leaf: &Entry) -> bool {
    leaf.tag().is_string() & (leaf.range().len() >= "YYYY-MM-DD".len())
}

/// `-0` is a float.
#[inline(always)]
fn is_integer(tag: Tag, text: &[u8]) -> bool {
    tag == Tag::Integer && text != b"-0"
}

/// No format can hold an exponent of more than 64 bits.
fn is_in_range(tag: Tag, text: &[u8]) -> bool {
    tag != Tag::Scientific || Parts::of(text).is_some_and(|parts| parts.power().is_some())
}

#[inline(always)]
fn bool_of(leaf: Entry, text: &[u8], [no, yes]: [&[u8]; 2]) -> Option<Entry> {
    let tag = if text == yes { Tag::True } else { Tag::False };
    (text == yes || text == no).then(|| Entry::new(tag, leaf.kept(), leaf.path, 0..0).with_flags(flag::MADE))
}

/// A leaf in the place of `old`, with a text that needs no escapes.
#[inline(always)]
fn made(old: Entry, tag: Tag, text: &[u8], side: &mut Vec<u8>) -> Entry {
    side.extend_from_slice(text);
    Entry::new(tag, old.kept(), old.path, side.len() - text.len()..side.len()).with_flags(flag::MADE)
}

#[inline]
fn made_time(old: Entry, time: Timestamp, side: &mut Vec<u8>) -> Entry {
    let (text, len) = time.text();
    made(old, Tag::String, &text[..len], side).with_flags(flag::TIME)
}

/// Times are stored in UTC, where the year must be from 1 to 9999 too.
#[inline(always)]
fn is_storable(time: Timestamp) -> bool {
    (2..9999).contains(&time.year) || time.at_offset(Some(0)).is_some_and(|utc| utc.is_real())
}
