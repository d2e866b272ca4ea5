//! How a tape is stored. `docs/tape.md` specifies it by example.

use crate::tape::PathId;
use crate::tape::Paths;

/// What an entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Tag {
    /// A string whose text is its content. It is never [`flag::MADE`].
    String,
    /// A string whose content is in the side buffer: `value` holds the offset and, above bit 32, the length.
    Escaped,
    /// `value` is an `i64`.
    Int,
    /// `value` is the bits of an `f64`.
    Float,
    /// An integer beyond `i64`, known by its text.
    BigInt,
    /// A number with a fraction or exponent that no double stands for, known by its text.
    Decimal,
    Null,
    False,
    True,
    /// `value` is the number of entries from this one to its `End`.
    Object,
    /// As `Object`.
    List,
    /// Closes a container, and has its path.
    End,
}

/// Marks that hints and transforms leave on an entry. The parsers set only `MADE`.
pub(crate) mod flag {
    /// The value has no text in the input. A number's text is then in the side buffer; a string has none.
    pub const MADE: u8 = 1 << 0;
    /// The string stays a string, even if it looks like a time.
    pub const NEVER_TIME: u8 = 1 << 1;
    /// A hint made the string a timestamp, and its content is in the strict form.
    pub const TIME: u8 = 1 << 2;
    /// The value stays out of the sparse index.
    pub const UNINDEXED: u8 = 1 << 3;
}

/// One value, or the end of a container. A member's key is the last step of its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Entry {
    pub tag: Tag,
    pub flags: u8,
    pub path: PathId,
    /// The value's text, without the quotes of a string. A container's text is only good for messages and size guesses,
    /// as a transform may have changed what is inside.
    pub start: u32,
    pub len: u32,
    pub value: u64,
}

impl Entry {
    #[inline(always)]
    pub fn new(tag: Tag, path: PathId, start: usize, len: usize, value: u64) -> Self {
        Self { tag, flags: 0, path, start: start as u32, len: len as u32, value }
    }

    #[inline(always)]
    pub fn is_container(&self) -> bool {
        matches!(self.tag, Tag::Object | Tag::List)
    }

    /// How many entries the value takes, this one and its `End` included.
    #[inline(always)]
    pub fn span(&self) -> usize {
        if self.is_container() { self.value as usize + 1 } else { 1 }
    }
}

/// A top-level value on the tape, and the text that it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Record {
    pub entry: u32,
    pub start: u32,
    pub end: u32,
}

/// A tape without its text, reused from batch to batch.
#[derive(Debug, Clone, Default)]
pub(crate) struct TapeBuffer {
    pub entries: Vec<Entry>,
    /// The records, which between them hold all entries, in order.
    pub records: Vec<Record>,
    /// UTF-8 that is not in the input: decoded strings, and the text of made numbers.
    pub side: Vec<u8>,
    pub paths: Paths,
}

/// A tape's size at some moment, to go back to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    pub entries: usize,
    pub records: usize,
    pub side: usize,
}

impl TapeBuffer {
    pub fn mark(&self) -> Mark {
        Mark { entries: self.entries.len(), records: self.records.len(), side: self.side.len() }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.entries.truncate(mark.entries);
        self.records.truncate(mark.records);
        self.side.truncate(mark.side);
    }

    /// Anything that the record put in the side buffer stays there.
    pub fn drop_last_record(&mut self) {
        if let Some(record) = self.records.pop() {
            self.entries.truncate(record.entry as usize);
        }
    }

    /// Appends the `End` of the container at index `open`.
    #[inline]
    pub fn close(&mut self, open: usize) {
        self.entries[open].value = (self.entries.len() - open) as u64;
        self.entries.push(Entry::new(Tag::End, self.entries[open].path, 0, 0, 0));
    }

    /// Stores `content` in the side buffer and gives an entry for it. The caller keeps that buffer under 4 GiB.
    pub fn made_string(&mut self, path: PathId, content: &str) -> Entry {
        let value = self.side.len() as u64 | (content.len() as u64) << 32;
        self.side.extend_from_slice(content.as_bytes());
        Entry { flags: flag::MADE, ..Entry::new(Tag::Escaped, path, 0, 0, value) }
    }
}

/// A tape with its text: what transforms and writers read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TapeRef<'a> {
    pub text: &'a [u8],
    pub buffer: &'a TapeBuffer,
}

impl<'a> TapeRef<'a> {
    /// A string's decoded content, or a number's text. Always UTF-8.
    #[inline(always)]
    pub fn content(self, entry: &Entry) -> &'a [u8] {
        let (rest, len) = self.content_and_more(entry);
        &rest[..len]
    }

    /// All that is stored from [`Self::content`] on, and the content's length.
    #[inline(always)]
    pub fn content_and_more(self, entry: &Entry) -> (&'a [u8], usize) {
        if entry.tag == Tag::Escaped {
            (&self.buffer.side[entry.value as u32 as usize..], (entry.value >> 32) as usize)
        } else {
            let home = if entry.flags & flag::MADE == 0 { self.text } else { &self.buffer.side };
            (&home[entry.start as usize..], entry.len as usize)
        }
    }

    /// [`Self::content`] as a `str`.
    #[inline]
    pub fn str(self, entry: &Entry) -> &'a str {
        simdutf8::basic::from_utf8(self.content(entry)).unwrap_or("\u{FFFD}")
    }

    /// The entries of one record.
    #[inline]
    pub fn entries_of(self, record: &Record) -> &'a [Entry] {
        let rest = &self.buffer.entries[record.entry as usize..];
        &rest[..rest[0].span()]
    }
}
