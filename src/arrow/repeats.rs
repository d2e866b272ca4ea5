//! Resolves repeated keys before a table sees them: the last value takes the place of the first.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::legacy::{ByPath, Entry, PathId, Paths, ROOT, Tag, TapeRef};
use crate::tally::Tally;

#[derive(Default)]
pub(super) struct Repeats {
    marks: ByPath<Mark>,
    spellings: Spellings,
    /// Counts entries, so that each object has a time of its own.
    clock: u64,
    resolved: Vec<Entry>,
    /// Whether any key has been repeated.
    pub found: bool,
}

#[derive(Clone, Copy)]
struct Mark {
    /// The path that stands for all spellings of this one.
    twin: PathId,
    /// For a list's items, the path itself, whose time is new at each of them.
    parent: PathId,
    /// When the latest value here started.
    started: u64,
    /// When the latest object that had this member started.
    member_of: u64,
}

impl Repeats {
    /// The tape's entries, without the values that a later one shadows.
    pub fn resolve<'a>(&'a mut self, tape: TapeRef<'a>, warnings: &mut Tally) -> &'a [Entry] {
        let (paths, entries) = (&tape.buffer.paths, &tape.buffer.entries);
        let marks = self.marks.update(paths, |_, path| {
            let twin = self.spellings.twin(paths, path);
            let parent = if paths.name(path).is_some() { paths.parent(path) } else { path };
            Mark { twin, parent, started: 0, member_of: 0 }
        });
        let mut any = false;
        for (entry, now) in entries.iter().zip(self.clock + 1..) {
            if entry.tag != Tag::End {
                let mark = &mut marks[entry.path as usize];
                mark.started = now;
                let (twin, parent) = (mark.twin as usize, mark.parent as usize);
                let object = marks[parent].started;
                any |= std::mem::replace(&mut marks[twin].member_of, object) == object;
            }
        }
        self.clock += entries.len() as u64;
        if !any {
            return entries;
        }
        self.found = true;
        warnings.add(Tally::REPEATED_KEYS, keep_last(entries, marks, &mut self.resolved));
        &self.resolved
    }
}

/// Finds the paths that differ only in how a key is escaped.
#[derive(Default)]
struct Spellings {
    /// The first path for each parent and name. It stays empty until some key has an escape.
    first: HashTable<PathId>,
    hasher: RandomState,
}

impl Spellings {
    /// Must be called for each path in turn.
    fn twin(&mut self, paths: &Paths, path: PathId) -> PathId {
        if path == ROOT {
            self.first.clear();
        }
        if self.first.is_empty() {
            if paths.spelling(path) == paths.name(path).map(str::as_bytes) {
                return path;
            }
            (ROOT..path).for_each(|earlier| _ = self.find_or_add(paths, earlier));
        }
        if paths.name(path).is_some() { self.find_or_add(paths, path) } else { path }
    }

    fn find_or_add(&mut self, paths: &Paths, path: PathId) -> PathId {
        let key = |path: PathId| (paths.parent(path), paths.name(path));
        let hash = |path: &PathId| self.hasher.hash_one(key(*path));
        *self.first.entry(hash(&path), |&other| key(other) == key(path), hash).or_insert(path).get()
    }
}

/// Copies the values that count to `out`, and gives the number of others.
#[cold]
fn keep_last(entries: &[Entry], marks: &[Mark], out: &mut Vec<Entry>) -> u64 {
    enum Step {
        Copy(usize),
        /// Ends the container at this index of `out`.
        Close(usize),
    }
    out.clear();
    let mut dropped = 0;
    let mut places = HashMap::<PathId, (usize, usize)>::default();
    let mut steps: Vec<_> = starts(entries, 0, entries.len()).map(Step::Copy).collect();
    steps.reverse();
    while let Some(step) = steps.pop() {
        match step {
            Step::Copy(at) if entries[at].is_container() => {
                steps.push(Step::Close(out.len()));
                out.push(entries[at]);
                let first = steps.len();
                for child in starts(entries, at + 1, at + entries[at].value as usize) {
                    if entries[at].tag == Tag::Object {
                        let place = places.entry(marks[entries[child].path as usize].twin).or_insert((usize::MAX, 0));
                        if place.0 == at {
                            steps[place.1] = Step::Copy(child);
                            dropped += 1;
                            continue;
                        }
                        *place = (at, steps.len());
                    }
                    steps.push(Step::Copy(child));
                }
                steps[first..].reverse();
            }
            Step::Copy(at) => out.push(entries[at]),
            Step::Close(open) => {
                out[open].value = (out.len() - open) as u64;
                out.push(Entry::new(Tag::End, out[open].path, 0, 0, 0));
            }
        }
    }
    dropped
}

/// The index of each value from `start` to `end`.
fn starts(entries: &[Entry], start: usize, end: usize) -> impl Iterator<Item = usize> {
    let before_end = move |at: usize| (at < end).then_some(at);
    std::iter::successors(before_end(start), move |&at| before_end(at + entries[at].span()))
}
