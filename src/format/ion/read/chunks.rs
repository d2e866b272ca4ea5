//! Follows a file's chunks from its first to its last, and refuses a file in which that fails.

use std::fmt::Display;
use std::io;

use super::head::{Extent, LEAD, Refusal};
use super::stored::{Bytes, Stored};
use crate::error::{Error, Result};
use crate::format::ion::chunk::{FORMAT_VERSION, Metadata};

/// A chunk whose metadata is sound.
pub(in crate::format::ion) struct Head {
    pub metadata: Metadata,
    /// Where the chunk starts in its file, after decompression.
    pub offset: u64,
    /// Where in the chunk the bytes under its checksum start.
    pub body: usize,
}

impl Head {
    pub fn matches(&self, chunk: &[u8]) -> bool {
        chunk.len() as u64 == self.metadata.len && crc32fast::hash(&chunk[self.body..]) == self.metadata.checksum
    }

    /// Checks the checksum of `chunk`, which is in the file `name`.
    pub fn check(&self, name: &str, chunk: &[u8]) -> Result<()> {
        if self.matches(chunk) { Ok(()) } else { Err(self.damaged(name, "its checksum does not match")) }
    }

    pub fn damaged(&self, name: &str, cause: impl Display) -> Error {
        bad_file(name, format!("chunk {} at byte {} is damaged: {cause}", self.metadata.ordinal, self.offset))
    }
}

pub(super) struct Chunks<'a> {
    name: String,
    stored: Stored<'a>,
    next_ordinal: u64,
    has_seen_last: bool,
}

impl<'a> Chunks<'a> {
    pub fn new(name: &str, stored: Stored<'a>) -> Self {
        Self { name: name.to_owned(), stored, next_ordinal: 0, has_seen_last: false }
    }

    /// The next chunk's head, or `None` at the end of a whole file. It must be taken or skipped next.
    pub fn next_head(&mut self) -> Result<Option<Head>> {
        let (offset, expected) = (self.stored.at, self.next_ordinal);
        let failed = |error| Error::io(&self.name, error);
        let lead = self.stored.peek(LEAD).map_err(failed)?;
        match (self.has_seen_last, lead.is_empty()) {
            (true, true) => return Ok(None),
            (true, false) => {
                let cause = format!("there are bytes after the last chunk, from byte {offset} on");
                return Err(bad_file(&self.name, cause + " (Ion files cannot be joined; name each one)"));
            }
            (false, true) if offset == 0 => return Err(bad_file(&self.name, "the file is cut short: it is empty")),
            (false, true) => {
                let cause =
                    format!("the file is cut short: it ends at byte {offset}, where chunk {expected} should start");
                return Err(bad_file(&self.name, cause));
            }
            (false, false) => {}
        }
        let head = match Extent::of(lead) {
            Ok(extent) => {
                let metadata = extent.metadata(self.stored.peek(extent.end).map_err(failed)?);
                metadata.map(|metadata| Head { metadata, offset, body: extent.end })
            }
            Err(refusal) => Err(refusal),
        };
        let head = head.map_err(|refusal| self.refuse(refusal, offset))?;
        let found = head.metadata.ordinal;
        if found != expected {
            let what = if found > expected { "missing" } else { "repeated" };
            let cause =
                format!("a chunk is {what} or out of order: byte {offset} starts chunk {found}, not {expected}");
            return Err(bad_file(&self.name, cause));
        }
        Ok(Some(head))
    }

    /// Reads the chunk of `head`.
    pub fn take(&mut self, head: &Head) -> Result<Bytes<'a>> {
        let bytes = self.stored.take(head.metadata.len);
        self.passed(head, bytes)
    }

    /// Moves past the chunk of `head`.
    pub fn skip(&mut self, head: &Head) -> Result<()> {
        let is_whole = self.stored.skip(head.metadata.len);
        self.passed(head, is_whole.map(|is_whole| is_whole.then_some(())))
    }

    fn passed<T>(&mut self, head: &Head, whole: io::Result<Option<T>>) -> Result<T> {
        let whole = whole.map_err(|error| Error::io(&self.name, error))?;
        let whole = whole.ok_or_else(|| self.refuse(Refusal::CutShort, head.offset))?;
        (self.next_ordinal, self.has_seen_last) = (self.next_ordinal + 1, head.metadata.is_last);
        Ok(whole)
    }

    fn refuse(&self, refusal: Refusal, offset: u64) -> Error {
        let chunk = format!("chunk {} at byte {offset}", self.next_ordinal);
        let cause = match refusal {
            Refusal::CutShort => format!("the file is cut short: it ends inside {chunk}"),
            Refusal::NotIon if offset == 0 => "this is not binary Ion; `tapemill convert` makes that from JSON".into(),
            Refusal::Foreign if offset == 0 => {
                "this Ion was written by another program, or its start is damaged: it lacks tapemill's chunk metadata"
                    .into()
            }
            Refusal::Version(version) => format!(
                "{chunk} has format version {version}, and this tapemill reads only version {FORMAT_VERSION}: \
                 a newer one wrote it, or it is damaged"
            ),
            _ => format!("{chunk} is damaged: its metadata is not intact"),
        };
        bad_file(&self.name, cause)
    }
}

fn bad_file(name: &str, cause: impl Into<String>) -> Error {
    Error::BadFile { name: name.to_owned(), cause: cause.into() }
}
