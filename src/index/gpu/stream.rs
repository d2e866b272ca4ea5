//! The indexer: it sends batches ahead of its reader, and answers from the results that have come back.

use std::collections::VecDeque;
use std::iter::zip;
use std::sync::Arc;

use rayon::prelude::*;

use super::device::Device;
use super::ring::{Batch, PIECE, Ring, Row, SLOTS, is_bulk};
use super::shaders::Pass;
use crate::error::Result;
use crate::index::{Depth, Indexer, SECTION, Summary, Words};

impl Device {
    pub fn indexer(self: &Arc<Self>) -> Result<Box<dyn Indexer>> {
        self.check()?;
        Ok(Box::new(Stream { device: self.clone(), ring: None, progress: Progress::default(), stride: usize::MAX }))
    }
}

struct Stream {
    device: Arc<Device>,
    /// Taken at the first call, which shows how much the reader asks for at a time.
    ring: Option<Ring>,
    progress: Progress,
    /// The most bytes in the next batch. It shrinks when a reader drops work that was done ahead, and grows as batches
    /// are read, so a text with many faults is sent only a few times over.
    stride: usize,
}

/// Positions count from the text's start.
#[derive(Default)]
struct Progress {
    read: usize,
    sent: usize,
    /// The four bytes before `sent`, once there are any.
    before: Option<[u8; 4]>,
    /// The batches that cover `read..sent`.
    flights: VecDeque<Flight>,
}

#[derive(Clone, Copy)]
struct Flight {
    slot: usize,
    start: usize,
    len: usize,
}

impl Stream {
    /// Fills the free slots from `rest`, which starts at the first unread byte, and gives the batch that holds it.
    fn work_ahead(&mut self, rest: &[u8], wanted: usize, last: Pass) -> Result<(&mut Ring, Flight)> {
        let progress = &mut self.progress;
        // A ring holds the state that a text carries from batch to batch, so it can only change between texts.
        if let Some(ring) = self.ring.take_if(|ring| progress.sent == 0 && !ring.suits(wanted)) {
            ring.give_back();
        }
        let ring = match &mut self.ring {
            Some(ring) => ring,
            none => none.insert(Ring::take(&self.device, wanted)?),
        };
        self.stride = self.stride.min(ring.capacity);
        let slots = if self.stride == ring.capacity { SLOTS } else { 1 };
        while progress.flights.len() < slots && progress.sent - progress.read < rest.len() {
            let unsent = &rest[progress.sent - progress.read..];
            let text = &unsent[..unsent.len().min(self.stride)];
            let slot = progress.flights.back().map_or(0, |flight| (flight.slot + 1) % SLOTS);
            ring.submit(slot, Batch { text, before: progress.before }, last)?;
            progress.flights.push_back(Flight { slot, start: progress.sent, len: text.len() });
            progress.sent += text.len();
            progress.before = text.last_chunk().copied();
        }
        Ok((ring, progress.flights[0]))
    }

    /// The reader has taken `len` bytes of the oldest batch.
    fn advance(&mut self, len: usize) {
        let Progress { read, flights, .. } = &mut self.progress;
        *read += len;
        if flights.pop_front_if(|flight| flight.start + flight.len == *read).is_some() {
            self.stride = self.stride.max(read.saturating_mul(2) / SECTION * SECTION);
        }
    }
}

impl Indexer for Stream {
    fn reset(&mut self) {
        let Progress { read, sent, .. } = std::mem::take(&mut self.progress);
        if sent - read > read {
            self.stride = read.next_multiple_of(SECTION).max(SECTION);
        }
    }

    fn index(&mut self, rest: &[u8], out: Words<'_>) -> Result<Option<usize>> {
        let wanted = rest.len().min(64 * out.quotes.len());
        let (mut done, device) = (0, self.device.clone());
        while done < wanted {
            let read = self.progress.read;
            let (ring, flight) = self.work_ahead(&rest[done..], wanted, Pass::Bitmaps)?;
            let results = ring.wait(flight.slot)?;
            let from = read - flight.start;
            let len = (flight.len - from).min(wanted - done);
            let rows = &results.rows[from / 64..][..len.div_ceil(64)];
            let bitmaps = [&mut *out.quotes, out.escapes, out.structurals].map(|words| &mut words[done / 64..]);
            if is_bulk(len) {
                let [quotes, escapes, structurals] = bitmaps.map(|words| words.par_chunks_mut(PIECE / 64));
                let pieces = (rows.par_chunks(PIECE / 64), quotes, escapes, structurals).into_par_iter();
                device.helpers()?.install(|| {
                    pieces
                        .for_each(|(rows, quotes, escapes, structurals)| unpack(rows, [quotes, escapes, structurals]));
                });
            } else {
                unpack(rows, bitmaps);
            }
            if let Some(bad) = results.first_bad.filter(|bad| (from..from + len).contains(bad)) {
                self.progress.read += bad - from;
                return Ok(Some(done + bad - from));
            }
            self.advance(len);
            done += len;
        }
        Ok(None)
    }

    fn summarize(&mut self, text: &[u8], out: &mut Vec<Summary>) -> Result<()> {
        self.reset();
        while self.progress.read < text.len() {
            let (ring, flight) = self.work_ahead(&text[self.progress.read..], text.len(), Pass::Depths)?;
            out.extend(ring.wait(flight.slot)?.rows.as_chunks().0.iter().map(|&[depths, odd_quotes]| {
                let depth = bytemuck::cast::<_, [[i32; 2]; 2]>(depths).map(|[change, least]| Depth { change, least });
                Summary { odd_quotes: odd_quotes[0] != 0, depth }
            }));
            self.advance(flight.len);
        }
        Ok(())
    }
}

/// Undoes the packing of `pass_bitmaps.wgsl`.
fn unpack(rows: &[Row], [quotes, escapes, structurals]: [&mut [u64]; 3]) {
    for (&row, (quotes, (escapes, structurals))) in zip(rows, zip(quotes, zip(escapes, structurals))) {
        let [first, second]: [u64; 2] = bytemuck::cast(row);
        (*quotes, *escapes, *structurals) = (first & !second, second & !first, first & second);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(ring) = self.ring.take() {
            ring.give_back();
        }
    }
}
