//! Ion to NDJSON on all threads: workers take chunks in turn, print them in parallel, and write them in order.

use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Filter;
use super::chunks::{Chunks, Head, files};
use super::printer::Printer;
use super::records::Records;
use super::stored::Buffer;
use crate::error::{Error, Result};
use crate::output::Destination;
use crate::sequencer::{Sequencer, lock};
use crate::sink::Output;
use crate::source::{ByteSource, Input};

/// A worker takes small chunks until it has this many bytes.
const BATCH: usize = 256 << 10;

/// What [`cat`] prints, and how.
#[derive(Debug, Clone, Default)]
pub struct CatOptions {
    /// Tests that a record must all pass.
    pub filters: Vec<Filter>,
    /// The number of workers; 0 is one for each core.
    pub threads: usize,
}

/// What [`cat`] did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CatReport {
    /// The records that were printed.
    pub records: u64,
    /// The chunks that the index could not rule out.
    pub chunks_read: u64,
    /// The chunks of all files.
    pub chunks_total: u64,
}

/// Prints the records of tapemill's Ion files as NDJSON, in order, and commits `output` if all files were sound.
///
/// Of a chunk that the index rules out only the metadata is read, unless the file is a stream or is compressed.
///
/// ```
/// use tapemill::ion::{self, CatOptions};
/// use tapemill::sink::Output;
///
/// let (mut file, mut lines) = (Vec::new(), Vec::new());
/// let json = br#"{"n": 1} {"n": 2.5} {"n": "3"}"#.to_vec();
/// tapemill::convert(&json, Output::memory(&mut file), &Default::default(), &Default::default())?;
///
/// let options = CatOptions { filters: vec!["n > 2".parse()?], ..CatOptions::default() };
/// ion::cat(&file, Output::memory(&mut lines), &options)?;
/// assert_eq!(lines, b"{\"n\":2.5}\n");
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn cat(source: &dyn ByteSource, mut output: Output<'_>, options: &CatOptions) -> Result<CatReport> {
    let inputs = files(source, &output)?;
    let report = print_all(&inputs, output.destination(), options)?;
    output.commit().map(|()| report)
}

fn print_all(inputs: &[Input<'_>], destination: &mut dyn Destination, options: &CatOptions) -> Result<CatReport> {
    let job = Job {
        filters: &options.filters,
        feed: Mutex::new(Feed { waiting: inputs.iter(), open: None, next_ticket: 0, report: CatReport::default() }),
        outlet: Sequencer::new(Outlet { destination, records: 0, error: None }),
        end: AtomicU64::new(u64::MAX),
    };
    let threads = NonZero::new(options.threads).or_else(|| std::thread::available_parallelism().ok());
    std::thread::scope(|scope| job.work(scope, threads.map_or(1, NonZero::get).min(1024) - 1));
    let report = lock(&job.feed).report;
    let Outlet { destination, records, error } = job.outlet.into_inner();
    error.map_or(Ok(()), Err)?;
    destination.finish_file(records)?;
    Ok(CatReport { records, ..report })
}

struct Job<'a> {
    filters: &'a [Filter],
    feed: Mutex<Feed<'a>>,
    outlet: Sequencer<Outlet<'a>>,
    /// The first ticket that is not wanted.
    end: AtomicU64,
}

struct Feed<'a> {
    waiting: std::slice::Iter<'a, Input<'a>>,
    open: Option<(&'a str, Chunks<'a>)>,
    next_ticket: u64,
    report: CatReport,
}

struct Outlet<'a> {
    destination: &'a mut dyn Destination,
    records: u64,
    /// The first failure in the order of the output.
    error: Option<Error>,
}

/// Chunks, each with the name of its file, and their bytes end to end.
#[derive(Default)]
struct Batch<'a> {
    heads: Vec<(&'a str, Head)>,
    buffer: Buffer,
}

impl<'a> Feed<'a> {
    /// Refills `batch`, and says whether more may follow. The chunks that it holds after a failure are whole.
    fn fill(&mut self, filters: &[Filter], batch: &mut Batch<'a>) -> Result<bool> {
        batch.heads.clear();
        batch.buffer.len = 0;
        while batch.buffer.len < BATCH {
            let (name, chunks) = match &mut self.open {
                Some(open) => open,
                none => {
                    let Some(input) = self.waiting.next() else { return Ok(false) };
                    none.insert((input.name(), Chunks::open(input, !filters.is_empty())?))
                }
            };
            let Some(head) = chunks.next_head()? else {
                self.open = None;
                continue;
            };
            let is_wanted = !filters.iter().any(|filter| filter.rules_out(&head.metadata));
            chunks.pass(&head, is_wanted.then_some(&mut batch.buffer))?;
            self.report.chunks_total += 1;
            if is_wanted {
                self.report.chunks_read += 1;
                batch.heads.push((name, head));
            }
        }
        Ok(true)
    }
}

impl<'a> Job<'a> {
    /// Works until the input ends. The first batch that is not the last starts the next of `helpers` more workers.
    fn work<'scope>(&'scope self, scope: &'scope std::thread::Scope<'scope, '_>, mut helpers: usize) {
        let _stop = StopOnPanic(self);
        let (mut batch, mut printer) = (Batch::default(), Printer::default());
        while let Some((ticket, filled)) = self.take(&mut batch) {
            if matches!(filled, Ok(true))
                && let Some(others) = std::mem::take(&mut helpers).checked_sub(1)
            {
                // If no thread can be started, those that run do all the work.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || self.work(scope, others));
            }
            let printed = self.print(ticket, &batch, &mut printer).and(filled);
            let Some(mut outlet) = self.outlet.take(ticket, &self.end) else { return };
            outlet.records += std::mem::take(&mut printer.records);
            if let Err(error) = outlet.destination.put(&printer.text).and(printed) {
                outlet.error = Some(error);
                drop(outlet);
                return self.stop();
            }
            outlet.pass();
            printer.text.clear();
        }
    }

    fn take(&self, batch: &mut Batch<'a>) -> Option<(u64, Result<bool>)> {
        let mut feed = lock(&self.feed);
        let ticket = feed.next_ticket;
        if ticket >= self.end.load(Ordering::SeqCst) {
            return None;
        }
        feed.next_ticket += 1;
        let filled = feed.fill(self.filters, batch);
        if !matches!(filled, Ok(true)) {
            self.end.fetch_min(ticket + 1, Ordering::SeqCst);
        }
        Some((ticket, filled))
    }

    fn print(&self, ticket: u64, batch: &Batch<'a>, printer: &mut Printer) -> Result<()> {
        let mut bytes = batch.buffer.bytes();
        for (name, head) in &batch.heads {
            let chunk;
            (chunk, bytes) = bytes.split_at(head.metadata.len as usize);
            head.check(name, chunk)?;
            let mut failure = None;
            let mut spill = |text: &mut Vec<u8>, must: bool| {
                if must || self.outlet.peek_if_due(ticket, |_| ()).is_some() {
                    failure = self.outlet.take(ticket, &self.end)?.destination.put(text).err();
                    text.clear();
                }
                failure.is_none().then_some(())
            };
            let mut records = Records::new(chunk, head.metadata.records);
            if printer.print(&mut records, self.filters, &mut spill).is_none() {
                let at = head.offset + records.start as u64;
                let cause = format_args!("byte {at} does not start the value that it should");
                return Err(failure.unwrap_or_else(|| head.damaged(name, cause)));
            }
        }
        Ok(())
    }

    fn stop(&self) {
        self.end.store(0, Ordering::SeqCst);
        self.outlet.wake();
    }
}

/// Keeps the other workers from waiting for ever if a caller's reader or writer panics.
struct StopOnPanic<'j, 'a>(&'j Job<'a>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop();
        }
    }
}
