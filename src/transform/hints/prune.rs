//! Removes the values at some paths from a tape, in place.
//!
//! A container has no entry of its own, so one that loses all of its contents needs a new leaf, `{}` or `[]`. That leaf
//! is written when the first thing inside is dropped, and taken back if something inside is kept after all.

use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, Record, Tag, TapeBuffer};

/// Which of the values at a path go. If a container does, so must all at the paths inside it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dropping {
    pub scalars: bool,
    pub objects: bool,
    pub lists: bool,
}

#[derive(Default)]
pub(crate) struct Pruner {
    plans: ByPath<Plan>,
    /// Whether anything has ever been planned to go.
    has_work: bool,
}

#[derive(Clone, Copy)]
struct Plan {
    /// A bit for each tag that is dropped.
    dropped_tags: u16,
    /// The innermost container that is left when a leaf here is dropped: what it is when empty, and its path.
    stump_tag: Tag,
    stump: PathId,
    /// The number of containers that are left, the stump included.
    containers_left: u32,
}

impl Pruner {
    /// `dropping` is asked once about each path but the root, as a record always stays.
    pub fn prune(&mut self, tape: &mut TapeBuffer, dropping: impl Fn(PathId) -> Dropping) {
        let TapeBuffer { entries, records, paths, .. } = tape;
        let plans = self.plans.update(paths, |earlier, path| {
            let plan = Plan::new(earlier, paths, path, &dropping);
            self.has_work |= plan.dropped_tags != 0;
            plan
        });
        if !self.has_work {
            return;
        }
        let mut end = 0;
        for record in records {
            let first = end;
            end = prune_record(plans, entries, record, first);
            *record = Record::new(first..end, record.range());
        }
        entries.truncate(end);
    }
}

/// Writes what is left of a record from `write` on, and gives its end. Each leaf gives one entry at most.
#[inline]
fn prune_record(plans: &[Plan], entries: &mut [Entry], record: &Record, mut write: usize) -> usize {
    // The fewest containers that any leaf has kept since the last one that was written.
    let mut kept = usize::MAX;
    // If that one stands for an emptied container, a leaf that keeps this many is inside it.
    let mut inside_stump = usize::MAX;
    for read in record.entries() {
        let mut entry = entries[read];
        let plan = &plans[entry.path as usize];
        if !plan.drops(entry.tag()) & (kept & inside_stump == usize::MAX) {
            entries[write] = entry;
            write += 1;
            continue;
        }
        kept = kept.min(entry.kept());
        let mut inside = usize::MAX;
        if plan.drops(entry.tag()) {
            inside = plan.containers_left as usize;
            if kept >= inside {
                continue;
            }
            entry = Entry::new(plan.stump_tag, 0, plan.stump, 0..0);
        }
        if kept >= inside_stump {
            write -= 1;
            kept = entries[write].kept();
        }
        entries[write] = entry.with_kept(kept);
        (write, kept, inside_stump) = (write + 1, usize::MAX, inside);
    }
    write
}

impl Plan {
    fn new(earlier: &[Self], paths: &Paths, path: PathId, dropping: impl Fn(PathId) -> Dropping) -> Self {
        let stump_tag = if paths.is_member(path) { Tag::EmptyObject } else { Tag::EmptyList };
        let in_parent =
            Self { dropped_tags: 0, stump_tag, stump: paths.parent(path), containers_left: paths.depth(path) as u32 };
        if path == ROOT {
            return in_parent;
        }
        let parent = earlier[paths.parent(path) as usize];
        if parent.drops(stump_tag) {
            return Self { dropped_tags: u16::MAX, ..parent };
        }
        let Dropping { scalars, objects, lists } = dropping(path);
        let (object, list) = (1 << Tag::EmptyObject as u8, 1 << Tag::EmptyList as u8);
        let when = |is_dropped, tags: u16| if is_dropped { tags } else { 0 };
        Self { dropped_tags: when(scalars, !(object | list)) | when(objects, object) | when(lists, list), ..in_parent }
    }

    #[inline(always)]
    fn drops(&self, tag: Tag) -> bool {
        self.dropped_tags & 1 << tag as u8 != 0
    }
}
