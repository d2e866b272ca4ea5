//! The glue that the walker has seen between leaves, and which it expects next.
//!
//! *Glue* is all the text from one leaf to the next, such as `},"user":{"id":`, or from a record's edge to its first or
//! last leaf. What it means depends only on the container that it starts in. A *transition* is glue in a container,
//! with that meaning: the next leaf's path, and how many containers stay open.

use super::paths::{PathId, Paths, ROOT};
use crate::simd::{Cpu, U8x64};

/// An index into [`Transitions`].
pub(super) type TransitionId = u32;

/// The bytes of glue that one comparison checks.
pub(super) const CHUNK: usize = 32;
/// Longer glue is tokenized each time.
pub(super) const LONGEST_GLUE: usize = u8::MAX as usize;

/// With more transitions than this, the glue probably never repeats, and they start afresh.
const CROWDED: usize = 32 * 1024;
/// How many transitions with one hash are tried before the tokenizer takes over.
const LONGEST_CHAIN: usize = 8;

/// Stands for a path before a record's first leaf and after its last.
pub(super) const OUTSIDE: PathId = PathId::MAX;

/// Ends a chain, and is the prediction where there is none. It leads to no leaf, whatever the text.
const NONE: TransitionId = 0;
/// Holds the predictions for the start of a record.
pub(super) const RECORD_START: TransitionId = 1;
/// Stands for glue that was tokenized and not learned.
const UNLEARNED: TransitionId = 2;

#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Transition {
    /// The glue's first bytes, and a bit for each of them.
    glue: [u8; CHUNK],
    mask: u32,
    /// The next leaf's [`kept`](super::Entry::kept) and path, which is [`OUTSIDE`] if the glue ends the record.
    pub kept: u32,
    pub path: PathId,
    /// What usually comes after that leaf, and what came last time that this was wrong.
    pub next: TransitionId,
    other: TransitionId,
    /// The next with the same hash.
    chain: TransitionId,
    from: Origin,
    /// Where the rest of long glue is among [`Transitions::tails`].
    tail: u16,
    pub len: u8,
    /// The glue fits one comparison, and leads to a leaf.
    pub is_simple: bool,
}

/// All that the meaning of glue depends on: the container that it starts in, and whether that is an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Origin(u32);

impl Origin {
    #[inline(always)]
    fn after(leaf: PathId, paths: &Paths) -> Self {
        Self(match leaf {
            OUTSIDE => 0,
            ROOT => 1,
            _ => 2 * (paths.parent(leaf) + 1) + u32::from(paths.is_member(leaf)),
        })
    }
}

impl Transition {
    /// No value starts with a byte that is not ASCII.
    const EMPTY: Self = Self {
        glue: [0xFF; CHUNK],
        mask: u32::MAX,
        kept: 0,
        path: OUTSIDE,
        next: NONE,
        other: NONE,
        chain: NONE,
        from: Origin(u32::MAX),
        tail: 0,
        len: 0,
        is_simple: true,
    };

    #[inline(always)]
    pub fn ends_record(&self) -> bool {
        !self.is_simple && self.path == OUTSIDE
    }

    /// Whether `text` starts with the first [`CHUNK`] bytes of the glue.
    #[inline(always)]
    pub fn starts<V: U8x64>(&self, cpu: Cpu<V>, text: &[u8; CHUNK]) -> bool {
        cpu.differences(text, &self.glue) & self.mask == 0
    }
}

/// A hash of the start of some glue, up to the colon before its leaf.
#[derive(Debug, Clone, Copy)]
pub(super) struct GlueHash {
    pub value: u64,
    /// The bytes that went into it. Glue that is no longer than this has no key, and is known by its container alone.
    pub len: usize,
}

#[derive(Default)]
pub(super) struct Transitions {
    all: Vec<Transition>,
    /// Long glue after its first [`CHUNK`] bytes, each piece with a bit for its bytes.
    tails: Vec<([u8; CHUNK], u32)>,
    /// The first of each chain, by hash. The length is a power of two.
    chains: Vec<u16>,
    /// What the transitions are good for: the paths' epoch, and whether a newline ends a record.
    context: (u64, bool),
}

impl Transitions {
    /// Forgets them all if they are too many, or were learned for other paths or another sort of input.
    #[inline]
    pub fn prepare(&mut self, paths: &Paths, by_lines: bool) {
        if self.context != (paths.epoch(), by_lines) || self.is_full() {
            self.context = (paths.epoch(), by_lines);
            self.all.clear();
            self.all.extend([Transition::EMPTY; 3]);
            self.tails.clear();
            self.chains.clear();
            self.chains.resize(64, NONE as u16);
        }
    }

    fn is_full(&self) -> bool {
        self.all.len().max(self.tails.len()) >= CROWDED
    }

    #[inline(always)]
    pub fn all(&self) -> &[Transition] {
        &self.all
    }

    /// Whether `chunk_at` gives the bytes of the glue that [`Transition::starts`] leaves out.
    #[inline(always)]
    pub fn tail_matches<'t, V: U8x64>(
        &self,
        cpu: Cpu<V>,
        transition: &Transition,
        chunk_at: impl Fn(u8) -> &'t [u8; CHUNK],
    ) -> bool {
        let (mut at, mut tail) = (CHUNK, usize::from(transition.tail));
        while at < transition.len.into() {
            let (glue, mask) = &self.tails[tail];
            if cpu.differences(chunk_at(at as u8), glue) & mask != 0 {
                return false;
            }
            (at, tail) = (at + CHUNK, tail + 1);
        }
        true
    }

    /// After `last` was followed by something else than its prediction: finds the transition that `fits`, by the second
    /// prediction and then by hash. `may_swap` should seldom be true, as the CPU learns the misses of a steady prediction.
    #[inline(always)]
    pub fn recall(
        &mut self,
        last: TransitionId,
        paths: &Paths,
        may_swap: bool,
        fits: impl Fn(&Self, &Transition) -> bool,
        hash: impl FnOnce() -> GlueHash,
    ) -> Result<TransitionId, GlueHash> {
        let Transition { next, other, path, .. } = self.all[last as usize];
        if fits(self, &self.all[other as usize]) {
            if may_swap {
                (self.all[last as usize].next, self.all[last as usize].other) = (other, next);
            }
            return Ok(other);
        }
        let (from, hash) = (Origin::after(path, paths), hash());
        let mut id = self.chains[self.chain_of(from, hash.value)].into();
        while id != NONE {
            let candidate = &self.all[id as usize];
            if candidate.from == from && fits(self, candidate) {
                self.predict(last, id);
                return Ok(id);
            }
            id = candidate.chain;
        }
        Err(hash)
    }

    #[inline(always)]
    fn predict(&mut self, last: TransitionId, id: TransitionId) {
        let last = &mut self.all[last as usize];
        *(if last.next == NONE { &mut last.next } else { &mut last.other }) = id;
    }

    #[inline(always)]
    fn chain_of(&self, from: Origin, hash: u64) -> usize {
        ((hash ^ u64::from(from.0) << 20).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 44) as usize & (self.chains.len() - 1)
    }

    /// The stand-in for glue that leads to a leaf at `path`, and is not worth learning.
    #[inline]
    pub fn unlearned(&mut self, path: PathId) -> TransitionId {
        let stand_in = &mut self.all[UNLEARNED as usize];
        (stand_in.path, stand_in.next, stand_in.other) = (path, NONE, NONE);
        UNLEARNED
    }

    /// The transition for `glue`, which followed `last`, keeps `kept` containers open and leads to `path`.
    pub fn learn(
        &mut self,
        last: TransitionId,
        (glue, hash): (&[u8], GlueHash),
        (kept, path): (usize, PathId),
        paths: &Paths,
    ) -> TransitionId {
        if glue.len() > LONGEST_GLUE || self.is_full() {
            return self.unlearned(path);
        }
        if self.chains.len() < 4 * self.all.len() {
            // The hashes are not kept, so each transition joins a chain again when it is next seen.
            self.chains = vec![NONE as u16; 4 * self.chains.len()];
        }
        let from = Origin::after(self.all[last as usize].path, paths);
        let chain = self.chain_of(from, if hash.len < glue.len() { hash.value } else { 0 });
        let mut chunks = glue.chunks(CHUNK).map(padded);
        let (first, mask) = chunks.next().unwrap_or_default();
        let (mut id, mut visited) = (TransitionId::from(self.chains[chain]), 0);
        while id != NONE {
            let known = &self.all[id as usize];
            let same_tail = || chunks.clone().zip(&self.tails[known.tail.into()..]).all(|(new, known)| new == *known);
            if (known.from, known.len.into(), known.glue) == (from, glue.len(), first) && same_tail() {
                self.predict(last, id);
                return id;
            }
            (id, visited) = (known.chain, visited + 1);
        }
        if visited >= LONGEST_CHAIN {
            self.chains[chain] = NONE as u16;
        }
        let id = self.all.len() as TransitionId;
        self.all.push(Transition {
            glue: first,
            mask,
            kept: kept as u32,
            path,
            chain: std::mem::replace(&mut self.chains[chain], id as u16).into(),
            from,
            tail: self.tails.len() as u16,
            len: glue.len() as u8,
            is_simple: glue.len() <= CHUNK && path != OUTSIDE,
            ..Transition::EMPTY
        });
        self.tails.extend(chunks);
        self.predict(last, id);
        id
    }
}

fn padded(bytes: &[u8]) -> ([u8; CHUNK], u32) {
    let mut chunk = [0; CHUNK];
    chunk[..bytes.len()].copy_from_slice(bytes);
    (chunk, ((1u64 << bytes.len()) - 1) as u32)
}
