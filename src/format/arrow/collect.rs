//! Collects evidence from tapes: flat facts for each path, which are folded into a tree now and then.

use std::ops::Range;

use super::column::Depth;
use super::convert::{ALWAYS_EXACT, exact_double};
use super::evidence::{Evidence, Facts, MOST_KEYS, MOST_ROOT_KEYS, TOO_MANY_DIGITS, seen};
use super::scatter::{LEAVES_AT_A_TIME, Lists, Scatter};
use super::sparse;
use super::times::{Instants, Times};
use crate::simd::{Isa, cold_path, with_isa};
use crate::tape::{ByPath, Entry, Exact, Number, PathId, ROOT, Tag, TapeBuffer, TapeRef, number};

const NONE: u32 = u32::MAX;

const STRING_TAGS: u16 = 1 << Tag::String as u8 | 1 << Tag::Escaped as u8;

/// With more paths than this, keys are probably ids, and folding turns them into a map.
const MOST_PATHS: usize = 64 * 1024;

/// Bounding the evidence cannot be undone, so it is done at places that the input alone fixes: after each record that
/// completes this much text.
const TEXT_BETWEEN_BOUNDS: usize = 256 << 10;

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
    /// No fewer than the paths in `folded`.
    folded_paths: usize,
    text_since_bound: usize,
    clock: u64,
}

/// What each leaf updates.
struct Counter {
    count: u64,
    parent: u32,
    kinds: u32,
    depth: u16,
    /// A bit for each tag that has nothing more to tell.
    settled_tags: u16,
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
        let (TapeBuffer { entries, records, stays_open, .. }, mut done, mut text) =
            (tape.buffer, 0, self.text_since_bound);
        for record in if *stays_open == 0 { &records[..] } else { &[] } {
            text += (record.end - record.start) as usize;
            if text >= TEXT_BETWEEN_BOUNDS {
                self.add_leaves(tape, &entries[done..record.entries().end]);
                (done, text) = (record.entries().end, 0);
                self.bound_memory();
            }
        }
        self.text_since_bound = text;
        self.add_leaves(tape, &entries[done..]);
    }

    fn bound_memory(&mut self) {
        if self.folded_paths + self.counters.len() > sparse::WHOLE_PATHS {
            self.fold();
            self.folded_paths = sparse::bound_memory(&mut self.folded);
        }
    }

    fn add_leaves(&mut self, tape: TapeRef<'_>, entries: &[Entry]) {
        self.indexes.update(&tape.buffer.paths, |_, _| NONE);
        for entries in entries.chunks(LEAVES_AT_A_TIME) {
            self.count(tape.buffer, entries);
            let Self { times, counters, details, leaves, scratch, .. } = self;
            with_isa(
                Isa::best(),
                #[inline(always)]
                || {
                    leaves.drain(
                        #[inline(always)]
                        |index, leaves| {
                            let (counter, facts) = (&mut counters[index], &mut details[index].facts);
                            read_scalars(
                                tape,
                                leaves.iter().map(|&leaf| &entries[leaf as usize]),
                                *times,
                                facts,
                                scratch,
                            );
                            counter.kinds |= facts.kinds;
                            counter.settled_tags |= if facts.has(seen::STRING) { STRING_TAGS } else { 0 };
                        },
                    )
                },
            );
        }
        if self.counters.len() > MOST_PATHS {
            self.fold();
        }
    }

    /// Counts the values at each path, and scatters those that have to be read.
    fn count(&mut self, tape: &TapeBuffer, entries: &[Entry]) {
        let mut done = 0;
        while let Some(entry) = entries.get(done) {
            self.add_path(tape, entry.path);
            done = count_known(entries, done, &self.indexes, &mut self.counters, self.leaves.lists());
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
            self.counters.push(Counter { count: 0, parent, kinds, depth: depth as u16, settled_tags: 0 });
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
        (self.clock, self.folded_paths, self.text_since_bound) = (0, 0, 0);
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
        self.folded_paths += tree.len();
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
        self.names.clear();
        self.indexes.clear();
    }
}

/// Counts the leaves from `first` on, and gives the first whose path has no index.
#[inline(never)]
fn count_known(
    entries: &[Entry],
    first: usize,
    indexes: &[u32],
    counters: &mut [Counter],
    mut leaves: Lists<'_, u32>,
) -> usize {
    for (entry, leaf) in entries[first..].iter().zip(first..) {
        let index = indexes[entry.path as usize];
        let Some(mut counter) = counters.get_mut(index as usize) else { return leaf };
        counter.count += 1;
        if counter.settled_tags >> entry.tag_number() & 1 == 0 {
            if entry.tag_number() < Tag::Null as usize {
                leaves.push_if_any(index, leaf as u32);
            } else {
                cold_path();
                counter.settled_tags |= 1 << entry.tag_number();
                counter.kinds |= match entry.tag() {
                    Tag::Null => seen::NULL,
                    Tag::EmptyObject => seen::OBJECT,
                    Tag::EmptyList => seen::LIST,
                    _ => seen::BOOL,
                };
            }
        }
        while usize::from(counter.depth) > entry.kept() {
            let parent = counter.parent;
            counter = &mut counters[parent as usize];
            counter.count += 1;
        }
    }
    entries.len()
}

/// Adds one path's strings and numbers to its facts.
#[inline(always)]
fn read_scalars<'a>(
    tape: TapeRef<'_>,
    leaves: impl Iterator<Item = &'a Entry>,
    times: Times,
    facts: &mut Facts,
    scratch: &mut Vec<u8>,
) {
    let (mut instants, mut min, mut max) = (Instants::inferring(times), i64::MAX, i64::MIN);
    let mut usual_floats = None;
    for entry in leaves {
        if entry.is_plain(Tag::Integer)
            && let Some(int) = number::quick_int(tape.text, entry.range())
            && (int.unsigned_abs() <= ALWAYS_EXACT || facts.has(seen::LONG_INTEGER))
        {
            (min, max) = (min.min(int), max.max(int));
        } else if entry.is_plain(Tag::Fraction)
            && let Some((whole, places)) = number::digits_of_double(tape.text, entry.range())
        {
            let (digits, scale) = usual_floats.unwrap_or((0, 0));
            usual_floats = Some((whole.max(digits), places.max(scale)));
        } else if entry.tag().is_number() {
            add_number(tape.number(entry), tape.spelling(entry), facts);
        } else if !facts.has(seen::STRING) {
            facts.kinds |= instants.parse(tape, entry, scratch).map_or(seen::STRING, |time| time.kinds());
        }
    }
    if let Some((digits, scale)) = usual_floats {
        add_digits(seen::FLOAT, digits.into(), scale.into(), facts);
    }
    if min <= max {
        add_integer(min.into(), facts);
        add_integer(max.into(), facts);
    }
}

#[inline(never)]
fn add_number(number: Number, text: &[u8], facts: &mut Facts) {
    let Some(exact) = Exact::of(text).filter(|exact| exact.digit_count() > 0 || !exact.negative) else {
        facts.kinds |= seen::SPECIAL_FLOAT;
        return;
    };
    match number {
        Number::Float(_) => add_digits(seen::FLOAT, exact.magnitude(), -exact.power, facts),
        Number::Decimal => add_digits(seen::DECIMAL, exact.magnitude(), -exact.power, facts),
        Number::Int(_) | Number::BigInt => {
            let int = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
            let int = int.unwrap_or(if exact.negative { i128::MIN } else { i128::MAX });
            add_integer(int, facts);
            if int.unsigned_abs() > ALWAYS_EXACT.into()
                && !facts.has(seen::LONG_INTEGER)
                && exact_double(text).is_none()
            {
                facts.kinds |= seen::LONG_INTEGER;
            }
        }
    }
}

fn add_integer(int: i128, facts: &mut Facts) {
    let digits = int.unsigned_abs().checked_ilog10().map_or(0, |log| log as u8 + 1);
    facts.merge(Facts { kinds: seen::INTEGER, min: int, max: int, digits, ..Facts::default() });
}

/// Notes numbers with so many digits before and after the point.
#[inline]
fn add_digits(kind: u32, whole: i128, places: i128, facts: &mut Facts) {
    let capped = |count: i128| count.clamp(0, TOO_MANY_DIGITS.into()) as u8;
    facts.kinds |= kind;
    (facts.digits, facts.scale) = (facts.digits.max(capped(whole)), facts.scale.max(capped(places)));
}
