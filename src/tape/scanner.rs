//! Runs stage one just ahead of stage two, one cache-sized slice at a time.

use super::number::LOOK_BACK;
use crate::error::{Fault, FaultKind};
use crate::index::scalar::{Class, Scalar};
use crate::index::{Backend, Indexer, Words};
use crate::simd::{Isa, with_isa};

/// The bytes that are indexed at a time.
const SLICE: usize = 16 * 1024;
/// From any position that a view is good for, this many bytes of text and their bits can be read, and
/// [`LOOK_BACK`] bytes of text before it.
pub(super) const MARGIN: usize = 320;
/// The most text that lies between one view's start and the last byte that a step from it takes, but for a long
/// string or number.
pub(crate) const VIEW: usize = SLICE + 4 * MARGIN;
const PADDED: usize = LOOK_BACK + 2 * MARGIN + 8;
/// Words kept from the last slice, the slice, and zeros after the end of the text.
const WORDS: usize = SPARE + SLICE / 64 + SPARE;
const SPARE: usize = MARGIN / 64 + 2;
/// The distance in bytes from one bitmap to the next.
pub(super) const STRIDE: usize = WORDS * 8;

/// Unchecked access to the text and its bitmaps near a position.
#[derive(Clone, Copy)]
pub(super) struct View {
    /// Where byte 0 of the text would be. Near the text's ends this points into a padded copy.
    pub text: *const u8,
    /// Where address 0 would have its bit for quotes and escapes. That for structurals is a [`STRIDE`] further on.
    pub bits: *const u8,
}

pub(super) struct Scanner {
    indexer: Box<dyn Indexer>,
    backend: Backend,
    isa: Option<Isa>,
    /// Stops, which are quotes and escapes together, then structurals, quotes and escapes.
    bitmaps: Box<[[u64; WORDS]; 4]>,
    /// The address at which the bitmaps start. It is a multiple of 64, and may lie before the text.
    start: usize,
    /// The position in the text at which they end.
    end: usize,
    /// The first byte that stage one found bad, or `usize::MAX`.
    pub bad: usize,
    /// The text near one of its ends, with zeros beyond.
    padded: [u8; PADDED],
    audit: Option<Audit>,
    /// Why the last view was refused, if the text is not to blame.
    pub failure: Option<Fault>,
}

/// The scalar reference, following behind the backend.
struct Audit {
    scalar: Scalar,
    at: usize,
    until: usize,
}

impl Scanner {
    pub fn new(indexer: Box<dyn Indexer>, backend: Backend, isa: Option<Isa>) -> Self {
        let bitmaps = Box::new([[0; WORDS]; 4]);
        let padded = [0; PADDED];
        Self { indexer, backend, isa, bitmaps, start: 0, end: 0, bad: 0, padded, audit: None, failure: None }
    }

    pub fn indexer(&mut self) -> &mut dyn Indexer {
        self.forget();
        &mut *self.indexer
    }

    /// The next record is in another text.
    pub fn forget(&mut self) {
        (self.bad, self.audit) = (0, None);
    }

    /// Makes the bitmaps good for a record that starts at `at`, outside any string.
    #[inline]
    pub fn seek(&mut self, text: &[u8], at: usize) {
        // What a declined record left unindexed may hold a bad byte.
        if at >= self.bad || address(text, at) < self.start || at > self.end {
            self.restart(text, at);
        }
    }

    #[cold]
    fn restart(&mut self, text: &[u8], at: usize) {
        self.indexer.reset();
        let before = address(text, at) % 64;
        (self.start, self.end, self.bad) = (address(text, at) - before, at.wrapping_sub(before), usize::MAX);
        if let Some(audit) = &mut self.audit {
            (audit.scalar, audit.at) = (Scalar::default(), at);
        }
        if before > 0 {
            // Bits have their places by address, so the bytes before the record are blanked.
            let mut block = [b' '; 64];
            let len = (text.len() - at).min(64 - before);
            block[before..][..len].copy_from_slice(&text[at..][..len]);
            self.index(text, &block[..before + len]);
        }
    }

    /// Has the reference check the bitmaps from `at`, which is outside any string, up to `until`.
    pub fn audit(&mut self, text: &[u8], at: usize, until: usize) {
        self.seek(text, at);
        self.audit = Some(Audit { scalar: Scalar::default(), at, until });
        self.run_audit(text);
    }

    /// A view from `at` on and the first position that needs a new one, or `None` if `at` is past a bad byte or the
    /// end. Positions never go back between seeks.
    #[inline]
    pub fn view(&mut self, text: &[u8], at: usize) -> Option<(View, usize)> {
        if at + MARGIN < self.end && at >= LOOK_BACK && self.bad == usize::MAX {
            return Some((self.view_through(text, text.as_ptr()), self.end - MARGIN));
        }
        self.advance(text, at)
    }

    #[inline(never)]
    fn advance(&mut self, text: &[u8], at: usize) -> Option<(View, usize)> {
        while at + MARGIN >= self.end && self.end < text.len() && self.bad == usize::MAX {
            let keep_from = address(text, at.min(self.end)) & !63;
            let kept = (keep_from - self.start) / 64..(address(text, self.end) - self.start) / 64;
            self.bitmaps.iter_mut().for_each(|words| words.copy_within(kept.clone(), 0));
            self.start = keep_from;
            self.index(text, &text[self.end..]);
        }
        let last = self.bad.min(text.len());
        if at > last || self.failure.is_some() {
            return None;
        }
        let indexed = if self.end == text.len() || self.bad != usize::MAX { last + 1 } else { self.end - MARGIN };
        if at >= LOOK_BACK && at + MARGIN < text.len() {
            return Some((self.view_through(text, text.as_ptr()), indexed.min(text.len() - MARGIN)));
        }
        let copied = &text[at.saturating_sub(LOOK_BACK)..text.len().min(at + 2 * MARGIN)];
        self.padded.fill(0);
        // The copy has each byte at the same place among eight.
        let offset = LOOK_BACK + address(text, at).wrapping_sub(address(&self.padded, LOOK_BACK)) % 8;
        self.padded[offset - at.min(LOOK_BACK)..][..copied.len()].copy_from_slice(copied);
        let view = self.view_through(text, self.padded.as_ptr().wrapping_add(offset).wrapping_sub(at));
        Some((view, indexed.min(at + MARGIN + 1)))
    }

    /// The view in which byte 0 of `text` is at `origin`.
    #[inline(always)]
    fn view_through(&self, text: &[u8], origin: *const u8) -> View {
        let start = self.start.wrapping_sub(address(text, 0)).wrapping_add(origin.addr());
        View { text: origin, bits: self.bitmaps.as_ptr().cast::<u8>().wrapping_sub(start / 8) }
    }

    /// Appends the bitmaps for the start of `rest`.
    fn index(&mut self, text: &[u8], rest: &[u8]) {
        let len = rest.len().min(SLICE);
        let first = (address(text, self.end) - self.start) / 64;
        let [stops, structurals, quotes, escapes] = self.bitmaps.each_mut().map(|words| {
            let (filled, after) = words[first..].split_at_mut(len.div_ceil(64));
            after[..SPARE].fill(0);
            filled
        });
        let bad = self.indexer.index(rest, Words { quotes, escapes, structurals });
        with_isa(
            self.isa,
            #[inline(always)]
            || {
                for ((stop, quote), escape) in stops.iter_mut().zip(quotes).zip(escapes) {
                    *stop = *quote | *escape;
                }
            },
        );
        match bad {
            Ok(bad) => self.bad = bad.map_or(usize::MAX, |at| self.end.wrapping_add(at.min(len))),
            Err(error) => {
                // The first block may start before the text.
                self.end = Some(self.end).filter(|&end| end <= text.len()).unwrap_or(0);
                return self.fail(Fault::new(FaultKind::Backend, self.end, error.to_string()));
            }
        }
        self.end = self.end.wrapping_add(len);
        self.run_audit(text);
    }

    fn run_audit(&mut self, text: &[u8]) {
        let Some(audit) = &mut self.audit else { return };
        while audit.at < audit.until.min(self.end) && audit.at <= self.bad {
            let (at, bit) = (audit.at, address(text, audit.at) - self.start);
            let [_, found @ ..] = self.bitmaps.each_ref().map(|words| words[bit / 64] >> (bit % 64) & 1 == 1);
            let agrees = match audit.scalar.step(text[at]) {
                Some(class) => {
                    at != self.bad && found == [Class::Structural, Class::Quote, Class::Escape].map(|c| c == class)
                }
                None => at == self.bad,
            };
            if !agrees {
                return self.fail(mismatch(self.backend, "bitmaps", at));
            }
            audit.at += 1;
        }
    }

    fn fail(&mut self, failure: Fault) {
        self.bad = 0;
        self.failure = Some(failure);
    }
}

#[inline(always)]
fn address(text: &[u8], at: usize) -> usize {
    text.as_ptr().addr().wrapping_add(at)
}

pub(crate) fn mismatch(backend: Backend, what: &str, at: usize) -> Fault {
    let cause = format!(
        "the {backend} backend and the scalar reference disagree on the {what} here: a fault in tapemill or the \
         hardware, or an input that changed while it was read (--backend scalar avoids the fast paths)"
    );
    Fault::new(FaultKind::Mismatch, at, cause)
}
