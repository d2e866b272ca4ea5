//! Hands out the chunks of Ion inputs in order, a window at a time, without those that the index rules out.

use std::sync::Arc;

use super::chunks::{Chunks, Head};
use super::prune::Pruner;
use super::stored::{Buffer, Stored};
use crate::error::{Error, Result};
use crate::key_path::Coverage;
use crate::source::Text;
use crate::transform::Filter;

/// JSON takes about this many times the bytes of its Ion, which therefore fills a window sooner.
const GROWTH: usize = 2;
/// A chunk that is ruled out counts as this fraction of its size, so that a window takes a bounded time to fill.
const SKIPPED_SHARE: u64 = 64;

/// A chunk whose bytes have been read, but not yet checked.
pub(crate) struct Chunk {
    /// Of its file.
    pub name: Arc<str>,
    pub(super) head: Head,
    /// The records of the chunks before it in its file.
    pub(super) records_before: u64,
    pub(super) bytes: Buffer,
}

/// The Ion in one window.
#[derive(Default)]
pub(crate) struct WindowChunks {
    pub chunks: Vec<Chunk>,
    /// These, and those that were ruled out.
    pub total: u64,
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
        let stored = Stored::new(body, input.filter(|_| self.pruner.is_some()));
        let chunks = Chunks::new(&name, stored.map_err(|error| Error::io(&name, error))?);
        self.open = Some(OpenFile { name: name.into(), chunks, records: 0 });
        Ok(())
    }

    /// Adds chunks to a window for `size` bytes of JSON, until that is full or the input ends.
    pub fn fill(&mut self, window: &mut WindowChunks, size: usize) -> Result<()> {
        while let Some(file) = self.open.as_mut().filter(|_| window.weight < size) {
            let Some(head) = file.chunks.next_head()? else {
                self.open = None;
                break;
            };
            let (len, records_before, mut bytes) = (head.metadata.len, file.records, Buffer::default());
            file.records = file.records.saturating_add(head.metadata.records);
            if self.pruner.as_mut().is_some_and(|pruner| pruner.rules_out(&head.metadata, &mut window.coverage)) {
                file.chunks.pass(&head, None)?;
                window.weight += (len / SKIPPED_SHARE).min(size as u64) as usize;
            } else {
                file.chunks.pass(&head, Some(&mut bytes))?;
                window.weight += GROWTH * bytes.len;
                window.chunks.push(Chunk { name: file.name.clone(), head, records_before, bytes });
            }
            window.total += 1;
        }
        Ok(())
    }
}

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        self.bytes.bytes()
    }
}
