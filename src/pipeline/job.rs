//! Runs the workers over the inputs. Each takes a window and carries it through every step. Where order matters, a
//! sequencer admits one window at a time.

use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::merge::MergeState;
use super::worker::Worker;
use super::{Options, Records, Report};
use crate::error::{Error, Fault, Result};
use crate::frame::{
    Buffer, Ending, Framing, ParentSearch, ParentTable, Piece, Prescan, Window, WindowSplitter, Windows,
};
use crate::index::Engine;
use crate::output::Writer;
use crate::sequencer::{Sequencer, lock};
use crate::sink::check_parts;
use crate::source::{ByteSource, Inputs};
use crate::tally::Tally;
use crate::tape::TapeRef;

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
    /// Holds for one size of window.
    parents: Option<(ParentTable, Vec<String>)>,
    notes: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn new(source: &'a dyn ByteSource, options: &'a Options) -> Result<Self> {
        let (engine, inputs) = (Engine::new(options.backend)?, Inputs::new(source)?);
        check_parts(inputs.listing())?;
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = NonZero::new(options.threads).map_or_else(cores, NonZero::get).min(1024);
        Ok(Self {
            inputs,
            options,
            engine,
            threads,
            objects_only: false,
            window: WINDOW,
            framing: Framing::new(&options.records, &options.added_fields)?,
            parents: None,
            notes: Vec::new(),
        })
    }

    /// Sets the bytes of JSON in a window. This shapes the output, so it must not depend on threads or backend.
    pub fn set_window(&mut self, bytes: usize) {
        let window = bytes.clamp(1, 256 << 20);
        if std::mem::replace(&mut self.window, window) != window {
            self.parents = None;
        }
    }

    /// Reads all records once. `again` says that another pass will follow. The report's `bytes_out` is left at zero.
    pub fn run<'w>(&mut self, again: bool, make_writer: &MakeWriter<'w>) -> Result<Report> {
        if self.framing == Framing::Undecided {
            self.choose_records()?;
        }
        if self.parents.is_none() && !self.framing.parents().is_empty() {
            self.parents = Some(self.search_for_parents()?);
        }
        let (merge, result) = self.pass(self.options, again, None, make_writer);
        let mut report = result.and_then(|()| merge.into_report())?;
        let notes = self.notes.iter().chain(self.parents.iter().flat_map(|(_, warnings)| warnings));
        report.warnings.splice(..0, self.inputs.warnings().into_iter().chain(notes.cloned()));
        Ok(Report { backend: self.engine.backend, ..report })
    }

    /// Reads the first document for `--records auto`. A fault in it is left for the real pass to report.
    fn choose_records(&mut self) -> Result<()> {
        let (merge, result) = self.pass(self.options, true, None, &|| Box::new(Discard));
        result
            .err()
            .filter(|error| matches!(error, Error::Mismatch(_)) || error.data().is_none())
            .map_or(Ok(()), Err)?;
        let records = merge.first.decided().unwrap_or_else(|| merge.first.best_so_far());
        self.notes.push(match &records {
            Records::Path(path) => {
                format!("--records auto chose --records {}", crate::error::printable(&path.to_string()))
            }
            _ => "--records auto found no one array, so each document is a record".to_owned(),
        });
        self.framing = Framing::new(&records, &self.options.added_fields)?;
        Ok(())
    }

    /// Reads all input for the values of `--parent` that a worker cannot find in its own window.
    fn search_for_parents(&self) -> Result<(ParentTable, Vec<String>)> {
        let Options { verify, rules, ndjson, recover, progress, .. } = self.options.clone();
        let untransformed = Options { verify, rules, ndjson, recover, progress, ..Options::default() };
        let search = ParentSearch::new(self.framing.parents(), rules.max_record_size);
        let (merge, result) = self.pass(&untransformed, true, Some(search), &|| Box::new(Discard));
        result.map(|()| merge.parent_search.map(ParentSearch::finish).unwrap_or_default())
    }

    fn pass<'p, 'w>(
        &'p self,
        options: &'p Options,
        again: bool,
        parent_search: Option<ParentSearch<'p>>,
        make_writer: &MakeWriter<'w>,
    ) -> (MergeState<'p>, Result<()>) {
        let recovery = self.options.recover.as_ref().map(|_| self.options.line_detector());
        let pass = Pass {
            job: self,
            options,
            windows: Mutex::new(Windows::new(self.inputs.texts(again, self.threads), recovery, self.window)),
            splitter: Sequencer::new(WindowSplitter::new(&self.framing, self.options.rules.clamped().max_record_size)),
            merge: Sequencer::new(MergeState::new(options, &self.framing, parent_search, !again)),
            commits: Sequencer::new(()),
            end: AtomicU64::new(u64::MAX),
            failure: Mutex::new(None),
        };
        // The caller is a worker too, and the only one for an input that fits one window.
        let mut buffer = None;
        let first = lock(&pass.windows).next(&mut buffer);
        if self.threads == 1 || first.as_ref().is_none_or(|window| window.is_last) {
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
        (pass.merge.into_inner(), failure.map_or(Ok(()), |(_, error)| Err(error)))
    }
}

struct Pass<'a, 'j> {
    job: &'a Job<'j>,
    options: &'a Options,
    windows: Mutex<Windows<'a>>,
    splitter: Sequencer<WindowSplitter<'a>>,
    merge: Sequencer<MergeState<'a>>,
    commits: Sequencer<()>,
    /// The first ticket that is not wanted.
    end: AtomicU64,
    /// The error of the earliest window that had one.
    failure: Mutex<Option<(u64, Error)>>,
}

impl<'a> Pass<'a, '_> {
    fn work<'w>(&self, mut first: Option<Window<'a>>, mut buffer: Buffer, make_writer: &MakeWriter<'w>) {
        let _others_stop_on_panic = StopOnPanic(self);
        let mut worker = None;
        let is_running = || self.end.load(Ordering::SeqCst) == u64::MAX;
        while let Some(window) =
            first.take().or_else(|| Some(lock(&self.windows)).filter(|_| is_running())?.next(&mut buffer))
        {
            let (ticket, job) = (window.ticket, self.job);
            let parents = job.parents.as_ref().map(|(table, _)| table);
            let worker = match &mut worker {
                Some(worker) => Ok(worker),
                unmade => {
                    Worker::new(self.options, &job.framing, parents, &job.engine, make_writer(), job.objects_only)
                        .map(|made| unmade.insert(made))
                }
            };
            match worker.and_then(|worker| self.process(worker, window, buffer.as_deref_mut().unwrap_or_default())) {
                Ok(true) => {}
                Ok(false) => return self.stop_at(ticket + 1),
                Err(error) => return self.fail(ticket, error),
            }
        }
    }

    /// Takes a window through every step, and tells whether the run goes on.
    fn process(&self, worker: &mut Worker<'_>, mut window: Window<'a>, buffer: &mut [u8]) -> Result<bool> {
        let (ticket, end, framing) = (window.ticket, &self.end, &self.job.framing);
        window.pieces.iter().for_each(Piece::prepare);
        let open = window.pieces.last().filter(|piece| piece.ending == Ending::Open);
        let prescan = open
            .map(|piece| Prescan::of(piece.text(buffer), piece.input.by_lines, worker.parser.indexer()))
            .transpose()?;

        let Some(mut splitter) = self.splitter.take(ticket, end) else { return Ok(false) };
        splitter.cut(&mut window.pieces, buffer, prescan, |piece, text| {
            let place = self.merge.peek(ticket, end, |merge| merge.place(&piece.input));
            place.is_some_and(|place| worker.is_broken(text, place))
        });
        splitter.pass();

        let true_start =
            |merge: &MergeState<'_>| window.pieces.first().map(|piece| merge.place(&piece.input)).unwrap_or_default();
        let guess = || framing.guess(window.pieces.first().map_or(0, |piece| piece.depth), &worker.earlier_start);
        let start = self.merge.peek_if_due(ticket, true_start).unwrap_or_else(guess);
        let mut outcomes = worker.read(&window, buffer, start.clone());

        let Some(mut merge) = self.merge.take(ticket, end) else { return Ok(false) };
        let truth = true_start(&merge);
        if outcomes.first().is_some_and(|first| !truth.confirms(&start, first.end.seen, framing)) {
            worker.discard();
            outcomes = worker.read(&window, buffer, truth.clone());
        }
        if truth.on_path >= worker.earlier_start.on_path {
            worker.earlier_start = truth;
        }
        for (piece, outcome) in window.pieces.iter().zip(outcomes) {
            merge.take_in(piece, piece.text(buffer), outcome)?;
        }
        if *framing == Framing::Undecided && merge.first.decided().is_some() {
            return Ok(false);
        }
        window.error.take().map_or(Ok(()), Err)?;
        if window.is_last && *framing != Framing::Undecided && !self.job.inputs.listing().is_split {
            merge.check_something_is_left()?;
        }
        merge.report.bytes_in += window.len as u64;
        merge.report.verified_bytes += worker.parser.verified;
        merge.warnings.absorb(&mut worker.warnings);
        if let Some(progress) = &self.job.options.progress {
            progress(merge.resident_bytes + self.job.inputs.stored_bytes_read(), self.job.inputs.total_len());
        }
        worker.writer.arrange(window.is_last)?;
        merge.pass();

        window.pieces.drain(..).for_each(|piece| piece.release());
        worker.writer.pack()?;

        let Some(commit) = self.commits.take(ticket, end) else { return Ok(false) };
        worker.writer.commit(window.is_last)?;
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
        // Waking takes the lock, and a worker may hold the splitter while it waits for the merge state. So that goes first.
        self.commits.wake();
        self.merge.wake();
        self.splitter.wake();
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
