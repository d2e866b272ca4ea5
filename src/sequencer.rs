//! Admits workers to shared state one at a time, in the order of their windows.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::clock::{OrderedStep, OrderedTime};

/// Locks state that workers share. A poisoned lock is taken too, since the panic ends the run anyway.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// State that each window visits once. A window's *ticket* is its number, from 0, and windows are admitted in that order.
pub(crate) struct Sequencer<'a, T> {
    state: Mutex<(u64, T)>,
    changed: Condvar,
    time: &'a OrderedTime,
}

/// A window's access to the state.
pub(crate) struct SequencerGuard<'a, T> {
    state: MutexGuard<'a, (u64, T)>,
    changed: &'a Condvar,
    _step: OrderedStep<'a>,
}

impl<'a, T> Sequencer<'a, T> {
    pub fn new(state: T, time: &'a OrderedTime) -> Self {
        Self { state: Mutex::new((0, state)), changed: Condvar::new(), time }
    }

    /// Waits until `ticket` is admitted. Gives `None` if the run stops first: `end` is the first ticket that is not wanted.
    pub fn take(&self, ticket: u64, end: &AtomicU64) -> Option<SequencerGuard<'_, T>> {
        self.wait(ticket, end).map(|state| SequencerGuard { state, changed: &self.changed, _step: self.time.step() })
    }

    /// Waits like [`Self::take`], but only looks at the state, which `ticket` can still take afterwards.
    pub fn peek<R>(&self, ticket: u64, end: &AtomicU64, look: impl FnOnce(&T) -> R) -> Option<R> {
        self.wait(ticket, end).map(|state| look(&state.1))
    }

    /// Looks at the state if `ticket` would be admitted without waiting.
    pub fn peek_if_due<R>(&self, ticket: u64, look: impl FnOnce(&T) -> R) -> Option<R> {
        self.state.try_lock().ok().filter(|state| state.0 == ticket).map(|state| look(&state.1))
    }

    /// Waits a short while for `ticket` to be admitted, and tells whether it would be.
    pub fn is_due_within(&self, ticket: u64, patience: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(lock(&self.state), patience, |state| state.0 != ticket);
        waited.is_ok_and(|(state, _)| state.0 == ticket)
    }

    /// Makes those who wait look at `end` again. The caller must not hold the guard.
    pub fn wake(&self) {
        drop(lock(&self.state));
        self.changed.notify_all();
    }

    pub fn into_inner(self) -> T {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).1
    }

    fn wait(&self, ticket: u64, end: &AtomicU64) -> Option<MutexGuard<'_, (u64, T)>> {
        let is_wanted = || ticket < end.load(Ordering::SeqCst);
        let state = self.changed.wait_while(lock(&self.state), |state| state.0 != ticket && is_wanted());
        state.ok().filter(|_| is_wanted())
    }
}

impl<T> SequencerGuard<'_, T> {
    /// Lets the next window in. A guard that is dropped instead, as on failure, lets none in.
    pub fn pass(mut self) {
        self.state.0 += 1;
        let changed = self.changed;
        drop(self);
        changed.notify_all();
    }
}

impl<T> Deref for SequencerGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.state.1
    }
}

impl<T> DerefMut for SequencerGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.state.1
    }
}
