//! What the open run knows about each path: its symbol, its index slot and the likely size of its containers.

use super::binary;
use super::ranges::Ranges;
use super::run::{Checkpoint, Encoded, NOT_INDEXED, OpenRun, Saved};
use crate::tape::{ByPath, PathId, Paths, flag};

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Field {
    /// The symbol id as it is written, which is nothing for a list element or a record. The last byte is its length,
    /// and negative until the run has seen the path. It is stored in one go, as a load would wait for several stores.
    pub id: u64,
    pub symbol: u32,
    /// Where the ranges of its slot are, in bytes: zero if it is not indexed, and negative if that is not known yet.
    pub ranges: i16,
    /// That of the last container here. A wrong guess costs a move, and never shows in the output.
    pub header_len: u8,
}

const _: () = assert!(size_of::<[Ranges; 256]>() <= i16::MAX as usize);

impl Field {
    const UNSEEN: Self = Self { id: u64::MAX, symbol: 0, ranges: -1, header_len: 2 };

    #[inline(always)]
    pub unsafe fn id_len(field: *const Self) -> isize {
        // SAFETY: the caller vouches for the field. A plain read would be a shift of the id, which is slower.
        unsafe { (&raw const (*field).id).cast::<i8>().add(7).read_volatile().into() }
    }
}

#[derive(Default)]
pub(super) struct Fields {
    pub encoded: Encoded,
    pub run: OpenRun,
    pub by_path: ByPath<Field>,
    /// The paths that the open run has seen.
    seen: Vec<PathId>,
}

impl Fields {
    #[inline(always)]
    pub fn meet(&mut self, paths: &Paths) -> *mut Field {
        self.by_path.update(paths, |_, _| Field::UNSEEN);
        self.by_path.as_raw()
    }

    pub fn end_run(&mut self) {
        self.run.end_run(&mut self.encoded);
        self.forget();
    }

    pub fn restart(&mut self) {
        self.run.restart(&mut self.encoded);
        self.forget();
    }

    pub fn go_back(&mut self, checkpoint: &Checkpoint) {
        if self.run.go_back(checkpoint, &mut self.encoded) {
            self.forget();
        }
    }

    pub fn restore(&mut self, saved: Saved) {
        self.run.restore(saved, &mut self.encoded);
        self.forget();
    }

    fn forget(&mut self) {
        // Ids from before the paths started afresh may be out of range, or be reset for nothing.
        for path in self.seen.drain(..) {
            if let Some(field) = self.by_path.get_mut(path as usize) {
                *field = Field { header_len: field.header_len, ..Field::UNSEEN };
            }
        }
    }

    #[inline]
    pub fn first_sight(&mut self, paths: &Paths, path: PathId) {
        self.seen.push(path);
        let unseen = self.by_path[path as usize];
        let (Some(key), Some(name)) = (paths.key(path), paths.name(path)) else {
            self.by_path[path as usize] = Field { id: 0, ranges: 0, ..unseen };
            return;
        };
        // A key's first path usually has its symbol already.
        let symbol = match self.by_path[paths.first_with(key) as usize].symbol {
            0 => self.run.symbol(name, paths.name_hash(key), &mut self.encoded.tables),
            symbol => symbol,
        };
        let (id, id_len) = binary::var_uint(symbol.into());
        self.by_path[path as usize] = Field { id: (id | (id_len as u64) << 56).to_le(), symbol, ..unseen };
    }

    /// The open block's ranges at an offset that [`Self::assign_slot`] gave.
    #[inline(always)]
    pub unsafe fn ranges(&mut self, offset: isize) -> &mut Ranges {
        // SAFETY: the offset is that of one of them.
        unsafe { &mut *self.run.ranges.as_mut_ptr().byte_offset(offset) }
    }

    /// Paths get a slot with their first number or timestamp, if they are up to three keys with no list between.
    /// `around` are the paths of the enclosing containers, innermost first and without the record's.
    #[inline]
    pub fn assign_slot(&mut self, paths: &Paths, path: PathId, around: impl Iterator<Item = PathId>, flags: u8) -> i16 {
        let symbol = |path: PathId| self.by_path[path as usize].symbol;
        let mut around = around.map(symbol).fuse();
        let (own, parent, grandparent) = (symbol(path), around.next(), around.next());
        let is_indexed = own != 0 && parent != Some(0) && grandparent != Some(0) && around.next().is_none();
        let symbols = [own, parent.unwrap_or(0), grandparent.unwrap_or(0)];
        let slot = if is_indexed { self.run.slot(symbols, &self.encoded.tables) } else { NOT_INDEXED };
        if flags & flag::UNINDEXED != 0 {
            self.run.keep_out(slot);
        }
        let ranges = i16::from(slot) * size_of::<Ranges>() as i16;
        if !paths.is_shared(path) {
            self.by_path[path as usize].ranges = ranges;
        }
        ranges
    }
}
