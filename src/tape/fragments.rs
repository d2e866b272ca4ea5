//! Records whose tape would far outweigh their text, such as `[1,1,…]`, where two bytes take an entry of 16.
//!
//! Such a *dense* record is walked once to check it, and is *deferred*: it gets a place among the tape's records, and
//! no entries. A second walk then gives its reader one *fragment* of the tape at a time. So no reader sees a part of a
//! record that turns out to be broken.

#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::RandomState;

use super::buffer::{Record, TapeBuffer};
use super::capacity::Capacity;
use super::entry::Entry;
use super::parser::{Reach, RecordParser};
use super::paths::{PathId, ROOT};
use super::successors::Successors;
use super::walker::Walk;
use crate::error::Fault;

/// What the reader of the tapes can do with a dense record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum DenseRecords {
    #[default]
    Whole,
    InFragments,
    /// A repeated key changes what came before it, so a record that has one comes whole.
    InFragmentsUnlessKeysRepeat,
}

impl RecordParser {
    /// Walks the dense record that starts `within`, and keeps nothing. `None` if it has to come whole.
    pub(super) fn check_dense(
        &mut self,
        text: &[u8],
        within: Range<usize>,
        successors: Successors,
    ) -> Result<Option<Reach>, Fault> {
        let mut keys = (self.dense_records == DenseRecords::InFragmentsUnlessKeysRepeat).then(OpenKeys::default);
        let reach = self.walk_fragments(text, within, successors, |fragment| {
            keys.iter_mut().for_each(|keys| keys.add(fragment));
            Ok(())
        })?;
        let is_whole = matches!(reach, Reach::Ended(_)) && keys.is_some_and(|keys| keys.may_repeat);
        Ok((!is_whole).then_some(reach))
    }

    /// Gives `each` the fragments of a record that was deferred.
    pub fn read_deferred(
        &mut self,
        text: &[u8],
        record: &Record,
        each: impl FnMut(&mut TapeBuffer) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.scanner.forget();
        match self.walk_fragments(text, record.range(), Successors::NONE, each)? {
            Reach::Ended(end) if end == record.range().end => Ok(()),
            _ => Err(self.mismatch("validity of the record", record.range().start)),
        }
    }

    fn walk_fragments(
        &mut self,
        text: &[u8],
        within: Range<usize>,
        successors: Successors,
        mut each: impl FnMut(&mut TapeBuffer) -> Result<(), Fault>,
    ) -> Result<Reach, Fault> {
        let (mut tape, mut from) = (TapeBuffer::default(), within.start);
        loop {
            match self.walk(text, within.clone(), from, successors, Capacity::FRAGMENT, &mut tape)? {
                Walk::Full(walked) => from = walked.end,
                Walk::Stopped(reach @ Reach::Ended(_)) => return each(&mut tape).map(|()| reach),
                Walk::Stopped(reach) => return Ok(reach),
            }
            // The last leaf is held back, since it tells which containers stay open.
            let next = tape.entries.pop().expect("a full tape has entries");
            tape.stays_open = next.kept();
            tape.records.push(Record::new(0..tape.entries.len(), within.clone()));
            each(&mut tape)?;
            start_fragment(&mut tape, next);
        }
    }
}

/// Empties the tape but for `first`, whose path is made again in case the paths start afresh.
fn start_fragment(tape: &mut TapeBuffer, first: Entry) {
    let (paths, mut keys) = (&tape.paths, Vec::new());
    paths.for_last_steps(first.path, paths.depth(first.path), &mut Vec::new(), |step| {
        keys.push(paths.spelling(step).map(<[u8]>::to_vec).zip(paths.name(step).map(str::to_owned)));
    });
    tape.clear();
    let path = keys.iter().fold(ROOT, |container, key| match key {
        Some((spelling, name)) => tape.paths.spelled_member(container, spelling, name),
        None => tape.paths.element(container),
    });
    tape.entries.push(first.with_path(path));
}

/// Looks for a repeated key by hashes, since path ids do not last from one fragment to the next.
#[derive(Default)]
struct OpenKeys {
    hasher: RandomState,
    /// Of the keys in the open objects, and where those of each open container start.
    hashes: Vec<u64>,
    starts: Vec<usize>,
    may_repeat: bool,
}

impl OpenKeys {
    fn add(&mut self, fragment: &TapeBuffer) {
        let (paths, mut scratch) = (&fragment.paths, Vec::<PathId>::new());
        for entry in &fragment.entries {
            self.close_down_to(entry.kept());
            let steps = paths.depth(entry.path) - entry.kept().saturating_sub(1);
            if steps == 1 && entry.kept() > 0 && !paths.is_member(entry.path) {
                continue;
            }
            paths.for_last_steps(entry.path, steps, &mut scratch, |step| {
                if self.starts.len() < paths.depth(step) {
                    self.starts.push(self.hashes.len());
                }
                self.hashes.extend(paths.name(step).map(|name| self.hasher.hash_one(name)));
            });
        }
        self.close_down_to(fragment.stays_open);
    }

    #[inline(always)]
    fn close_down_to(&mut self, depth: usize) {
        while self.starts.len() > depth
            && let Some(start) = self.starts.pop()
        {
            self.hashes[start..].sort_unstable();
            self.may_repeat |= self.hashes[start..].windows(2).any(|pair| pair[0] == pair[1]);
            self.hashes.truncate(start);
        }
    }
}
