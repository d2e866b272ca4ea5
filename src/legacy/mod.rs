//! The tape with an entry for each container and decoded values, for the readers that still take that form.
#![allow(dead_code, unused_imports)]

mod buffer;
mod json;
mod text;

pub(crate) use buffer::{Entry, Record, Tag, TapeBuffer, TapeRef, flag};
pub(crate) use json::JsonText;

use crate::error::Fault;
pub(crate) use crate::tally::Tally;
use crate::tape;
pub(crate) use crate::tape::{ByPath, Forms, Item, PathId, Paths, ROOT, Rules, Tape, Timestamp, Value, escape};

pub(crate) mod number {
    pub(crate) use crate::tape::number::{MAX_LEN, Parts, value_of};

    pub(crate) fn parse(text: &[u8]) -> Option<(super::Tag, u64)> {
        crate::tape::number::parse(text).map(super::of_number)
    }
}

pub(crate) fn of_number(number: tape::Number) -> (Tag, u64) {
    match number {
        tape::Number::Int(int) => (Tag::Int, int as u64),
        tape::Number::Float(float) => (Tag::Float, float.to_bits()),
        tape::Number::BigInt => (Tag::BigInt, 0),
        tape::Number::Decimal => (Tag::Decimal, 0),
    }
}

pub(crate) fn expand(new: tape::TapeRef<'_>) -> TapeBuffer {
    let paths = &new.buffer.paths;
    let mut old = TapeBuffer { side: new.buffer.side.clone(), paths: paths.clone(), ..TapeBuffer::default() };
    let (mut open, mut steps, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
    for record in &new.buffer.records {
        old.records.push(Record { entry: old.entries.len() as u32, start: record.start, end: record.end });
        for entry in new.entries_of(record) {
            open.drain(entry.kept()..).rev().for_each(|at| old.close(at));
            paths.for_last_steps(entry.path, paths.depth(entry.path) - entry.kept(), &mut steps, |step| {
                open.push(old.entries.len());
                let tag = if paths.is_member(step) { Tag::Object } else { Tag::List };
                old.entries.push(Entry::new(
                    tag,
                    paths.parent(step),
                    new.offset_of(
                        record,
                        entry,
                        if paths.depth(entry.path) < 40 { paths.parent(step) } else { entry.path },
                    ),
                    0,
                    0,
                ));
            });
            let (tag, value) = match entry.tag() {
                tape::Tag::String if !entry.has(tape::flag::MADE) => (Tag::String, 0),
                tape::Tag::String | tape::Tag::Escaped => {
                    let (content, start) = (new.content(entry, &mut scratch), old.side.len());
                    old.side.extend_from_slice(content);
                    (Tag::Escaped, start as u64 | (content.len() as u64) << 32)
                }
                tape::Tag::Null => (Tag::Null, 0),
                tape::Tag::False => (Tag::False, 0),
                tape::Tag::True => (Tag::True, 0),
                tape::Tag::EmptyObject => (Tag::Object, 0),
                tape::Tag::EmptyList => (Tag::List, 0),
                _ => of_number(new.number(entry)),
            };
            let range = entry.range();
            old.entries.push(Entry {
                flags: entry.flags() >> 4,
                ..Entry::new(tag, entry.path, range.start, range.len(), value)
            });
            if matches!(tag, Tag::Object | Tag::List) {
                old.close(old.entries.len() - 1);
            }
        }
        open.drain(..).rev().for_each(|at| old.close(at));
    }
    old
}
