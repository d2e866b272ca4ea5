//! Schema inference and table output, as passes of the pipeline.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::job::{Job, STACK_SIZE, WINDOW};
use super::{Options, Report, Verify};
use crate::error::{Error, Fault, Result};
use crate::format::Writer;
use crate::format::arrow::{
    BatchSender, Compression, Inference, Inferred, IpcOutput, Layout, Origin, ParquetOutput, Schema,
};
use crate::format::arrow::{Profiling, Summary};
use crate::sink::Destination;
use crate::source::ByteSource;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// Smaller windows would give pages that are mostly their headers.
const LEAST_WINDOW: u64 = 64 << 10;

/// How a table is written.
#[derive(Debug, Clone, Default)]
pub struct TableOptions {
    /// The schema that every record must fit. Without one, it is inferred from them all.
    pub schema: Option<Schema>,
    /// How the file is compressed inside.
    pub compression: Compression,
    /// Write only the types, names and encodings that Spark 3, Trino, Athena, Impala and Hugging Face datasets take.
    /// No value is lost: some become text.
    pub portable: bool,
    /// The bytes, before compression, at which a Parquet row group ends. By default that is 64 MiB, and more in a file
    /// whose footer grows large.
    pub row_group_size: Option<u64>,
}

/// Infers the schema of every record of `source`.
///
/// ```
/// let json = br#"{"ms": 3} {"ms": 2.75, "error": "disk full"}"#.to_vec();
/// let (schema, report) = tapemill::infer_schema(&json, &Default::default())?;
/// assert_eq!((schema.to_string().as_str(), report.records), ("ms: float64\nerror: string\n", 2));
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn infer_schema(source: &dyn ByteSource, options: &Options) -> Result<(Schema, Report)> {
    let (mut job, inference) = (Job::new(source, options)?, Inference::of_all(options.times));
    choose_rows(&mut job, None)?;
    let report = job.run(false, &|| Box::new(inference.writer()))?;
    let schema = inference.finish().schema;
    let report = with_unwrap_advice(report, &schema, options);
    Ok((schema, report))
}

/// Takes a first look at every record of `source`. It reads them twice: for the schema, and then for each column's values.
///
/// ```
/// let json = br#"{"ms": 3} {"ms": 2.75, "error": "disk full"}"#.to_vec();
/// let (summary, _) = tapemill::summarize(&json, &Default::default())?;
/// let table = r#"2 records
///
/// path   type     filled  range         example
/// ms     float64    100%  2.75 to 3     3
/// error  string      50%  9 characters  "disk full"
/// "#;
/// assert_eq!(summary.to_string(), table);
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn summarize(source: &dyn ByteSource, options: &Options) -> Result<(Summary, Report)> {
    let mut job = Job::new(source, options)?;
    choose_rows(&mut job, None)?;
    let schema = infer(&mut job, Inference::of_all(options.times))?.0.schema;
    let profiling = Profiling::new(&schema);
    let mut report = with_unwrap_advice(job.run(false, &|| Box::new(profiling.writer()))?, &schema, options);
    let summary = profiling.finish();
    report.warnings.extend(summary.parse_advice());
    Ok((summary, report))
}

fn with_unwrap_advice(mut report: Report, schema: &Schema, options: &Options) -> Report {
    report.warnings.extend(schema.unwrap_advice().filter(|_| options.unwrap.is_none()));
    report
}

/// Streams the records of a source as Arrow record batches, in order.
///
/// Workers read ahead in the background by a bounded amount, and stop when this is dropped. A failure is the last
/// item: an [`ArrowError::ExternalError`] that holds an [`Error`].
///
/// ```
/// use tapemill::RecordBatches;
///
/// let json = br#"{"id": 1, "tags": ["a"]} {"id": 2}"#.to_vec();
/// let batches: Vec<_> = RecordBatches::new(json, None, Default::default())?.collect::<Result<_, _>>()?;
/// assert_eq!((batches[0].num_rows(), batches[0].num_columns()), (2, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RecordBatches {
    schema: SchemaRef,
    batches: Receiver<RecordBatch>,
    reading: Option<JoinHandle<Result<Report>>>,
    report: Option<Report>,
}

impl RecordBatches {
    /// Starts reading. Without a `schema`, this first reads all of `source` to infer one.
    pub fn new(source: impl ByteSource + 'static, schema: Option<Schema>, options: Options) -> Result<Self> {
        let ((schema_sender, schemas), (sender, batches)) = (sync_channel(1), sync_channel(1));
        let read = move || {
            let mut job = Job::new(&source, &options)?;
            let (layout, _) = prepare(&mut job, &TableOptions { schema, ..TableOptions::default() })?;
            let schema = layout.arrow();
            // `new` is waiting for this, so it cannot fail.
            let _ = schema_sender.send(schema.clone());
            let send = |batch| sender.send(batch).is_ok();
            let report = job.run(false, &|| Box::new(BatchSender::new(layout.clone(), schema.clone(), &send)))?;
            Ok(with_warnings(report, &layout))
        };
        let reading = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(read);
        let reading = reading.map_err(|error| Error::io("the reading thread", error))?;
        match schemas.recv() {
            Ok(schema) => Ok(Self { schema, batches, reading: Some(reading), report: None }),
            Err(closed) => Err(join(reading).err().unwrap_or_else(|| Error::Backend(closed.to_string()))),
        }
    }

    /// Counts and warnings, once every batch has been read without an error.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }
}

impl Iterator for RecordBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Ok(batch) = self.batches.recv() {
            return Some(Ok(batch));
        }
        let ended = join(self.reading.take()?).map(|report| self.report = Some(report));
        ended.err().map(|error| Err(ArrowError::ExternalError(Box::new(error))))
    }
}

impl RecordBatchReader for RecordBatches {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

fn join(reading: JoinHandle<Result<Report>>) -> Result<Report> {
    reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(super) fn write_parquet(job: &mut Job<'_>, table: &TableOptions, to: &mut dyn Destination) -> Result<Report> {
    write(job, table, to, |job, again, layout, to| {
        if let Some(size) = table.row_group_size {
            // A row group is made of whole windows.
            job.narrow_window((size / 4).clamp(LEAST_WINDOW, 1 << 30) as usize);
        }
        let verifies = job.options.verify == Verify::Full;
        let output = ParquetOutput::new(layout, table.compression, table.row_group_size, verifies, job.threads, to)?;
        let mut report = with_warnings(job.run(again, &|| Box::new(output.writer()))?, &output.layout());
        report.warnings.extend(output.layout().refusal());
        Ok(report)
    })
}

pub(super) fn write_arrow(
    job: &mut Job<'_>,
    table: &TableOptions,
    is_stream: bool,
    to: &mut dyn Destination,
) -> Result<Report> {
    let options = IpcOutput::options(table.compression)?;
    write(job, table, to, |job, again, layout, to| {
        let output = IpcOutput::new(layout, options.clone(), is_stream, job.options.verify == Verify::Full, to)?;
        let report = job.run(again, &|| Box::new(output.writer()))?;
        Ok(with_warnings(report, &*output.finish(job.threads, &job.inputs.cancel)?))
    })
}

/// Runs `pass` with the schema of every record, in one reading where the output can be taken back and a guess holds.
fn write(
    job: &mut Job<'_>,
    table: &TableOptions,
    to: &mut dyn Destination,
    pass: impl Fn(&mut Job<'_>, bool, Arc<Layout>, &mut dyn Destination) -> Result<Report>,
) -> Result<Report> {
    if to.can_restart() && may_guess(job, table) {
        if let Some(report) = with_guess(job, |job, again, layout| pass(job, again, layout, to))? {
            return Ok(report);
        }
        to.restart().map_err(|error| Error::io(to.name(), error))?;
    }
    let (layout, _) = prepare(job, table)?;
    pass(job, false, layout, to)
}

/// Rejects cannot be taken back, and portable types hide what a guess goes by.
pub(super) fn may_guess(job: &Job<'_>, table: &TableOptions) -> bool {
    table.schema.is_none() && !table.portable && job.options.recover.is_none()
}

/// Runs `pass` with the schema of the first records, which is usually that of them all. Gives `None` at the first record
/// that shows otherwise.
pub(super) fn with_guess<T>(
    job: &mut Job<'_>,
    pass: impl FnOnce(&mut Job<'_>, bool, Arc<Layout>) -> Result<T>,
) -> Result<Option<T>> {
    let (Inferred { schema, origin, .. }, _) = infer(job, Inference::of_sample(job.options.times))?;
    let is_guess = origin == Origin::Guessed;
    match Layout::new(&schema, origin, job.options.times, false)
        .and_then(|layout| pass(job, is_guess, Arc::new(layout)))
    {
        Err(Error::Unfit(_) | Error::TooLarge(_)) if is_guess => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn with_warnings(mut report: Report, layout: &Layout) -> Report {
    report.warnings.extend(layout.warnings());
    report
}

/// Gets `job` ready to fill columns, with a pass of inference unless the schema is pinned. The report is that pass's.
pub(super) fn prepare(job: &mut Job<'_>, table: &TableOptions) -> Result<(Arc<Layout>, Option<Report>)> {
    let (pinned, times) = (table.schema.as_ref(), job.options.times);
    choose_rows(job, pinned)?;
    if let Some(schema) = pinned {
        let layout = Layout::new(schema, Origin::Pinned, times, table.portable)?;
        job.set_window(window_for(layout.columns()));
        return Ok((Arc::new(layout), None));
    }
    let (found, report) = infer(job, Inference::of_all(times))?;
    Ok((Arc::new(Layout::new(&found.schema, found.origin, times, table.portable)?), Some(report)))
}

/// Under `--recover`, a stray value among objects is set aside, so that it does not turn the table into one column.
pub(super) fn choose_rows(job: &mut Job<'_>, pinned: Option<&Schema>) -> Result<()> {
    job.objects_only = match pinned {
        _ if job.options.recover.is_none() => false,
        // The one column `value` holds whole records, which need not be objects.
        Some(schema) => !matches!(&schema.to_arrow().fields()[..], [only] if only.name() == "value"),
        None => starts_with_object(job)?,
    };
    Ok(())
}

/// Reads as far as the first record. A fault in the data is left for the real pass to report.
fn starts_with_object(job: &mut Job<'_>) -> Result<bool> {
    let (first, threads) = (OnceLock::new(), std::mem::replace(&mut job.threads, 1));
    let read = job.run(true, &|| Box::new(FirstRecord(&first)));
    job.threads = threads;
    match read {
        Err(error) if matches!(error, Error::Mismatch(_)) || error.data().is_none() => Err(error),
        _ => Ok(first.get() == Some(&true)),
    }
}

/// Notes whether the first record is an object.
struct FirstRecord<'a>(&'a OnceLock<bool>);

impl Writer for FirstRecord<'_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        if let Some(entry) = tape.buffer.entries.first() {
            self.0.get_or_init(|| tape.starts_object(entry));
        }
        Ok(())
    }

    fn takes_fragments(&self) -> bool {
        true
    }

    /// A lone worker never reads a window again.
    fn discard(&mut self) {}

    fn commit(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        self.0.get().is_some()
    }
}

/// Also sets the windows for writing. They go by the first records, as later ones may not have been read.
fn infer(job: &mut Job<'_>, inference: Inference) -> Result<(Inferred, Report)> {
    job.set_window(WINDOW);
    let report = job.run(true, &|| Box::new(inference.writer()))?;
    let inferred = inference.finish();
    job.set_window(window_for(inferred.sample_paths));
    Ok((inferred, report))
}

/// A window size that gives each column enough values to be worth its page.
fn window_for(columns: usize) -> usize {
    (columns * 16384).clamp(4 << 20, 16 << 20)
}
