//! Stage two: from bitmaps to a tape. This is the one JSON grammar; all that follows reads tape entries.

mod buffer;
mod by_path;
mod capacity;
#[cfg(feature = "serde")]
mod de;
mod digits;
pub(crate) mod document;
mod eisel_lemire;
mod entry;
pub(crate) mod escape;
mod escape_check;
mod exact;
mod fragments;
pub(crate) mod grammar;
mod held;
mod hinted;
mod keys;
mod leaf;
mod lookup;
pub(crate) mod number;
mod parser;
mod paths;
mod pointer;
mod printer;
mod reference;
mod repeats;
mod rules;
mod scanner;
mod store;
mod successors;
#[cfg(test)]
mod tests;
mod time;
mod tokenizer;
mod transitions;
pub(crate) mod unescape;
mod value;
mod walker;

pub(crate) use buffer::{Mark, Record, TapeBuffer, TapeRef};
pub(crate) use by_path::ByPath;
#[cfg(feature = "serde")]
pub(crate) use de::Tools;
#[cfg(feature = "serde")]
pub use de::{from_reader, from_slice, from_str};
pub(crate) use entry::{Entry, Tag, flag, split_values};
pub(crate) use exact::Exact;
pub(crate) use fragments::DenseRecords;
pub(crate) use grammar::{is_space, skip_space};
pub(crate) use held::HeldTapes;
pub(crate) use hinted::ColumnHint;
pub(crate) use keys::spread;
pub use lookup::Index;
pub(crate) use number::Number;
pub(crate) use parser::{Reach, RecordParser};
pub(crate) use paths::{PathId, Paths, ROOT};
pub(crate) use printer::Printer;
#[cfg(feature = "arrow")]
pub(crate) use printer::write_leaf;
pub(crate) use reference::expected;
pub(crate) use repeats::LastKeyWins;
pub use rules::Rules;
pub(crate) use scanner::mismatch;
pub(crate) use store::{TextRole, ValueStore};
pub(crate) use successors::Successors;
pub(crate) use time::{Forms, Seconds, Timestamp, TimestampCache};
pub use value::{Item, Value, Values};

use crate::error::{Error, Fault, FaultKind, Position, Result};
use crate::index::{Backend, Engine};

/// Any number of parsed top-level values, such as the lines of NDJSON. They point into the text, and are decoded when
/// they are asked for. For one document after another, a [`Parser`](crate::Parser) is much quicker.
///
/// ```
/// use tapemill::Tape;
///
/// let tape = Tape::parse(br#"{"id": 7, "tags": ["a", "b"]} {"id": 8}"#)?;
/// let ids: Vec<_> = tape.values().filter_map(|record| record.get("id")?.as_i64()).collect();
/// assert_eq!(ids, [7, 8]);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Tape<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) buffer: TapeBuffer,
    store: ValueStore,
}

impl<'a> Tape<'a> {
    /// Parses any number of top-level values, from a text of under 4 GiB.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        Self::parse_with(text, Backend::Auto, Rules::default())
    }

    /// Like [`Tape::parse`], with a choice of backend and rules.
    pub fn parse_with(text: &'a [u8], backend: Backend, rules: Rules) -> Result<Self> {
        Self::parse_named("<memory>", text, backend, rules)
    }

    /// The top-level values.
    pub fn values(&self) -> Values<'_> {
        self.store.values(self.as_ref())
    }

    pub(crate) fn as_ref(&self) -> TapeRef<'_> {
        TapeRef { text: self.text, buffer: &self.buffer }
    }

    /// Parses a small file of settings, such as hints or a spec, that holds exactly one value.
    pub(crate) fn parse_one(name: &str, text: &'a [u8]) -> Result<Self> {
        let tape = Self::parse_named(name, text, Backend::Scalar, Rules::default()).map_err(|mut error| {
            if let Error::Syntax(place) | Error::Limit(place) = &mut error {
                // The options that the parser suggests apply to records only.
                let advice = place.cause.find(" (--").or(place.cause.find(" (`"));
                place.cause.truncate(advice.unwrap_or(usize::MAX));
            }
            error
        })?;
        let fault = match tape.buffer.records[..] {
            [_] => return Ok(tape),
            [] => expected("a value", text, text.len()),
            [_, second, ..] => expected("the end of the text", text, second.start as usize),
        };
        Err(fault.locate(name, text, Position::START))
    }

    fn parse_named(name: &str, text: &'a [u8], backend: Backend, rules: Rules) -> Result<Self> {
        let locate = |fault: Fault| fault.locate(name, text, Position::START);
        let mut at = first_value(text).map_err(locate)?;
        let mut parser = RecordParser::new(&Engine::new(backend)?, rules)?;
        let mut buffer = TapeBuffer::default();
        while at < text.len() {
            let successors = Successors::new(b"\n{", 1, text.len());
            at = skip_space(text, parser.parse(text, at..text.len(), successors, &mut buffer).map_err(locate)?);
        }
        Ok(Self { text, buffer, store: ValueStore::new(TextRole::Document) })
    }
}

/// The usual bytes of JSON on one tape of a job, so that text, tape and output stay in cache.
pub(crate) const BATCH: usize = 64 << 10;

/// Where the first value of a whole text starts. Fails if a tape cannot cover the text.
#[inline]
fn first_value(text: &[u8]) -> Result<usize, Fault> {
    if u32::try_from(text.len()).is_err() {
        return Err(Fault::new(FaultKind::Limit, 0, "a tape holds under 4 GiB of text; stream the records"));
    }
    const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
    Ok(skip_space(text, if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }))
}
