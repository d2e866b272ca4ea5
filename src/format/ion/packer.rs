//! Decides, in input order, which bundles go in which chunk. It moves no records but those of the chunk left open.

use std::ops::Range;

use crc32fast::Hasher;

use super::assembly::{Chunk, Data, Segment};
use super::binary::LEAST_FILLER;
use super::chunk::{self, HEAD_OVERHEAD, Metadata, TABLE_OVERHEAD};
use super::ranges::Ranges;
use super::run::{Bundle, Encoded, OVERFLOW, Run};
use super::{Dialect, IonOptions};

pub(super) struct Packer {
    options: IonOptions,
    pads_last: bool,
    part_size: Option<u64>,
    open: Chunk,
    /// A bound on the open chunk's bytes, and the exact size of its index.
    len: usize,
    index_len: usize,
    /// Where the open chunk's index has each slot of the current run.
    entries: [Option<u16>; 256],
    /// Whether the open chunk has taken values of the current run that had no slot.
    run_overflowed: bool,
    /// How many bytes of the current run's table the open chunk's last table starts with, if it has one.
    shared: Option<usize>,
}

impl Packer {
    pub fn new(options: IonOptions, pads_last: bool, part_size: Option<u64>) -> Self {
        let pads_last = pads_last || options.dialect == Dialect::Sneller;
        let mut packer = Self {
            options,
            pads_last,
            part_size,
            open: Chunk::default(),
            len: 0,
            index_len: 0,
            entries: [None; 256],
            run_overflowed: false,
            shared: None,
        };
        packer.start_chunk(0, 0);
        packer
    }

    /// Takes a window's bundles, and appends the chunks that they complete. What it copies goes into `spare` buffers.
    pub fn add(&mut self, window: &Encoded, last: bool, done: &mut Vec<Chunk>, spare: &mut Vec<Vec<u8>>) {
        let align = self.options.align;
        for run in &window.runs {
            // Sneller allows no table in mid-chunk.
            if self.options.dialect == Dialect::Sneller && self.open.metadata.records > 0 {
                done.push(self.seal(false));
            }
            (self.entries, self.run_overflowed) = ([None; 256], false);
            let table = &window.tables[window.bundles[run.bundles.end - 1].table.clone()];
            let common = |last: &[u8]| last.iter().zip(table).take_while(|(a, b)| a == b).count();
            self.shared = self.open.tables().next_back().map(common);
            let mut first = run.bundles.start;
            for next in run.bundles.clone() {
                let ranges = &window.ranges[window.bundles[next].ranges.clone()];
                let is_empty = self.open.segments.is_empty() && first == next;
                let len = self.len + self.segment_len(window, first..next + 1) + self.index_len;
                if !is_empty && len + self.index_budget() > align && len + self.index_growth(run, ranges) > align {
                    self.push_segment(window, first..next);
                    done.push(self.seal(false));
                    first = next;
                }
                // The index gives way to a record that only just fits.
                let room = (align + TABLE_OVERHEAD).checked_sub(self.len + self.segment_len(window, first..next + 1));
                self.index(run, ranges, room.unwrap_or(usize::MAX));
                self.open.metadata.records += window.bundles[next].records;
            }
            self.push_segment(window, first..run.bundles.end);
        }
        if last {
            return done.push(self.seal(true));
        }
        for segment in &mut self.open.segments {
            if let Data::InWindow(range) = &segment.data {
                let mut copy = spare.pop().unwrap_or_default();
                copy.clear();
                copy.extend_from_slice(&window.data[range.clone()]);
                segment.data = Data::Copied(copy);
            }
        }
    }

    fn push_segment(&mut self, window: &Encoded, bundles: Range<usize>) {
        if bundles.is_empty() {
            return;
        }
        let (last, data) = (&window.bundles[bundles.end - 1], data_of(window, bundles.clone()));
        // A CRC is linear, so the prefix's share of the running one can be taken out again.
        let mut prefix =
            Hasher::new_with_initial(bundles.start.checked_sub(1).map_or(0, |n| window.bundles[n].checksum));
        prefix.combine(&Hasher::new_with_initial_len(0, data.len() as u64));
        self.len += self.segment_len(window, bundles);
        let table = self.new_table(window, last).map(<[u8]>::to_vec);
        self.open.segments.push(Segment {
            table,
            data: Data::InWindow(data),
            checksum: last.checksum ^ prefix.finalize(),
        });
    }

    /// The table that the current run needs up to `bundle`, unless the one in force has the same symbols.
    fn new_table<'w>(&self, window: &'w Encoded, bundle: &Bundle) -> Option<&'w [u8]> {
        Some(&window.tables[bundle.table.clone()]).filter(|table| Some(table.len()) > self.shared)
    }

    /// A bound on what these bundles of the current run add to the open chunk.
    fn segment_len(&self, window: &Encoded, bundles: Range<usize>) -> usize {
        let table = self.new_table(window, &window.bundles[bundles.end - 1]).unwrap_or_default();
        TABLE_OVERHEAD + table.len() + data_of(window, bundles).len()
    }

    /// The most that the index may take.
    fn index_budget(&self) -> usize {
        (self.options.align / 64).max((self.options.align / 8).min(4096)).min(1 << 18)
    }

    /// A bound on the bytes that `ranges` add to the index.
    fn index_growth(&self, run: &Run, ranges: &[(u8, Ranges)]) -> usize {
        let growth = |(slot, ranges): &(u8, Ranges)| match self.entries[usize::from(*slot)] {
            Some(entry) => {
                let known = &self.open.metadata.index[usize::from(entry)].1;
                chunk::entry_len(&[], &known.merged(ranges)) - chunk::entry_len(&[], known)
            }
            None if *slot == OVERFLOW => 0,
            None => chunk::entry_len(run.path(*slot), ranges),
        };
        ranges.iter().map(growth).sum::<usize>().min(self.index_budget())
    }

    /// Folds a bundle's ranges into the open chunk's index. Whatever the index lists covers the whole chunk.
    fn index(&mut self, run: &Run, ranges: &[(u8, Ranges)], room: usize) {
        let budget = self.index_budget().min(room);
        let Metadata { index, index_is_complete, .. } = &mut self.open.metadata;
        for (slot, ranges) in ranges.iter().filter(|(slot, _)| *slot != OVERFLOW) {
            let (path, entry) = (run.path(*slot), &mut self.entries[usize::from(*slot)]);
            if entry.is_none() {
                *entry = index.iter().position(|(known, _)| **known == *path).map(|at| at as u16);
            }
            if let Some(entry) = *entry {
                let known = &mut index[usize::from(entry)].1;
                self.index_len -= chunk::entry_len(path, known);
                *known = known.merged(ranges);
                self.index_len += chunk::entry_len(path, known);
            } else if *index_is_complete && self.index_len + chunk::entry_len(path, ranges) <= budget {
                *entry = Some(index.len() as u16);
                index.push((path.into(), *ranges));
                self.index_len += chunk::entry_len(path, ranges);
            } else {
                *index_is_complete = false;
            }
        }
        if ranges.first().is_some_and(|(slot, _)| *slot == OVERFLOW)
            && !std::mem::replace(&mut self.run_overflowed, true)
        {
            // Values without a slot went unnoted, and may belong to a path that an earlier run put in the index.
            let index = &mut self.open.metadata.index;
            index.retain(|(path, _)| run.indexes(path));
            self.open.metadata.index_is_complete = false;
            self.index_len = index.iter().map(|(path, ranges)| chunk::entry_len(path, ranges)).sum();
            self.entries.fill(None);
        }
    }

    fn seal(&mut self, last: bool) -> Chunk {
        let mut chunk = std::mem::take(&mut self.open);
        let align = self.options.align as u64;
        let used = chunk.unpadded_len();
        let mut end = chunk.offset + used.next_multiple_of(align);
        // Only a lone record comes this close to the end, since `TABLE_OVERHEAD` is counted for the first table too.
        if chunk.dialect == Dialect::Standard && (1..LEAST_FILLER).contains(&(end - chunk.offset - used)) {
            end += align;
        }
        chunk.metadata.is_last = last || self.part_size.is_some_and(|size| end >= size);
        chunk.metadata.len = if self.pads_last || !chunk.metadata.is_last { end - chunk.offset } else { used };
        if chunk.metadata.is_last {
            self.start_chunk(0, 0)
        } else {
            self.start_chunk(chunk.metadata.ordinal + 1, end)
        }
        chunk
    }

    fn start_chunk(&mut self, ordinal: u64, offset: u64) {
        let metadata = Metadata { ordinal, index_is_complete: true, ..Metadata::default() };
        self.open = Chunk { metadata, offset, dialect: self.options.dialect, ..Chunk::default() };
        (self.len, self.index_len, self.shared) = (HEAD_OVERHEAD, 0, None);
        (self.entries, self.run_overflowed) = ([None; 256], false);
    }
}

fn data_of(window: &Encoded, bundles: Range<usize>) -> Range<usize> {
    bundles.start.checked_sub(1).map_or(0, |n| window.bundles[n].end)..window.bundles[bundles.end - 1].end
}
