//! Runs the caller's closure over the records on all cores, and hands back its results in input order.
//!
//! A worker reads its window on a guess of where that starts, and may have to read it again. It therefore only holds
//! the records until its turn has confirmed them, so the closure never sees what is no record, nor any record twice.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::job::Job;
use super::streamer::text_role;
use super::{Options, RecordStreamer, Report};
use crate::error::{Error, Fault, Result};
use crate::format::Writer;
use crate::sequencer::lock;
use crate::source::ByteSource;
use crate::tally::Tally;
use crate::tape::{HeldTapes, TapeRef, Value};

/// Smaller than a conversion's, so that what a worker holds stays in cache, and a short input still has many threads.
const WINDOW: usize = 1 << 20;

impl RecordStreamer {
    /// Calls `map` on all cores with each record and its ordinal, and `each` with the results, one at a time and in
    /// input order. The report counts the calls of `each`.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// let lines = b"{\"tags\": [1, 2]}\n{\"tags\": []}\n{\"tags\": [3]}\n";
    /// let mut counts = Vec::new();
    /// tapemill::RecordStreamer::default().map(
    ///     lines,
    ///     |_, record| Ok::<_, tapemill::Error>(record["tags"].len()),
    ///     |count| {
    ///         counts.push(count);
    ///         Ok(if count == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    ///     },
    /// )?;
    /// assert_eq!(counts, [2, 0]);
    /// # Ok::<(), tapemill::Error>(())
    /// ```
    ///
    /// The run ends at the first record for which either closure fails or `each` breaks. `map` gets no record twice, but
    /// may by then have got later ones. The workers wait for a slow `each`, and a panic reaches the caller.
    pub fn map<R, E: From<Error> + Send>(
        &self,
        source: &dyn ByteSource,
        map: impl Fn(u64, Value<'_>) -> Result<R, E> + Sync,
        each: impl FnMut(R) -> Result<ControlFlow<()>, E> + Send,
    ) -> Result<Report, E> {
        one_by_one(each, |sink| run(source, &self.options, &|| HeldRecords::new(&map), sink, &AtomicBool::default()))
    }

    /// As [`Self::map`], with each record deserialized. One that does not fit `T` ends the run, with an error that gives
    /// its input, line and path. To borrow strings or to pass over such records, call [`Value::deserialize`] in `map`.
    #[cfg(feature = "serde")]
    pub fn map_typed<T: serde::de::DeserializeOwned, R, E: From<Error> + Send>(
        &self,
        source: &dyn ByteSource,
        map: impl Fn(u64, T) -> Result<R, E> + Sync,
        each: impl FnMut(R) -> Result<ControlFlow<()>, E> + Send,
    ) -> Result<Report, E> {
        one_by_one(each, |sink| run(source, &self.options, &|| Typed::new(&map), sink, &AtomicBool::default()))
    }
}

/// Takes all results of a window out of the vector, unless it ends the run.
pub(super) type TakeResults<'a, R, E> = dyn FnMut(&mut Vec<R>) -> Result<ControlFlow<()>, E> + Send + 'a;

fn one_by_one<R, E>(
    mut each: impl FnMut(R) -> Result<ControlFlow<()>, E> + Send,
    run: impl FnOnce(&mut TakeResults<'_, R, E>) -> Result<Report, E>,
) -> Result<Report, E> {
    let mut records = 0;
    let report = run(&mut |results| {
        for result in results.drain(..) {
            records += 1;
            if each(result)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(Report { records, ..report })
}

/// A window's records in the form that the caller's closure takes, and that closure.
pub(super) trait Pending<R, E> {
    /// A fault may come with the path that it is in.
    fn push(&mut self, tape: TapeRef<'_>, options: &Options) -> Result<(), (Fault, Option<String>)>;
    fn count(&self) -> usize;
    /// Gives `take` the result for each, for as long as it says so.
    fn map(&mut self, first_ordinal: u64, take: impl FnMut(Result<R, E>) -> bool);
    fn clear(&mut self);
}

pub(super) struct HeldRecords<'a, F> {
    tapes: HeldTapes,
    map: &'a F,
}

impl<'a, F> HeldRecords<'a, F> {
    pub fn new(map: &'a F) -> Self {
        Self { tapes: HeldTapes::default(), map }
    }
}

impl<R, E, F: Fn(u64, Value<'_>) -> Result<R, E>> Pending<R, E> for HeldRecords<'_, F> {
    fn push(&mut self, tape: TapeRef<'_>, options: &Options) -> Result<(), (Fault, Option<String>)> {
        self.tapes.push(tape, text_role(options, tape)).map_err(|fault| (fault, None))
    }

    fn count(&self) -> usize {
        self.tapes.count()
    }

    fn map(&mut self, mut ordinal: u64, mut take: impl FnMut(Result<R, E>) -> bool) {
        self.tapes.all(|record| {
            ordinal += 1;
            take((self.map)(ordinal - 1, record))
        });
    }

    fn clear(&mut self) {
        self.tapes.clear();
    }
}

#[cfg(feature = "serde")]
pub(super) struct Typed<'a, T, F> {
    records: Vec<T>,
    tools: crate::tape::Tools,
    map: &'a F,
}

#[cfg(feature = "serde")]
impl<'a, T, F> Typed<'a, T, F> {
    pub fn new(map: &'a F) -> Self {
        Self { records: Vec::new(), tools: Default::default(), map }
    }
}

#[cfg(feature = "serde")]
impl<T: serde::de::DeserializeOwned, R, E, F: Fn(u64, T) -> Result<R, E>> Pending<R, E> for Typed<'_, T, F> {
    fn push(&mut self, tape: TapeRef<'_>, _: &Options) -> Result<(), (Fault, Option<String>)> {
        for record in crate::tape::ValueStore::default().values(tape) {
            let typed = record.deserialize_in_batch(&mut self.tools);
            self.records.push(typed.map_err(|(fault, path)| (fault, Some(path)))?);
        }
        Ok(())
    }

    fn count(&self) -> usize {
        self.records.len()
    }

    fn map(&mut self, first_ordinal: u64, take: impl FnMut(Result<R, E>) -> bool) {
        (first_ordinal..).zip(self.records.drain(..)).map(|(ordinal, record)| (self.map)(ordinal, record)).all(take);
    }

    fn clear(&mut self) {
        self.records.clear();
    }
}

/// Gives `sink` the results for all of `source`. Setting `is_stopped` ends the run early, as a closure can.
pub(super) fn run<R, E: From<Error> + Send, W: Pending<R, E>>(
    source: &dyn ByteSource,
    options: &Options,
    make_records: &(dyn Fn() -> W + Sync),
    sink: &mut TakeResults<'_, R, E>,
    is_stopped: &AtomicBool,
) -> Result<Report, E> {
    let mut job = Job::new(source, options)?;
    job.set_window(WINDOW);
    let (caller, next_ordinal) = (Mutex::new(Caller { sink, failure: None, fault_path: None }), AtomicU64::new(0));
    let report = job.run(false, &|| {
        let (first_ordinal, results, failure, fault_path) = Default::default();
        let (records, caller, next_ordinal) = (make_records(), &caller, &next_ordinal);
        Box::new(MapWriter {
            options,
            caller,
            next_ordinal,
            is_stopped,
            records,
            first_ordinal,
            results,
            failure,
            fault_path,
        })
    });
    let mut caller = lock(&caller);
    match (caller.failure.take(), report, caller.fault_path.take()) {
        (Some(failure), ..) => Err(failure),
        (None, report, _) if is_stopped.load(Ordering::Relaxed) => Ok(super::streamer::after_stop(report)?),
        (None, Err(error), Some(path)) => Err(error.in_path(path).into()),
        (None, report, _) => Ok(report?),
    }
}

struct Caller<'a, R, E> {
    sink: &'a mut TakeResults<'a, R, E>,
    failure: Option<E>,
    fault_path: Option<String>,
}

/// One worker's writer.
struct MapWriter<'a, 'c, R, E, W> {
    options: &'a Options,
    caller: &'a Mutex<Caller<'c, R, E>>,
    next_ordinal: &'a AtomicU64,
    is_stopped: &'a AtomicBool,
    records: W,
    first_ordinal: u64,
    /// The window's results, up to the closure's failure if it had one.
    results: Vec<R>,
    failure: Option<E>,
    fault_path: Option<String>,
}

impl<R, E, W: Pending<R, E>> Writer for MapWriter<'_, '_, R, E, W> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.records.push(tape, self.options).map_err(|(fault, path)| {
            self.fault_path = path;
            fault
        })
    }

    fn discard(&mut self) {
        self.records.clear();
        self.fault_path = None;
    }

    fn arrange(&mut self, _: bool) -> Result<()> {
        self.first_ordinal = self.next_ordinal.fetch_add(self.records.count() as u64, Ordering::Relaxed);
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        self.records.map(self.first_ordinal, |result| {
            self.failure = result.map(|result| self.results.push(result)).err();
            self.failure.is_none() && !self.is_stopped.load(Ordering::Relaxed)
        });
        self.records.clear();
        Ok(())
    }

    fn commit(&mut self, _: bool) -> Result<()> {
        let mut caller = lock(self.caller);
        caller.fault_path = self.fault_path.take();
        let flow = match (caller.sink)(&mut self.results) {
            Ok(ControlFlow::Continue(())) => self.failure.take().map_or(Ok(ControlFlow::Continue(())), Err),
            ended => ended,
        };
        self.is_stopped.fetch_or(!matches!(flow, Ok(ControlFlow::Continue(()))), Ordering::Relaxed);
        caller.failure = flow.err();
        Ok(())
    }

    fn takes_records_before_a_fault(&self) -> bool {
        true
    }

    fn has_had_enough(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}
