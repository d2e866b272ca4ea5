//! What is known about the values at each path, and the column that follows from it.
//!
//! Merging only ever adds to what is known, and every step that forgets detail (mixed kinds, a struct that becomes a
//! map) is one that more data would force too. So the result does not depend on how the records were grouped.
//! What more data could reverse, such as that an object is sparse, is decided on a copy.

use arrow_schema::DECIMAL128_MAX_PRECISION;
use foldhash::HashMap;

use super::column::{
    Column, Depth, HINTED, INEXACT, Kind, MIXED, OFFSETS, ONLY_EMPTY, ONLY_NULL, SPARSE, TOO_DEEP, Unit, Zone,
};
use super::sparse;
use crate::option_names::tables::SCHEMA;
use crate::tape::ColumnHint;

/// Objects with more distinct keys between them are a map.
pub(super) const MOST_KEYS: usize = 512;
pub(super) const MOST_ROOT_KEYS: usize = 16_384;

/// Counts of digits stop here, one past what a Decimal128 holds.
pub(super) const TOO_MANY_DIGITS: u8 = DECIMAL128_MAX_PRECISION + 1;

/// The sorts of value that matter to a column's type, one bit each.
pub(super) mod seen {
    pub const NULL: u32 = 1 << 0;
    pub const BOOL: u32 = 1 << 1;
    pub const INTEGER: u32 = 1 << 2;
    /// An integer that no double stands for.
    pub const LONG_INTEGER: u32 = 1 << 3;
    pub const FLOAT: u32 = 1 << 4;
    /// -0, NaN or an infinity, which no decimal holds.
    pub const SPECIAL_FLOAT: u32 = 1 << 5;
    /// A fraction that no double stands for.
    pub const DECIMAL: u32 = 1 << 6;
    pub const STRING: u32 = 1 << 7;
    /// A time in UTC, or one that a hint or `--times utc` has made so.
    pub const TIME: u32 = 1 << 8;
    /// A time that is not a whole number of microseconds.
    pub const NANO_TIME: u32 = 1 << 9;
    /// A time that 64 bits of nanoseconds do not reach.
    pub const DISTANT_TIME: u32 = 1 << 10;
    pub const OBJECT: u32 = 1 << 11;
    pub const LIST: u32 = 1 << 12;
    /// Objects that are a map although they have few keys, because so many paths branch out below them.
    pub const BRANCHING: u32 = 1 << 13;
    pub const DATE: u32 = 1 << 14;
    /// A time without an offset, and one with an offset that is not zero.
    pub const LOCAL_TIME: u32 = 1 << 15;
    pub const OFFSET_TIME: u32 = 1 << 16;
    /// A date or time so old that readers with a Julian calendar would take it for another.
    pub const EARLY_TIME: u32 = 1 << 17;
    /// Objects that are a map unless more records show otherwise. Only the copy that decides types has this.
    pub const REVOCABLE_MAP: u32 = 1 << 31;

    /// A hint at the path asks for this column.
    pub const fn hint(column: super::ColumnHint) -> u32 {
        1 << 18 << column as u32
    }

    /// Each bit's name in a saved schema.
    pub const NAMES: [&str; 26] = [
        "null",
        "bool",
        "integer",
        "long integer",
        "float",
        "special float",
        "decimal",
        "string",
        "time",
        "nanosecond time",
        "distant time",
        "object",
        "list",
        "branching object",
        "date",
        "local time",
        "offset time",
        "early time",
        "string hint",
        "int hint",
        "float hint",
        "bool hint",
        "time hint",
        "nanosecond hint",
        "json hint",
        "map hint",
    ];

    pub const INTEGERS: u32 = INTEGER | LONG_INTEGER;
    pub const NUMBERS: u32 = INTEGERS | FLOAT | SPECIAL_FLOAT | DECIMAL;
    /// The sorts of date and time, of which a typed column holds one.
    pub const CLOCKS: u32 = TIME | DATE | LOCAL_TIME | OFFSET_TIME;
    pub const TIMES: u32 = CLOCKS | NANO_TIME | DISTANT_TIME | EARLY_TIME;
}

/// The kinds of JSON value that cannot share a typed column.
const FAMILIES: [(u32, &str); 5] = [
    (seen::BOOL, "bool"),
    (seen::NUMBERS, "number"),
    (seen::STRING | seen::TIMES, "string"),
    (seen::OBJECT, "object"),
    (seen::LIST, "list"),
];

/// What the values at one path have in common, leaving aside what is inside them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Facts {
    pub kinds: u32,
    /// The number of values, nulls included. It is zero in a saved schema that has no counts.
    pub count: u64,
    /// The range of the integers, cut to that of an `i128`.
    pub min: i128,
    pub max: i128,
    /// The most digits before and after the point of any number, as it is written.
    pub digits: u8,
    pub scale: u8,
}

impl Default for Facts {
    fn default() -> Self {
        Self { kinds: 0, count: 0, min: i128::MAX, max: i128::MIN, digits: 0, scale: 0 }
    }
}

impl Facts {
    pub fn merge(&mut self, other: Self) {
        self.kinds |= other.kinds;
        self.count = self.count.saturating_add(other.count);
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        (self.digits, self.scale) = (self.digits.max(other.digits), self.scale.max(other.scale));
    }

    pub fn has(self, kinds: u32) -> bool {
        self.kinds & kinds != 0
    }

    fn families(self) -> impl Iterator<Item = &'static str> {
        FAMILIES.into_iter().filter(move |&(kinds, _)| self.has(kinds)).map(|(_, name)| name)
    }

    fn is_mixed(self) -> bool {
        self.families().nth(1).is_some()
    }

    /// Whether the column is JSON text, whatever else is seen, so that the paths below do not matter.
    fn is_json(self) -> bool {
        self.is_mixed() || self.has(seen::hint(ColumnHint::Json))
    }

    /// The column for values of one family with nothing inside them.
    fn leaf(self) -> Column {
        if self.has(seen::NUMBERS) {
            self.number().map_or_else(|| Column::json(INEXACT), Column::scalar)
        } else if self.has(seen::STRING | seen::TIMES) {
            self.string()
        } else if self.has(seen::BOOL) {
            Column::scalar(Kind::Bool)
        } else if self.has(seen::OBJECT) {
            Column::json(ONLY_EMPTY)
        } else {
            self.nulls()
        }
    }

    fn string(self) -> Column {
        let unit = if self.has(seen::NANO_TIME) { Unit::Nano } else { Unit::Micro };
        match self.kinds & (seen::STRING | seen::CLOCKS) {
            _ if unit == Unit::Nano && self.has(seen::DISTANT_TIME) => Column::scalar(Kind::Utf8),
            seen::DATE => Column::scalar(Kind::Date),
            seen::TIME => Column::scalar(Kind::Timestamp(unit, Zone::Utc)),
            seen::LOCAL_TIME => Column::scalar(Kind::Timestamp(unit, Zone::Local)),
            sorts if sorts & !seen::TIME == seen::OFFSET_TIME => Column::scalar(Kind::Utf8).because(OFFSETS),
            _ => Column::scalar(Kind::Utf8),
        }
    }

    fn nulls(self) -> Column {
        let kinds = [
            (ColumnHint::String, Kind::Utf8),
            (ColumnHint::Float, Kind::Float64),
            (ColumnHint::Int, Kind::Int64),
            (ColumnHint::Bool, Kind::Bool),
            (ColumnHint::NanoTime, Kind::Timestamp(Unit::Nano, Zone::Utc)),
            (ColumnHint::Time, Kind::Timestamp(Unit::Micro, Zone::Utc)),
            (ColumnHint::Map, Kind::Map),
        ];
        match kinds.into_iter().find(|&(hint, _)| self.has(seen::hint(hint))) {
            None => Column::scalar(Kind::Null),
            Some((_, Kind::Map)) => Column::new(Kind::Map, vec![Column::scalar(Kind::Null)]),
            Some((_, kind)) => Column::scalar(kind).because(ONLY_NULL),
        }
    }

    fn number(self) -> Option<Kind> {
        if !self.has(seen::NUMBERS & !seen::INTEGERS) {
            if self.min >= i64::MIN.into() && self.max <= i64::MAX.into() {
                return Some(Kind::Int64);
            } else if self.min >= 0 && self.max <= u64::MAX.into() {
                return Some(Kind::UInt64);
            }
        } else if !self.has(seen::LONG_INTEGER | seen::DECIMAL) {
            return Some(Kind::Float64);
        }
        let fits = !self.has(seen::SPECIAL_FLOAT) && self.digits + self.scale <= DECIMAL128_MAX_PRECISION;
        fits.then_some(Kind::Decimal { precision: DECIMAL128_MAX_PRECISION, scale: self.scale })
    }
}

/// What is known about a path and all below it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Evidence {
    pub facts: Facts,
    /// When the path was first seen, on a clock that the whole tree shares: the values of a struct that becomes a map
    /// must still have their fields in that order.
    pub order: u64,
    pub inside: Inside,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum Inside {
    #[default]
    Nothing,
    Items(Box<Evidence>),
    Fields(HashMap<Box<str>, Evidence>),
    /// The values under all keys together.
    Values(Box<Evidence>),
}

impl Evidence {
    /// Adds `other`, whose `order`s are on the same clock.
    pub fn merge(&mut self, other: Self, most_keys: usize) {
        if other.facts.kinds == 0 {
            return;
        }
        self.order = if self.facts.kinds == 0 { other.order } else { self.order.min(other.order) };
        self.facts.merge(other.facts);
        if self.facts.is_json() {
            self.inside = Inside::Nothing;
            return;
        }
        match other.inside {
            inside if self.inside == Inside::Nothing => self.inside = inside,
            Inside::Nothing => {}
            Inside::Items(items) => self.add_items(*items),
            Inside::Values(values) => self.add_values(*values),
            Inside::Fields(fields) => {
                fields.into_iter().for_each(|(name, field)| self.add_field(&name, field, most_keys));
            }
        }
    }

    pub fn add_items(&mut self, items: Self) {
        match &mut self.inside {
            Inside::Items(known) => known.merge(items, MOST_KEYS),
            _ if self.facts.is_json() => {}
            inside => *inside = Inside::Items(Box::new(items)),
        }
    }

    pub fn add_field(&mut self, name: &str, field: Self, most_keys: usize) {
        if self.inside == Inside::Nothing && !self.facts.is_json() {
            self.inside = Inside::Fields(HashMap::default());
        }
        match &mut self.inside {
            Inside::Fields(fields) => {
                if let Some(known) = fields.get_mut(name) {
                    known.merge(field, MOST_KEYS);
                } else if fields.len() < most_keys {
                    fields.insert(name.into(), field);
                } else {
                    self.add_values(field);
                }
            }
            Inside::Values(values) => values.merge(field, MOST_KEYS),
            Inside::Nothing | Inside::Items(_) => {}
        }
    }

    /// Makes the objects here a map, if they are not one yet.
    pub fn add_values(&mut self, mut values: Self) {
        match std::mem::take(&mut self.inside) {
            Inside::Values(known) => values.merge(*known, MOST_KEYS),
            Inside::Fields(fields) => fields.into_values().for_each(|field| values.merge(field, MOST_KEYS)),
            Inside::Nothing | Inside::Items(_) => {}
        }
        self.inside = Inside::Values(Box::new(values));
    }

    /// The paths directly below this one.
    pub fn children(&mut self) -> impl Iterator<Item = &mut Self> {
        let (inner, fields) = match &mut self.inside {
            Inside::Nothing => (None, None),
            Inside::Items(inner) | Inside::Values(inner) => (Some(&mut **inner), None),
            Inside::Fields(fields) => (None, Some(fields.values_mut())),
        };
        inner.into_iter().chain(fields.into_iter().flatten())
    }

    /// Calls `visit` for this path and each below it.
    pub fn for_each(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.children().for_each(|child| child.for_each(visit));
    }

    /// The number of paths from this one down.
    pub fn count_paths(&mut self) -> usize {
        1 + self.children().map(Self::count_paths).sum::<usize>()
    }

    /// Takes `self` as the evidence of whole records. Brings it to the one form that their values have, however
    /// they were grouped, and gives a column for each path that it has.
    pub fn settle(&mut self) -> Column {
        let mut root = self.decide(Depth::default());
        root.nullable = root.kind != Kind::Struct || self.facts.has(seen::NULL);
        let mut orders = vec![0];
        self.for_each(&mut |path| orders.push(path.order));
        orders.sort_unstable();
        orders.dedup();
        self.for_each(&mut |path| path.order = orders.partition_point(|&order| order < path.order) as u64);
        root
    }

    /// Leaves `order` to the caller, as only a field has one.
    fn decide(&mut self, depth: Depth) -> Column {
        self.order = 0;
        if self.facts.has(seen::STRING) {
            self.facts.kinds &= !seen::TIMES;
        }
        if depth.is_too_deep() {
            // Such a path counts as seen, and no more.
            *self = Self { facts: Facts { kinds: seen::NULL, ..Facts::default() }, ..Self::default() };
            return Column::json(TOO_DEEP);
        }
        if self.facts.has(seen::hint(ColumnHint::Json)) {
            (self.facts.kinds, self.inside) = (self.facts.kinds & !seen::BRANCHING, Inside::Nothing);
            return Column::json(HINTED);
        }
        if self.facts.is_mixed() {
            self.facts.kinds &= !seen::BRANCHING;
            return Column::json(format!("{MIXED}: {}", self.facts.families().collect::<Vec<_>>().join(", ")));
        }
        if self.facts.has(seen::LIST) && self.inside == Inside::Nothing {
            self.inside = Inside::Items(Box::default());
        }
        if self.facts.has(seen::OBJECT) && self.facts.has(seen::hint(ColumnHint::Map)) {
            self.add_values(Self::default());
        }
        match &mut self.inside {
            Inside::Nothing => self.facts.leaf(),
            Inside::Items(items) => Column::new(Kind::List, vec![items.decide(depth.inside(Kind::List))]),
            Inside::Values(values) => Column {
                why: self.facts.has(seen::BRANCHING | seen::REVOCABLE_MAP).then(|| SPARSE.to_owned()),
                ..Column::new(Kind::Map, vec![values.decide(depth.inside(Kind::Map))])
            },
            Inside::Fields(fields) => {
                let mut fields: Vec<_> = fields.iter_mut().collect();
                fields.sort_unstable_by(|a, b| (a.1.order, a.0).cmp(&(b.1.order, b.0)));
                let decide = |(name, field): (&_, &mut Self)| {
                    let order = field.order;
                    let column = field.decide(depth.inside(Kind::Struct));
                    field.order = order;
                    Column { name: str::to_owned(AsRef::as_ref(name)), ..column }
                };
                Column::new(Kind::Struct, fields.into_iter().map(decide).collect())
            }
        }
    }
}

/// The evidence of some records, with the time on its clock.
#[derive(Debug, Clone, Default)]
pub(super) struct MergedEvidence {
    pub root: Evidence,
    /// No `order` is above this.
    pub clock: u64,
}

impl MergedEvidence {
    /// Keeps memory bounded where the records have thousands of fields, and each has hundreds of paths.
    const MOST_PATHS: usize = 500_000;

    /// Adds the evidence of later records.
    pub fn append(&mut self, mut later: Evidence) -> crate::Result<()> {
        let start = self.clock;
        later.for_each(&mut |path| {
            path.order = path.order.saturating_add(start);
            self.clock = self.clock.max(path.order);
        });
        self.root.merge(later, MOST_ROOT_KEYS);
        if sparse::bound_memory(&mut self.root) > Self::MOST_PATHS {
            return Err(crate::Error::TooLarge(format!(
                "the records have more than {} distinct paths; drop some with an `ignore` hint, \
                 or give {SCHEMA} a schema that has `map` or `json` where keys are ids",
                Self::MOST_PATHS
            )));
        }
        Ok(())
    }
}
