//! Counts a job's CPU time, and the part of it that more cores would not shorten.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use cpu_time::{ProcessTime, ThreadTime};

thread_local! {
    /// The seconds that this thread has spent as one of a pass's workers, less those of all their ordered steps.
    static IN_PARALLEL: Cell<f64> = const { Cell::new(0.0) };
}

/// Seconds of CPU time.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CpuTimes {
    /// Of the whole process.
    pub all: f64,
    /// Of this thread outside passes, and of the ordered steps of the passes that it ran.
    pub ordered: f64,
}

impl CpuTimes {
    pub fn now() -> Self {
        let all = ProcessTime::try_now().map_or(0.0, |now| now.as_duration().as_secs_f64());
        Self { all, ordered: thread_time().as_secs_f64() - IN_PARALLEL.get() }
    }

    /// The times since `self`, which this thread took.
    pub fn elapsed(self) -> Self {
        let now = Self::now();
        let all = (now.all - self.all).max(0.0);
        Self { all, ordered: (now.ordered - self.ordered).clamp(0.0, all) }
    }
}

/// Reports of the same work are equal, however long it took.
impl PartialEq for CpuTimes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for CpuTimes {}

/// Adds up the nanoseconds that a pass's workers spend in steps that only one of them can be in.
#[derive(Default)]
pub(crate) struct OrderedTime(AtomicU64);

impl OrderedTime {
    /// Runs a pass, of which only the [steps](Self::step) count as ordered.
    pub fn pass<T>(&self, run: impl FnOnce() -> T) -> T {
        let start = thread_time();
        let result = run();
        let ordered = Duration::from_nanos(self.0.load(Relaxed));
        IN_PARALLEL.set(IN_PARALLEL.get() + thread_time().saturating_sub(start).as_secs_f64() - ordered.as_secs_f64());
        result
    }

    /// Counts this thread's time until the result is dropped.
    pub fn step(&self) -> OrderedStep<'_> {
        OrderedStep { total: self, start: thread_time() }
    }
}

pub(crate) struct OrderedStep<'a> {
    total: &'a OrderedTime,
    start: Duration,
}

impl Drop for OrderedStep<'_> {
    fn drop(&mut self) {
        self.total.0.fetch_add(thread_time().saturating_sub(self.start).as_nanos() as u64, Relaxed);
    }
}

fn thread_time() -> Duration {
    ThreadTime::try_now().map_or(Duration::ZERO, |now| now.as_duration())
}
