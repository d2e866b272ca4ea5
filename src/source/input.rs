//! One input of a source, found and checked but not yet open.

use std::ffi::OsStr;
use std::fmt;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::{Body, ByteSource, Cancel, FileId};
use crate::error::{Error, Result};

/// What a source holds. It is itself a source, so a folder or bucket need be listed only once.
#[derive(Debug, Clone, Default)]
pub struct Listing<'a> {
    /// The inputs, in the order in which they are read.
    pub inputs: Vec<Input<'a>>,
    /// How many names in folders were passed over because they start with `.` or `_`, not counting our
    /// own manifests.
    pub skipped: u64,
    /// The manifests of our own folders of parts.
    pub(crate) manifests: Vec<Input<'a>>,
    /// This is one share of a larger job, so it need not hold a sound record itself.
    pub(crate) is_split: bool,
}

/// Written last into a folder of parts, which it lists.
pub(crate) const MANIFEST: &str = "_SUCCESS";
/// How our manifests start. Other programs write an empty `_SUCCESS`, or JSON of their own.
pub(crate) const SIGNATURE: &str = r#"{"writer":"tapemill","#;
/// Lies in a folder of parts while some may be missing.
pub(crate) const INCOMPLETE: &str = "_INCOMPLETE";

/// The warning about names in folders and archives that are not read.
pub(super) fn hidden_names(count: u64) -> Option<String> {
    (count > 0).then(|| format!("names skipped because they start with `.` or `_`: {count}"))
}

impl<'a> Listing<'a> {
    /// What a user should know about names that are not read.
    pub fn warnings(&self) -> Vec<String> {
        hidden_names(self.skipped).into_iter().collect()
    }

    pub(crate) fn then(mut self, later: Self) -> Self {
        self.inputs.extend(later.inputs);
        self.manifests.extend(later.manifests);
        Self { skipped: self.skipped + later.skipped, is_split: self.is_split || later.is_split, ..self }
    }

    /// The inputs of a job, which must have some.
    pub(crate) fn to_read(source: &'a dyn ByteSource) -> Result<Self> {
        let listing = source.validate()?;
        if listing.inputs.is_empty() { Err(Error::Usage("there is no input to read".to_owned())) } else { Ok(listing) }
    }

    /// Fails if this is the listing of a folder with nothing to read.
    pub(super) fn of_folder(self) -> io::Result<Self> {
        if !self.inputs.is_empty() {
            return Ok(self);
        }
        let skipped: String = self.warnings().iter().map(|warning| format!("; {warning}")).collect();
        Err(io::Error::new(io::ErrorKind::NotFound, format!("this folder has no file to read{skipped}")))
    }

    /// Passes over a hidden name in a folder.
    pub(super) fn skip(&mut self, name: &OsStr, input: impl FnOnce() -> io::Result<Input<'a>>) -> io::Result<()> {
        if name == INCOMPLETE {
            return Err(io::Error::other(format!("the job that writes these parts has not finished ({INCOMPLETE})")));
        }
        if name == MANIFEST {
            let (input, len) = (input()?, SIGNATURE.len() as u64);
            if input.size() > Some(len) && input.open_range(0..len)?.peek(SIGNATURE.len())?.0 == SIGNATURE.as_bytes() {
                self.manifests.push(input);
                return Ok(());
            }
        }
        self.skipped += 1;
        Ok(())
    }
}

impl<'a> FromIterator<Input<'a>> for Listing<'a> {
    fn from_iter<I: IntoIterator<Item = Input<'a>>>(inputs: I) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..Self::default() }
    }
}

impl<'a> From<Input<'a>> for Listing<'a> {
    fn from(input: Input<'a>) -> Self {
        Self::from_iter([input])
    }
}

impl ByteSource for Listing<'_> {
    fn validate(&self) -> Result<Listing<'_>> {
        Ok(self.clone())
    }
}

/// One file, object, buffer or stream. A record never spans two of them.
#[derive(Clone)]
pub struct Input<'a> {
    pub(super) name: String,
    pub(super) content: Arc<dyn Content + 'a>,
    /// The whole lines to read, if this is a split of a line-delimited input.
    pub(super) lines: Option<Range<u64>>,
}

/// A way to get at stored bytes.
pub(super) trait Content: Send + Sync {
    /// `None` for a stream, which can only be read whole.
    fn size(&self) -> Option<u64>;

    /// The bytes in `range`, which lies within `size`.
    fn open<'a>(self: Arc<Self>, range: Range<u64>) -> io::Result<Body<'a>>
    where
        Self: 'a;

    /// Says whether the next `open` will be followed by another, and what ends its wait for a pipe.
    fn begin_pass(&self, _again: bool, _cancel: &Cancel) {}

    /// Makes a read that is waiting for a pipe's writer fail, until the next `begin_pass`.
    fn stop_waiting(&self) {}

    /// Whether opening waits on a network.
    fn is_remote(&self) -> bool {
        false
    }

    fn file_id(&self) -> Option<&FileId> {
        None
    }

    fn address(&self) -> Result<Address, &'static str> {
        Err("a stream or memory cannot be split, since no other process could read it")
    }
}

/// Where another process finds an input, and how it knows that it is still the same.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub place: String,
    pub size: u64,
    pub version: String,
}

impl<'a> Input<'a> {
    pub(super) fn new(name: impl Into<String>, content: impl Content + 'a) -> Self {
        Self { name: name.into(), content: Arc::new(content), lines: None }
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of stored bytes, unless this is a stream.
    pub fn size(&self) -> Option<u64> {
        self.lines.as_ref().map(|lines| lines.end - lines.start).or(self.content.size())
    }

    /// All stored bytes.
    pub(crate) fn open(&self) -> io::Result<Body<'a>> {
        self.open_range(0..u64::MAX)
    }

    /// The stored bytes in `range`, as far as there are any. Only for an input that has a `size`.
    pub(crate) fn open_range(&self, range: Range<u64>) -> io::Result<Body<'a>> {
        let end = range.end.min(self.size().unwrap_or(u64::MAX));
        self.content.clone().open(self.start() + range.start.min(end)..self.start() + end)
    }

    /// Says that each line of this stream, which has `size` bytes, holds whole values.
    pub(crate) fn in_whole_lines(self, size: u64) -> Self {
        Self { lines: Some(0..size), ..self }
    }

    pub(super) fn start(&self) -> u64 {
        self.lines.as_ref().map_or(0, |lines| lines.start)
    }

    #[cfg(feature = "cloud")]
    pub(crate) fn url(&self) -> Option<String> {
        self.content.address().ok().filter(|_| self.content.is_remote()).map(|address| address.place)
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.content.is_remote()
    }

    pub(crate) fn file_id(&self) -> Option<&FileId> {
        self.content.file_id()
    }
}

impl ByteSource for Input<'_> {
    fn validate(&self) -> Result<Listing<'_>> {
        Ok(self.clone().into())
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("name", &self.name).field("size", &self.size()).finish()
    }
}
