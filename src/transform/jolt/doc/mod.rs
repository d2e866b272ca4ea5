//! The record that is being transformed.
//!
//! Every value is a tape entry, and new ones are appended to the input's. A container is read where it lies until it
//! has to change. It is then *opened*: its children are listed in the arena, and its entry points there. As in Java,
//! values are shared and not copied, so a change shows wherever the container stands.

mod containers;
mod emit;
mod index;
mod names;
mod nodes;
mod pool;
mod scalars;

pub(super) use containers::OpenObject;
pub(super) use names::{Name, Names};
pub(super) use nodes::{Cell, Member};
pub(super) use pool::{Pool, Pooled};

use self::index::Index;
use self::nodes::Containers;
use super::failure::{Failure, Fallible};
use crate::legacy::{Entry, PathId, Paths, Record, Tag, TapeBuffer};
use crate::stage::Tally;
use crate::transform::memo::Memo;
use crate::transform::relocate::Relocator;

/// A value, as the index of its entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Val(u32);

/// Flags that never leave this module.
mod mark {
    /// The container's children are in the arena, and `start` is its node.
    pub const OPENED: u8 = 1 << 7;
    /// The integer is a long whatever its size, or the double is one that JSON can only hold as a string.
    pub const WIDE: u8 = 1 << 6;
}

/// How many visits to a value cost as much as a byte of memory.
const VISITS_A_BYTE: i64 = 16;

/// What one worker reuses from record to record.
#[derive(Default)]
pub(super) struct Arena {
    pub names: Names,
    /// Which entry of a spec's branch takes a name.
    pub choices: Memo<u32>,
    /// The other case of letters beyond ASCII.
    pub cases: Memo<Option<char>>,
    /// The name that a template makes of a name, and the fuel that it takes.
    expansions: Memo<(Name, u32)>,
    /// For text that is being put together.
    pub text: String,
    index: Index,
    containers: Containers,
    /// The path of a member in a result, and the length of its name.
    member_paths: Memo<(PathId, u32)>,
    relocator: Relocator,
}

/// It owns the buffers for the length of a batch, which saves a load on every access.
pub(super) struct Doc<'a> {
    text: &'a [u8],
    entries: Vec<Entry>,
    side: Vec<u8>,
    paths: &'a mut Paths,
    pub arena: Arena,
    pub warnings: &'a mut Tally,
    /// The first entry after the input's. The rest of the [`Pool`] follows it.
    pub null: Val,
    /// The first entry after those.
    first_made: usize,
    record: Record,
    /// Visits that are left. What is taken must depend on the record alone, and never on what is cached.
    fuel: i64,
}

impl<'a> Doc<'a> {
    /// Starts on a batch. `known` has the names that the spec refers to.
    pub fn new(
        text: &'a [u8],
        tape: &'a mut TapeBuffer,
        mut arena: Arena,
        (known, pool): (&Names, &Pool),
        warnings: &'a mut Tally,
    ) -> Self {
        if !arena.index.is_for(&tape.paths) || arena.names.is_crowded(known) {
            arena.names.clone_from(known);
            arena.index.reset(&tape.paths);
            arena.choices.clear();
            arena.expansions.clear();
            arena.member_paths.clear();
            arena.relocator.clear();
        }
        arena.index.begin_batch(tape, &mut arena.names);
        let null = Val(tape.entries.len() as u32);
        pool.append_to(tape);
        let (first_made, record) = (tape.entries.len(), Record { entry: 0, start: 0, end: 0 });
        let (entries, side) = (std::mem::take(&mut tape.entries), std::mem::take(&mut tape.side));
        Self { text, entries, side, paths: &mut tape.paths, arena, warnings, null, first_made, record, fuel: 0 }
    }

    /// Ends the batch, and gives back the arena, the input's entries and the side buffer.
    pub fn into_buffers(self) -> (Arena, Vec<Entry>, Vec<u8>) {
        (self.arena, self.entries, self.side)
    }

    /// How many entries a record has.
    #[inline]
    pub fn span(&self, record: Record) -> usize {
        self.entry(Val(record.entry)).span()
    }

    /// Runs `work`, and takes back the text that it made if it fails.
    #[inline(always)]
    pub fn attempt<E>(&mut self, work: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        let side = self.side.len();
        work(self).inspect_err(|_| self.side.truncate(side))
    }

    /// Forgets the last record's values, and gives this one's root.
    #[inline]
    pub fn begin(&mut self, record: Record, allowance: u64) -> Val {
        self.record = record;
        self.entries.truncate(self.first_made);
        self.arena.containers.clear();
        if self.arena.index.scan(&self.entries, record.entry as usize) {
            let repeats = self.drop_repeated_keys(Val(record.entry));
            self.warnings.add(Tally::REPEATED_KEYS, repeats);
        }
        self.allow(allowance);
        Val(record.entry)
    }

    /// Sets the bytes that may still be taken.
    #[inline]
    pub fn allow(&mut self, bytes: u64) {
        self.fuel = bytes as i64 * VISITS_A_BYTE;
    }

    /// The bytes that may still be taken.
    #[inline]
    pub fn left(&self) -> u64 {
        self.fuel.max(0) as u64 / VISITS_A_BYTE as u64
    }

    /// What `expand` gives for this template and key. It takes the same fuel whether or not it has to run.
    #[inline(always)]
    pub fn remember(
        &mut self,
        template: u32,
        key: Name,
        expand: impl FnOnce(&mut Self) -> Fallible<Name>,
    ) -> Fallible<Name> {
        if let Some((name, fuel)) = self.arena.expansions.get(template, key) {
            return self.visit(fuel as usize).map(|()| name);
        }
        let before = self.fuel;
        let name = expand(self)?;
        if let Ok(fuel) = u32::try_from(before - self.fuel) {
            self.arena.expansions.get_or(template, key, || (name, fuel));
        }
        Ok(name)
    }

    /// Accounts for looking at so many values or bytes.
    #[inline(always)]
    pub fn visit(&mut self, count: usize) -> Fallible {
        self.fuel -= count as i64;
        if self.fuel < 0 { Err(Failure::TooLarge) } else { Ok(()) }
    }

    /// Accounts for memory that is about to be taken.
    #[inline(always)]
    pub fn spend(&mut self, bytes: usize) -> Fallible {
        self.owe(bytes);
        self.visit(0)
    }

    /// Accounts for memory that is small or in proportion to the record. The next visit fails if it was too much.
    #[inline(always)]
    fn owe(&mut self, bytes: usize) {
        self.fuel -= bytes as i64 * VISITS_A_BYTE;
    }

    #[inline(always)]
    fn entry(&self, value: Val) -> &Entry {
        &self.entries[value.0 as usize]
    }

    #[inline(always)]
    fn add(&mut self, entry: Entry) -> Val {
        self.owe(size_of::<Entry>());
        self.entries.push(entry);
        Val(self.entries.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn tag(&self, value: Val) -> Tag {
        self.entry(value).tag
    }

    #[inline(always)]
    pub fn is_null(&self, value: Val) -> bool {
        self.tag(value) == Tag::Null
    }

    #[inline(always)]
    pub fn is_list(&self, value: Val) -> bool {
        self.tag(value) == Tag::List
    }

    #[inline(always)]
    pub fn is_object(&self, value: Val) -> bool {
        self.tag(value) == Tag::Object
    }

    #[inline(always)]
    pub fn is_container(&self, value: Val) -> bool {
        self.entry(value).is_container()
    }

    #[inline(always)]
    pub fn is_string(&self, value: Val) -> bool {
        matches!(self.tag(value), Tag::String | Tag::Escaped)
    }
}
