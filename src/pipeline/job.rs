//! Runs the workers over the inputs. Each takes a window and carries it through every step. Where order matters, a
//! sequencer admits one window at a time.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::batches::Steps;
use super::crew::{Crew, Seat};
use super::ion_input::Rounds;
use super::merge::MergeState;
use super::worker::Worker;
use super::{Options, Records, Report};
use crate::clock::{CpuTimes, OrderedTime};
use crate::error::{Error, Fault, Result};
use crate::format::Writer;
use crate::format::ion::Feed;
use crate::frame::{
    Buffer, Ending, Framing, NearestPaths, ParentSearch, ParentTable, Piece, Prescan, Window, WindowSplitter, Windows,
};
use crate::index::Engine;
use crate::option_names::{ENVELOPE, LIMIT, RECORDS, RECORDS_AUTO};
use crate::partition::PartStages;
use crate::sequencer::{Sequencer, SequencerGuard, lock};
use crate::sink::check_parts;
use crate::source::{ByteSource, Cancel, Inputs, Text};
use crate::tally::Tally;
use crate::tape::TapeRef;

/// The bytes of JSON in a window, unless a format asks for another size.
pub(super) const WINDOW: usize = 4 << 20;
/// For each worker. Transforms recurse as deep as a record is nested.
pub(super) const STACK_SIZE: usize = 8 << 20;
/// There is a spare worker for each thread, up to this many.
const MOST_SPARE_WORKERS: usize = 16;
/// A shorter wait for a turn is not worth a spare worker, whose caches are cold.
const PATIENCE: Duration = Duration::from_micros(500);

/// Gives each worker its writer.
pub(crate) type MakeWriter<'a> = dyn Fn() -> Box<dyn Writer + 'a> + Sync + 'a;

/// Validated inputs and options, ready for one pass or more.
pub(crate) struct Job<'a> {
    pub inputs: Inputs<'a>,
    pub options: &'a Options,
    pub engine: Engine,
    pub threads: usize,
    /// More windows than `threads` may be in work, while some wait for their turn.
    pub has_spare_workers: bool,
    /// Records that are not objects are set aside. Only for a job that recovers.
    pub objects_only: bool,
    /// An input that is not Ion is refused.
    pub ion_only: bool,
    /// What records go through after the transforms of the options.
    pub last_stages: PartStages<'a>,
    window: usize,
    framing: Framing,
    /// What the search for `--parent` values found, with its warnings. It holds for one size of window.
    parents: Option<(ParentTable, Vec<String>)>,
    notes: Vec<String>,
    started: CpuTimes,
}

impl<'a> Job<'a> {
    pub fn new(source: &'a dyn ByteSource, options: &'a Options) -> Result<Self> {
        if options.envelope && options.limit.is_some() {
            return Err(Error::Usage(format!("{ENVELOPE} needs all of the first document, which {LIMIT} may cut")));
        }
        Self::on_engine(source, options, Engine::new(options.backend)?, options.thread_count())
    }

    /// A job that is one of many, which share a backend.
    pub fn on_engine(source: &'a dyn ByteSource, options: &'a Options, engine: Engine, threads: usize) -> Result<Self> {
        let (started, inputs) = (CpuTimes::now(), Inputs::new(source, Cancel(options.cancel.clone()))?);
        check_parts(inputs.listing())?;
        Ok(Self {
            inputs,
            options,
            engine,
            threads,
            has_spare_workers: true,
            objects_only: false,
            ion_only: false,
            last_stages: PartStages::default(),
            window: WINDOW,
            framing: Framing::new(&options.records, &options.added_fields)?,
            parents: None,
            notes: Vec::new(),
            started,
        })
    }

    /// Sets the bytes of JSON in a window. This shapes the output, so it must not depend on threads or backend.
    pub fn set_window(&mut self, bytes: usize) {
        let window = bytes.clamp(1, 256 << 20);
        if std::mem::replace(&mut self.window, window) != window {
            self.parents = None;
        }
    }

    #[cfg(all(feature = "arrow", feature = "cli"))]
    pub fn window(&self) -> usize {
        self.window
    }

    #[cfg(feature = "arrow")]
    pub fn narrow_window(&mut self, most_bytes: usize) {
        self.set_window(self.window.min(most_bytes));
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
        let of_parents = self.parents.iter().flat_map(|(_, warnings)| warnings);
        report.warnings.splice(..0, self.inputs.warnings().into_iter().chain(of_parents.cloned()));
        Ok(Report { notes: self.notes.clone(), backend: self.engine.backend, times: self.started.elapsed(), ..report })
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
            Records::Path(path) => crate::error::printable(&format!("{RECORDS_AUTO} chose {}", RECORDS.with(path))),
            _ => format!("{RECORDS_AUTO} found no one array, so each document is a record"),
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
        result.map(|()| merge.parent_search.map(|search| search.finish(&merge.nearest)).unwrap_or_default())
    }

    fn pass<'p, 'w>(
        &'p self,
        options: &'p Options,
        again: bool,
        parent_search: Option<ParentSearch<'p>>,
        make_writer: &MakeWriter<'w>,
    ) -> (MergeState<'p>, Result<()>) {
        let recovery = self.options.recover.as_ref().map(|_| self.options.line_detector());
        // The index is about the records as they are stored.
        let are_unchanged = options.added_fields.is_empty() && !options.has_stages();
        let feed = Feed::new(if are_unchanged { &options.filters } else { &[] });
        let texts = self
            .inputs
            .texts(again, self.threads)
            .map(move |text| text.map(|text| Text { is_ion: text.is_ion || self.ion_only, ..text }));
        let (time, nearest) = (OrderedTime::default(), NearestPaths::new(&self.framing, self.options.hints.is_some()));
        let pass = Pass {
            job: self,
            options,
            windows: Mutex::new(Windows::new(texts, feed, recovery, self.window)),
            splitter: Sequencer::new(
                WindowSplitter::new(&self.framing, self.options.rules.clamped().max_record_size),
                &time,
            ),
            merge: Sequencer::new(MergeState::new(options, &self.framing, parent_search, nearest, !again), &time),
            commits: Sequencer::new((), &time),
            time: &time,
            end: AtomicU64::new(u64::MAX),
            failure: Mutex::new(None),
        };
        time.pass(|| pass.run(make_writer));
        let failure = lock(&pass.failure).take();
        (pass.merge.into_inner(), failure.map_or(Ok(()), |(_, error)| self.inputs.cancel.check().and(Err(error))))
    }
}

struct Pass<'a, 'j, 't> {
    job: &'a Job<'j>,
    options: &'a Options,
    windows: Mutex<Windows<'a>>,
    splitter: Sequencer<'t, WindowSplitter<'a>>,
    merge: Sequencer<'t, MergeState<'a>>,
    commits: Sequencer<'t, ()>,
    time: &'t OrderedTime,
    /// The first ticket that is not wanted.
    end: AtomicU64,
    /// The error of the earliest window that had one.
    failure: Mutex<Option<(u64, Error)>>,
}

impl<'a> Pass<'a, '_, '_> {
    /// The caller is a worker too, and the only one for an input that fits one window.
    fn run(&self, make_writer: &MakeWriter<'_>) {
        let (threads, mut buffer) = (self.job.threads, None);
        let crew = Crew::new(threads);
        let (seat, first) = (crew.join(), self.next_window(&mut buffer));
        if threads == 1 || first.as_ref().is_none_or(|window| window.is_last) {
            return self.work(seat, first, buffer, make_writer);
        }
        let spares = if self.job.has_spare_workers { threads.min(MOST_SPARE_WORKERS) } else { 0 };
        // The threads end with the pass, so a process may fork between jobs.
        std::thread::scope(|scope| {
            let work = || self.work(crew.join(), None, None, make_writer);
            let start = |_| {
                let started = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
                started.map_err(|error| self.fail(0, Error::io("the worker threads", error))).ok()
            };
            let others: Vec<_> = (1..threads + spares).map_while(start).collect();
            self.work(seat, first, buffer, make_writer);
            // The scope alone would not wait for a thread to give back its own memory.
            others.into_iter().for_each(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        });
    }

    fn next_window(&self, buffer: &mut Buffer) -> Option<Window<'a>> {
        let (mut windows, _step) = (lock(&self.windows), self.time.step());
        (self.end.load(Ordering::SeqCst) == u64::MAX).then(|| windows.next(buffer))?
    }

    fn work<'w>(
        &self,
        seat: Seat<'_>,
        mut first: Option<Window<'a>>,
        mut buffer: Buffer,
        make_writer: &MakeWriter<'w>,
    ) {
        let _others_stop_on_panic = StopOnPanic(self);
        let mut worker = None;
        while let Some(window) = first.take().or_else(|| self.next_window(&mut buffer)) {
            let (ticket, job) = (window.ticket, self.job);
            let parents = job.parents.as_ref().map(|(table, _)| table);
            let worker = match &mut worker {
                Some(worker) => Ok(worker),
                unmade => Worker::new(
                    self.options,
                    &job.framing,
                    parents,
                    &job.engine,
                    job.last_stages.make(),
                    make_writer(),
                    job.objects_only,
                )
                .map(|made| unmade.insert(made)),
            };
            match worker.and_then(|worker| {
                self.process(&seat, worker, window, buffer.as_deref_mut().unwrap_or_default()).or_else(|error| {
                    self.deliver_before_fault(&seat, &mut *worker.steps.writer, ticket).and(Err(error))
                })
            }) {
                Ok(true) => seat.rest(),
                Ok(false) => return self.stop_at(ticket + 1),
                Err(error) => return self.fail(ticket, error),
            }
        }
    }

    /// Waits for a window's turn. Another worker may have the core meanwhile.
    fn turn<'s, T>(&self, seat: &Seat<'_>, of: &'s Sequencer<'_, T>, ticket: u64) -> Option<SequencerGuard<'s, T>> {
        let take = || of.take(ticket, &self.end);
        if of.is_due_within(ticket, PATIENCE) { take() } else { seat.lend(take) }
    }

    /// Takes a window through every step, and tells whether the run goes on.
    fn process(
        &self,
        seat: &Seat<'_>,
        worker: &mut Worker<'_>,
        mut window: Window<'a>,
        buffer: &mut [u8],
    ) -> Result<bool> {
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

        // How many records earlier windows leave of the limit is known only in turn.
        let most = self.options.limit.filter(|_| *framing != Framing::Undecided).unwrap_or(u64::MAX);
        if window.ion.total > 0 {
            return self.process_ion(seat, worker, window, most);
        }
        let true_start =
            |merge: &MergeState<'_>| window.pieces.first().map(|piece| merge.place(&piece.input)).unwrap_or_default();
        let guess =
            || (framing.guess(window.pieces.first().map_or(0, |piece| piece.depth), &worker.earlier_start), most);
        let (start, wanted) =
            self.merge.peek_if_due(ticket, |merge| (true_start(merge), merge.wanted())).unwrap_or_else(guess);
        let mut outcomes = worker.read(&window, buffer, start.clone(), wanted);

        let Some(mut merge) = self.turn(seat, &self.merge, ticket) else { return Ok(false) };
        let truth = true_start(&merge);
        if outcomes.first().is_some_and(|first| !truth.confirms(&start, first.end.seen, framing))
            || worker.has_misjudged_limit(wanted, merge.wanted())
        {
            worker.discard();
            outcomes = worker.read(&window, buffer, truth.clone(), merge.wanted());
        }
        if worker.steps.writer.clashes_with_earlier_windows() {
            worker.discard();
            outcomes = worker.read(&window, buffer, truth.clone(), merge.wanted());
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
        if merge.wanted() > 0 {
            window.error.take().map_or(Ok(()), Err)?;
        }
        self.deliver(seat, worker, merge, &mut window, true)
    }

    /// As [`Self::process`], for a window of Ion. The records before any damage in it are delivered too.
    fn process_ion(&self, seat: &Seat<'_>, worker: &mut Worker<'_>, mut window: Window<'a>, most: u64) -> Result<bool> {
        let (ticket, options, mut ion) = (window.ticket, self.job.options, std::mem::take(&mut window.ion));
        let needs_documents = options.envelope || !self.job.framing.parents().is_empty();
        if needs_documents || !matches!(options.records, Records::Default | Records::None) {
            let cause = "Ion input is a series of records already, with no document to find them in; \
                         to look inside them, pipe `tapemill cat` into this command";
            return Err(Error::Usage(cause.to_owned()));
        }
        let mut rounds = Rounds::new(&ion.chunks, self.job.window);
        loop {
            let wanted = self.merge.peek_if_due(ticket, MergeState::wanted);
            let mut round = wanted.or(Some(most).filter(|_| !rounds.have_begun())).map(|n| rounds.read(worker, n));
            let Some(mut merge) = self.turn(seat, &self.merge, ticket) else { return Ok(false) };
            if round.is_some() && worker.has_misjudged_limit(wanted.unwrap_or(most), merge.wanted()) {
                worker.discard();
                (rounds, round) = (Rounds::new(&ion.chunks, self.job.window), None);
            }
            let (outcomes, sound) = round.unwrap_or_else(|| rounds.read(worker, merge.wanted()));
            outcomes.into_iter().try_for_each(|(chunk, outcome)| merge.take_in_chunk(chunk, outcome))?;
            merge.warnings.coverage.absorb(&mut ion.coverage);
            let is_full = merge.wanted() == 0;
            let error = sound.err().or_else(|| window.error.take_if(|_| rounds.are_done())).filter(|_| !is_full);
            let is_whole = error.is_none() && (rounds.are_done() || is_full);
            if is_whole {
                merge.report.chunks_read += ion.chunks.len() as u64;
                merge.report.chunks_total += ion.total;
                merge.resident_bytes += ion.resident_bytes;
                window.len = ion.chunks.iter().map(|chunk| chunk.bytes().len()).sum();
            }
            let goes_on = self.deliver(seat, worker, merge, &mut window, is_whole)?;
            if is_whole || !goes_on || error.is_some() {
                return error.filter(|_| goes_on).map_or(Ok(goes_on), Err);
            }
        }
    }

    /// Writes out what the worker has read and `merge` has taken in, and tells whether the run goes on. Unless that
    /// `is_whole` window, the turns stay with this one.
    fn deliver(
        &self,
        seat: &Seat<'_>,
        worker: &mut Worker<'_>,
        mut merge: SequencerGuard<'_, MergeState<'a>>,
        window: &mut Window<'a>,
        is_whole: bool,
    ) -> Result<bool> {
        self.job.inputs.cancel.check()?;
        let (ticket, is_full, Steps { writer, warnings, .. }) = (window.ticket, merge.wanted() == 0, &mut worker.steps);
        let is_last = is_whole && (window.is_last || is_full);
        if is_last && self.job.framing != Framing::Undecided && !self.job.inputs.listing().is_split {
            merge.check_something_is_left()?;
        }
        merge.report.bytes_in += window.len as u64;
        merge.report.verified_bytes += worker.parser.verified;
        merge.warnings.absorb(warnings);
        if let Some(progress) = &self.job.options.progress {
            progress(merge.resident_bytes + self.job.inputs.stored_bytes_read(), self.job.inputs.total_len());
        }
        writer.arrange(is_last)?;
        if is_whole && !is_full {
            merge.pass();
        } else {
            drop(merge);
        }
        if is_full {
            self.job.inputs.stop_waiting();
            self.stop_at(ticket + 1);
        }

        window.pieces.drain(..).for_each(|piece| piece.release());
        writer.pack()?;

        let Some(commit) = self.turn(seat, &self.commits, ticket) else { return Ok(false) };
        writer.commit(is_last)?;
        let goes_on = !writer.has_had_enough() && !is_full;
        if goes_on && is_whole {
            commit.pass();
        } else {
            drop(commit);
        }
        if !goes_on {
            self.stop_at(ticket + 1);
            self.job.inputs.stop_waiting();
        }
        writer.fill(if is_last { self.job.threads } else { 1 })?;
        Ok(goes_on)
    }

    fn deliver_before_fault(&self, seat: &Seat<'_>, writer: &mut dyn Writer, ticket: u64) -> Result<()> {
        if !writer.takes_records_before_a_fault() {
            return Ok(());
        }
        self.stop_at(ticket + 1);
        let Some(_turn) = self.turn(seat, &self.commits, ticket) else { return Ok(()) };
        writer.arrange(false)?;
        writer.pack()?;
        writer.commit(false)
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

struct StopOnPanic<'p, 'a, 'j, 't>(&'p Pass<'a, 'j, 't>);

impl Drop for StopOnPanic<'_, '_, '_, '_> {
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

    fn takes_fragments(&self) -> bool {
        true
    }

    fn discard(&mut self) {}

    fn commit(&mut self, _: bool) -> Result<()> {
        Ok(())
    }
}
