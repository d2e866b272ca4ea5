//! The hints that change a value's type.

use std::ops::Range;

use crate::append::Appender;
use crate::tape::number::{self, Parts};
use crate::tape::{ColumnHint, Entry, Exact, Forms, Number, Tag, Timestamp, TimestampCache, flag, unescape};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cast {
    String,
    Number,
    Int,
    Float,
    Bool,
    Datetime,
    UnixSeconds,
    UnixMillis,
    UnixMicros,
    UnixNanos,
}

impl Cast {
    pub const ALL: [Self; 10] = [
        Self::String,
        Self::Number,
        Self::Int,
        Self::Float,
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
            Self::Float => "float",
            Self::Bool => "bool",
            Self::Datetime => "datetime",
            Self::UnixSeconds => "unix_seconds",
            Self::UnixMillis => "unix_milli_seconds",
            Self::UnixMicros => "unix_micro_seconds",
            Self::UnixNanos => "unix_nano_seconds",
        }
    }

    pub fn column(self) -> ColumnHint {
        match self {
            Self::String => ColumnHint::String,
            Self::Number | Self::Float => ColumnHint::Float,
            Self::Int => ColumnHint::Int,
            Self::Bool => ColumnHint::Bool,
            Self::Datetime | Self::UnixSeconds | Self::UnixMillis | Self::UnixMicros => ColumnHint::Time,
            Self::UnixNanos => ColumnHint::NanoTime,
        }
    }

    /// The leaves with a text of this length that fit as they are, so that [`Caster::cast`] need not see them.
    pub fn leaves_alone(self, length: Length) -> &'static [Tag] {
        match (self, length) {
            (Self::String, Length::Two | Length::Short) => &[Tag::Null, Tag::String, Tag::Escaped],
            (Self::Number, _) => &[Tag::Null, Tag::Integer, Tag::Fraction, Tag::Scientific],
            (Self::Int, Length::Short | Length::Long) => &[Tag::Null, Tag::Integer],
            (Self::Float, Length::Short) => &[Tag::Null, Tag::Fraction],
            (Self::Bool, _) => &[Tag::Null, Tag::True, Tag::False],
            _ => &[Tag::Null],
        }
    }

    /// The time that the number `source[range]` counts to, unless that is finer than nanoseconds.
    #[inline]
    fn unix_time(self, tag: Tag, source: &[u8], range: Range<usize>) -> Option<Timestamp> {
        let digits = match self {
            Self::UnixSeconds => 0,
            Self::UnixMillis => 3,
            Self::UnixMicros => 6,
            Self::UnixNanos => 9,
            _ => return None,
        };
        if let Number::Int(count) = number::decode(tag, source, range.clone()) {
            return Timestamp::from_unix(count.into(), digits);
        }
        let exact = Exact::of(&source[range]).filter(|exact| exact.digit_count() <= 38)?;
        let places = u8::try_from(-exact.power.min(0)).ok().filter(|&places| places <= 9 - digits)?;
        let scale = 10i128.checked_pow(exact.power.max(0).try_into().ok()?)?;
        let count = (number::value_of(exact.head, exact.tail) as i128).checked_mul(scale)?;
        Timestamp::from_unix(if exact.negative { -count } else { count }, digits + places)
    }
}

/// Changes leaves in place. The text of those that need a new one goes into `side`.
pub(super) struct Caster<'a> {
    text: &'a [u8],
    pub side: &'a mut Vec<u8>,
    scratch: Vec<u8>,
    storable_minute: TimestampCache<()>,
}

impl<'a> Caster<'a> {
    pub fn new(text: &'a [u8], side: &'a mut Vec<u8>) -> Self {
        Self { text, side, scratch: Vec::new(), storable_minute: TimestampCache::EMPTY }
    }

    /// Gives `None`, and changes nothing, if the leaf does not fit.
    #[inline(always)]
    pub fn cast(&mut self, cast: Cast, leaf: &mut Entry) -> Option<()> {
        if cast == Cast::String && leaf.tag().is_number() {
            *leaf = leaf.with_tag(Tag::String);
        } else if cast == Cast::String && leaf.tag().is_string() {
            *leaf = leaf.with_flags(u8::from(may_be_time(leaf, self.text)) * flag::NEVER_TIME);
        } else if leaf.tag().is_string() {
            self.cast_string(cast, leaf)?;
        } else {
            self.cast_other(cast, leaf)?;
        }
        Some(())
    }

    #[inline(never)]
    fn cast_string(&mut self, cast: Cast, leaf: &mut Entry) -> Option<()> {
        let Self { text, side, scratch, storable_minute } = self;
        let (source, is_escaped) = (if leaf.has(flag::MADE) { &side[..] } else { *text }, leaf.tag() == Tag::Escaped);
        if is_escaped {
            scratch.clear();
            unescape::append(source, leaf.range(), &mut Appender::new(scratch));
        }
        let content = if is_escaped { &scratch[..] } else { &source[leaf.range()] };
        match cast {
            Cast::Bool => *leaf = bool_of(leaf, content, [b"false", b"true"])?,
            Cast::Number | Cast::Int => {
                let fits = if cast == Cast::Int { is_integer } else { is_in_range };
                let tag = number::tag_of(content).filter(|&tag| fits(tag, content))?;
                *leaf = if is_escaped { made(leaf, tag, scratch, side) } else { leaf.with_tag(tag) };
            }
            Cast::Float => {
                let tag = number::tag_of(content)?;
                *leaf = made_float(leaf, nearest_double(tag, content, 0..content.len())?, side)?;
            }
            Cast::Datetime => {
                match storable_minute.parse(content, Forms::Strict, |time| time.is_real_in_utc().then_some(())) {
                    Some(_) => *leaf = leaf.with_flags(flag::TIME),
                    None => {
                        *leaf = made_time(
                            leaf,
                            Timestamp::parse(content, Forms::Hinted).filter(Timestamp::is_real_in_utc)?,
                            side,
                        )
                    }
                }
            }
            _ => *leaf = made_time(leaf, cast.unix_time(number::tag_of(content)?, content, 0..content.len())?, side),
        }
        Some(())
    }

    #[inline(never)]
    fn cast_other(&mut self, cast: Cast, leaf: &mut Entry) -> Option<()> {
        let (tag, source) = (leaf.tag(), if leaf.has(flag::MADE) { &self.side[..] } else { self.text });
        match (cast, tag) {
            (_, Tag::Null) | (Cast::Bool, Tag::True | Tag::False) => {}
            (Cast::Number, _) if tag.is_number() => {}
            (Cast::Int, Tag::Integer) => is_integer(tag, &source[leaf.range()]).then_some(())?,
            (Cast::String, Tag::True) => *leaf = made(leaf, Tag::String, b"true", self.side),
            (Cast::String, Tag::False) => *leaf = made(leaf, Tag::String, b"false", self.side),
            (Cast::Int, Tag::True) => *leaf = made(leaf, Tag::Integer, b"1", self.side),
            (Cast::Int, Tag::False) => *leaf = made(leaf, Tag::Integer, b"0", self.side),
            (Cast::Bool, Tag::Integer) => *leaf = bool_of(leaf, &source[leaf.range()], [b"0", b"1"])?,
            (Cast::Float, _) if tag.is_number() => match number::decode(tag, source, leaf.range()) {
                Number::Float(_) => {}
                _ => *leaf = made_float(leaf, nearest_double(tag, source, leaf.range())?, self.side)?,
            },
            _ if tag.is_number() => *leaf = made_time(leaf, cast.unix_time(tag, source, leaf.range())?, self.side),
            _ => return None,
        }
        Some(())
    }
}

/// What the length of a leaf's text rules out.
#[derive(Clone, Copy)]
pub(super) enum Length {
    /// That of `-0`, which looks like an integer and is none.
    Two,
    /// Too short for a date.
    Short,
    Long,
}

impl Length {
    pub const ALL: [Self; 3] = [Self::Two, Self::Short, Self::Long];

    /// The place of a leaf's length in [`Self::ALL`].
    #[inline(always)]
    pub fn index_of(leaf: &Entry) -> usize {
        let len = leaf.end.wrapping_sub(leaf.start);
        usize::from(len != 2) + usize::from(len as usize >= "YYYY-MM-DD".len())
    }
}

/// Whether a string could be a date or a time. A flag about times would only slow down the writing of others.
#[inline(always)]
pub(super) fn may_be_time(string: &Entry, text: &[u8]) -> bool {
    !string.is_plain(Tag::String) || text.get(string.start as usize + "YYYY".len()) == Some(&b'-')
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
fn bool_of(leaf: &Entry, text: &[u8], [no, yes]: [&[u8]; 2]) -> Option<Entry> {
    let tag = if text == yes { Tag::True } else { Tag::False };
    (text == yes || text == no).then(|| Entry::new(tag, leaf.kept(), leaf.path, 0..0).with_flags(flag::MADE))
}

/// A leaf in the place of `old`, with a text that needs no escapes.
#[inline(always)]
fn made(old: &Entry, tag: Tag, text: &[u8], side: &mut Vec<u8>) -> Entry {
    side.extend_from_slice(text);
    Entry::new(tag, old.kept(), old.path, side.len() - text.len()..side.len()).with_flags(flag::MADE)
}

#[inline]
fn made_time(old: &Entry, time: Timestamp, side: &mut Vec<u8>) -> Entry {
    let (text, len) = time.text();
    made(old, Tag::String, &text[..len], side).with_flags(flag::TIME)
}

/// `None` beyond the range of normal doubles, where a number's text would be read as a decimal again.
fn made_float(old: &Entry, double: f64, side: &mut Vec<u8>) -> Option<Entry> {
    let mut buffer = zmij::Buffer::new();
    let text = (double.is_normal() || double == 0.0).then(|| buffer.format_finite(double))?.as_bytes();
    Some(made(old, number::tag_of(text)?, text, side))
}

/// `None` for a number that is too small to tell from zero.
fn nearest_double(tag: Tag, source: &[u8], range: Range<usize>) -> Option<f64> {
    match number::decode(tag, source, range.clone()) {
        Number::Int(int) => Some(int as f64),
        Number::Float(double) => Some(double),
        Number::BigInt | Number::Decimal => {
            Some(number::nearest_double(&source[range])).filter(|&double| double != 0.0)
        }
    }
}
