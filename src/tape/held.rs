//! Copies of tapes with their text, for a reader that comes after the text has gone.

use std::ops::Range;

use super::buffer::{Record, TapeBuffer, TapeRef};
use super::entry::{Entry, flag};
use super::store::{TextRole, ValueStore};
use super::value::Value;
use crate::error::{Fault, FaultKind};

/// Records in the order in which they were added. Those with the same paths share a tape.
#[derive(Default)]
pub(crate) struct HeldTapes {
    /// The first `used` hold records. The memory of the others is kept.
    tapes: Vec<Held>,
    used: usize,
}

#[derive(Default)]
struct Held {
    text: Vec<u8>,
    buffer: TapeBuffer,
    role: TextRole,
    /// The number of entries after each batch.
    batches: Vec<usize>,
}

impl HeldTapes {
    pub fn push(&mut self, tape: TapeRef<'_>, role: TextRole) -> Result<(), Fault> {
        let TapeBuffer { entries, records, paths, .. } = tape.buffer;
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(()) };
        // Records that are as they were written are copied whole, and other leaves one by one.
        let is_whole = role != TextRole::Storage;
        let text = if is_whole { &tape.text[first.start as usize..last.end as usize] } else { &[] };
        let is_copied = |entry: &Entry| is_whole && !entry.has(flag::MADE);
        let spelling = |entry: &Entry| match entry.tag().is_string() || entry.tag().is_number() {
            true => tape.spelling(entry),
            false => &[],
        };
        let size = text.len()
            + entries.iter().filter(|entry| !is_copied(entry)).map(|entry| spelling(entry).len()).sum::<usize>();
        let fits = |before: usize| u32::try_from(before + size).is_ok();
        if !fits(0) {
            return Err(Fault::new(
                FaultKind::Limit,
                last.start as usize,
                "a record of over 4 GiB after its transforms",
            ));
        }

        let joins = |held: &Held| {
            fits(held.text.len() + held.buffer.side.len())
                && (held.role, held.buffer.paths.epoch()) == (role, paths.epoch())
        };
        if !self.tapes[..self.used].last().is_some_and(joins) {
            self.used += 1;
            self.tapes.resize_with(self.used.max(self.tapes.len()), Held::default);
        }
        let held = &mut self.tapes[self.used - 1];
        let buffer = &mut held.buffer;
        if (buffer.paths.epoch(), buffer.paths.count()) != (paths.epoch(), paths.count()) {
            buffer.paths.clone_from(paths);
        }
        let moved = |range: Range<usize>| match is_whole {
            true => {
                range.start - first.start as usize + held.text.len()..range.end - first.start as usize + held.text.len()
            }
            false => 0..0,
        };
        let before = buffer.entries.len();
        buffer.entries.extend(entries.iter().map(|entry| {
            if is_copied(entry) {
                return Entry::new(entry.tag(), entry.kept(), entry.path, moved(entry.range()));
            }
            let start = buffer.side.len();
            buffer.side.extend_from_slice(spelling(entry));
            Entry::new(entry.tag(), entry.kept(), entry.path, start..buffer.side.len()).with_flags(flag::MADE)
        }));
        buffer.records.extend(records.iter().map(|record| {
            Record::new(before + record.entries().start..before + record.entries().end, moved(record.range()))
        }));
        held.text.extend_from_slice(text);
        held.role = role;
        held.batches.push(buffer.entries.len());
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.tapes.iter().map(|held| held.buffer.records.len()).sum()
    }

    /// Calls `each` with every record for as long as it says so.
    pub fn all(&self, mut each: impl FnMut(Value<'_>) -> bool) -> bool {
        self.tapes.iter().all(|Held { text, buffer, role, batches }| {
            // A store for each batch keeps what it makes small, and in cache.
            let starts = std::iter::once(0).chain(batches.iter().copied());
            starts.zip(batches).all(|(start, &end)| {
                ValueStore::of_entries(start..end, *role).values(TapeRef { text, buffer }).all(&mut each)
            })
        })
    }

    pub fn clear(&mut self) {
        for Held { text, buffer, batches, .. } in &mut self.tapes {
            text.clear();
            buffer.clear();
            batches.clear();
        }
        self.used = 0;
    }
}
