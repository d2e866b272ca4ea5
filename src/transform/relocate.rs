//! Gives the leaves of a moved value the paths of its new place.

use super::memo::Memo;
use crate::tape::{PathId, Paths};

/// Maps the paths below one path to those below another, in the same table.
#[derive(Default)]
pub(super) struct Relocator {
    /// For a destination and an old path: where the value came from, and the new path.
    known: Memo<(PathId, PathId)>,
    unknown_steps: Vec<PathId>,
}

impl Relocator {
    /// For when paths have lost their meaning.
    pub fn clear(&mut self) {
        self.known.clear();
    }

    /// What `path`, which starts with `from`, becomes when that value moves to `to`. Keys keep their spelling.
    #[inline(always)]
    pub fn relocate(&mut self, path: PathId, from: PathId, to: PathId, paths: &mut Paths) -> PathId {
        self.look_up(path, from, to).unwrap_or_else(|| self.learn(path, from, to, paths))
    }

    #[inline(always)]
    fn look_up(&self, path: PathId, from: PathId, to: PathId) -> Option<PathId> {
        self.known.get(to, path).and_then(|(source, moved)| (source == from).then_some(moved))
    }

    #[cold]
    fn learn(&mut self, mut path: PathId, from: PathId, to: PathId, paths: &mut Paths) -> PathId {
        let mut moved = loop {
            if let Some(moved) = (path == from).then_some(to).or_else(|| self.look_up(path, from, to)) {
                break moved;
            }
            self.unknown_steps.push(path);
            path = paths.parent(path);
        };
        while let Some(old) = self.unknown_steps.pop() {
            moved = paths.moved(old, moved);
            self.known.set(to, old, (from, moved));
        }
        moved
    }
}
