//! Finds a member of an input object without searching, and finds repeated keys, by noting where each path last stood.

use super::names::{Name, Names};
use crate::tape::{Entry, PathId, Paths, ROOT, Tag, TapeBuffer};
use crate::transform::memo::Memo;

#[derive(Clone, Copy)]
struct Info {
    name: Name,
    /// The same path with every key in its usual spelling, which stands for all spellings.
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
    members: Memo,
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
        self.members.clear();
    }

    pub fn begin_batch(&mut self, tape: &mut TapeBuffer, names: &mut Names) {
        self.start = self.end + 1;
        self.end = self.start + tape.entries.len() as u64;
        let paths = &mut tape.paths;
        while self.infos.len() < paths.count() {
            let info = self.describe(self.infos.len() as PathId, paths, names);
            self.infos.push(info);
        }
        if self.last_seen.len() < self.infos.len() {
            self.last_seen.resize(self.infos.len(), 0);
        }
    }

    fn describe(&self, path: PathId, paths: &mut Paths, names: &mut Names) -> Info {
        if path == ROOT {
            return Info { name: 0, usual: ROOT, object: ROOT };
        }
        let parent = self.infos[paths.parent(path) as usize].usual;
        let Some(text) = paths.name(path) else {
            let usual = paths.element(parent);
            return Info { name: 0, usual, object: usual };
        };
        let name = names.intern(text);
        let is_usual = parent == paths.parent(path) && paths.spelling(path) == Some(text.as_bytes());
        Info { name, usual: if is_usual { path } else { paths.member(parent, names.text(name)) }, object: parent }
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

    #[inline(always)]
    pub fn member_path(&mut self, object: PathId, name: Name, paths: &mut Paths, names: &Names) -> PathId {
        self.members.get_or(object, name, || paths.member(object, names.text(name)))
    }

    /// Looks for a member of the input object that has this entry at index `at`.
    #[inline(always)]
    pub fn sighting(&mut self, at: u32, object: &Entry, name: Name, paths: &mut Paths, names: &Names) -> Sighting {
        let path = self.member_path(self.infos[object.path as usize].usual, name, paths, names);
        let opened = self.start + u64::from(at);
        match self.last_seen.get(path as usize) {
            Some(&seen) if seen > opened + object.value => Sighting::Unknown,
            Some(&seen) if seen > opened => Sighting::At((seen - self.start) as u32),
            _ => Sighting::Absent,
        }
    }
}
