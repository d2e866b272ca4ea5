//! What the open run knows about each path: its symbol, its index slot and the likely size of its containers.

use super::binary;
use super::ranges::Ranges;
use super::run::{Encoded, NO_SLOT, NOT_INDEXED, OpenRun};
use crate::tape::{Entry, PathId, Paths, ROOT, flag};

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(super) struct Field {
    /// The symbol id as it is written, which is nothing for a list element or a record.
    pub id: [u8; 6],
    /// Negative until the run has seen the path.
    pub id_len: i8,
    pub slot: u8,
    pub symbol: u32,
    /// The least JSON sizes at which a container here has needed a header of two bytes, and of three. A wrong guess
    /// costs a move, and never shows in the output.
    pub longer_header_from: [u16; 2],
    /// The container that is open at this path, which is one at most.
    pub open: Open,
}

/// A container whose header is still to be written.
#[derive(Clone, Copy)]
pub(super) struct Open {
    pub body: usize,
    /// Its first field in the Sneller dialect's sorter.
    pub first_field: u32,
    pub header_len: u8,
    pub code: u8,
    /// Its size in JSON, or the most that this holds.
    pub text_len: u16,
}

impl Field {
    pub const UNSEEN: Self = Self {
        id: [0; 6],
        id_len: -1,
        slot: NO_SLOT,
        symbol: 0,
        longer_header_from: [20, 200],
        open: Open { body: usize::MAX / 2, first_field: 0, header_len: 0, code: 0, text_len: 0 },
    };
}

#[derive(Default)]
pub(super) struct Fields {
    pub encoded: Encoded,
    pub run: OpenRun,
    /// The paths that the open run has seen.
    seen: Vec<PathId>,
}

impl Fields {
    pub fn end_run(&mut self, fields: &mut [Field]) {
        self.run.end_run(&mut self.encoded);
        // Ids from before the paths started afresh may be out of range, or be reset for nothing.
        for path in self.seen.drain(..) {
            fields.get_mut(path as usize).into_iter().for_each(|field| *field = Field::UNSEEN);
        }
    }

    pub fn restart(&mut self) {
        self.run.restart(&mut self.encoded);
        self.seen.clear();
    }

    #[inline]
    pub fn first_sight(&mut self, fields: &[Field], paths: &Paths, path: PathId) -> Field {
        self.seen.push(path);
        let (Some(key), Some(name)) = (paths.key(path), paths.name(path)) else {
            return Field { id_len: 0, slot: NOT_INDEXED, ..Field::UNSEEN };
        };
        // A key's first path usually has its symbol already.
        let symbol = match fields[paths.first_with(key) as usize].symbol {
            0 => self.run.symbol(name, paths.name_hash(key), &mut self.encoded.tables),
            symbol => symbol,
        };
        let (id, id_len) = binary::var_uint(symbol.into());
        let [id @ .., _, _] = id.to_le_bytes();
        Field { id, id_len: id_len as i8, symbol, ..Field::UNSEEN }
    }

    /// The open block's ranges in a slot that has been assigned.
    #[inline(always)]
    pub fn ranges(&mut self, slot: u8) -> &mut Ranges {
        self.run.used[usize::from(slot)] = 1;
        &mut self.run.ranges[usize::from(slot)]
    }

    /// Paths get a slot with their first number or timestamp, if they are up to three keys with no list between.
    #[inline]
    pub fn assign_slot(&mut self, fields: &mut [Field], paths: &Paths, entry: &Entry) -> u8 {
        let (mut steps, mut symbols, mut depth, mut path) = ([ROOT; 3], [0; 3], 0, entry.path);
        while depth < 3 && fields[path as usize].symbol != 0 {
            (steps[depth], symbols[depth]) = (path, fields[path as usize].symbol);
            (depth, path) = (depth + 1, paths.parent(path));
        }
        let keys = || steps[..depth].iter().rev().filter_map(|&step| paths.name(step)).collect();
        let slot = if path == ROOT { self.run.slot(symbols, keys) } else { NOT_INDEXED };
        if entry.flags & flag::UNINDEXED != 0 {
            self.run.keep_out(slot);
        }
        fields[entry.path as usize].slot = slot;
        slot
    }
}
