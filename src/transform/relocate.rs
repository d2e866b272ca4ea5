//! Gives the entries of a moved value the paths of its new place.

use super::memo::Memo;
use crate::legacy::{Entry, PathId, Paths, Tag};

/// Maps a new parent and an old path to the new path, in the same table.
#[derive(Default)]
pub(super) struct Relocator(Memo<PathId>);

impl Relocator {
    /// For when paths have lost their meaning.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Moves the container that has exactly these entries to the path `to`. Keys keep their spelling.
    #[inline]
    pub fn relocate(&mut self, entries: &mut [Entry], to: PathId, paths: &mut Paths) {
        if entries[0].path == to {
            return;
        }
        entries[0].path = to;
        let mut parent = to;
        for entry in &mut entries[1..] {
            if entry.tag == Tag::End {
                entry.path = parent;
                parent = paths.parent(parent);
                continue;
            }
            let old = entry.path;
            entry.path = self.0.get_or(parent, old, || same_step(paths, parent, old));
            if entry.is_container() {
                parent = entry.path;
            }
        }
    }
}

/// The path under `parent` whose last step is that of `old`.
fn same_step(paths: &mut Paths, parent: PathId, old: PathId) -> PathId {
    match paths.spelling(old).zip(paths.name(old)) {
        Some((spelling, name)) => {
            let (spelling, name) = (spelling.to_vec(), name.to_owned());
            paths.spelled_member(parent, &spelling, &name)
        }
        None => paths.element(parent),
    }
}
