//! Why a value does not fit a type, and where it is.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use crate::error::{Fault, FaultKind};
use crate::tape::{PathId, ROOT, Record, Value, pointer};

/// The deserializer's error. It has no place, since the reader still stands there. The box keeps results small.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.cause)]
pub(super) struct Misfit(Box<Fault>);

/// Where a reader stands.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    /// The index of a leaf of the value, and the value's path.
    pub leaf: usize,
    pub path: PathId,
    pub is_at_key: bool,
}

impl Misfit {
    #[cold]
    pub fn new(kind: FaultKind, cause: String) -> Self {
        Self(Box::new(Fault::new(kind, 0, cause)))
    }

    /// The fault at `spot`, which is in `record`, with its JSON Pointer.
    #[cold]
    pub fn at(self, spot: Cursor, record: Value<'_>) -> (Fault, String) {
        let (tape, mut value, mut path) = (record.tape, record, String::new());
        let holds_leaf = |value: Value<'_>| value.entries.element_offset(&tape.buffer.entries[spot.leaf]).is_some();
        for _ in 0..tape.buffer.paths.depth(spot.path) {
            let Some((position, child)) = value.children().enumerate().find(|&(_, child)| holds_leaf(child)) else {
                break;
            };
            (value, path) = (child, path + &pointer::step(child.key(), position));
        }
        let (_, place) = record.record();
        let start = tape.offset_of(place, &value.entries[0], value.path);
        let key = tape.key_before(start, value.path).filter(|key| spot.is_at_key && place.range().contains(key));
        (Fault { at: key.unwrap_or(start), record_start: place.start as usize, ..*self.0 }, path)
    }
}

impl<'a> Value<'a> {
    /// The record that it is part of, and that record's place.
    pub(super) fn record(self) -> (Self, &'a Record) {
        let buffer = self.tape.buffer;
        let first = buffer.entries.element_offset(&self.entries[0]).expect("a value's leaves are on its tape");
        let record = &buffer.records[buffer.records.partition_point(|record| record.entries().end <= first)];
        (Self { entries: self.tape.entries_of(record), path: ROOT, ..self }, record)
    }
}

impl de::Error for Misfit {
    #[cold]
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(FaultKind::Unfit, cause.to_string())
    }

    #[cold]
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("expected {expected}, found {}", Found(found)))
    }

    #[cold]
    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

/// serde's description of a value, in JSON's words.
struct Found<'a>(Unexpected<'a>);

impl fmt::Display for Found<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_SHOWN: usize = 60;
        match self.0 {
            Unexpected::Unit => f.write_str("null"),
            Unexpected::Seq => f.write_str("an array"),
            Unexpected::Map => f.write_str("an object"),
            Unexpected::Str(text) if text.len() > LONGEST_SHOWN => write!(f, "a string of {} bytes", text.len()),
            other => other.fmt(f),
        }
    }
}
