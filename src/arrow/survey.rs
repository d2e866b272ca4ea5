//! Gathers evidence from tapes: flat counters by path id, which are folded into a tree now and then.

use std::ops::Range;

use super::column::{Depth, Unit};
use super::digits::{ALWAYS_EXACT, Digits, exact_double};
use super::evidence::{Evidence, Facts, MOST_KEYS, MOST_ROOT_KEYS, TOO_MANY_DIGITS, seen};
use super::{cell, sparse};
use crate::legacy::{ByPath, Entry, Paths, ROOT, Tag, TapeRef};

const UNSEEN: u32 = u32::MAX;

/// With more sightings than this, keys are probably ids, and folding turns them into a map.
const MOST_SIGHTINGS: usize = 64 * 1024;

/// One worker's evidence. Tapes must have no repeated keys.
#[derive(Default)]
pub(super) struct Survey {
    by_path: ByPath<u32>,
    /// In the order first seen, so each stands after its parent.
    sightings: Vec<Sighting>,
    places: Vec<Place>,
    names: String,
    folded: Evidence,
    clock: u64,
}

/// [`Facts`] in a form that is quick to update.
struct Sighting {
    kinds: u16,
    levels: u8,
    scale: u8,
    digits: u8,
    min: i64,
    max: i64,
    count: u64,
}

struct Place {
    parent: u32,
    name: Option<Range<usize>>,
    /// The range of the integers beyond `i64`.
    big: Option<Box<(i128, i128)>>,
}

impl Survey {
    pub fn add(&mut self, tape: TapeRef<'_>, entries: &[Entry]) {
        let paths = &tape.buffer.paths;
        let Self { by_path, sightings, places, names, .. } = self;
        let by_path = by_path.update(paths, |_, _| UNSEEN);
        let mut at = 0;
        while let Some(entry) = entries.get(at) {
            at += 1;
            let index = by_path[entry.path as usize] as usize;
            let Some(sighting) = sightings.get_mut(index) else {
                first_sight(paths, entry, by_path, sightings, places, names);
                at -= 1;
                continue;
            };
            sighting.count += u64::from(entry.tag != Tag::End);
            match entry.tag {
                Tag::String | Tag::Escaped if sighting.kinds & seen::STRING != 0 => {}
                Tag::String | Tag::Escaped => sighting.kinds |= string_kinds(tape, entry),
                Tag::Int => sighting.add_int(entry.value as i64),
                Tag::Float => sighting.add_float(f64::from_bits(entry.value), tape.content(entry)),
                Tag::BigInt => sighting.add_big_int(tape.str(entry), &mut places[index]),
                Tag::Decimal => {
                    sighting.kinds |= seen::DECIMAL;
                    sighting.add_digits(Digits::of_text(tape.content(entry)));
                }
                Tag::Null => sighting.kinds |= seen::NULL,
                Tag::False | Tag::True => sighting.kinds |= seen::BOOL,
                Tag::Object | Tag::List => {
                    sighting.kinds |= if entry.tag == Tag::Object { seen::OBJECT } else { seen::LIST };
                    if sighting.levels > Depth::LEVELS {
                        at += entry.value as usize;
                    }
                }
                Tag::End => {}
            }
        }
        if self.sightings.len() > MOST_SIGHTINGS {
            self.fold();
        }
    }

    /// The evidence so far. The survey starts afresh.
    pub fn take(&mut self) -> Evidence {
        self.fold();
        self.clock = 0;
        std::mem::take(&mut self.folded)
    }

    fn fold(&mut self) {
        let evidence = |((sighting, place), order): ((Sighting, &Place), u64)| Evidence {
            facts: sighting.facts(place),
            order,
            ..Evidence::default()
        };
        let mut tree: Vec<_> = self.sightings.drain(..).zip(&self.places).zip(self.clock + 1..).map(evidence).collect();
        self.clock += tree.len() as u64;
        while let (Some(evidence), Some(place)) = (tree.pop(), self.places.pop()) {
            let parent = place.parent as usize;
            match (tree.get_mut(parent), place.name) {
                (None, _) => self.folded.merge(evidence, MOST_ROOT_KEYS),
                (Some(list), None) => list.add_items(evidence),
                (Some(object), Some(name)) => {
                    let most_keys = if self.places[parent].parent == UNSEEN { MOST_ROOT_KEYS } else { MOST_KEYS };
                    object.add_field(&self.names[name], evidence, most_keys);
                }
            }
        }
        sparse::fold_crowded(&mut self.folded);
        self.names.clear();
        self.by_path.clear();
    }
}

#[cold]
fn first_sight(
    paths: &Paths,
    entry: &Entry,
    by_path: &mut [u32],
    sightings: &mut Vec<Sighting>,
    places: &mut Vec<Place>,
    names: &mut String,
) {
    let parent = if entry.path == ROOT { UNSEEN } else { by_path[paths.parent(entry.path) as usize] };
    let levels = sightings.get(parent as usize).map_or(0, |parent| parent.levels + 1);
    let name = paths.name(entry.path).map(|name| {
        names.push_str(name);
        names.len() - name.len()..names.len()
    });
    by_path[entry.path as usize] = sightings.len() as u32;
    places.push(Place { parent, name, big: None });
    let (min, max) = (i64::MAX, i64::MIN);
    sightings.push(Sighting { kinds: 0, levels, scale: 0, digits: 0, min, max, count: 0 });
}

#[inline(always)]
fn string_kinds(tape: TapeRef<'_>, entry: &Entry) -> u16 {
    let Some(time) = cell::instant(tape, entry) else { return seen::STRING };
    let is_fine = time.digits > 6 && time.subsec_nanos() % 1000 != 0;
    let is_distant = !(1679..2261).contains(&time.year) && cell::since_epoch(&time, Unit::Nano).is_none();
    seen::TIME | if is_fine { seen::NANO_TIME } else { 0 } | if is_distant { seen::DISTANT_TIME } else { 0 }
}

impl Sighting {
    #[inline(always)]
    fn add_int(&mut self, int: i64) {
        (self.min, self.max) = (self.min.min(int), self.max.max(int));
        if int.unsigned_abs() > ALWAYS_EXACT && self.kinds & seen::LONG_INTEGER == 0 {
            self.add_long(itoa::Buffer::new().format(int));
        }
    }

    #[cold]
    fn add_long(&mut self, integer: &str) {
        if exact_double(integer).is_none() {
            self.kinds |= seen::LONG_INTEGER;
        }
    }

    fn add_big_int(&mut self, text: &str, place: &mut Place) {
        if self.kinds & seen::LONG_INTEGER == 0 {
            self.add_long(text);
        }
        let int = text.parse().unwrap_or(if text.starts_with('-') { i128::MIN } else { i128::MAX });
        let (min, max) = &mut **place.big.get_or_insert_with(|| Box::new((int, int)));
        (*min, *max) = (int.min(*min), int.max(*max));
    }

    fn add_float(&mut self, float: f64, text: &[u8]) {
        if !float.is_finite() || float.to_bits() == (-0.0f64).to_bits() {
            self.kinds |= seen::SPECIAL_FLOAT;
            return;
        }
        self.kinds |= seen::FLOAT;
        self.add_digits(Digits::of_text(text));
    }

    fn add_digits(&mut self, number: Digits<'_>) {
        let capped = |count: u64| count.min(TOO_MANY_DIGITS.into()) as u8;
        self.digits = self.digits.max(capped(number.whole()));
        self.scale = self.scale.max(capped(number.scale()));
    }

    fn facts(self, place: &Place) -> Facts {
        let Self { kinds, count, digits, scale, .. } = self;
        let mut facts = Facts { kinds, count, digits, scale, ..Facts::default() };
        let small = (self.min <= self.max).then_some((self.min.into(), self.max.into()));
        for (min, max) in small.into_iter().chain(place.big.as_deref().copied()) {
            let digits = min.unsigned_abs().max(max.unsigned_abs()).checked_ilog10().map_or(0, |log| log as u8 + 1);
            facts.merge(Facts { kinds: seen::INTEGER, min, max, digits, ..Facts::default() });
        }
        facts
    }
}
