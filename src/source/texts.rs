//! A source as the pipeline sees it: a series of UTF-8 texts.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use super::ahead::Ahead;
use super::{Body, ByteSource, Input, Listing, decode};
use crate::error::{Error, Result};

/// The inputs of one job.
pub(crate) struct Inputs<'a> {
    listing: Listing<'a>,
    stored_bytes_read: AtomicU64,
}

/// One input, decompressed and decoded.
pub(crate) struct Text<'a> {
    pub name: String,
    /// Of the body's first byte in the input: after a UTF-8 byte-order mark, or at a split's start.
    pub start_offset: u64,
    /// A byte-range split, in which each line must hold whole values.
    pub by_lines: bool,
    pub body: Body<'a>,
}

impl<'a> Inputs<'a> {
    pub fn new(source: &'a dyn ByteSource) -> Result<Self> {
        Ok(Self { listing: Listing::to_read(source)?, stored_bytes_read: AtomicU64::new(0) })
    }

    pub fn listing(&self) -> &Listing<'a> {
        &self.listing
    }

    pub fn list(&self) -> &[Input<'a>] {
        &self.listing.inputs
    }

    pub fn warnings(&self) -> Vec<String> {
        self.listing.warnings()
    }

    /// The stored size of all inputs, unless one is a stream.
    pub fn total_len(&self) -> Option<u64> {
        self.list().iter().map(Input::size).sum()
    }

    /// Stored bytes taken in this pass, except for resident bodies that count as stored.
    pub fn stored_bytes_read(&self) -> u64 {
        self.stored_bytes_read.load(Ordering::Relaxed)
    }

    /// The pass has failed, so a worker that waits on a stalled pipe need not hold the error up.
    pub fn stop_waiting(&self) {
        self.list().iter().for_each(|input| input.content.stop_waiting());
    }

    /// Starts a pass. If it is to be followed by another, streams keep what is read from them.
    pub fn texts(&self, again: bool, threads: usize) -> impl Iterator<Item = Result<Text<'_>>> + Send {
        self.stored_bytes_read.store(0, Ordering::Relaxed);
        let mut waiting: &[Input<'_>] = self.list();
        waiting.iter().for_each(|input| input.content.expect_again(again));
        let (ahead, mut ready) = (Ahead::new(threads), VecDeque::new());
        std::iter::from_fn(move || {
            if ready.is_empty() && !waiting.is_empty() {
                ready = ahead.open_some(waiting, |input| open(input, &self.stored_bytes_read)).into();
                waiting = &waiting[ready.len()..];
            }
            ready.pop_front()
        })
    }
}

/// All of a source as one text, decompressed and decoded as a conversion would read it. It is not checked as UTF-8.
///
/// ```
/// assert_eq!(tapemill::source::read_text(b"\xFF\xFE{\0}\0")?, b"{}");
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn read_text(source: &dyn ByteSource) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    for text in Inputs::new(source)?.texts(false, 1) {
        let Text { name, body, .. } = text?;
        body.into_reader().read_to_end(&mut all).map_err(|error| Error::io(name, error))?;
    }
    Ok(all)
}

fn open<'a>(input: &Input<'a>, progress: &'a AtomicU64) -> Result<Text<'a>> {
    let counted = |body: Body<'a>| Body::stream(Counted { reader: body.into_reader(), progress });
    let decoded = input.open().and_then(|body| match (body, input.start()) {
        (body, 0) => decode::decode(&input.name, body, input.size().unwrap_or(u64::MAX), counted),
        (body @ Body::Stream(_), start) => Ok((counted(body), start)),
        resident => Ok(resident),
    });
    let (body, start_offset) = decoded.map_err(|error| Error::io(&input.name, error))?;
    Ok(Text { name: input.name.clone(), start_offset, by_lines: input.lines.is_some(), body })
}

struct Counted<'a, R> {
    reader: R,
    progress: &'a AtomicU64,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        self.progress.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}
