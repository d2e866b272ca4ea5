//! The short scalars of a spec, which are set up once for a batch and not for each record.

use super::value::{Body, Bounds, Kind, Value};
use super::{Doc, Val};
use crate::tape::number;

/// A batch may be one small record, so the pool has to be small too.
const MOST_VALUES: usize = 48;
const LONGEST: usize = 32;

/// The values that every pool starts with.
const KEYWORDS: [Kind; 3] = [Kind::Null, Kind::False, Kind::True];

/// The first values of each record.
#[derive(Debug, Clone)]
pub(crate) struct Pool {
    /// Their offsets count from the start of `text`.
    values: Vec<Value>,
    text: Vec<u8>,
}

impl Val {
    pub const NULL: Self = Self(0);

    #[inline]
    pub fn of_bool(truth: bool) -> Self {
        Self(1 + u32::from(truth))
    }
}

impl Default for Pool {
    fn default() -> Self {
        Self { values: KEYWORDS.map(|kind| Value { kind, body: Body::Keyword }).to_vec(), text: Vec::new() }
    }
}

impl Pool {
    /// Adds a string, if there is room.
    pub fn add_string(&mut self, content: &str) -> Option<Val> {
        self.add(content, |content| Value { kind: Kind::String, body: Body::Text(content) })
    }

    /// Adds a JSON number, if there is room.
    pub fn add_number(&mut self, text: &str) -> Option<Val> {
        let tag = number::tag_of(text.as_bytes())?;
        let int = text.parse().ok().filter(|_| text != "-0").map(Body::Int);
        self.add(text, |text| Value { kind: Kind::Number, body: int.unwrap_or(Body::Spelled(tag, text)) })
    }

    fn add(&mut self, text: &str, value: impl FnOnce(Bounds) -> Value) -> Option<Val> {
        if self.values.len() == MOST_VALUES || text.len() > LONGEST {
            return None;
        }
        self.values.push(value(Bounds::new(self.text.len()..self.text.len() + text.len())));
        self.text.extend_from_slice(text.as_bytes());
        Some(Val(self.values.len() as u32 - 1))
    }
}

impl Doc<'_> {
    pub(super) fn load_pool(&mut self, pool: &Pool) {
        let offset = self.side.len();
        let moved = |text: Bounds| Bounds::new(offset + text.range().start..offset + text.range().end);
        self.side.extend_from_slice(&pool.text);
        self.arena.values.clear();
        self.arena.values.extend(pool.values.iter().map(|&value| match value.body {
            Body::Text(content) => Value { body: Body::Text(moved(content)), ..value },
            Body::Spelled(tag, text) => Value { body: Body::Spelled(tag, moved(text)), ..value },
            _ => value,
        }));
        self.pooled = pool.values.len();
    }
}
