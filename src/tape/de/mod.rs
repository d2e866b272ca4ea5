//! serde's view of a finished tape. It decodes what a type asks for, and passes over the rest.

mod children;
mod key;
mod misfit;
mod numbers;
mod reader;
mod values;

use std::cell::Cell;
use std::io;

use serde::de::{Deserialize, DeserializeOwned};

use self::reader::Reader;
pub(crate) use self::reader::Tools;
use super::document::{NAME, Parser};
use super::{TextRole, Value};
use crate::error::{Error, Fault, Position, Result};

/// Deserializes one JSON document. Strings without escapes can be borrowed from it.
///
/// ```
/// #[derive(Debug, serde::Deserialize)]
/// struct Item<'a> {
///     name: &'a str,
///     count: u32,
/// }
///
/// let item: Item = tapemill::from_slice(br#"{"name": "bolt", "count": 3, "note": "not decoded"}"#)?;
/// assert_eq!((item.name, item.count), ("bolt", 3));
///
/// let error = tapemill::from_slice::<Vec<Item>>(br#"[{"name": "nut", "count": -1}]"#).unwrap_err();
/// let place = error.data().unwrap();
/// assert_eq!((place.path.as_deref(), place.line, place.column), (Some("/0/count"), 1, 27));
/// # Ok::<(), tapemill::Error>(())
/// ```
///
/// Each thread keeps a [`Parser`] for this, unless the last document was larger than 1 MiB.
pub fn from_slice<'de, T: Deserialize<'de>>(json: &'de [u8]) -> Result<T> {
    const LARGEST_KEPT: usize = 1 << 20;
    thread_local!(static SPARE: Cell<Option<Box<Parser>>> = const { Cell::new(None) });
    // It is taken out, because a type's `deserialize` may come here again.
    let mut parser = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let result = parser.deserialize(json);
    if json.len() <= LARGEST_KEPT {
        // A thread that is ending has nowhere to keep it.
        let _ = SPARE.try_with(|spare| spare.set(Some(parser)));
    }
    result
}

/// As [`from_slice`], for a string.
pub fn from_str<'de, T: Deserialize<'de>>(json: &'de str) -> Result<T> {
    from_slice(json.as_bytes())
}

/// As [`from_slice`], for all that `reader` gives. A [`RecordStreamer`](crate::RecordStreamer) needs less memory.
pub fn from_reader<R: io::Read, T: DeserializeOwned>(mut reader: R) -> Result<T> {
    let mut json = Vec::new();
    reader.read_to_end(&mut json).map_err(|error| Error::io("<reader>", error))?;
    from_slice(&json)
}

impl Parser {
    /// Deserializes one document, as [`from_slice`] does. The result borrows from the text, and not from the parser.
    #[inline]
    pub fn deserialize<'de, T: Deserialize<'de>>(&mut self, json: &'de (impl AsRef<[u8]> + ?Sized)) -> Result<T> {
        let text = json.as_ref();
        let checked = self.fill_tape(text)?.unwrap_or_default();
        let mut reader = Reader::of_document(text, checked, &self.buffer, &mut self.tools);
        match T::deserialize(&mut reader) {
            Ok(value) => Ok(value),
            Err(misfit) => {
                let spot = reader.spot();
                let (fault, path) = misfit.at(spot, self.document(text));
                Err(fault.locate(NAME, text, Position::START).in_path(path))
            }
        }
    }
}

impl<'a> Value<'a> {
    /// Deserializes this value, as [`from_slice`] does a document.
    ///
    /// An error's path starts at the record that the value is in. So do its line and column, if that record was
    /// streamed.
    pub fn deserialize<T: Deserialize<'a>>(self) -> Result<T> {
        self.deserialize_in_batch(&mut Tools::default()).map_err(|(fault, path)| self.locate(fault).in_path(path))
    }

    /// Fails with a fault in the tape's text, and its path.
    #[inline]
    pub(crate) fn deserialize_in_batch<T: Deserialize<'a>>(self, tools: &mut Tools) -> Result<T, (Fault, String)> {
        let mut reader = Reader::of_value(self, tools);
        T::deserialize(&mut reader).map_err(|misfit| misfit.at(reader.spot(), self.record().0))
    }

    #[cold]
    fn locate(self, fault: Fault) -> Error {
        let (record, place) = self.record();
        let within = |at: usize, text: &[u8]| {
            Fault { at, record_start: 0, ..fault.clone() }.locate("<record>", text, Position::START)
        };
        match self.store.role {
            TextRole::Document => fault.locate(NAME, self.tape.text, Position::START),
            TextRole::Excerpt => within(fault.at - place.start as usize, &self.tape.text[place.range()]),
            TextRole::Storage => within(0, record.to_string().as_bytes()),
        }
    }
}
