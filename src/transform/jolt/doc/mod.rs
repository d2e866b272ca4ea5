//! The record that is being transformed.
//!
//! A container of the input stays on the tape until a step looks inside. It is then *opened*: its children become values,
//! and are listed in the arena. As in Java, values are shared and not copied, so a change shows wherever the container
//! stands.
//!
//! Work and memory are paid for with *fuel*, which stops a spec that would make a record's result explode.

mod containers;
mod emit;
mod input;
mod names;
mod nodes;
mod pool;
mod scalars;
mod value;

pub(super) use containers::OpenObject;
pub(super) use names::{Name, Names};
pub(super) use nodes::{Cell, Member};
pub(super) use pool::Pool;
pub(super) use value::{Kind, Val};

use self::nodes::Containers;
use self::value::{Body, Value};
use super::failure::{Failure, Fallible};
use crate::tally::Tally;
use crate::tape::{ByPath, Entry, PathId, Paths, Record, TapeBuffer};
use crate::transform::memo::Memo;
use crate::transform::relocate::Relocator;

/// What a value counts as, besides its text.
const VALUE_BYTES: usize = 24;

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
    scratch: Vec<u8>,
    /// The epoch of the paths that the tables below are for.
    epoch: u64,
    /// The name of each path's last key, and the path's depth.
    path_ends: ByPath<(Name, u32)>,
    values: Vec<Value>,
    /// The strings of this record that were decoded, each with its result.
    decoded: Vec<(Val, Val)>,
    containers: Containers,
    /// The path of a member in a result, and the length of its name.
    member_paths: Memo<(PathId, u32)>,
    relocator: Relocator,
}

/// It owns the arena and the side buffer for the length of a batch, which saves a load on every access.
pub(super) struct Doc<'a> {
    text: &'a [u8],
    leaves: &'a [Entry],
    side: Vec<u8>,
    paths: &'a mut Paths,
    pub arena: Arena,
    pub warnings: &'a mut Tally,
    /// How many values are from the [`Pool`].
    pooled: usize,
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
        let TapeBuffer { entries, side, paths, .. } = tape;
        if arena.epoch != paths.epoch() || arena.names.is_crowded(known) {
            arena.epoch = paths.epoch();
            arena.names.clone_from(known);
            arena.path_ends.clear();
            arena.choices.clear();
            arena.expansions.clear();
            arena.member_paths.clear();
            arena.relocator.clear();
        }
        arena.path_ends.update(paths, |_, path| {
            (paths.name(path).map_or(0, |name| arena.names.intern(name)), paths.depth(path) as u32)
        });
        let mut doc =
            Self { text, leaves: entries, side: std::mem::take(side), paths, arena, warnings, pooled: 0, fuel: 0 };
        doc.load_pool(pool);
        doc
    }

    /// Ends the batch, and gives back the arena and the side buffer.
    pub fn into_buffers(self) -> (Arena, Vec<u8>) {
        (self.arena, self.side)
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
        self.arena.values.truncate(self.pooled);
        self.arena.decoded.clear();
        self.arena.containers.clear();
        self.allow(allowance);
        input::read_value(self.leaves, record.entries(), 0, self.paths, &mut self.arena.values).0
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

    /// The body of a value, unless it is a scalar on the tape.
    #[inline(always)]
    fn body(&self, value: Val) -> Option<&Body> {
        self.arena.values.get(value.0 as usize).map(|value| &value.body)
    }

    #[inline(always)]
    fn add(&mut self, kind: Kind, body: Body) -> Val {
        self.owe(VALUE_BYTES);
        self.arena.values.push(Value { kind, body });
        Val(self.arena.values.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn kind(&self, value: Val) -> Kind {
        match value.leaf() {
            Some(leaf) => Kind::of(self.leaves[leaf].tag()),
            None => self.arena.values[value.0 as usize].kind,
        }
    }

    #[inline(always)]
    pub fn is_null(&self, value: Val) -> bool {
        self.kind(value) == Kind::Null
    }

    #[inline(always)]
    pub fn is_list(&self, value: Val) -> bool {
        self.arena.values.get(value.0 as usize).is_some_and(|value| value.kind == Kind::List)
    }

    #[inline(always)]
    pub fn is_object(&self, value: Val) -> bool {
        self.arena.values.get(value.0 as usize).is_some_and(|value| value.kind == Kind::Object)
    }

    #[inline(always)]
    pub fn is_container(&self, value: Val) -> bool {
        self.kind(value).is_container()
    }

    #[inline(always)]
    pub fn is_string(&self, value: Val) -> bool {
        self.kind(value) == Kind::String
    }
}
