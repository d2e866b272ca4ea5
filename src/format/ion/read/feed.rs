//! Hands out the chunks of Ion inputs in order, a window at a time, without those that the index rules out.

use std::sync::Arc;

use super::chunks::{Chunks, Head};
use super::prune::Pruner;
use super::stored::{Bytes, Stored};
use crate::error::{Error, Result};
use crate::key_path::Coverage;
use crate::source::{Body, Text};
use crate::transform::Filter;

/// JSON takes about this many times the bytes of its Ion, which therefore fills a window sooner.
const GROWTH: usize = 2;
/// A chunk that is ruled out counts as this fraction of its size, so that a window takes a bounded time to fill.
const SKIPPED_SHARE: u64 = 64;

/// A chunk whose bytes have been read, but not yet checked.
pub(crate) struct Chunk<'a> {
    /// Of its file.
    pub name: Arc<str>,
    pub(super) head: Head,
    /// The records of the chunks before it in its file.
    pub(super) records_before: u64,
    pub(super) bytes: Bytes<'a>,
}

/// The Ion in one window.
#[derive(Default)]
pub(crate) struct WindowChunks<'a> {
    pub chunks: Vec<Chunk<'a>>,
    /// These, and those that were ruled out.
    pub total: u64,
    /// The stored bytes of them all, unless they were counted as progress when they were read.
    pub resident_bytes: u64,
    /// What the index told about the paths of the tests.
    pub coverage: Coverage,
    /// In bytes of JSON, roughly.
    weight: usize,
}

pub(crate) struct Feed<'a> {
    pruner: Option<Pruner<'a>>,
    open: Option<OpenFile<'a>>,
}

struct OpenFile<'a> {
    name: Arc<str>,
    chunks: Chunks<'a>,
    records: u64,
    is_resident: bool,
}

impl<'a> Feed<'a> {
    /// A chunk is left out if none of its records can pass all `filters`.
    pub fn new(filters: &'a [Filter]) -> Self {
        Self { pruner: Pruner::new(filters), open: None }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Starts on the next input.
    pub fn open(&mut self, Text { name, body, input, .. }: Text<'a>) -> Result<()> {
        let is_resident = matches!(&body, Body::Resident(resident) if resident.counts_as_stored());
        let stored = Stored::new(body, input, self.pruner.is_some());
        let chunks = Chunks::new(&name, stored.map_err(|error| Error::io(&name, error))?);
        self.open = Some(OpenFile { name: name.into(), chunks, records: 0, is_resident });
        Ok(())
    }

    /// Adds chunks to a window for `size` bytes of JSON, until that is full or the input ends.
    pub fn fill(&mut self, window: &mut WindowChunks<'a>, size: usize) -> Result<()> {
        while let Some(file) = self.open.as_mut().filter(|_| window.weight < size) {
            let Some(head) = file.chunks.next_head()? else {
                self.open = None;
                break;
            };
            let (len, records_before) = (head.metadata.len, file.records);
            file.records = file.records.saturating_add(head.metadata.records);
            if self.pruner.as_mut().is_some_and(|pruner| pruner.rules_out(&head.metadata, &mut window.coverage)) {
                file.chunks.skip(&head)?;
                window.weight += (len / SKIPPED_SHARE).min(size as u64) as usize;
            } else {
                let bytes = file.chunks.take(&head)?;
                window.weight += GROWTH * bytes.as_slice().len();
                window.chunks.push(Chunk { name: file.name.clone(), head, records_before, bytes });
            }
            window.total += 1;
            window.resident_bytes += if file.is_resident { len } else { 0 };
        }
        Ok(())
    }
}

impl Chunk<'_> {
    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_slice()
    }
}
