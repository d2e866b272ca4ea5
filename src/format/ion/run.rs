//! A window's records as *runs*, which each have a symbol table, in *bundles*, between which a chunk may end.

use std::ops::Range;

use hashbrown::hash_table::{Entry, HashTable};

use super::binary::{self, SYSTEM_SYMBOLS, code};
use super::chunk;
use super::ranges::Ranges;
use super::read::value::Cursor;
use crate::tape::spread;

/// Index slots with a fixed meaning, then those of paths.
pub(super) const NOT_INDEXED: u8 = 0;
pub(super) const OVERFLOW: u8 = 1;
const FIRST_PATH_SLOT: usize = 2;
/// The first that is not given out.
pub(super) const NO_SLOT: u8 = u8::MAX;

const FIRST_LOCAL: usize = SYSTEM_SYMBOLS.len() + 1;

/// The longest encoded path that is indexed.
const LONGEST_PATH: usize = 512;

/// A few kilobytes of records, or one larger one.
pub(super) struct Bundle {
    /// Where the bundle ends in [`Encoded::data`], and the CRC-32 of all data up to there.
    pub end: usize,
    pub checksum: u32,
    pub records: u64,
    /// The part of [`Encoded::tables`] that its run needs up to here: symbols are numbered by first sight.
    pub table: Range<usize>,
    /// Its part of [`Encoded::ranges`].
    pub ranges: Range<usize>,
}

pub(super) struct Run {
    pub bundles: Range<usize>,
    /// The encoded path of each slot from [`FIRST_PATH_SLOT`] on.
    paths: Vec<Box<[u8]>>,
}

impl Run {
    pub fn path(&self, slot: u8) -> &[u8] {
        &self.paths[usize::from(slot) - FIRST_PATH_SLOT]
    }

    pub fn indexes(&self, path: &[u8]) -> bool {
        self.paths.iter().any(|known| **known == *path)
    }
}

/// One window as Ion, before it is cut into chunks.
#[derive(Default)]
pub(super) struct Encoded {
    pub data: Vec<u8>,
    /// The strings of each run's symbol table.
    pub tables: Vec<u8>,
    pub ranges: Vec<(u8, Ranges)>,
    pub bundles: Vec<Bundle>,
    pub runs: Vec<Run>,
}

/// The run that is being written.
pub(super) struct OpenRun {
    /// For each symbol: its hash and id, and in `names` where its string starts in the tables.
    symbols: HashTable<(u32, u32)>,
    names: Vec<usize>,
    table_start: usize,
    /// Slots by the symbol ids of their paths, with 0 for keys that a short path lacks.
    slots: foldhash::HashMap<(u32, u32, u32), u8>,
    paths: Vec<Box<[u8]>>,
    /// The highest symbol in any of those paths.
    newest_indexed: u32,
    /// The open bundle's ranges by slot.
    pub ranges: [Ranges; 256],

    kept_out: [bool; 256],
    pub bundle_records: u64,
    pub bundle_start: usize,
    checksum: crc32fast::Hasher,
}

impl Default for OpenRun {
    fn default() -> Self {
        let (symbols, names, slots, paths, checksum) = Default::default();

        Self {
            symbols,
            names,
            newest_indexed: 0,
            table_start: 0,
            slots,
            paths,
            ranges: [Ranges::EMPTY; 256],
            kept_out: [false; 256],
            bundle_records: 0,
            bundle_start: 0,
            checksum,
        }
    }
}

impl OpenRun {
    /// The id of the symbol `name`, which joins the table on first sight.
    #[inline]
    pub fn symbol(&mut self, (name, hash): (&str, u32), tables: &mut Vec<u8>) -> u32 {
        let is_it = |&(other, id): &(u32, u32)| {
            other == hash && string_at(tables, self.names[id as usize - FIRST_LOCAL]) == name.as_bytes()
        };
        let vacant = match self.symbols.entry(spread(hash), is_it, |&(hash, _)| spread(hash)) {
            Entry::Occupied(known) => return known.get().1,
            Entry::Vacant(vacant) => vacant,
        };
        if let Some(b'$' | b'n' | b'v' | b'i' | b's' | b'm') = name.bytes().next()
            && let Some(index) = SYSTEM_SYMBOLS.iter().position(|system| *system == name)
        {
            return index as u32 + 1;
        }
        let id = (FIRST_LOCAL + self.names.len()) as u32;
        vacant.insert((hash, id));
        self.names.push(tables.len());
        binary::push_value(code::STRING, name.as_bytes(), tables);
        id
    }

    /// The text of a symbol of this run.
    pub fn name<'a>(&self, id: u64, tables: &'a [u8]) -> Option<&'a [u8]> {
        let index = usize::try_from(id).ok()?.checked_sub(1)?;
        let local = || Some(string_at(tables, *self.names.get(index - SYSTEM_SYMBOLS.len())?));
        SYSTEM_SYMBOLS.get(index).map(|name| name.as_bytes()).or_else(local)
    }

    /// The slot of the path with these symbols, the last key first. Slots go to the first comers, so a path has one for
    /// all of its values in the run, or for none.
    #[inline]
    pub fn slot(&mut self, symbols: [u32; 3], tables: &[u8]) -> u8 {
        let (slot, [own, parent, grandparent]) = ((FIRST_PATH_SLOT + self.paths.len()) as u8, symbols);
        if own.max(parent).max(grandparent) <= self.newest_indexed
            && let Some(&known) = self.slots.get(&(own, parent, grandparent))
        {
            return known;
        }
        if slot == NO_SLOT { OVERFLOW } else { self.add_slot(slot, own, parent, grandparent, tables) }
    }

    /// Whether it is certain that no path with this symbol has a slot, or will get one.
    #[inline]
    pub fn has_no_slot_for(&self, symbol: u32) -> bool {
        FIRST_PATH_SLOT + self.paths.len() == usize::from(NO_SLOT) && symbol > self.newest_indexed
    }

    #[inline(never)]
    fn add_slot(&mut self, slot: u8, own: u32, parent: u32, grandparent: u32, tables: &[u8]) -> u8 {
        let symbols = [own, parent, grandparent];
        let keys: Vec<_> = symbols.iter().rev().filter_map(|&symbol| self.name(symbol.into(), tables)).collect();
        let Some(path) = chunk::encode_path(&keys).filter(|path| path.len() <= LONGEST_PATH) else { return OVERFLOW };
        self.paths.push(path);
        self.slots.insert(symbols.into(), slot);
        self.newest_indexed = symbols.into_iter().fold(self.newest_indexed, u32::max);
        slot
    }

    /// For the rest of the run, the slot's ranges are unknown.
    pub fn keep_out(&mut self, slot: u8) {
        self.kept_out[usize::from(slot)] = true;
    }

    pub fn table_len(&self, encoded: &Encoded) -> usize {
        encoded.tables.len() - self.table_start
    }

    /// Ends a bundle of `records` at `end`. If records remain, they share its ranges, as theirs cannot be taken out.
    pub fn split_bundle(&mut self, records: u64, end: usize, table_end: usize, encoded: &mut Encoded) {
        if records == 0 {
            return;
        }
        self.bundle_records -= records;
        let first = encoded.ranges.len();
        for (slot, ranges) in self.ranges[..FIRST_PATH_SLOT + self.paths.len()].iter_mut().enumerate() {
            if !ranges.is_empty() {
                encoded.ranges.push((slot as u8, if self.kept_out[slot] { Ranges::UNKNOWN } else { *ranges }));
                if self.bundle_records == 0 {
                    *ranges = Ranges::EMPTY;
                }
            }
        }
        self.checksum.update(&encoded.data[self.bundle_start..end]);
        self.bundle_start = end;
        let (checksum, ranges) = (self.checksum.clone().finalize(), first..encoded.ranges.len());
        encoded.bundles.push(Bundle { end, checksum, records, table: self.table_start..table_end, ranges });
    }

    pub fn end_bundle(&mut self, encoded: &mut Encoded) {
        self.split_bundle(self.bundle_records, encoded.data.len(), encoded.tables.len(), encoded);
    }

    pub fn end_run(&mut self, encoded: &mut Encoded) {
        self.end_bundle(encoded);
        let bundles = encoded.runs.last().map_or(0, |run| run.bundles.end)..encoded.bundles.len();
        let paths = std::mem::take(&mut self.paths);
        if !bundles.is_empty() {
            encoded.runs.push(Run { bundles, paths });
        }
        // One record with very many keys would leave its room behind, and clearing takes time for all of that.
        if self.symbols.capacity() > (4 * self.symbols.len()).clamp(4096, 1 << 20) {
            (self.symbols, self.names) = Default::default();
        }
        self.symbols.clear();
        self.names.clear();
        self.slots.clear();
        self.newest_indexed = 0;
        self.kept_out.fill(false);
        self.table_start = encoded.tables.len();
    }

    /// Empties `encoded` for the next window.
    pub fn restart(&mut self, encoded: &mut Encoded) {
        // A record that failed midway may have used slots.
        self.bundle_records += 1;
        self.end_run(encoded);
        encoded.data.clear();
        encoded.tables.clear();
        encoded.ranges.clear();
        encoded.bundles.clear();
        encoded.runs.clear();
        (self.table_start, self.bundle_start, self.checksum) = (0, 0, crc32fast::Hasher::new());
    }
}

/// The text of the string that starts at `at`.
#[inline]
fn string_at(tables: &[u8], at: usize) -> &[u8] {
    Cursor::new(&tables[at..]).item().expect("a string was written there").body.rest()
}
