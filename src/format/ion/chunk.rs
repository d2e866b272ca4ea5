//! A chunk's metadata, which stands in its first symbol table. `docs/ion-format.md` gives the layout.

use super::binary::{self, VERSION_MARKER};
use super::ranges::Ranges;

pub(super) const MAGIC: [u8; 4] = *b"TPML";
pub(super) const FORMAT_VERSION: u8 = 1;

/// Bits of the metadata's flag byte.
pub(super) const IS_LAST: u8 = 1 << 0;
pub(super) const INDEX_IS_COMPLETE: u8 = 1 << 1;

/// Bits of an index entry's first byte: which ranges follow its path.
pub(super) const HAS_INTS: u8 = 1 << 0;
pub(super) const HAS_FLOATS: u8 = 1 << 1;
pub(super) const HAS_TIMES: u8 = 1 << 2;
pub(super) const IS_UNKNOWN: u8 = 1 << 3;

/// The most that a chunk spends before its first record, besides the index entries and the table's strings.
pub(super) const HEAD_OVERHEAD: usize = 72;
/// The same for a later symbol table.
pub(super) const TABLE_OVERHEAD: usize = 24;

/// What a chunk says about itself.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Metadata {
    pub ordinal: u64,
    /// The chunk's bytes, padding included.
    pub len: u64,
    pub records: u64,
    pub is_last: bool,
    /// The CRC-32 of the chunk from the end of the metadata on.
    pub checksum: u32,
    /// Whether a path of up to three keys that `index` lacks is sure to hold no number and no timestamp.
    pub index_is_complete: bool,
    /// Paths as [`encode_path`] gives them.
    pub index: Vec<(Box<[u8]>, Ranges)>,
}

/// The number of keys, then each key's length in 16 bits and its UTF-8. `None` if a key is too long for that.
pub(super) fn encode_path(keys: &[impl AsRef<[u8]>]) -> Option<Box<[u8]>> {
    let mut bytes = vec![u8::try_from(keys.len()).ok()?];
    for key in keys.iter().map(AsRef::as_ref) {
        bytes.extend_from_slice(&u16::try_from(key.len()).ok()?.to_le_bytes());
        bytes.extend_from_slice(key);
    }
    Some(bytes.into())
}

/// The bytes of an index entry.
pub(super) fn entry_len(path: &[u8], ranges: &Ranges) -> usize {
    let numbers = usize::from(ranges.has_ints()) + usize::from(ranges.has_floats());
    1 + path.len() + 16 * numbers + 24 * usize::from(ranges.has_times())
}

impl Metadata {
    /// Appends the chunk's start, up to the `list_len` bytes of its first table's strings, and gives where the metadata
    /// ends in `out`, which must be empty. The length of what it writes does not depend on `len` or `checksum`.
    pub fn write_head(&self, list_len: usize, out: &mut Vec<u8>) -> usize {
        let flag = |is_set: bool, bit: u8| if is_set { bit } else { 0 };
        let mut blob = MAGIC.to_vec();
        blob.extend([FORMAT_VERSION, flag(self.is_last, IS_LAST) | flag(self.index_is_complete, INDEX_IS_COMPLETE)]);
        blob.extend([self.ordinal, self.len, self.records].into_iter().flat_map(u64::to_le_bytes));
        blob.extend(self.checksum.to_le_bytes());
        for (path, ranges) in &self.index {
            let (ints, floats, times) = (ranges.has_ints(), ranges.has_floats(), ranges.has_times());
            let kinds = flag(ints, HAS_INTS) | flag(floats, HAS_FLOATS) | flag(times, HAS_TIMES);
            blob.push(kinds | flag(ranges.is_unknown, IS_UNKNOWN));
            blob.extend_from_slice(path);
            blob.extend(ranges.ints.iter().filter(|_| ints).flat_map(|int| int.to_le_bytes()));
            blob.extend(ranges.floats.iter().filter(|_| floats).flat_map(|float| float.to_le_bytes()));
            blob.extend(ranges.times.iter().filter(|_| times).flat_map(|time| time.to_le_bytes().into_iter().take(12)));
        }
        blob.extend([0; 4]);
        out.extend(VERSION_MARKER);
        let end = binary::push_table_start(Some(&blob), list_len, out);
        let head_checksum = crc32fast::hash(&out[..end - 4]);
        out[end - 4..end].copy_from_slice(&head_checksum.to_le_bytes());
        end
    }
}
