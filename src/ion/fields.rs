//! The encoder's plan for each path: its symbol, its index slot and the likely size of its containers.

use super::binary;
use super::run::{Encoded, NO_SLOT, NOT_INDEXED, OpenRun};
use crate::tape::{ByPath, PathId, Paths, ROOT};

/// Paths of up to this many keys are indexed.
const INDEXED_DEPTH: usize = 3;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Field {
    /// The symbol id as it is written, which is nothing for a list element or a record. The last byte is its length.
    id: [u8; 8],
    /// The path's depth, or `u32::MAX` until the run has seen it.
    pub depth: u32,
    /// [`NO_SLOT`] until the path has a number or a timestamp.
    pub slot: u8,
    /// That of the last container here. A wrong guess costs a move, and never shows in the output.
    pub header_len: u8,
}

impl Field {
    const UNSEEN: Self = Self { id: [0; 8], depth: u32::MAX, slot: NOT_INDEXED, header_len: 2 };

    #[inline(always)]
    pub fn id(&self) -> (u64, usize) {
        (u64::from_le_bytes(self.id), usize::from(self.id[7] % 8))
    }

    /// Zero if there is none.
    #[inline(always)]
    pub fn symbol(&self) -> u32 {
        self.id[..self.id().1].iter().fold(0, |symbol, &byte| symbol << 7 | u32::from(byte & 0x7F))
    }

    #[inline(always)]
    pub fn is_seen(&self) -> bool {
        self.depth != Self::UNSEEN.depth
    }
}

#[derive(Default)]
pub(super) struct Fields {
    pub run: OpenRun,
    pub by_path: ByPath<Field>,
    /// The paths that the open run has seen.
    seen: Vec<PathId>,
    /// The epoch of those.
    epoch: u64,
}

impl Fields {
    #[inline(always)]
    pub fn update(&mut self, paths: &Paths) {
        if std::mem::replace(&mut self.epoch, paths.epoch()) != paths.epoch() {
            self.seen.clear();
        }
        self.by_path.update(paths, |_, _| Field::UNSEEN);
    }

    pub fn end_run(&mut self, encoded: &mut Encoded) {
        self.run.end_run(encoded);
        self.forget();
    }

    pub fn restart(&mut self, encoded: &mut Encoded) {
        self.run.restart(encoded);
        self.forget();
    }

    fn forget(&mut self) {
        for path in self.seen.drain(..) {
            let field = &mut self.by_path[path as usize];
            *field = Field { header_len: field.header_len, ..Field::UNSEEN };
        }
    }

    /// Plans for `path` and those of its containers that the run has not seen. Symbols are numbered in input order.
    #[inline(never)]
    pub fn plan(&mut self, paths: &Paths, mut path: PathId, tables: &mut Vec<u8>) {
        let first = self.seen.len();
        while !self.by_path[path as usize].is_seen() {
            self.seen.push(path);
            if path == ROOT {
                break;
            }
            path = paths.parent(path);
        }
        for &path in self.seen[first..].iter().rev() {
            let (parent, depth) = (paths.parent(path), paths.depth(path));
            let (mut id, mut slot) = (0, NOT_INDEXED);
            if let Some(name) = paths.name(path) {
                let (bytes, len) = binary::var_uint(self.run.symbol(name, paths.name_hash(path), tables).into());
                id = bytes | (len as u64) << 56;
                if depth <= INDEXED_DEPTH && (parent == ROOT || self.by_path[parent as usize].slot != NOT_INDEXED) {
                    slot = NO_SLOT;
                }
            }
            let field = &mut self.by_path[path as usize];
            *field = Field { id: id.to_le_bytes(), depth: depth as u32, slot, header_len: field.header_len };
        }
    }

    /// Gives an indexed path its slot.
    #[inline(never)]
    pub fn assign_slot(&mut self, paths: &Paths, path: PathId, is_kept_out: bool, tables: &[u8]) -> u8 {
        let parent = paths.parent(path);
        let symbols = [path, parent, paths.parent(parent)].map(|path| self.by_path[path as usize].symbol());
        let slot = self.run.slot(symbols, tables);
        if is_kept_out {
            self.run.keep_out(slot);
        }
        self.by_path[path as usize].slot = slot;
        slot
    }
}
