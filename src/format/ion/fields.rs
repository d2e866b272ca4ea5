//! The encoder's plan for each path: its symbol, its index slot and the likely size of its containers.

use super::binary::{self, code};
use super::containers::HeaderGuess;
use super::ranges::Ranges;
use super::run::{Encoded, NO_SLOT, NOT_INDEXED, OVERFLOW, OpenRun};
use crate::append::Snippet;
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, flag};

/// Paths of up to this many keys are indexed.
const INDEXED_DEPTH: usize = 3;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Field {
    /// The symbol id as it is written, which is nothing for a list element or a record.
    pub id: Snippet,
    /// The path's depth, or `u32::MAX` until the run has seen it.
    pub depth: u32,
    /// As `depth`, but `u32::MAX` for the root, as a record is nobody's sibling.
    pub sibling_depth: u32,
    /// [`NO_SLOT`] until the path has a number or a timestamp.
    pub slot: u8,
    pub parent: PathId,
    /// What opens a container that starts with a value here: the parent's id, and room for the header.
    pub opening: Snippet,
    /// The header of the last such container. A wrong guess costs a move, and never shows in the output.
    pub guess: HeaderGuess,
}

impl Field {
    #[inline(always)]
    fn unseen(guess: HeaderGuess, parent: PathId) -> Self {
        let (id, opening) = Default::default();
        Self { id, depth: u32::MAX, sibling_depth: u32::MAX, slot: NOT_INDEXED, parent, opening, guess }
    }

    /// Zero if there is none.
    #[inline(always)]
    pub fn symbol(&self) -> u32 {
        self.id.bytes().fold(0, |symbol, byte| symbol << 7 | u32::from(byte & 0x7F))
    }

    #[inline(always)]
    pub fn is_seen(&self) -> bool {
        self.depth != u32::MAX
    }
}

#[derive(Default)]
pub(super) struct Fields {
    pub run: OpenRun,
    pub by_path: ByPath<Field>,
    /// The paths that the open run has seen.
    seen: Vec<PathId>,
    /// The run's symbol for each of their keys, or zero.
    symbols: Vec<u32>,
    /// The epoch of those paths and keys.
    epoch: u64,
}

impl Fields {
    #[inline(always)]
    pub fn update(&mut self, paths: &Paths) {
        if std::mem::replace(&mut self.epoch, paths.epoch()) != paths.epoch() {
            self.seen.clear();
            self.symbols.clear();
        }
        self.by_path.update(paths, |_, path| {
            let code = if paths.is_member(path) { code::STRUCT } else { code::LIST };
            Field::unseen(HeaderGuess::new(path, code, 2), paths.parent(path))
        });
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
        self.symbols.clear();
        for path in self.seen.drain(..) {
            let field = &mut self.by_path[path as usize];
            *field = Field::unseen(field.guess, field.parent);
        }
    }

    /// Plans for `path` and those of its containers that the run has not seen. Symbols are numbered in input order.
    #[inline(always)]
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
            let (mut id, mut slot) = (Snippet::default(), NOT_INDEXED);
            if let Some(key) = paths.key(path) {
                if self.symbols.len() <= key as usize {
                    self.symbols.resize(key as usize + 64, 0);
                }
                if self.symbols[key as usize] == 0 {
                    self.symbols[key as usize] = self.run.symbol(paths.hashed_name(key), tables);
                }
                let symbol = self.symbols[key as usize];
                id = Snippet::new(binary::var_uint(symbol.into()));
                if depth <= INDEXED_DEPTH && (parent == ROOT || self.by_path[parent as usize].slot != NOT_INDEXED) {
                    slot = if self.run.has_no_slot_for(symbol) { OVERFLOW } else { NO_SLOT };
                }
            }
            let opening = self.by_path[parent as usize].id.then(self.by_path[path as usize].guess.placeholder());
            let field = &mut self.by_path[path as usize];
            let (depth, sibling_depth) = (depth as u32, if path == ROOT { u32::MAX } else { depth as u32 });
            *field = Field { id, depth, sibling_depth, slot, opening, ..*field };
        }
    }

    pub fn set_guess(&mut self, guess: HeaderGuess) {
        let parent = self.by_path[guess.child as usize].parent;
        let opening = self.by_path[parent as usize].id.then(guess.placeholder());
        let field = &mut self.by_path[guess.child as usize];
        (field.opening, field.guess) = (opening, guess);
    }

    /// The open bundle's ranges for the leaf's path, unless that is not indexed. A path gets its slot here.
    #[inline(always)]
    pub fn ranges(&mut self, paths: &Paths, entry: &Entry, tables: &[u8]) -> Option<&mut Ranges> {
        let mut slot = Some(self.by_path[entry.path as usize].slot).filter(|&slot| slot != NOT_INDEXED)?;
        if slot == NO_SLOT {
            let parent = paths.parent(entry.path);
            let symbols = [entry.path, parent, paths.parent(parent)].map(|path| self.by_path[path as usize].symbol());
            slot = self.run.slot(symbols, tables);
            if entry.has(flag::UNINDEXED) {
                self.run.keep_out(slot);
            }
            self.by_path[entry.path as usize].slot = slot;
        }
        Some(&mut self.run.ranges[usize::from(slot)])
    }
}
