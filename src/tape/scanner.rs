//! Runs stage one just ahead of stage two, one cache-sized slice at a time, and gives views of the result.

use std::marker::PhantomData;

use super::escape_check::first_bad_escape;
use crate::error::{Fault, FaultKind};
use crate::index::scalar::{Class, Scalar};
use crate::index::{Backend, Indexer, Words};
use crate::simd::{Isa, prefetch};

/// The bytes that are indexed at a time.
const SLICE: usize = 16 * 1024;
/// From any position in a view, this many bytes and their bits can be read: an offset of up to 255, and 64 more.
const MARGIN: usize = 320;
/// Words kept from the last slice, the slice, and zeros after the end of the text.
const WORDS: usize = SPARE + SLICE / 64 + SPARE;
const SPARE: usize = MARGIN / 64 + 3;
/// Copying this much text costs less than the walker's stop at the margin of a view in place.
const SHORT_TEXT: usize = 2048;
/// The bits that one unaligned load of a bitmap is sure to give.
pub(super) const REACH: usize = 56;
/// How far ahead memory is asked for, so that stage one finds the next slice in cache.
const PREFETCH_DISTANCE: usize = SLICE + 4096;

#[derive(Clone, Copy)]
pub(super) enum Bitmap {
    Structurals,
    Quotes,
    Escapes,
}

pub(super) struct Scanner {
    indexer: Box<dyn Indexer>,
    backend: Backend,
    isa: Option<Isa>,
    /// By [`Bitmap`].
    bitmaps: Box<[[u64; WORDS]; 3]>,
    /// The positions in the text at which the bitmaps start and end.
    start: usize,
    end: usize,
    /// The first byte that stage one found bad, and the first bad byte or bad escape; or `usize::MAX`.
    bad_byte: usize,
    sound_until: usize,
    /// The last of the indexed text with zeros after it, and where that starts; or `usize::MAX` if it is out of date.
    padded: Vec<u8>,
    padded_from: usize,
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
        let (bitmaps, padded, padded_from) = (Box::new([[0; WORDS]; 3]), Vec::new(), usize::MAX);
        let (start, end, bad_byte, sound_until, audit, failure) = Default::default();
        Self { indexer, backend, isa, bitmaps, start, end, bad_byte, sound_until, padded, padded_from, audit, failure }
    }

    pub fn indexer(&mut self) -> &mut dyn Indexer {
        self.forget();
        &mut *self.indexer
    }

    /// The next record is in another text.
    pub fn forget(&mut self) {
        (self.sound_until, self.audit) = (0, None);
    }

    /// Of the text that has been indexed, all before this is UTF-8, and its strings have only what they may.
    #[inline(always)]
    pub fn sound_until(&self) -> usize {
        self.sound_until
    }

    /// Makes the bitmaps good for a record that starts at `at`, outside any string.
    #[inline]
    pub fn seek(&mut self, at: usize) {
        // What a declined record left unindexed may hold a bad byte.
        if at >= self.sound_until || at < self.start || at > self.end {
            self.indexer.reset();
            self.padded_from = usize::MAX;
            (self.start, self.end, self.bad_byte, self.sound_until) = (at, at, usize::MAX, usize::MAX);
            if let Some(audit) = &mut self.audit {
                (audit.scalar, audit.at) = (Scalar::default(), at);
            }
        }
    }

    /// Has the reference check the bitmaps from `at`, which is outside any string, up to `until`.
    pub fn audit(&mut self, text: &[u8], at: usize, until: usize) {
        self.seek(at);
        self.audit = Some(Audit { scalar: Scalar::default(), at, until });
        self.run_audit(text);
    }

    /// A view that holds `at`, or `None` if that is past a bad byte or the end. Positions never go back between seeks.
    #[inline(always)]
    pub fn view<'a>(&'a mut self, text: &'a [u8], at: usize) -> Option<View<'a>> {
        if at + MARGIN < self.end && self.sound_until == usize::MAX {
            let sound = (self.start, self.sound_until);
            return Some(View::new(&text[self.start..self.end], &self.bitmaps, 0, sound, usize::MAX));
        }
        let (bytes, origin) = match self.advance(text, at)? {
            false => (&text[self.start..self.end], self.start),
            true => (&self.padded[..], self.padded_from),
        };
        let most = self.sound_until.min(text.len()) + 1 - origin;
        Some(View::new(bytes, &self.bitmaps, (origin - self.start) / 64, (origin, self.sound_until), most))
    }

    /// Gets a view at `at` ready, and tells whether it is of the padded copy.
    #[inline(never)]
    fn advance(&mut self, text: &[u8], at: usize) -> Option<bool> {
        while at + MARGIN >= self.end && self.end < text.len() && self.sound_until == usize::MAX {
            let kept = (at.min(self.end) - self.start) / 64..(self.end - self.start) / 64;
            for words in self.bitmaps.iter_mut().filter(|_| kept.start > 0) {
                words.copy_within(kept.clone(), 0);
            }
            self.start += 64 * kept.start;
            self.index(text);
        }
        if at > self.sound_until.min(text.len()) || self.failure.is_some() {
            return None;
        }
        // Zeros may only follow the end of the text, or a bad byte.
        if at + MARGIN < self.end && (self.end < text.len() || at + SHORT_TEXT < text.len()) {
            return Some(false);
        }
        if at < self.padded_from {
            self.padded_from = at - (at - self.start) % 64;
            self.padded.clear();
            self.padded.reserve(self.end - self.padded_from + MARGIN + 1);
            self.padded.extend_from_slice(&text[self.padded_from..self.end]);
            self.padded.extend_from_slice(&[0; MARGIN + 1]);
        }
        Some(true)
    }

    /// Appends the bitmaps of the next slice.
    fn index(&mut self, text: &[u8]) {
        let (rest, first) = (&text[self.end..], (self.end - self.start) / 64);
        let len = rest.len().min(SLICE);
        let words = first..first + len.div_ceil(64);
        for bitmap in &mut *self.bitmaps {
            bitmap[words.end..words.end + SPARE].fill(0);
        }
        let [structurals, quotes, escapes] = &mut *self.bitmaps;
        let (structurals, quotes) = (&mut structurals[words.clone()], &mut quotes[words.clone()]);
        let escapes = &mut escapes[words];
        match self.indexer.index(rest, Words { quotes, escapes, structurals }) {
            Ok(bad) => self.bad_byte = bad.map_or(usize::MAX, |at| self.end + at.min(len)),
            Err(error) => return self.fail(Fault::new(FaultKind::Backend, self.end, error.to_string())),
        }
        let may_have_escapes = len > SHORT_TEXT || escapes.iter().any(|&word| word != 0);
        let bad_escape =
            self.isa.filter(|_| may_have_escapes).and_then(|isa| first_bad_escape(isa, text, self.end, escapes));
        self.sound_until = self.bad_byte.min(bad_escape.unwrap_or(usize::MAX));
        (self.end, self.padded_from) = (self.end + len, usize::MAX);
        if self.audit.is_some() {
            self.run_audit(text);
        }
    }

    fn run_audit(&mut self, text: &[u8]) {
        let Some(audit) = &mut self.audit else { return };
        while audit.at < audit.until.min(self.end) && audit.at <= self.bad_byte {
            let (at, bit) = (audit.at, audit.at - self.start);
            let found = self.bitmaps.each_ref().map(|words| words[bit / 64] >> (bit % 64) & 1 == 1);
            let agrees = match audit.scalar.step(text[at]) {
                Some(class) => {
                    at != self.bad_byte && found == [Class::Structural, Class::Quote, Class::Escape].map(|c| c == class)
                }
                None => at == self.bad_byte,
            };
            if !agrees {
                return self.fail(mismatch(self.backend, "bitmaps", at));
            }
            audit.at += 1;
        }
    }

    fn fail(&mut self, failure: Fault) {
        self.sound_until = 0;
        self.failure = Some(failure);
    }
}

/// Some text with its bitmaps. Positions in it count from `origin`.
///
/// One test of a position, in [`View::spot`], stands for the bounds checks of all reads near it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    /// Has `len + MARGIN` bytes at least, and each bitmap has a bit for all of them.
    text: *const u8,
    /// The first bitmap's words from `origin` on, and the other two after it, each [`WORDS`] further.
    words: *const u64,
    len: usize,
    borrowed: PhantomData<&'a [u8]>,
    pub origin: usize,
    /// As [`Scanner::sound_until`].
    pub sound_until: usize,
}

impl<'a> View<'a> {
    #[inline(always)]
    fn new(
        text: &'a [u8],
        bitmaps: &'a [[u64; WORDS]; 3],
        first_word: usize,
        (origin, sound_until): (usize, usize),
        most: usize,
    ) -> Self {
        let len = text.len().min(64 * (WORDS - first_word)).saturating_sub(MARGIN).min(most);
        let words = bitmaps.as_flattened()[first_word..].as_ptr();
        Self { text: text.as_ptr(), words, len, borrowed: PhantomData, origin, sound_until }
    }

    #[inline(always)]
    pub fn spot(self, at: usize) -> Option<Spot<'a>> {
        (at < self.len).then_some(Spot { view: self, at })
    }
}

/// A position in a view.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    view: View<'a>,
    /// Below the view's length.
    at: usize,
}

impl<'a> Spot<'a> {
    /// The bytes from `offset` on. Those after the end of the text are zero.
    #[inline(always)]
    pub fn bytes<const N: usize>(self, offset: u8) -> &'a [u8; N] {
        const { assert!(u8::MAX as usize + N <= MARGIN) };
        // SAFETY: they are within the margin after a position in the view.
        unsafe { &*self.view.text.add(self.at + usize::from(offset)).cast() }
    }

    /// At least [`REACH`] bits from `offset + SKIP` on. Higher ones are right or zero.
    #[inline(always)]
    pub fn bits<const SKIP: usize>(self, bitmap: Bitmap, offset: u8) -> u64 {
        const { assert!(SKIP <= 1) };
        let at = self.at + usize::from(offset);
        let byte = bitmap as usize * WORDS * 8 + at / 8;
        // SAFETY: the 64 bits are within the margin after a position in the view.
        let word = unsafe { self.view.words.byte_add(byte).read_unaligned() };
        // The words of all targets that have a fast path are little-endian.
        word >> (at % 8 + SKIP)
    }

    #[inline(always)]
    pub fn prefetch(self) {
        prefetch::<false>(self.view.text.wrapping_add(self.at + PREFETCH_DISTANCE));
    }
}

pub(crate) fn mismatch(backend: Backend, what: &str, at: usize) -> Fault {
    let cause = format!(
        "the {backend} backend and the scalar reference disagree on the {what} here: a fault in tapemill or the \
         hardware, or an input that changed while it was read"
    );
    Fault::new(FaultKind::Mismatch, at, cause)
}
