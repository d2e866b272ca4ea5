//! Decodes a chunk's metadata from its first bytes.

use super::value::Cursor;
use crate::format::ion::binary::{VERSION_MARKER, code, symbol};
use crate::format::ion::chunk::{
    FORMAT_VERSION, HAS_FLOATS, HAS_INTS, HAS_TIMES, INDEX_IS_COMPLETE, IS_LAST, IS_UNKNOWN, MAGIC, Metadata,
};
use crate::format::ion::ranges::Ranges;

/// Enough bytes for [`Extent::of`].
pub(super) const LEAD: usize = 64;

/// Well above the largest index that is written.
const LONGEST_METADATA: usize = 1 << 20;

/// Why bytes are not the start of a chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::format::ion) enum Refusal {
    CutShort,
    NotIon,
    Foreign,
    Version(u8),
    Damaged,
}

/// Where a chunk's metadata lies, from after its version to the end of its checksum.
#[derive(Debug, Clone, Copy)]
pub(in crate::format::ion) struct Extent {
    start: usize,
    pub end: usize,
}

impl Extent {
    /// `bytes` start a chunk, and are at least [`LEAD`] unless the file ends there.
    pub fn of(bytes: &[u8]) -> Result<Self, Refusal> {
        let mut cursor = Cursor::new(bytes);
        let refusal = |cursor: Cursor<'_>, otherwise| if cursor.is_empty() { Refusal::CutShort } else { otherwise };
        cursor.expect(&VERSION_MARKER).ok_or_else(|| refusal(cursor, Refusal::NotIon))?;
        let mut len = 0;
        let steps =
            [(code::ANNOTATION, &[0x81, symbol::TABLE][..]), (code::STRUCT, &[symbol::NAME]), (code::BLOB, &MAGIC)];
        for (code, content) in steps {
            if cursor.rest().first().is_some_and(|&first| first != code | code::LONG) {
                return Err(Refusal::Foreign);
            }
            len = cursor.header().ok_or_else(|| refusal(cursor, Refusal::Foreign))?.1;
            cursor.expect(content).ok_or_else(|| refusal(cursor, Refusal::Foreign))?;
        }
        match cursor.byte().ok_or(Refusal::CutShort)? {
            FORMAT_VERSION if (MAGIC.len() + 1 + 4..=LONGEST_METADATA).contains(&len) => {
                Ok(Self { start: cursor.at, end: cursor.at + len - MAGIC.len() - 1 })
            }
            FORMAT_VERSION => Err(Refusal::Damaged),
            version => Err(Refusal::Version(version)),
        }
    }

    /// Checks and decodes the metadata of the chunk that `bytes` start.
    pub fn metadata(self, bytes: &[u8]) -> Result<Metadata, Refusal> {
        let (covered, checksum) = bytes.get(..self.end).ok_or(Refusal::CutShort)?.split_at(self.end - 4);
        let is_intact = crc32fast::hash(covered).to_le_bytes() == checksum;
        let metadata = is_intact.then(|| fields(Cursor::new(&covered[self.start..]))).flatten();
        metadata.filter(|metadata| metadata.len > self.end as u64).ok_or(Refusal::Damaged)
    }
}

fn fields(mut cursor: Cursor<'_>) -> Option<Metadata> {
    let flags = cursor.byte().filter(|flags| flags & !(IS_LAST | INDEX_IS_COMPLETE) == 0)?;
    let mut metadata = Metadata {
        is_last: flags & IS_LAST != 0,
        index_is_complete: flags & INDEX_IS_COMPLETE != 0,
        ordinal: u64::from_le_bytes(cursor.array()?),
        len: u64::from_le_bytes(cursor.array()?),
        records: u64::from_le_bytes(cursor.array()?),
        checksum: u32::from_le_bytes(cursor.array()?),
        index: Vec::new(),
    };
    while let Some(kinds) = cursor.byte() {
        let path = cursor.rest();
        for _ in 0..cursor.byte().filter(|keys| (1..=3).contains(keys))? {
            key(&mut cursor)?;
        }
        metadata.index.push((path[..path.len() - cursor.len()].into(), ranges(kinds, &mut cursor)?));
    }
    // Every record takes a byte, which also keeps sums of counts from overflowing.
    Some(metadata).filter(|metadata| metadata.records < metadata.len)
}

fn ranges(kinds: u8, cursor: &mut Cursor<'_>) -> Option<Ranges> {
    let mut ranges = Ranges { is_unknown: kinds & IS_UNKNOWN != 0, ..Ranges::EMPTY };
    if kinds & HAS_INTS != 0 {
        ranges.ints = [cursor.array()?, cursor.array()?].map(i64::from_le_bytes);
        ranges.has_ints().then_some(())?;
    }
    if kinds & HAS_FLOATS != 0 {
        ranges.floats = [cursor.array()?, cursor.array()?].map(f64::from_le_bytes);
        ranges.has_floats().then_some(())?;
    }
    if kinds & HAS_TIMES != 0 {
        ranges.times = [cursor.array()?, cursor.array()?].map(|time: [u8; 12]| {
            let mut wide = [0; 16];
            wide[4..].copy_from_slice(&time);
            i128::from_le_bytes(wide) >> 32
        });
        ranges.has_times().then_some(())?;
    }
    (kinds & !(HAS_INTS | HAS_FLOATS | HAS_TIMES | IS_UNKNOWN) == 0).then_some(ranges)
}

fn key<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let len = u16::from_le_bytes(cursor.array()?);
    str::from_utf8(cursor.take(len.into())?.rest()).ok()
}

/// The keys of an index entry's path.
pub(in crate::format::ion) fn keys(path: &[u8]) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor::new(path);
    cursor.byte();
    std::iter::from_fn(move || key(&mut cursor))
}
