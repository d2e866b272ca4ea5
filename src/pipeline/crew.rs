//! Lets spare workers stand in for those that wait behind a slow window, so that the cores stay busy.
//!
//! A worker holds its window until that is written, so the number of workers still bounds the memory.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::sequencer::lock;

pub(super) struct Crew {
    /// No window is started while more workers than this are busy.
    most_busy: usize,
    counts: Mutex<Counts>,
    /// Workers that have had a window are called first, as each new one takes memory of its own.
    resting: Condvar,
    unused: Condvar,
}

struct Counts {
    busy: usize,
    resting: usize,
}

/// A worker's place among the busy ones.
pub(super) struct Seat<'a>(&'a Crew);

impl Crew {
    pub fn new(most_busy: usize) -> Self {
        let (resting, unused) = Default::default();
        Self { most_busy, counts: Mutex::new(Counts { busy: 0, resting: 0 }), resting, unused }
    }

    /// Waits until a new worker is needed, or the others have left.
    pub fn join(&self) -> Seat<'_> {
        let is_spare = |counts: &mut Counts| counts.busy >= self.most_busy || counts.resting > 0;
        let mut counts = self.unused.wait_while(lock(&self.counts), is_spare).unwrap_or_else(PoisonError::into_inner);
        counts.busy += 1;
        self.call_next(counts);
        Seat(self)
    }

    fn leave(&self) {
        let mut counts = lock(&self.counts);
        counts.busy -= 1;
        self.call_next(counts);
    }

    fn call_next(&self, counts: MutexGuard<'_, Counts>) {
        if counts.busy < self.most_busy {
            if counts.resting > 0 { self.resting.notify_one() } else { self.unused.notify_one() }
        }
    }
}

impl Seat<'_> {
    /// Gives the seat away during `wait`. The worker then goes on at once, since others may be waiting for its window.
    pub fn lend<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.0.leave();
        let result = wait();
        lock(&self.0.counts).busy += 1;
        result
    }

    /// Between two windows: waits while enough others are busy.
    pub fn rest(&self) {
        let (crew, mut counts) = (self.0, lock(&self.0.counts));
        (counts.busy, counts.resting) = (counts.busy - 1, counts.resting + 1);
        let is_spare = |counts: &mut Counts| counts.busy >= crew.most_busy;
        counts = crew.resting.wait_while(counts, is_spare).unwrap_or_else(PoisonError::into_inner);
        (counts.busy, counts.resting) = (counts.busy + 1, counts.resting - 1);
        crew.call_next(counts);
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.leave();
    }
}
