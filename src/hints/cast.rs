//! The hints that change a value's type.

use crate::legacy::{Entry, Forms, Tag, TapeBuffer, TapeRef, Timestamp, flag, number};
use crate::tape::number::Parts;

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

    /// The most that one cast adds to the side buffer.
    pub const MOST_SIDE_BYTES: usize = 35;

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

    /// The values, besides null, that have the type already.
    pub fn leaves(self) -> &'static [Tag] {
        match self {
            Self::String => &[Tag::String, Tag::Escaped],
            Self::Number => &[Tag::Int, Tag::BigInt, Tag::Float, Tag::Decimal],
            Self::Int => &[Tag::Int, Tag::BigInt],
            Self::Bool => &[Tag::True, Tag::False],
            _ => &[],
        }
    }

    /// What becomes of an entry that is none that it [`leaves`](Self::leaves), or `None` if that does not fit.
    #[inline(always)]
    pub fn apply(self, entry: Entry, text: &[u8], tape: &mut TapeBuffer) -> Option<Entry> {
        // A number's text can stay where it is.
        if self == Self::String && matches!(entry.tag, Tag::Int | Tag::Float | Tag::BigInt | Tag::Decimal) {
            let tag = if entry.flags & flag::MADE == 0 { Tag::String } else { Tag::Escaped };
            return Some(Entry { tag, value: u64::from(entry.start) | u64::from(entry.len) << 32, ..entry });
        }
        let is_string = matches!(entry.tag, Tag::String | Tag::Escaped);
        let content = is_string.then(|| TapeRef { text, buffer: tape }.content(&entry));
        let bool = |is_true| Entry { tag: if is_true { Tag::True } else { Tag::False }, flags: flag::MADE, ..entry };
        let (int, unix) = (i128::from(entry.value as i64), Timestamp::from_unix);
        let time = match (self, entry.tag, content) {
            (Self::String, Tag::True, _) => return Some(tape.made_string(entry.path, "true")),
            (Self::String, Tag::False, _) => return Some(tape.made_string(entry.path, "false")),
            (Self::Int, Tag::True | Tag::False, _) => {
                let (start, int) = (tape.side.len(), u8::from(entry.tag == Tag::True));
                tape.side.push(b'0' + int);
                return Some(Entry { flags: flag::MADE, ..Entry::new(Tag::Int, entry.path, start, 1, int.into()) });
            }
            (Self::Number | Self::Int, _, Some(content)) => {
                let fits = |&(tag, _): &(Tag, u64)| match tag {
                    Tag::Float => self == Self::Number,
                    Tag::Decimal => {
                        self == Self::Number && Parts::of(content).is_some_and(|parts| parts.power().is_some())
                    }
                    _ => true,
                };
                let (tag, value) = number::parse(content).filter(fits)?;
                return Some(match entry.tag {
                    Tag::String => Entry { tag, value, ..entry },
                    _ => Entry {
                        tag,
                        flags: flag::MADE,
                        start: entry.value as u32,
                        len: content.len() as u32,
                        value,
                        ..entry
                    },
                });
            }
            (Self::Bool, _, Some(word @ (b"true" | b"false"))) => return Some(bool(word == b"true")),
            (Self::Bool, Tag::Int, _) if entry.value <= 1 => return Some(bool(entry.value == 1)),
            (Self::Datetime, _, Some(content)) => {
                if Timestamp::parse(content, Forms::Strict).is_some_and(is_storable) {
                    return Some(Entry { flags: entry.flags | flag::TIME, ..entry });
                }
                Timestamp::parse(content, Forms::Hinted).filter(|&time| is_storable(time))
            }
            (Self::UnixSeconds, Tag::Int, _) => unix(int, 0),
            (Self::UnixMillis, Tag::Int, _) => unix(int, 3),
            (Self::UnixMicros, Tag::Int, _) => unix(int, 6),
            (Self::UnixNanos, Tag::Int, _) => unix(int, 9),
            (Self::UnixNanos, Tag::BigInt, _) => unix(TapeRef { text, buffer: tape }.str(&entry).parse().ok()?, 9),
            _ => None,
        };
        let (bytes, len) = time?.text();
        // SAFETY: a timestamp's text is ASCII.
        let made = tape.made_string(entry.path, unsafe { str::from_utf8_unchecked(&bytes[..len]) });
        Some(Entry { flags: made.flags | flag::TIME, ..made })
    }
}

/// Times are stored in UTC, where the year must be from 1 to 9999 too.
#[inline(always)]
fn is_storable(time: Timestamp) -> bool {
    (2..9999).contains(&time.year) || time.at_offset(Some(0)).is_some_and(|utc| utc.is_real())
}
