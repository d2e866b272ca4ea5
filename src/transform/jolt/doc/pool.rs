//! The short scalars of a spec, which join each batch once and not each record.

use super::scalars::made_string;
use super::{Doc, Val};
use crate::legacy::{Entry, ROOT, Tag, TapeBuffer, flag};

/// A batch may be one small record, so the pool has to be small too.
const MOST_ENTRIES: usize = 48;
const LONGEST: usize = 32;

/// A scalar in the [`Pool`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pooled(u32);

#[derive(Debug, Clone)]
pub(crate) struct Pool {
    /// `null`, `false` and `true` come first. Offsets count from the start of `text`.
    entries: Vec<Entry>,
    text: Vec<u8>,
}

impl Default for Pool {
    fn default() -> Self {
        let entries = [Tag::Null, Tag::False, Tag::True].map(|tag| Entry::new(tag, ROOT, 0, 0, 0));
        Self { entries: entries.to_vec(), text: Vec::new() }
    }
}

impl Pool {
    /// Adds a string, or a number with the tag and value of its entry, if there is room.
    pub fn add(&mut self, text: &str, number: Option<(Tag, u64)>) -> Option<Pooled> {
        if self.entries.len() == MOST_ENTRIES || text.len() > LONGEST {
            return None;
        }
        let entry = match number {
            Some((tag, value)) => Entry::new(tag, ROOT, self.text.len(), text.len(), value),
            None => made_string(self.text.len(), text.len()),
        };
        self.entries.push(Entry { flags: flag::MADE, ..entry });
        self.text.extend_from_slice(text.as_bytes());
        Some(Pooled(self.entries.len() as u32 - 1))
    }

    pub(super) fn append_to(&self, tape: &mut TapeBuffer) {
        let offset = tape.side.len() as u32;
        tape.side.extend_from_slice(&self.text);
        tape.entries.extend(self.entries.iter().map(|&entry| match entry.tag {
            Tag::Null | Tag::False | Tag::True => entry,
            Tag::Escaped => Entry { value: entry.value + u64::from(offset), ..entry },
            _ => Entry { start: entry.start + offset, ..entry },
        }));
    }
}

impl Doc<'_> {
    #[inline(always)]
    pub fn pooled(&self, Pooled(position): Pooled) -> Val {
        Val(self.null.0 + position)
    }

    #[inline]
    pub fn boolean(&self, truth: bool) -> Val {
        self.pooled(Pooled(1 + u32::from(truth)))
    }
}
