//! The records of one chunk, with the symbol table that is in force for each.

use super::value::{Cursor, Item};
use crate::format::ion::binary::{SYSTEM_SYMBOLS, VERSION_MARKER, code, symbol};

/// The text of each symbol. It is not yet known to be UTF-8.
pub(in crate::format::ion) struct Symbols<'a> {
    names: Vec<&'a [u8]>,
    /// Counts the chunk's tables so far.
    pub table: usize,
}

impl<'a> Symbols<'a> {
    #[inline(always)]
    pub fn name(&self, id: usize) -> Option<&'a [u8]> {
        self.names.get(id.wrapping_sub(1)).copied()
    }

    /// The names of the symbols from id 1 on.
    #[cfg(test)]
    pub fn names(&self) -> &[&'a [u8]] {
        &self.names
    }

    #[cold]
    fn load(&mut self, mut annotated: Cursor<'a>) -> Option<()> {
        annotated.expect(&[0x81, symbol::TABLE])?;
        let mut fields = annotated.item()?.body_of(code::STRUCT)?;
        if self.table == 0 {
            fields.expect(&[symbol::NAME])?;
            fields.item()?;
        }
        fields.expect(&[symbol::SYMBOLS])?;
        let mut strings = fields.item()?.body_of(code::LIST)?;
        self.names.truncate(SYSTEM_SYMBOLS.len());
        while !strings.is_empty() {
            self.names.push(strings.item()?.body_of(code::STRING)?.rest());
        }
        self.table += 1;
        (fields.is_empty() && annotated.is_empty()).then_some(())
    }
}

/// A record, and where in its chunk it starts.
#[derive(Clone, Copy)]
pub(super) struct StoredRecord<'a> {
    pub start: usize,
    pub item: Item<'a>,
}

pub(in crate::format::ion) struct Records<'a> {
    cursor: Cursor<'a>,
    pub symbols: Symbols<'a>,
    /// The records that the metadata still promises.
    left: u64,
    /// Where in the chunk the value that was reached last starts.
    pub start: usize,
}

impl<'a> Records<'a> {
    /// `chunk` has sound metadata, which counts `records`.
    pub fn new(chunk: &'a [u8], records: u64) -> Self {
        let mut cursor = Cursor::new(chunk);
        cursor.take(VERSION_MARKER.len());
        let symbols = Symbols { names: SYSTEM_SYMBOLS.map(str::as_bytes).to_vec(), table: 0 };
        Self { cursor, symbols, left: records, start: 0 }
    }

    /// Whether all bytes have been passed, and all records found.
    pub(super) fn is_done(&self) -> bool {
        self.cursor.is_empty() && self.left == 0
    }

    /// Refills `batch` with some `bytes` of records, all under the table that is then in force. `None` is damage after
    /// them.
    pub(super) fn batch(&mut self, bytes: usize, batch: &mut Vec<StoredRecord<'a>>) -> Option<()> {
        batch.clear();
        let end = self.cursor.at + bytes;
        while let Some(item) = self.advance()? {
            batch.push(StoredRecord { start: self.start, item });
            let next = self.cursor.rest().first().map(|first| first & 0xF0);
            let may_be_padding = next == Some(code::PAD) && self.cursor.rest()[0] != code::NULL;
            if self.cursor.at >= end || next == Some(code::ANNOTATION) || may_be_padding {
                break;
            }
        }
        Some(())
    }

    /// The next record, or `Some(None)` after the last. `None` is damage.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<Option<Item<'a>>> {
        loop {
            self.start = self.cursor.at;
            if self.cursor.is_empty() {
                return (self.left == 0).then_some(None);
            }
            let item = self.cursor.item()?;
            if let Some(table) = item.body_of(code::ANNOTATION) {
                self.symbols.load(table)?;
            } else if item.body_of(code::PAD).is_none() {
                self.left = self.left.checked_sub(1)?;
                return Some(Some(item));
            }
        }
    }
}
