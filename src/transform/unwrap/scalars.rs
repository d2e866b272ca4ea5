//! Makes plain numbers and times of the leaves inside wrappers.

use super::MADE_STRINGS;
use crate::append::Appender;
use crate::tape::number::{self, MAX_LEN, Parts};
use crate::tape::{Entry, Forms, Number, Tag, Timestamp, flag, unescape};
use crate::transform::path_counts::PathCounts;

/// Offsets into the side buffer have 32 bits, and no text that is made here is longer than a number may be.
const FULL_SIDE: usize = u32::MAX as usize - MAX_LEN;

/// Each method gives a leaf for the same place, or `None` if the leaf holds no such value.
pub(super) struct Scalars<'a> {
    text: &'a [u8],
    side: &'a mut Vec<u8>,
    scratch: Vec<u8>,
}

impl<'a> Scalars<'a> {
    pub fn new(text: &'a [u8], side: &'a mut Vec<u8>) -> Self {
        Self { text, side, scratch: Vec::new() }
    }

    /// A string's content, or a number's text.
    #[inline]
    pub fn content(&mut self, leaf: &Entry) -> &[u8] {
        let source = if leaf.has(flag::MADE) { &self.side[..] } else { self.text };
        if leaf.tag() != Tag::Escaped {
            return &source[leaf.range()];
        }
        self.scratch.clear();
        unescape::append(source, leaf.range(), &mut Appender::new(&mut self.scratch));
        &self.scratch
    }

    /// The number with the same text as a string.
    #[inline]
    pub fn number(&mut self, string: &Entry) -> Option<Entry> {
        let content = string.tag().is_string().then(|| self.content(string))?;
        let tag = number::tag_of(content)?;
        if string.tag() == Tag::String {
            return Some(
                Entry::new(tag, string.kept(), string.path, string.range()).with_flags(string.flags() & flag::MADE),
            );
        }
        let content = content.to_vec();
        self.made(string, tag, &content)
    }

    /// `-0` is a float.
    pub fn integer(&mut self, string: &Entry) -> Option<Entry> {
        self.number(string).filter(|number| number.tag() == Tag::Integer && self.content(number) != b"-0")
    }

    /// A double keeps its text, unless that would be read as an integer or a decimal: `1`, or one of 20 digits.
    pub fn double(&mut self, string: &Entry) -> Option<Entry> {
        let number = self.number(string)?;
        let text = self.content(&number);
        if number.tag() != Tag::Integer && matches!(number::parse(text)?, Number::Float(_)) {
            return Some(number);
        }
        let (double, mut buffer) =
            (Some(number::nearest_double(text)).filter(|it| it.is_finite())?, zmij::Buffer::new());
        let shortest = buffer.format(double).as_bytes();
        self.made(string, number::tag_of(shortest)?, shortest)
    }

    /// NaN or an infinity.
    pub fn non_finite(&self, string: &Entry) -> Option<Entry> {
        let source = if string.has(flag::MADE) { &self.side[..] } else { self.text };
        let is_one =
            string.tag() == Tag::String && matches!(&source[string.range()], b"NaN" | b"Infinity" | b"-Infinity");
        is_one.then(|| string.with_tag(Tag::Scientific))
    }

    /// A decimal number. A plain number of 16 or 17 digits means its nearest double, which a decimal does not, so one
    /// that would not come back from that double stays a string, and is counted at the leaf's path.
    #[inline]
    pub fn decimal(&mut self, string: &Entry, counts: &mut PathCounts) -> Option<Entry> {
        let number = self.number(string)?;
        let text = self.content(&number);
        if text.len() > number::KEPT_DIGITS && number.tag() != Tag::Integer {
            let parts = Parts::of(text).filter(|parts| parts.power().is_some())?;
            if let Number::Float(double) = number::parse(text)?
                && !parts.exact().is_printed_by(double)
            {
                counts.add(string.path, &MADE_STRINGS);
                return Some(*string);
            }
        }
        Some(number)
    }

    /// The time that is an integer's milliseconds after 1970.
    pub fn time_of_millis(&mut self, integer: &Entry) -> Option<Entry> {
        let Number::Int(millis) = number::parse(self.content(integer))? else { return None };
        self.made_time(integer, Timestamp::from_unix(millis.into(), 3)?)
    }

    /// The time in a string, in UTC.
    pub fn time_of_text(&mut self, string: &Entry) -> Option<Entry> {
        let content = string.tag().is_string().then(|| self.content(string))?;
        if content.ends_with(b"Z") && Timestamp::parse(content, Forms::Strict).is_some() {
            return Some(*string);
        }
        let time = Timestamp::parse(content, Forms::Hinted)?.at_offset(Some(0)).filter(Timestamp::is_real)?;
        self.made_time(string, time)
    }

    fn made_time(&mut self, old: &Entry, time: Timestamp) -> Option<Entry> {
        let (text, len) = time.text();
        self.made(old, Tag::String, &text[..len])
    }

    fn made(&mut self, old: &Entry, tag: Tag, text: &[u8]) -> Option<Entry> {
        let start = Some(self.side.len()).filter(|&len| len <= FULL_SIDE)?;
        self.side.extend_from_slice(text);
        Some(Entry::new(tag, old.kept(), old.path, start..self.side.len()).with_flags(flag::MADE))
    }
}
