//! The glue that the walker has seen between leaves, and which it expects next.
//!
//! *Glue* is all the text from one leaf to the next, such as `},"user":{"id":`, or from a record's edge to its first or
//! last leaf. What it means depends only on the container that it starts in. A *transition* is glue in a container,
//! with that meaning: the next leaf's path, and how many containers stay open.

use std::cell::Cell;

use super::entry::EntryStart;
use super::paths::{PathId, Paths, ROOT};
use crate::simd::{Cpu, U8x64, cold_path};

/// An index into [`Transitions`].
pub(super) type TransitionId = u16;

/// The bytes of glue that one comparison checks.
pub(super) const COMPARED: usize = 32;
/// Longer glue is tokenized each time.
pub(super) const LONGEST_GLUE: usize = u8::MAX as usize;

/// With more transitions than this, the glue probably never repeats, and they start afresh.
const CROWDED: usize = 32 * 1024;
/// How many transitions with one hash are tried before the tokenizer takes over.
const LONGEST_CHAIN: usize = 8;

/// The hash of glue that has no key, such as what ends a record.
const KEYLESS: u64 = 0;

/// Stands for a path before a record's first leaf and after its last.
pub(super) const OUTSIDE: PathId = PathId::MAX;

/// Ends a chain, and is the prediction where there is none. It leads to no leaf, whatever the text.
const NONE: TransitionId = 0;
/// Holds the predictions for the start of a record.
pub(super) const RECORD_START: TransitionId = 1;
/// Stands for glue that was tokenized and not learned.
const UNLEARNED: TransitionId = 2;

#[derive(Debug)]
#[repr(C, align(64))]
pub(super) struct Transition {
    /// The glue's first bytes, and a bit for each of them.
    glue: [u8; COMPARED],
    mask: u32,
    /// The start of the next leaf's entry. Its path is [`OUTSIDE`] if the glue ends the record.
    pub leaf: EntryStart,
    /// What usually comes after that leaf, and what came last time that this was wrong.
    next: Cell<TransitionId>,
    other: Cell<TransitionId>,
    pub id: TransitionId,
    /// The next with the same hash.
    chain: TransitionId,
    /// Where it applies, and where the glue after its leaf does.
    from: Origin,
    to: Origin,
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
    /// One that leads to no leaf, as none starts with a byte that is not ASCII.
    fn empty(id: TransitionId) -> Self {
        Self {
            glue: [0xFF; COMPARED],
            mask: u32::MAX,
            leaf: EntryStart::new(0, OUTSIDE),
            next: Cell::new(NONE),
            other: Cell::new(NONE),
            id,
            chain: NONE,
            from: Origin(u32::MAX),
            to: Origin(0),
            tail: 0,
            len: 0,
            is_simple: true,
        }
    }

    #[inline(always)]
    fn predict(&self, id: TransitionId) {
        if self.next.get() == NONE { &self.next } else { &self.other }.set(id);
    }

    #[inline(always)]
    pub fn ends_record(&self) -> bool {
        !self.is_simple && self.leaf.path == OUTSIDE
    }

    /// Whether `text` starts with the first [`COMPARED`] bytes of the glue.
    #[inline(always)]
    pub fn starts<V: U8x64>(&self, cpu: Cpu<V>, text: &[u8; COMPARED]) -> bool {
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
    /// Long glue after its first [`COMPARED`] bytes, each part with a bit for its bytes.
    tails: Vec<([u8; COMPARED], u32)>,
    /// The first of each chain, by hash. The length is a power of two.
    chains: Vec<TransitionId>,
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
            self.all.extend([NONE, RECORD_START, UNLEARNED].map(Transition::empty));
            self.tails.clear();
            self.chains.clear();
            self.chains.resize(64, NONE);
        }
    }

    fn is_full(&self) -> bool {
        self.all.len().max(self.tails.len()) >= CROWDED
    }

    #[inline(always)]
    pub fn table(&self) -> Table<'_> {
        Table { all: &self.all, tails: &self.tails, chains: &self.chains }
    }

    /// The stand-in for glue that leads to a leaf at `path`, and is not worth learning.
    #[inline]
    pub fn unlearned(&mut self, path: PathId, paths: &Paths) -> TransitionId {
        let stand_in = &mut self.all[UNLEARNED as usize];
        (stand_in.leaf.path, stand_in.to) = (path, Origin::after(path, paths));
        (stand_in.next, stand_in.other) = (Cell::new(NONE), Cell::new(NONE));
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
            return self.unlearned(path, paths);
        }
        if self.chains.len() < 4 * self.all.len() {
            // The hashes are not kept, so each transition joins a chain again when it is next seen.
            self.chains = vec![NONE; 4 * self.chains.len()];
        }
        let from = self.all[last as usize].to;
        let chain = self.table().chain_of(from, if hash.len < glue.len() { hash.value } else { KEYLESS });
        let mut parts = glue.chunks(COMPARED).map(padded);
        let (first, mask) = parts.next().unwrap_or_default();
        let (mut id, mut visited) = (self.chains[chain], 0);
        while id != NONE {
            let known = &self.all[id as usize];
            let same_tail = || parts.clone().zip(&self.tails[known.tail.into()..]).all(|(new, known)| new == *known);
            if (known.from, known.len.into(), known.glue) == (from, glue.len(), first) && same_tail() {
                self.table().get(last).predict(id);
                return id;
            }
            (id, visited) = (known.chain, visited + 1);
        }
        if visited >= LONGEST_CHAIN {
            self.chains[chain] = NONE;
        }
        let id = self.all.len() as TransitionId;
        self.all.push(Transition {
            glue: first,
            mask,
            leaf: EntryStart::new(kept, path),
            chain: std::mem::replace(&mut self.chains[chain], id),
            from,
            to: Origin::after(path, paths),
            tail: self.tails.len() as u16,
            len: glue.len() as u8,
            is_simple: glue.len() <= COMPARED && path != OUTSIDE,
            ..Transition::empty(id)
        });
        self.tails.extend(parts);
        self.table().get(last).predict(id);
        id
    }
}

/// [`Transitions`] as the hot loop holds them. Only predictions can change.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    all: &'a [Transition],
    tails: &'a [([u8; COMPARED], u32)],
    chains: &'a [TransitionId],
}

impl<'a> Table<'a> {
    #[inline(always)]
    pub fn get(self, id: TransitionId) -> &'a Transition {
        &self.all[usize::from(id)]
    }

    #[inline(always)]
    pub fn predicted_after(self, last: &Transition) -> &'a Transition {
        self.get(last.next.get())
    }

    /// Whether `bytes_at` gives the bytes of the glue that [`Transition::starts`] leaves out.
    #[inline(always)]
    pub fn tail_matches<'t, V: U8x64>(
        &self,
        cpu: Cpu<V>,
        transition: &Transition,
        bytes_at: impl Fn(u8) -> &'t [u8; COMPARED],
    ) -> bool {
        let (mut at, mut tail) = (COMPARED, usize::from(transition.tail));
        while at < transition.len.into() {
            let (glue, mask) = &self.tails[tail];
            if cpu.differences(bytes_at(at as u8), glue) & mask != 0 {
                return false;
            }
            (at, tail) = (at + COMPARED, tail + 1);
        }
        true
    }

    /// After `last` was followed by something else than its prediction: finds the transition that `fits`, by the second
    /// prediction and then by hash. `may_swap` should seldom be true, as the CPU learns the misses of a steady prediction.
    #[inline(always)]
    pub fn recall(
        self,
        last: &Transition,
        may_swap: bool,
        fits: impl Fn(&Transition) -> bool,
        hash: impl FnOnce() -> u64,
    ) -> Option<&'a Transition> {
        let mut candidate = self.get(last.other.get());
        if fits(candidate) {
            if may_swap {
                last.other.set(last.next.replace(candidate.id));
            }
            return Some(candidate);
        }
        let mut hash = hash();
        candidate = self.get(self.chains[self.chain_of(last.to, hash)]);
        while candidate.from != last.to || !fits(candidate) {
            cold_path();
            candidate = self.get(match candidate.chain {
                NONE if hash == KEYLESS => return None,
                NONE => {
                    hash = KEYLESS;
                    self.chains[self.chain_of(last.to, hash)]
                }
                id => id,
            });
        }
        last.predict(candidate.id);
        Some(candidate)
    }

    #[inline(always)]
    fn chain_of(&self, from: Origin, hash: u64) -> usize {
        ((hash ^ u64::from(from.0) << 20).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 44) as usize & (self.chains.len() - 1)
    }
}

fn padded(bytes: &[u8]) -> ([u8; COMPARED], u32) {
    let mut part = [0; COMPARED];
    part[..bytes.len()].copy_from_slice(bytes);
    (part, ((1u64 << bytes.len()) - 1) as u32)
}
