//! Lays a chunk's head, tables, records and padding end to end, without copying the records.

use std::ops::Range;

use crc32fast::Hasher;

use super::chunk::Metadata;
use super::{Dialect, binary};

/// Neighbouring bundles of one run, with the strings of the table that they need.
pub(super) struct Segment {
    /// `None` if the table before serves them too.
    pub table: Option<Vec<u8>>,
    pub data: Data,
    pub checksum: u32,
}

pub(super) enum Data {
    InWindow(Range<usize>),
    /// From an earlier window, whose worker has moved on.
    Copied(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Chunk {
    pub metadata: Metadata,
    /// Where the chunk starts in its file.
    pub offset: u64,
    pub dialect: Dialect,
    pub segments: Vec<Segment>,
    /// What stands before each segment's records, and after the last.
    pub framing: Vec<Vec<u8>>,
}

impl Data {
    fn len(&self) -> usize {
        match self {
            Self::InWindow(range) => range.len(),
            Self::Copied(bytes) => bytes.len(),
        }
    }
}

impl Chunk {
    pub fn unpadded_len(&self) -> u64 {
        let mut starts = Vec::new();
        self.metadata.write_head(self.first_table().len(), &mut starts);
        for table in self.tables().skip(1) {
            binary::push_table_start(None, table.len(), &mut starts);
        }
        let records: usize = self.segments.iter().map(|segment| segment.data.len()).sum();
        (starts.len() + self.tables().map(<[u8]>::len).sum::<usize>() + records) as u64
    }

    /// Makes everything but the records, once the metadata's length is known.
    pub fn frame(&mut self) {
        let mut head = Vec::new();
        let metadata_end = self.metadata.write_head(self.first_table().len(), &mut head);
        let mut checksum = Hasher::new();
        checksum.update(&head[metadata_end..]);
        for (n, segment) in self.segments.iter().enumerate() {
            let mut table = Vec::new();
            if let Some(strings) = &segment.table {
                if n > 0 {
                    binary::push_table_start(None, strings.len(), &mut table);
                }
                table.extend_from_slice(strings);
            }
            checksum.update(&table);
            checksum.combine(&Hasher::new_with_initial_len(segment.checksum, segment.data.len() as u64));
            self.framing.push(table);
        }
        let mut padding = Vec::new();
        match self.dialect {
            Dialect::Standard => binary::push_filler(self.metadata.len - self.unpadded_len(), &mut padding),
            Dialect::Sneller => binary::push_padding(self.offset, self.unpadded_len(), self.metadata.len, &mut padding),
        }
        checksum.update(&padding);
        self.framing.push(padding);
        self.metadata.checksum = checksum.finalize();
        head.clear();
        self.metadata.write_head(self.first_table().len(), &mut head);
        self.framing[0].splice(..0, head);
    }

    /// The framed chunk's bytes, in order. `window` is the data of the window that completed it.
    pub fn slices<'a>(&'a self, window: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let records = self.segments.iter().map(|segment| match &segment.data {
            Data::InWindow(range) => &window[range.clone()],
            Data::Copied(bytes) => &bytes[..],
        });
        self.framing.iter().zip(records.chain([&[][..]])).flat_map(|(framing, records)| [&framing[..], records])
    }

    pub fn tables(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.segments.iter().filter_map(|segment| segment.table.as_deref())
    }

    fn first_table(&self) -> &[u8] {
        self.tables().next().unwrap_or_default()
    }
}
