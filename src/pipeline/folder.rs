//! The passes of a run that writes a folder: it skips known inputs, sorts records into partitions, and writes each.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use rayon::iter::{ParallelBridge, ParallelIterator};

use super::job::{Discard, Job, MakeWriter, STACK_SIZE};
use super::{Format, Options, Records, Report, Verify, write};
use crate::error::{Error, Result};
use crate::format::{Partition, Partitioner, Sorted};
use crate::partition::{Field, PartStages};
use crate::sequencer::lock;
use crate::sink::{Draft, Output, check_parts};
use crate::source::{Cancel, Input, Listing, cheap_fingerprints, keep_new_inputs};
use crate::tape::Rules;

/// A partition with more JSON than this gets all threads. Smaller ones get one each, side by side.
const LARGE: u64 = 64 << 20;

pub(super) fn write_folder(
    mut listing: Listing<'_>,
    draft: &mut Draft,
    format: &Format,
    options: &Options,
) -> Result<Report> {
    let fields = Field::all(&draft.options.partition_by, options.flatten.as_ref())?;
    let has_input = note_inputs(&mut listing, draft, options)?;
    if !has_input {
        listing.inputs.push(Input::reader("", io::empty()));
    }
    let mut job = Job::new(&listing, options)?;
    let is_transformed = options.changes_records();
    let partitioner = (!fields.is_empty()).then(|| Partitioner::new(&fields, draft.new.levels.clone(), is_transformed));

    let plan = match format {
        #[cfg(feature = "arrow")]
        _ if format.table().is_some() => {
            super::folder_table::plan(&mut job, partitioner.as_ref(), &fields, draft, format)?
        }
        _ => {
            Plan::of(format.clone(), partitioner.as_ref().map(|partitioner| route(&mut job, partitioner)).transpose()?)
        }
    };
    let mut report = match (partitioner, &plan.first_pass) {
        (Some(partitioner), Some(routed)) => {
            let (sorted, mut report) = (partitioner.finish()?, routed.clone());
            let mut warnings = write_partitions(&job, &sorted, &plan, draft).map_err(|error| match error {
                Error::Unfit(_) | Error::Limit(_) => first_misfit(&job, &plan).unwrap_or(error),
                error => error,
            })?;
            warnings.retain(|warning| !routed.warnings.contains(warning));
            report.warnings.extend(warnings.into_iter().chain(sorted.warnings));
            draft.new.levels = sorted.levels;
            report
        }
        _ => write(&mut job, &plan.format, &mut draft.parts(""))?,
    };
    report.warnings.extend(plan.warnings);
    if !has_input {
        report.warnings.clear();
        report.notes.clear();
    }
    report.warnings.splice(..0, std::mem::take(&mut draft.warnings));
    Ok(Report { bytes_out: draft.bytes(), ..report })
}

/// How a folder's parts are written.
pub(super) struct Plan<'a> {
    /// With a table's schema pinned.
    pub format: Format,
    /// The partitions' fields, if the parts leave them to the folders' names.
    pub omitted: &'a [Field],
    /// The report of the pass that has sorted the records, or inferred their schema.
    pub first_pass: Option<Report>,
    pub warnings: Vec<String>,
}

impl Plan<'_> {
    pub fn of(format: Format, first_pass: Option<Report>) -> Self {
        Self { format, omitted: &[], first_pass, warnings: Vec::new() }
    }
}

/// Leaves only the inputs that are new to the folder, and says whether there are any.
fn note_inputs(listing: &mut Listing<'_>, draft: &mut Draft, options: &Options) -> Result<bool> {
    let (threads, cancel) = (options.thread_count(), Cancel(options.cancel.clone()));
    check_parts(listing)?;
    listing.manifests.clear();
    match (draft.options.task, draft.options.append) {
        // A task reads only a piece of an input, so its job sees to this.
        (Some(_), _) => {}
        (None, true) => {
            let (inputs, warnings) = keep_new_inputs(listing, &draft.old.inputs, threads, &cancel)?;
            draft.new.inputs = inputs;
            draft.warnings.extend(warnings);
        }
        (None, false) => draft.new.inputs = cheap_fingerprints(&listing.inputs, threads, &cancel)?,
    }
    Ok(!listing.inputs.is_empty())
}

pub(super) fn route(job: &mut Job<'_>, partitioner: &Partitioner<'_>) -> Result<Report> {
    route_beside(job, partitioner, &|| Box::new(Discard))
}

/// Sorts the records into partitions, and also gives them to another writer.
pub(super) fn route_beside(
    job: &mut Job<'_>,
    partitioner: &Partitioner<'_>,
    beside: &MakeWriter<'_>,
) -> Result<Report> {
    job.run(false, &|| partitioner.writer(beside()))
}

/// Converts each partition as an input of its own, and gives the warnings.
fn write_partitions(job: &Job<'_>, sorted: &Sorted, plan: &Plan<'_>, draft: &Draft) -> Result<Vec<String>> {
    let options = Options {
        // The records have passed the user's limits and the sampled checks, and may have grown since.
        rules: Rules { allow_nan: true, max_depth: usize::MAX, max_record_size: usize::MAX, ..job.options.rules },
        verify: if job.options.verify == Verify::Full { Verify::Full } else { Verify::Off },
        records: Records::None,
        cancel: job.options.cancel.clone(),
        ..Options::default()
    };
    let warnings = Mutex::new(Totals::default());
    let convert = |partition: Partition<'_>, threads| {
        let input = partition.input()?;
        let mut job = Job::on_engine(&input, &options, job.engine.clone(), threads)?;
        job.last_stages = PartStages { is_marked: sorted.is_marked, omitted: plan.omitted };
        let report = write(&mut job, &plan.format, &mut draft.parts(partition.path()))?;
        lock(&warnings).add(report.warnings);
        Ok(())
    };
    let total: u64 = sorted.partitions().map(Partition::size).sum();
    let is_large = |partition: &Partition<'_>| partition.size() > LARGE.min(total / job.threads as u64);
    sorted.partitions().filter(is_large).try_for_each(|partition| convert(partition, job.threads))?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(job.threads).stack_size(STACK_SIZE).build();
    pool.map_err(|error| Error::io("the worker threads", io::Error::other(error)))?.install(|| {
        sorted
            .partitions()
            .filter(|partition| !is_large(partition))
            .par_bridge()
            .try_for_each(|partition| convert(partition, 1))
    })?;
    Ok(lock(&warnings).lines())
}

/// Reads the input again for the place of the first record that the parts cannot take. A stream may be gone by now.
pub(super) fn first_misfit(job: &Job<'_>, plan: &Plan<'_>) -> Option<Error> {
    let mut job = Job::on_engine(job.inputs.listing(), job.options, job.engine.clone(), job.threads).ok()?;
    job.last_stages = PartStages { is_marked: false, omitted: plan.omitted };
    let written = write(&mut job, &plan.format, Output::writer(io::sink()).destination());
    written.err().filter(|error| error.data().is_some())
}

/// The warnings of several runs. Those that end in `: count` are added up.
#[derive(Default)]
struct Totals(BTreeMap<String, Option<u64>>);

impl Totals {
    fn add(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            match warning.rsplit_once(": ").and_then(|(message, count)| Some((message, count.parse::<u64>().ok()?))) {
                Some((message, count)) => *self.0.entry(message.to_owned()).or_default().get_or_insert(0) += count,
                None => _ = self.0.insert(warning, None),
            }
        }
    }

    fn lines(&self) -> Vec<String> {
        let line = |(message, count): (&String, &Option<u64>)| {
            count.map_or(message.clone(), |count| format!("{message}: {count}"))
        };
        self.0.iter().map(line).collect()
    }
}
