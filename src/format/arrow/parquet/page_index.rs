//! The page index, with which a reader skips the pages that a filter rules out. The parquet crate writes one only for a
//! whole footer that it holds in memory, so the two structs are encoded here, in Thrift's compact protocol.

use super::Leaf;
use super::hybrid::put_varint;
use super::page::Packed;
use crate::append::Appender;

/// Thrift's types. A field's header is its type, and above that the step from the id of the field before.
const BOOL: u8 = 1;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
pub(super) const STRUCT: u8 = 12;
const NEXT: u8 = 1 << 4;
const STOP: u8 = 0;

/// What the index says about the data pages of one chunk. It is kept until the file ends, so it is packed: for each
/// page its size, its nulls, whether it has only those, the lengths of its bounds, and the bounds.
#[derive(Default)]
pub(super) struct PageIndex {
    packed: Vec<u8>,
    /// A page has values and no bounds, so the chunk gets no column index.
    is_unbounded: bool,
}

struct Page<'a> {
    len: u32,
    nulls: u32,
    is_null: bool,
    min: &'a [u8],
    max: &'a [u8],
}

impl PageIndex {
    pub fn add(&mut self, leaf: &Leaf, page: &Packed) {
        let (is_null, range) = (page.nulls == page.levels, page.bounds.clone().stored(leaf));
        self.is_unbounded |= !is_null && range.is_none();
        let (min, max) = range.unwrap_or_default();
        self.packed.extend([page.bytes.len(), page.nulls].into_iter().flat_map(|count| (count as u32).to_le_bytes()));
        self.packed.extend([is_null.into(), min.len() as u8, max.len() as u8]);
        self.packed.extend(min.into_iter().chain(max));
    }

    pub fn memory(&self) -> usize {
        self.packed.len()
    }

    fn pages(&self) -> impl Iterator<Item = Page<'_>> + Clone {
        let mut rest = &self.packed[..];
        std::iter::from_fn(move || {
            let mut count = || rest.split_off(..4)?.try_into().ok().map(u32::from_le_bytes);
            let (len, nulls) = (count()?, count()?);
            let &[is_null, min, max] = rest.split_off(..3)? else { return None };
            let (min, max) = (rest.split_off(..usize::from(min))?, rest.split_off(..usize::from(max))?);
            Some(Page { len, nulls, is_null: is_null != 0, min, max })
        })
    }

    /// The `ColumnIndex`: each page's bounds and nulls. It is empty if there is none.
    pub fn column_index(&self) -> Vec<u8> {
        const UNORDERED: u64 = 0;
        let mut bytes = Vec::new();
        if self.is_unbounded {
            return bytes;
        }
        let (pages, mut out) = (self.pages(), Appender::new(&mut bytes));
        let count = pages.clone().count();
        put_list(BOOL, count, &mut out);
        // In a list, 1 is true and 2 is false.
        pages.clone().for_each(|page| out.push(if page.is_null { 1 } else { 2 }));
        for is_max in [false, true] {
            put_list(BINARY, count, &mut out);
            for bound in pages.clone().map(|page| if is_max { page.max } else { page.min }) {
                put_varint(bound.len() as u64, &mut out);
                out.copy(bound, 0..bound.len());
            }
        }
        put_integer(I32, UNORDERED, &mut out);
        put_list(I64, count, &mut out);
        pages.for_each(|page| put_varint(u64::from(page.nulls) << 1, &mut out));
        out.push(STOP);
        drop(out);
        bytes
    }

    /// The `OffsetIndex`: each page's place and first row, if the first stands at `start` and they have these rows.
    pub fn offset_index(&self, mut start: u64, page_rows: &[u32]) -> Vec<u8> {
        let (mut bytes, mut row) = (Vec::new(), 0);
        let mut out = Appender::new(&mut bytes);
        put_list(STRUCT, page_rows.len(), &mut out);
        for (page, &rows) in self.pages().zip(page_rows) {
            put_integer(I64, start, &mut out);
            put_integer(I32, page.len.into(), &mut out);
            put_integer(I64, row, &mut out);
            out.push(STOP);
            (start, row) = (start + u64::from(page.len), row + u64::from(rows));
        }
        out.push(STOP);
        drop(out);
        bytes
    }
}

fn put_integer(kind: u8, value: u64, out: &mut Appender<'_>) {
    out.push(NEXT | kind);
    put_varint(value << 1, out);
}

/// Starts the next field, which is a list of `len` items.
pub(super) fn put_list(item: u8, len: usize, out: &mut Appender<'_>) {
    /// From this length on, a list's length follows its header.
    const LONG: usize = 15;
    out.put([NEXT | LIST, (len.min(LONG) as u8) << 4 | item], 2);
    if len >= LONG {
        put_varint(len as u64, out);
    }
}
