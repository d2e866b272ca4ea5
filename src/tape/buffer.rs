//! How a tape is stored and read.

use std::ops::Range;

use super::entry::{Entry, Tag, flag};
use super::grammar::skip_space;
use super::hinted::Hinted;
use super::number::{self, Number};
use super::paths::{PathId, Paths, ROOT};
use super::{escape, unescape};
use crate::append::Appender;

/// A top-level value on the tape, and the text that it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Record {
    /// Its entries, of which there is one at least, unless it is deferred.
    pub first: u32,
    pub count: u32,
    pub start: u32,
    pub end: u32,
}

impl Record {
    #[inline(always)]
    pub fn new(entries: Range<usize>, text: Range<usize>) -> Self {
        let (first, count) = (entries.start as u32, (entries.end - entries.start) as u32);
        Self { first, count, start: text.start as u32, end: text.end as u32 }
    }

    /// Whether its entries are yet to be read, in [fragments](super::fragments). No transform or writer meets one.
    pub fn is_deferred(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn entries(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }

    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A tape without its text, reused from batch to batch.
#[derive(Debug, Clone, Default)]
pub(crate) struct TapeBuffer {
    pub entries: Vec<Entry>,
    /// The records, which between them hold all entries, in order.
    pub records: Vec<Record>,
    /// The JSON text of values that are not in the input. Whoever adds to it keeps it under 4 GiB.
    pub side: Vec<u8>,
    pub paths: Paths,
    pub hinted: Hinted,
    /// The parts of the text that were sampled for cross-checks, in order. A writer checks its output for them.
    pub samples: Vec<Range<usize>>,
    /// Each record's text in the input is known to be just what printing its entries would give.
    pub is_verbatim: bool,
    /// The containers that are still open after the last entry, if the next tape goes on with its record.
    pub stays_open: usize,
}

/// A tape's size at some moment, to go back to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    pub entries: usize,
    pub records: usize,
    pub side: usize,
}

impl TapeBuffer {
    /// Empties the tape for the next batch. Paths keep their ids, unless there are so many that they start afresh.
    pub fn clear(&mut self) {
        self.rewind(Mark { entries: 0, records: 0, side: 0 });
        self.samples.clear();
        (self.is_verbatim, self.stays_open) = (false, 0);
        self.paths.reset_if_crowded();
    }

    /// The containers that are already open before the first entry, if that goes on with the record of the tape before.
    #[inline]
    pub fn starts_open(&self) -> usize {
        self.entries.first().map_or(0, Entry::kept)
    }

    /// Whether it has only a part of one record.
    #[inline]
    pub fn is_fragment(&self) -> bool {
        self.starts_open() > 0 || self.stays_open > 0
    }

    /// Holds a copy of these neighbouring records of another tape with the same paths, and no others.
    pub fn set_records(&mut self, records: &[Record], entries: &[Entry]) {
        self.entries.clear();
        self.records.clear();
        for record in records {
            self.records.push(Record { first: self.entries.len() as u32, ..*record });
            self.entries.extend_from_slice(&entries[record.entries()]);
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { entries: self.entries.len(), records: self.records.len(), side: self.side.len() }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.entries.truncate(mark.entries);
        self.records.truncate(mark.records);
        self.side.truncate(mark.side);
        self.hinted.truncate(mark.side);
    }

    /// Anything that the record put in the side buffer stays there.
    pub fn drop_last_record(&mut self) {
        if let Some(record) = self.records.pop() {
            self.entries.truncate(record.first as usize);
        }
    }

    /// Keeps the records for which `keep` says so. It may read no entries but those of its record.
    #[inline(always)]
    pub fn retain_records(&mut self, mut keep: impl FnMut(&Self, &Record) -> bool) {
        let (mut count, mut len) = (0, 0);
        for n in 0..self.records.len() {
            let record = self.records[n];
            if keep(self, &record) {
                if record.first != len {
                    self.entries.copy_within(record.entries(), len as usize);
                }
                self.records[count] = Record { first: len, ..record };
                (count, len) = (count + 1, len + record.count);
            }
        }
        self.entries.truncate(len as usize);
        self.records.truncate(count);
    }

    /// Stores a string in the side buffer, and gives an entry for it.
    pub fn made_string(&mut self, kept: usize, path: PathId, content: &[u8]) -> Entry {
        let start = self.side.len();
        escape::write(content, &mut self.side);
        let tag = if self.side.len() - start == content.len() { Tag::String } else { Tag::Escaped };
        Entry::new(tag, kept, path, start..self.side.len()).with_flags(flag::MADE)
    }
}

/// A tape with its text: what transforms and writers read. Nothing is decoded until one of them asks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TapeRef<'a> {
    pub text: &'a [u8],
    pub buffer: &'a TapeBuffer,
}

impl<'a> TapeRef<'a> {
    /// The bytes that [`Entry::range`] is a range of.
    #[inline(always)]
    pub fn source(self, entry: &Entry) -> &'a [u8] {
        if entry.has(flag::MADE) { &self.buffer.side } else { self.text }
    }

    /// The JSON text of a number, or of a string without its quotes. Always UTF-8.
    #[inline(always)]
    pub fn spelling(self, entry: &Entry) -> &'a [u8] {
        &self.source(entry)[entry.range()]
    }

    /// A string's content, which is decoded into `scratch` if it has escapes, or a number's text. Always UTF-8.
    #[inline]
    pub fn content<'s>(self, entry: &Entry, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        if entry.tag() != Tag::Escaped {
            return self.spelling(entry);
        }
        scratch.clear();
        unescape::append(self.source(entry), entry.range(), &mut Appender::new(scratch));
        scratch
    }

    /// The value of a number.
    #[inline(always)]
    pub fn number(self, entry: &Entry) -> Number {
        number::decode(entry.tag(), self.source(entry), entry.range())
    }

    /// The entries of one record.
    #[inline(always)]
    pub fn entries_of(self, record: &Record) -> &'a [Entry] {
        &self.buffer.entries[record.entries()]
    }

    /// Whether the value with these leaves, which lies `depth` containers deep, has more in the next fragment.
    #[inline]
    pub fn goes_on(self, entries: &[Entry], depth: usize) -> bool {
        self.buffer.stays_open > depth && entries.as_ptr_range().end == self.buffer.entries.as_ptr_range().end
    }

    /// Whether the record that starts with this leaf is an object.
    #[inline]
    pub fn starts_object(self, first: &Entry) -> bool {
        let paths = &self.buffer.paths;
        if first.path == ROOT {
            first.tag() == Tag::EmptyObject
        } else {
            paths.is_member(paths.ancestor(first.path, 1))
        }
    }

    /// Where the value at `path` starts in the input, given its first leaf, or else where its record does: a transform
    /// may have made or moved the value.
    pub fn offset_of(self, record: &Record, first: &Entry, path: PathId) -> usize {
        self.start_of(first, path).filter(|start| record.range().contains(start)).unwrap_or(record.start as usize)
    }

    /// Where the value at `path` starts, given its first leaf, if the text before that leaf opens it.
    #[inline]
    pub fn start_of(self, first: &Entry, path: PathId) -> Option<usize> {
        let (paths, mut step) = (&self.buffer.paths, Some(first.path).filter(|_| !first.has(flag::MADE))?);
        let mut start = (first.start as usize).checked_sub(first.tag().is_string().into())?;
        while step != path {
            let (item, opener) =
                if paths.is_member(step) { (self.key_before(start, step)?, b"{") } else { (start, b"[") };
            start = self.text.get(..item)?.trim_ascii_end().strip_suffix(opener).filter(|_| step != ROOT)?.len();
            step = paths.parent(step);
        }
        Some(start)
    }

    /// The opening quote of the key of the `member` whose value starts at `value`, if the text has that key there.
    #[inline]
    pub fn key_before(self, value: usize, member: PathId) -> Option<usize> {
        let key = self.text.get(..value)?.trim_ascii_end().strip_suffix(b":")?.trim_ascii_end().strip_suffix(b"\"")?;
        Some(key.strip_suffix(self.buffer.paths.spelling(member)?)?.strip_suffix(b"\"")?.len())
    }

    /// Where the value at `path` ends, given its last leaf, if the text after that leaf closes it.
    pub fn end_of(self, last: &Entry, path: PathId) -> Option<usize> {
        let leaf_end = (!last.has(flag::MADE)).then(|| last.end as usize + usize::from(last.tag().is_string()))?;
        (self.buffer.paths.depth(path)..self.buffer.paths.depth(last.path)).try_fold(leaf_end, |end, _| {
            let closer = skip_space(self.text, end);
            matches!(self.text.get(closer)?, b'}' | b']').then_some(closer + 1)
        })
    }
}
