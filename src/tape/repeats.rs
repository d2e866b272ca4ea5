//! Last key wins: for readers that keep one value for a key, the last value takes the place of the first.

use foldhash::HashMap;

use super::buffer::TapeBuffer;
use super::by_path::ByPath;
use super::entry::{Entry, split_values};
use super::paths::{PathId, Paths, ROOT};
use crate::simd::cold_path;

#[derive(Default)]
pub(crate) struct LastKeyWins {
    steps: ByPath<Step>,
    /// When the latest value at each path started, and when each open container did. Time counts entries, over all tapes.
    seen: Vec<u64>,
    started: Vec<u64>,
    now: u64,
    resolved: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Step {
    /// The path that stands for all spellings of the key. Elements never repeat, and have [`ROOT`].
    canonical: PathId,
    parent: PathId,
    depth: u32,
}

impl LastKeyWins {
    /// Drops the members that a later one shadows, and gives their number.
    pub fn resolve(&mut self, tape: &mut TapeBuffer) -> u64 {
        if !self.has_repeats(&tape.entries, &tape.paths) {
            return 0;
        }
        self.resolved.clear();
        let mut dropped = 0;
        for record in &mut tape.records {
            let (entries, first) = (&tape.entries[record.entries()], self.resolved.len());
            if self.has_repeats(entries, &tape.paths) {
                dropped += keep_last(entries, &tape.paths, &mut self.resolved);
            } else {
                self.resolved.extend_from_slice(entries);
            }
            (record.first, record.count) = (first as u32, (self.resolved.len() - first) as u32);
        }
        std::mem::swap(&mut tape.entries, &mut self.resolved);
        dropped
    }

    /// A member is a repeat if its key has been seen since its object started.
    fn has_repeats(&mut self, entries: &[Entry], paths: &Paths) -> bool {
        let Self { steps, seen, started, now, .. } = self;
        let steps = &*steps.update(paths, |_, path| {
            started.resize(started.len().max(paths.depth(path) + 1), 0);
            let canonical = if paths.is_member(path) { paths.canonical(path) } else { ROOT };
            Step { canonical, parent: paths.parent(path), depth: paths.depth(path) as u32 }
        });
        seen.resize(steps.len(), 0);
        let (seen, started, mut any) = (&mut seen[..], &mut started[..], false);
        for (entry, now) in entries.iter().zip(*now + 1..) {
            let mut step = &steps[entry.path as usize];
            // The first member of a container that opens here is no repeat.
            while step.depth as usize > entry.kept() {
                (seen[step.canonical as usize], started[step.depth as usize]) = (now, now);
                step = &steps[step.parent as usize];
            }
            if step.canonical != ROOT
                && std::mem::replace(&mut seen[step.canonical as usize], now) >= started[entry.kept()]
            {
                cold_path();
                any = true;
            }
        }
        *now += entries.len() as u64;
        any
    }
}

/// Appends the leaves of a record that count to `out`, and gives the number of members that do not.
#[cold]
fn keep_last(record: &[Entry], paths: &Paths, out: &mut Vec<Entry>) -> u64 {
    // Values to append, last first, each with how many containers its first leaf is to keep.
    let mut pending = vec![(record, 0)];
    let mut dropped = 0;
    while let Some((value, kept)) = pending.pop() {
        // Containers around this one have a single child.
        let Some(depth) = value[1..].iter().map(Entry::kept).min() else {
            out.push(value[0].with_kept(kept));
            continue;
        };
        let (first, mut places) = (pending.len(), HashMap::default());
        for child in split_values(value, depth) {
            let path = paths.ancestor(child[0].path, depth);
            let last = pending.len();
            let place = if paths.is_member(path) { *places.entry(paths.canonical(path)).or_insert(last) } else { last };
            if place == last {
                pending.push((child, if place == first { kept } else { depth }));
            } else {
                pending[place].0 = child;
                dropped += 1;
            }
        }
        pending[first..].reverse();
    }
    dropped
}
