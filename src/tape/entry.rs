//! What a tape says about one leaf. `docs/tape.md` specifies it by example.

use std::ops::Range;

use super::paths::PathId;

/// What a leaf is, as far as its syntax tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Tag {
    /// A string whose text is its content.
    String,
    /// A string whose text has escapes.
    Escaped,
    /// A number that has only digits, of any size.
    Integer,
    /// A number with a point and no exponent.
    Fraction,
    /// A number with an exponent, NaN or an infinity.
    Scientific,
    Null,
    False,
    True,
    EmptyObject,
    EmptyList,
}

impl Tag {
    #[inline(always)]
    pub fn is_string(self) -> bool {
        matches!(self, Self::String | Self::Escaped)
    }

    #[inline(always)]
    pub fn is_empty_container(self) -> bool {
        matches!(self, Self::EmptyObject | Self::EmptyList)
    }

    #[inline(always)]
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Fraction | Self::Scientific)
    }
}

/// Marks that hints and transforms leave on an entry. The parsers set only `MADE`.
pub(crate) mod flag {
    /// The text is in the tape's side buffer, and not in the input.
    pub const MADE: u8 = 1 << 4;
    /// The string stays a string, even if it looks like a time.
    pub const NEVER_TIME: u8 = 1 << 5;
    /// A hint made the string a timestamp, and its text is in the strict form.
    pub const TIME: u8 = 1 << 6;
    /// The value stays out of the sparse index.
    pub const UNINDEXED: u8 = 1 << 7;
}

/// A leaf: a scalar, `{}` or `[]`. The containers around it have no entries, as its path names them all.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Entry {
    /// From the lowest bit: four for the tag, four for flags, and [`Self::kept`].
    head: u32,
    pub path: PathId,
    /// The leaf's JSON text, without the quotes of a string. Of a literal, only the start is used, in messages.
    pub start: u32,
    pub end: u32,
}

impl Entry {
    /// The deepest nesting that an entry can express.
    pub const MOST_DEPTH: usize = (1 << 24) - 1;

    #[inline(always)]
    pub fn new(tag: Tag, kept: usize, path: PathId, text: Range<usize>) -> Self {
        EntryStart::new(kept, path).complete(tag, text)
    }

    #[inline(always)]
    pub fn tag(&self) -> Tag {
        use Tag::*;
        const TAGS: [Tag; 16] = [
            String,
            Escaped,
            Integer,
            Fraction,
            Scientific,
            Null,
            False,
            True,
            EmptyObject,
            EmptyList,
            Null,
            Null,
            Null,
            Null,
            Null,
            Null,
        ];
        TAGS[self.tag_number()]
    }

    /// As `tag() as usize`, without its look-up.
    #[inline(always)]
    pub fn tag_number(&self) -> usize {
        self.head as usize % 16
    }

    /// Equal to a tag if it has that and no flag.
    #[inline(always)]
    pub fn tag_and_flags(&self) -> u8 {
        self.head as u8
    }

    /// Whether it has this tag and no flag. One comparison, for a hot loop's usual cases.
    #[inline(always)]
    pub fn is_plain(&self, tag: Tag) -> bool {
        self.head as u8 == tag as u8
    }

    #[cfg(feature = "arrow")]
    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.head & 0x0F == Tag::Null as u32
    }

    #[inline(always)]
    pub fn flags(&self) -> u8 {
        self.head as u8 & 0xF0
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags() & flag != 0
    }

    /// How many containers of the leaf before stay open, like a Dremel repetition level. The others close, and the rest
    /// of this leaf's path opens. A record's first leaf keeps none.
    #[inline(always)]
    pub fn kept(&self) -> usize {
        (self.head >> 8) as usize
    }

    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub fn with_tag(self, tag: Tag) -> Self {
        Self { head: self.head & !0x0F | tag as u32, ..self }
    }

    /// Adds flags.
    #[inline(always)]
    pub fn with_flags(self, flags: u8) -> Self {
        Self { head: self.head | u32::from(flags & 0xF0), ..self }
    }

    #[inline(always)]
    pub fn with_kept(self, kept: usize) -> Self {
        Self { head: (kept as u32) << 8 | self.head & 0xFF, ..self }
    }

    #[inline(always)]
    pub fn with_path(self, path: PathId) -> Self {
        Self { path, ..self }
    }
}

/// What is known of an entry before its leaf is read, in a form that is quick to complete.
#[derive(Debug, Clone, Copy)]
pub(super) struct EntryStart {
    head: u32,
    pub path: PathId,
}

impl EntryStart {
    #[inline(always)]
    pub const fn new(kept: usize, path: PathId) -> Self {
        Self { head: (kept as u32) << 8, path }
    }

    #[inline(always)]
    pub fn complete(self, tag: Tag, text: Range<usize>) -> Entry {
        Entry { head: self.head | tag as u32, path: self.path, start: text.start as u32, end: text.end as u32 }
    }
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (tag, flags, kept) = (self.tag(), self.flags(), self.kept());
        write!(f, "{tag:?} at {:?}, path {}, kept {kept}, flags {flags:#x}", self.range(), self.path)
    }
}

/// Splits the entries of neighbouring values that lie `depth` containers deep into those of each value.
#[inline]
pub(crate) fn split_values(entries: &[Entry], depth: usize) -> impl Iterator<Item = &[Entry]> {
    entries.chunk_by(move |_, next| next.kept() > depth)
}
