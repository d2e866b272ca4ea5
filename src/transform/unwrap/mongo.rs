//! MongoDB Extended JSON, in its canonical and relaxed forms, and the dates of its legacy form.

use std::sync::LazyLock;

use super::scalars::Scalars;
use super::{MALFORMED, NO_TIME, NOT_FINITE};
use crate::error::Fault;
use crate::tally::Tally;
use crate::tape::{ByPath, Entry, PathId, Paths, Tag, TapeBuffer};
use crate::transform::Stage;
use crate::transform::path_counts::PathCounts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    ObjectId,
    Integer,
    Double,
    Decimal,
    Date,
    /// `{"$date": {"$numberLong": …}}`
    DateInMillis,
}

impl Type {
    pub fn named(key: &str) -> Option<Self> {
        Some(match key {
            "$oid" => Self::ObjectId,
            "$numberInt" | "$numberLong" => Self::Integer,
            "$numberDouble" => Self::Double,
            "$numberDecimal" => Self::Decimal,
            "$date" => Self::Date,
            _ => return None,
        })
    }
}

/// What a leaf at some path is the content of, if nothing else is inside that.
#[derive(Clone, Copy)]
struct Wrapper {
    kind: Type,
    path: PathId,
}

impl Wrapper {
    fn around(leaf: PathId, paths: &Paths) -> Option<Self> {
        let (key, parent) = (paths.name(leaf)?, paths.parent(leaf));
        if key == "$numberLong" && paths.name(parent) == Some("$date") {
            return Some(Self { kind: Type::DateInMillis, path: paths.parent(parent) });
        }
        Some(Self { kind: Type::named(key)?, path: parent })
    }
}

pub(super) struct MongoStage {
    allows_nan: bool,
    wrappers: ByPath<Option<Wrapper>>,
    counts: PathCounts,
}

impl MongoStage {
    pub fn new(allows_nan: bool) -> Self {
        Self { allows_nan, wrappers: ByPath::default(), counts: PathCounts::default() }
    }

    /// The value of a wrapper whose one leaf this is, or what to say of it.
    fn value(
        &mut self,
        kind: Type,
        leaf: &Entry,
        scalars: &mut Scalars<'_>,
    ) -> Result<Entry, &'static LazyLock<String>> {
        let is_object_id = |content: &[u8]| content.len() == 24 && content.iter().all(u8::is_ascii_hexdigit);
        let number = match kind {
            Type::ObjectId if leaf.tag().is_string() && is_object_id(scalars.content(leaf)) => return Ok(*leaf),
            Type::ObjectId => return Err(&MALFORMED),
            Type::Integer => return scalars.integer(leaf).ok_or(&MALFORMED),
            Type::Date if leaf.tag() == Tag::Integer => return scalars.time_of_millis(leaf).ok_or(&NO_TIME),
            Type::Date => return scalars.time_of_text(leaf).ok_or(&NO_TIME),
            Type::DateInMillis => {
                return scalars.integer(leaf).and_then(|millis| scalars.time_of_millis(&millis)).ok_or(&NO_TIME);
            }
            Type::Double => scalars.double(leaf),
            Type::Decimal => scalars.decimal(leaf, &mut self.counts),
        };
        match number {
            Some(number) => Ok(number),
            None if self.allows_nan => scalars.non_finite(leaf).ok_or(&MALFORMED),
            None => Err(scalars.non_finite(leaf).map_or(&MALFORMED, |_| &NOT_FINITE)),
        }
    }
}

impl Stage for MongoStage {
    fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, warnings: &mut Tally, _: &mut Vec<Fault>) {
        let TapeBuffer { entries, side, paths, .. } = tape;
        self.wrappers.update(paths, |_, path| Wrapper::around(path, paths));
        let mut scalars = Scalars::new(text, side);
        for at in 0..entries.len() {
            let leaf = entries[at];
            let Some(Wrapper { kind, path }) = self.wrappers[leaf.path as usize] else { continue };
            let is_alone = leaf.kept().max(entries.get(at + 1).map_or(0, Entry::kept)) <= paths.depth(path);
            match if is_alone { self.value(kind, &leaf.with_path(path), &mut scalars) } else { Err(&MALFORMED) } {
                Ok(value) => entries[at] = value,
                Err(remark) => self.counts.add(path, remark),
            }
        }
        self.counts.report(paths, warnings);
    }
}
