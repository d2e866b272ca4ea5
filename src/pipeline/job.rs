//! Runs the workers over the inputs. Each takes a span, and carries it through every step, taking turns where order
//! matters.

use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::cutter::Cutter;
use super::edges::Survey;
use super::framing::Framing;
use super::ledger::Ledger;
use super::spans::{Buffer, Ending, Piece, Span, Spans};
use super::worker::Worker;
use super::{Options, Report};
use crate::error::{Error, Fault, Result};
use crate::index::Engine;
use crate::output::Writer;
use crate::sink::check_parts;
use crate::source::{ByteSource, Inputs};
use crate::stage::Tally;
use crate::tape::TapeRef;
use crate::turns::{Turns, lock};

/// The bytes of JSON in a window, unless a format asks for another size.
pub(super) const WINDOW: usize = 4 << 20;
/// Transforms and table builders recurse.
const STACK_SIZE: usize = 8 << 20;

/// Gives each worker its writer.
pub(crate) type MakeWriter<'a> = dyn Fn() -> Box<dyn Writer + 'a> + Sync + 'a;

/// Validated inputs and options, ready for one pass or more.
pub(crate) struct Job<'a> {
    pub inputs: Inputs<'a>,
    pub options: &'a Options,
    pub engine: Engine,
    pub threads: usize,
    /// Records that are not objects are set aside. Only for a job that recovers.
    pub objects_only: bool,
    window: usize,
    framing: Framing,
    notes: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn new(source: &'a dyn ByteSource, options: &'a Options) -> Result<Self> {
        let (engine, inputs) = (Engine::new(options.backend)?, Inputs::new(source)?);
        check_parts(inputs.listing())?;
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = NonZero::new(options.threads).map_or_else(cores, NonZero::get).min(1024);
        let notes = inputs.warnings();
        Ok(Self {
            inputs,
            options,
            engine,
            threads,
            objects_only: false,
            window: WINDOW,
            framing: Framing::of(&options.records),
            notes,
        })
    }

    /// Sets the bytes of JSON in a window. This shapes the output, so it must not depend on threads or backend.
    pub fn set_window(&mut self, bytes: usize) {
        self.window = bytes.clamp(1, 256 << 20);
    }

    /// Reads all records once. `again` says that another pass will follow. The report's `bytes_out` is left at zero.
    pub fn run<'w>(&mut self, again: bool, make_writer: &MakeWriter<'w>) -> Result<Report> {
        if self.framing == Framing::Survey {
            self.choose_records()?;
        }
        let (ledger, result) = self.pass(again, make_writer);
        let mut report = result.and_then(|()| ledger.into_report())?;
        report.warnings.splice(..0, self.notes.iter().cloned());
        Ok(Report { backend: self.engine.backend, ..report })
    }

    /// Reads the first document for `--records auto`. A fault in it is left for the real pass to report.
    fn choose_records(&mut self) -> Result<()> {
        let (ledger, result) = self.pass(true, &|| Box::new(Discard));
        result
            .err()
            .filter(|error| matches!(error, Error::Mismatch(_)) || error.data().is_none())
            .map_or(Ok(()), Err)?;
        let framing = ledger.first.decided().unwrap_or_else(|| ledger.first.best_so_far());
        self.notes.push(match &framing {
            Framing::Path(path) => {
                format!("--records auto chose --records {}", crate::error::printable(&path.to_string()))
            }
            _ => "--records auto found no one array, so each document is a record".to_owned(),
        });
        self.framing = framing;
        Ok(())
    }

    fn pass<'w>(&self, again: bool, make_writer: &MakeWriter<'w>) -> (Ledger<'_>, Result<()>) {
        let pass = Pass {
            job: self,
            spans: Mutex::new(Spans::new(self.inputs.texts(again, self.threads), self.options, self.window)),
            cutter: Turns::new(Cutter::new(&self.framing, self.options.rules.clamped().max_record_size)),
            ledger: Turns::new(Ledger::new(self.options, &self.framing, !again)),
            commits: Turns::new(()),
            end: AtomicU64::new(u64::MAX),
            failure: Mutex::new(None),
        };
        // The caller is a worker too, and the only one for an input that fits one window.
        let mut buffer = None;
        let first = lock(&pass.spans).next(&mut buffer);
        if self.threads == 1 || first.as_ref().is_none_or(|span| span.is_last) {
            pass.work(first, buffer, make_writer);
        } else {
            match rayon::ThreadPoolBuilder::new().num_threads(self.threads - 1).stack_size(STACK_SIZE).build() {
                Ok(pool) => pool.in_place_scope(|scope| {
                    scope.spawn_broadcast(|_, _| pass.work(None, None, make_writer));
                    pass.work(first, buffer, make_writer);
                }),
                Err(error) => pass.fail(0, Error::io("the worker threads", std::io::Error::other(error))),
            }
        }
        let failure = lock(&pass.failure).take();
        (pass.ledger.into_inner(), failure.map_or(Ok(()), |(_, error)| Err(error)))
    }
}

struct Pass<'a, 'j> {
    job: &'a Job<'j>,
    spans: Mutex<Spans<'a>>,
    cutter: Turns<Cutter<'a>>,
    ledger: Turns<Ledger<'a>>,
    commits: Turns<()>,
    /// The first ticket that is not wanted.
    end: AtomicU64,
    /// The error of the earliest window that had one.
    failure: Mutex<Option<(u64, Error)>>,
}

impl<'a> Pass<'a, '_> {
    fn work<'w>(&self, mut first: Option<Span<'a>>, mut buffer: Buffer, make_writer: &MakeWriter<'w>) {
        let _others_stop_on_panic = StopOnPanic(self);
        let mut worker = None;
        let is_running = || self.end.load(Ordering::SeqCst) == u64::MAX;
        while let Some(span) =
            first.take().or_else(|| Some(lock(&self.spans)).filter(|_| is_running())?.next(&mut buffer))
        {
            let (ticket, job) = (span.ticket, self.job);
            let worker = match &mut worker {
                Some(worker) => Ok(worker),
                unmade => Worker::new(job.options, &job.framing, &job.engine, make_writer(), job.objects_only)
                    .map(|made| unmade.insert(made)),
            };
            match worker.and_then(|worker| self.window(worker, span, buffer.as_deref_mut().unwrap_or_default())) {
                Ok(true) => {}
                Ok(false) => return self.stop_at(ticket + 1),
                Err(error) => return self.fail(ticket, error),
            }
        }
    }

    /// Takes a span through every step, and tells whether the run goes on.
    fn window(&self, worker: &mut Worker<'_>, mut span: Span<'a>, buffer: &mut [u8]) -> Result<bool> {
        let (ticket, end, framing) = (span.ticket, &self.end, &self.job.framing);
        span.pieces.iter().for_each(Piece::prepare);
        let open = span.pieces.last().filter(|piece| piece.ending == Ending::Open);
        let survey = open
            .map(|piece| Survey::of(piece.text(buffer), piece.input.by_lines, worker.parser.indexer()))
            .transpose()?;

        let Some(mut cutter) = self.cutter.take(ticket, end) else { return Ok(false) };
        cutter.cut(&mut span.pieces, buffer, survey, |piece, text| {
            let place = self.ledger.peek(ticket, end, |ledger| ledger.place(&piece.input));
            place.is_some_and(|place| worker.is_broken(text, place))
        });
        cutter.pass();

        let true_start =
            |ledger: &Ledger<'_>| span.pieces.first().map(|piece| ledger.place(&piece.input)).unwrap_or_default();
        let guess = || framing.guess(span.pieces.first().map_or(0, |piece| piece.depth));
        let start = self.ledger.peek_if_due(ticket, true_start).unwrap_or_else(guess);
        let mut outcomes = worker.read(&span, buffer, start.clone());

        let Some(mut ledger) = self.ledger.take(ticket, end) else { return Ok(false) };
        let truth = true_start(&ledger);
        if outcomes.first().is_some_and(|first| !truth.bears_out(&start, first.end.seen, framing)) {
            worker.discard();
            outcomes = worker.read(&span, buffer, truth);
        }
        for (piece, outcome) in span.pieces.iter().zip(outcomes) {
            ledger.settle(piece, piece.text(buffer), outcome)?;
        }
        if *framing == Framing::Survey && ledger.first.decided().is_some() {
            return Ok(false);
        }
        span.error.take().map_or(Ok(()), Err)?;
        if span.is_last && *framing != Framing::Survey && !self.job.inputs.listing().is_split {
            ledger.check_something_is_left()?;
        }
        ledger.report.bytes_in += span.len as u64;
        ledger.report.verified_bytes += worker.parser.verified;
        ledger.warnings.absorb(&mut worker.warnings);
        if let Some(progress) = &self.job.options.progress {
            progress(ledger.resident_bytes + self.job.inputs.stored_bytes_read(), self.job.inputs.total_len());
        }
        worker.writer.arrange(span.is_last)?;
        ledger.pass();

        span.pieces.drain(..).for_each(|piece| piece.release());
        worker.writer.pack()?;

        let Some(commit) = self.commits.take(ticket, end) else { return Ok(false) };
        worker.writer.commit(span.is_last)?;
        if worker.writer.has_had_enough() {
            return Ok(false);
        }
        commit.pass();
        Ok(true)
    }

    fn fail(&self, ticket: u64, error: Error) {
        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(other, _)| ticket < *other) {
            *failure = Some((ticket, error));
        }
        drop(failure);
        self.job.inputs.stop_waiting();
        self.stop_at(ticket);
    }

    fn stop_at(&self, ticket: u64) {
        self.end.fetch_min(ticket, Ordering::SeqCst);
        // The cutter's turn may be held by one who waits at the ledger, so the ledger goes first.
        self.commits.wake();
        self.ledger.wake();
        self.cutter.wake();
    }
}

struct StopOnPanic<'p, 'a, 'j>(&'p Pass<'a, 'j>);

impl Drop for StopOnPanic<'_, '_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop_at(0);
        }
    }
}

/// The writer of a pass that only reads.
pub(super) struct Discard;

impl Writer for Discard {
    fn write(&mut self, _: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        Ok(())
    }

    fn discard(&mut self) {}

    fn commit(&mut self, _: bool) -> Result<()> {
        Ok(())
    }
}
