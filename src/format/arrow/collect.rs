//! Collects evidence from tapes: flat facts for each path, which are folded into a tree now and then.

use std::ops::Range;

use super::column::Depth;
use super::evidence::{Evidence, Facts, MOST_KEYS, MOST_ROOT_KEYS, TOO_MANY_DIGITS, seen};
use super::exact::{ALWAYS_EXACT, Exact, exact_double};
use super::scatter::{LEAVES_AT_A_TIME, Scatter};
use super::sparse;
use super::times::{Instants, Times};
use crate::tape::{ByPath, Entry, Number, PathId, ROOT, Tag, TapeBuffer, TapeRef};

const NONE: u32 = u32::MAX;

/// With more paths than this, keys are probably ids, and folding turns them into a map.
const MOST_PATHS: usize = 64 * 1024;

/// One worker's evidence. Tapes must have no repeated keys.
#[derive(Default)]
pub(super) struct Collector {
    times: Times,
    /// The index of each of the tape's paths among `counters` and `details`.
    indexes: ByPath<u32>,
    /// In the order first seen, so each stands after its parent.
    counters: Vec<Counter>,
    details: Vec<Details>,
    names: String,
    /// The leaves whose text matters: numbers, and strings where all so far are times.
    leaves: Scatter<u32>,
    scratch: Vec<u8>,
    folded: Evidence,
    clock: u64,
}

/// What each leaf updates.
struct Counter {
    count: u64,
    parent: u32,
    kinds: u32,
    depth: u16,
}

struct Details {
    /// Where a member's key is in [`Collector::names`].
    name: Option<Range<usize>>,
    /// Of the numbers.
    facts: Facts,
}

impl Collector {
    pub fn new(times: Times) -> Self {
        Self { times, ..Self::default() }
    }

    pub fn add(&mut self, tape: TapeRef<'_>) {
        self.indexes.update(&tape.buffer.paths, |_, _| NONE);
        for entries in tape.buffer.entries.chunks(LEAVES_AT_A_TIME) {
            self.count(tape.buffer, entries);
            self.leaves.drain(|index, leaves| {
                let (kinds, facts) = (&mut self.counters[index].kinds, &mut self.details[index].facts);
                let leaves = leaves.iter().map(|&leaf| &entries[leaf as usize]);
                read_scalars(tape, leaves, self.times, facts, &mut self.scratch);
                *kinds |= facts.kinds;
            });
        }
        if self.counters.len() > MOST_PATHS {
            self.fold();
        }
    }

    /// Counts the values at each path, and scatters those that have to be read.
    fn count(&mut self, tape: &TapeBuffer, entries: &[Entry]) {
        for (entry, leaf) in entries.iter().zip(0..) {
            let mut index = self.indexes[entry.path as usize];
            if index == NONE {
                index = self.add_path(tape, entry.path);
            }
            let counter = &mut self.counters[index as usize];
            counter.count += 1;
            match entry.tag() {
                Tag::String | Tag::Escaped if counter.kinds & seen::STRING != 0 => {}
                Tag::String | Tag::Escaped | Tag::Integer | Tag::Fraction | Tag::Scientific => {
                    self.leaves.push(index, leaf)
                }
                Tag::Null => counter.kinds |= seen::NULL,
                Tag::False | Tag::True => counter.kinds |= seen::BOOL,
                Tag::EmptyObject => counter.kinds |= seen::OBJECT,
                Tag::EmptyList => counter.kinds |= seen::LIST,
            }
            for _ in entry.kept()..counter.depth.into() {
                index = self.counters[index as usize].parent;
                self.counters[index as usize].count += 1;
            }
        }
    }

    /// Gives an index to `path` and the containers around it. All that is too deep for a column shares one.
    #[inline(never)]
    fn add_path(&mut self, tape: &TapeBuffer, path: PathId) -> u32 {
        let paths = &tape.paths;
        let (depth, deepest) = (paths.depth(path), usize::from(Depth::LEVELS) + 1);
        let mut index = self.indexes[path as usize];
        if index == NONE && depth > deepest {
            index = self.add_path(tape, paths.ancestor(path, deepest));
        } else if index == NONE {
            let (parent, name) =
                (if path == ROOT { NONE } else { self.add_path(tape, paths.parent(path)) }, paths.name(path));
            if let Some(container) = self.counters.get_mut(parent as usize) {
                container.kinds |= if name.is_some() { seen::OBJECT } else { seen::LIST };
            }
            index = self.counters.len() as u32;
            let kinds = tape.hinted.columns.get(path as usize).copied().flatten().map_or(0, seen::hint);
            self.counters.push(Counter { count: 0, parent, kinds, depth: depth as u16 });
            let name = name.map(|name| {
                self.names.push_str(name);
                self.names.len() - name.len()..self.names.len()
            });
            self.details.push(Details { name, facts: Facts::default() });
            self.leaves.make_room(self.counters.len());
        }
        self.indexes[path as usize] = index;
        index
    }

    /// The evidence so far. The collector starts afresh.
    pub fn take(&mut self) -> Evidence {
        self.fold();
        self.clock = 0;
        std::mem::take(&mut self.folded)
    }

    fn fold(&mut self) {
        let evidence = |((counter, details), order): ((&Counter, &Details), u64)| Evidence {
            facts: Facts { kinds: counter.kinds, count: counter.count, ..details.facts },
            order,
            ..Evidence::default()
        };
        let mut tree: Vec<_> = self.counters.iter().zip(&self.details).zip(self.clock + 1..).map(evidence).collect();
        self.clock += tree.len() as u64;
        while let (Some(evidence), Some(counter), Some(details)) = (tree.pop(), self.counters.pop(), self.details.pop())
        {
            match (tree.get_mut(counter.parent as usize), details.name) {
                (None, _) => self.folded.merge(evidence, MOST_ROOT_KEYS),
                (Some(list), None) => list.add_items(evidence),
                (Some(object), Some(name)) => {
                    object.add_field(
                        &self.names[name],
                        evidence,
                        if counter.depth == 1 { MOST_ROOT_KEYS } else { MOST_KEYS },
                    );
                }
            }
        }
        sparse::fold_crowded(&mut self.folded);
        self.names.clear();
        self.indexes.clear();
    }
}

/// Adds one path's strings and numbers to its facts.
fn read_scalars<'a>(
    tape: TapeRef<'_>,
    leaves: impl Iterator<Item = &'a Entry>,
    times: Times,
    facts: &mut Facts,
    scratch: &mut Vec<u8>,
) {
    let (mut instants, mut min, mut max) = (Instants::inferring(times), i64::MAX, i64::MIN);
    for entry in leaves {
        if entry.tag().is_string() {
            if !facts.has(seen::STRING) {
                facts.kinds |= instants.parse(tape, entry, scratch).map_or(seen::STRING, |time| time.kinds());
            }
            continue;
        }
        let text = tape.spelling(entry);
        match tape.number(entry) {
            Number::Int(int) => {
                (min, max) = (min.min(int), max.max(int));
                if int.unsigned_abs() > ALWAYS_EXACT {
                    add_long_integer(text, facts);
                }
            }
            Number::Float(float) if float.is_finite() && float.to_bits() != (-0.0f64).to_bits() => {
                add_digits(seen::FLOAT, text, facts);
            }
            Number::Float(_) => facts.kinds |= seen::SPECIAL_FLOAT,
            Number::Decimal => add_digits(seen::DECIMAL, text, facts),
            Number::BigInt => {
                add_long_integer(text, facts);
                let int = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
                add_integer(int.unwrap_or(if text.starts_with(b"-") { i128::MIN } else { i128::MAX }), facts);
            }
        }
    }
    if min <= max {
        add_integer(min.into(), facts);
        add_integer(max.into(), facts);
    }
}

fn add_integer(int: i128, facts: &mut Facts) {
    let digits = int.unsigned_abs().checked_ilog10().map_or(0, |log| log as u8 + 1);
    facts.merge(Facts { kinds: seen::INTEGER, min: int, max: int, digits, ..Facts::default() });
}

#[inline(always)]
fn add_long_integer(text: &[u8], facts: &mut Facts) {
    if !facts.has(seen::LONG_INTEGER) && exact_double(text).is_none() {
        facts.kinds |= seen::LONG_INTEGER;
    }
}

#[inline(always)]
fn add_digits(kind: u32, text: &[u8], facts: &mut Facts) {
    let (number, capped) = (Exact::of(text), |count: u64| count.min(TOO_MANY_DIGITS.into()) as u8);
    facts.kinds |= kind;
    facts.digits = facts.digits.max(capped(number.whole()));
    facts.scale = facts.scale.max(capped(number.scale()));
}
