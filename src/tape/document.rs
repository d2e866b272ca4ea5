//! The library's parser, for one document after another.

use std::sync::{Mutex, PoisonError};

use super::buffer::{TapeBuffer, TapeRef};
use super::paths::ROOT;
use super::store::{TextRole, ValueStore};
use super::{RecordParser, Rules, Successors, Value, expected, first_value, pointer, reference, skip_space};
use crate::error::{Error, Fault, Position, Result};
use crate::index::{Backend, Engine};

/// The reference parses a first document of up to this size sooner than the fast path could be set up for it.
const SMALL_FIRST: usize = 320;

/// Parses one document after another, and keeps its buffers and what it has learned of their keys. Documents that look
/// alike go several times faster than the first.
///
/// ```
/// let mut parser = tapemill::Parser::new();
/// let mut total = 0.0;
/// for line in [r#"{"price": 1.5}"#, r#"{"price": 2}"#] {
///     total += parser.parse(line)?["price"].as_f64().unwrap_or(0.0);
/// }
/// assert_eq!(total, 3.5);
///
/// let error = parser.parse("{\"tags\": [\"a\",\n  b]}").unwrap_err();
/// let place = error.data().unwrap();
/// assert_eq!((place.path.as_deref(), place.line, place.column), (Some("/tags/1"), 2, 3));
/// # Ok::<(), tapemill::Error>(())
/// ```
///
/// A document is exactly one value. White space may surround it, and a UTF-8 byte-order mark may come first. An error
/// leaves the parser ready for the next. It holds memory for the largest document so far, and a few MiB for keys.
pub struct Parser {
    /// Made when it is first needed. The lock is never taken, and makes the parser `Sync`.
    fast_path: Option<Mutex<Box<RecordParser>>>,
    rules: Rules,
    pub(super) buffer: TapeBuffer,
    store: ValueStore,
    #[cfg(feature = "serde")]
    pub(super) tools: super::de::Tools,
}

impl Parser {
    /// A parser with the fastest backend and the default [`Rules`], but for documents of up to 3 GiB.
    pub fn new() -> Self {
        Self {
            fast_path: None,
            rules: Rules { max_record_size: Rules::LARGEST_RECORD, ..Rules::default() },
            buffer: TapeBuffer { entries: Vec::with_capacity(32), ..TapeBuffer::default() },
            store: ValueStore::default(),
            #[cfg(feature = "serde")]
            tools: super::de::Tools::default(),
        }
    }

    /// A parser with a choice of backend and rules. Fails if the backend is not available.
    pub fn with(backend: Backend, rules: Rules) -> Result<Self> {
        Ok(Self { fast_path: Some(fast_path(backend, rules)?), rules, ..Self::new() })
    }

    /// Checks all of a document, and gives its value. Numbers and escapes are decoded when they are asked for.
    #[inline]
    pub fn parse<'a>(&'a mut self, json: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<Value<'a>> {
        let text = json.as_ref();
        self.store = ValueStore::new(TextRole::Document);
        self.fill_tape(text)?;
        Ok(self.document(text))
    }

    /// The value on the tape, which `text` has just filled.
    #[inline]
    pub(super) fn document<'a>(&'a self, text: &'a [u8]) -> Value<'a> {
        let Self { buffer, store, .. } = self;
        Value { tape: TapeRef { text, buffer }, entries: &buffer.entries, path: ROOT, store }
    }

    /// Parses `text`, and gives it as a string unless something invalid in it was replaced.
    pub(super) fn fill_tape<'a>(&mut self, text: &'a [u8]) -> Result<Option<&'a str>> {
        let start = first_value(text).map_err(|fault| fault.locate(NAME, text, Position::START))?;
        let fault = match self.parse_value(text, start).map(|(end, is_mended)| (skip_space(text, end), is_mended)) {
            Ok((end, is_mended)) if end == text.len() => {
                debug_assert!(is_mended || str::from_utf8(text).is_ok());
                // SAFETY: a value that was parsed with no replacement is UTF-8, as is what may stand around it.
                return Ok((!is_mended).then(|| unsafe { str::from_utf8_unchecked(text) }));
            }
            Ok((more, _)) => expected("the end of the text", text, more),
            Err(fault) => fault,
        };
        Err(locate(fault, text, start, &self.rules))
    }

    /// Gives the end of the value at `start`, and whether anything in it was replaced.
    #[inline(always)]
    fn parse_value(&mut self, text: &[u8], start: usize) -> Result<(usize, bool), Fault> {
        let is_small_first = self.fast_path.is_none() && self.buffer.records.is_empty() && text.len() <= SMALL_FIRST;
        self.buffer.clear();
        if is_small_first {
            let parsed = reference::parse(text, start, &self.rules, &mut self.buffer)?;
            return Ok((parsed.end, parsed.replaced > 0));
        }
        let set_up = || fast_path(Backend::Auto, self.rules).expect("one of the CPU's backends is always there");
        let parser = self.fast_path.get_or_insert_with(set_up).get_mut().unwrap_or_else(PoisonError::into_inner);
        parser.begin([].into_iter());
        parser.replaced = 0;
        let end = parser.parse(text, start..text.len(), Successors::NONE, &mut self.buffer)?;
        Ok((end, parser.replaced > 0))
    }
}

#[cold]
fn fast_path(backend: Backend, rules: Rules) -> Result<Mutex<Box<RecordParser>>> {
    Ok(Mutex::new(Box::new(RecordParser::new(&Engine::new(backend)?, rules)?)))
}

/// What errors call a text that the caller has in memory.
pub(super) const NAME: &str = "<memory>";

#[cold]
fn locate(fault: Fault, text: &[u8], start: usize, rules: &Rules) -> Error {
    let path = pointer::to_end_of(text, start..fault.at.min(text.len()), rules);
    fault.locate(NAME, text, Position::START).in_path(path)
}

impl Default for Parser {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Parser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parser").finish_non_exhaustive()
    }
}
