//! Finds a member of an input object without searching, and finds repeated keys, by noting where each path last stood.

use foldhash::HashMap;

use super::names::{Name, Names};
use crate::legacy::{Entry, PathId, Paths, ROOT, Tag, TapeBuffer};
use crate::transform::memo::Memo;

#[derive(Clone, Copy)]
struct Info {
    name: Name,
    /// The first path seen with the same keys, which stands for all their spellings.
    usual: PathId,
    /// The usual path of the enclosing object. For what is not a member, `usual` again.
    object: PathId,
}

#[derive(Default)]
pub(super) struct Index {
    epoch: u64,
    infos: Vec<Info>,
    /// For each usual path, the moment of the last value there: the entry's index, counted on through all batches.
    last_seen: Vec<u64>,
    /// The moments at which this batch starts and ends.
    start: u64,
    end: u64,
    /// The usual path for each usual parent and name, with `None` for an element.
    usual_paths: HashMap<(PathId, Option<Name>), PathId>,
    /// Recent answers from `usual_paths`, with `ROOT` for none.
    recent: Memo<PathId>,
}

/// What the index knows about a member.
pub(super) enum Sighting {
    At(u32),
    Absent,
    /// A later object at the same path has it too.
    Unknown,
}

impl Index {
    pub fn is_for(&self, paths: &Paths) -> bool {
        self.epoch == paths.epoch()
    }

    pub fn reset(&mut self, paths: &Paths) {
        self.epoch = paths.epoch();
        self.infos.clear();
        self.usual_paths.clear();
    }

    pub fn begin_batch(&mut self, tape: &TapeBuffer, names: &mut Names) {
        self.start = self.end + 1;
        self.end = self.start + tape.entries.len() as u64;
        let paths = &tape.paths;
        if self.infos.len() < paths.count() {
            for path in self.infos.len()..paths.count() {
                let info = self.describe(path as PathId, paths, names);
                self.infos.push(info);
            }
            self.last_seen.resize(self.infos.len(), 0);
            self.recent.clear();
        }
    }

    fn describe(&mut self, path: PathId, paths: &Paths, names: &mut Names) -> Info {
        if path == ROOT {
            return Info { name: 0, usual: ROOT, object: ROOT };
        }
        let parent = self.infos[paths.parent(path) as usize].usual;
        let name = paths.name(path).map(|text| names.intern(text));
        let usual = *self.usual_paths.entry((parent, name)).or_insert(path);
        Info { name: name.unwrap_or(0), usual, object: if name.is_some() { parent } else { usual } }
    }

    /// Notes the paths of the record at `root`, and tells whether it repeats a key.
    #[inline]
    pub fn scan(&mut self, entries: &[Entry], root: usize) -> bool {
        let (infos, last_seen) = (&self.infos[..], &mut self.last_seen[..]);
        let mut repeats = false;
        for (entry, now) in entries[root..root + entries[root].span()].iter().zip(self.start + root as u64..) {
            if entry.tag != Tag::End {
                let info = infos[entry.path as usize];
                repeats |= last_seen[info.usual as usize] > last_seen[info.object as usize];
                last_seen[info.usual as usize] = now;
            }
        }
        repeats
    }

    /// The key of an input entry.
    #[inline(always)]
    pub fn name(&self, entry: &Entry) -> Name {
        self.infos[entry.path as usize].name
    }

    /// Looks for a member of the input object that has this entry at index `at`.
    #[inline(always)]
    pub fn sighting(&mut self, at: u32, object: &Entry, name: Name) -> Sighting {
        let parent = self.infos[object.path as usize].usual;
        let path =
            self.recent.get_or(parent, name, || self.usual_paths.get(&(parent, Some(name))).map_or(ROOT, |&path| path));
        // The root was last seen no later than any object in it, so it reads as absent.
        let opened = self.start + u64::from(at);
        match self.last_seen[path as usize] {
            seen if seen > opened + object.value => Sighting::Unknown,
            seen if seen > opened => Sighting::At((seen - self.start) as u32),
            _ => Sighting::Absent,
        }
    }
}
