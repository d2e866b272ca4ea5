//! A table whose columns are settled, and whose rows can then be streamed any number of times.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::job::Job;
use super::options::OnProgress;
use super::table::{may_guess, prepare, with_guess, with_warnings};
use super::{Options, Report, TableOptions};
use crate::KeyPath;
use crate::error::{Error, Result, printable};
use crate::format::arrow::views::ArrayTypes;
use crate::format::arrow::{BatchSender, Keeper, Layout, SendBatch};
use crate::option_names::SELECT;
use crate::sequencer::lock;
use crate::source::ByteSource;

/// Which rows are kept from the first reading, so that a second is not needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// For a reader that may want only some rows or columns.
    Nothing,
    /// All, if they are few. The reader may be one that streams.
    Few,
    /// For a reader that will hold them all anyway.
    All,
}

/// The most bytes of batches that are few.
const MOST_KEPT: usize = 256 << 20;
/// The same for a stream, where nothing foretells that they will be too many.
const MOST_KEPT_OF_A_STREAM: usize = 64 << 20;

pub(crate) struct TablePlan {
    layout: Arc<Layout>,
    pub schema: SchemaRef,
    /// Of the reading that settled the columns, unless they were pinned.
    pub inference: Option<Report>,
    objects_only: bool,
    window: usize,
    /// All rows, until a stream takes them.
    kept: Mutex<Option<Vec<RecordBatch>>>,
}

impl TablePlan {
    /// Reads all records, unless the schema is pinned.
    pub fn new(
        source: &dyn ByteSource,
        table: &TableOptions,
        options: &Options,
        keep: Keep,
        types: ArrayTypes,
    ) -> Result<Self> {
        let allowance = Arc::new(AtomicUsize::new(0));
        let options =
            Options { progress: Some(allowing(keep, allowance.clone(), options.progress.clone())), ..options.clone() };
        let mut job = Job::new(source, &options)?;
        let tries = keep != Keep::Nothing && may_guess(&job, table);
        let guessed = if tries {
            with_guess(&mut job, |job, _, layout| read_all(job, Keeper::new(layout, types, &allowance)))?
        } else {
            None
        };
        let (layout, report, kept) = match guessed.flatten() {
            Some((layout, report, batches)) => (layout, Some(report), Some(batches)),
            None => prepare(&mut job, table).map(|(layout, report)| (layout, report, None))?,
        };
        Ok(Self {
            schema: types.schema(&layout.arrow()),
            inference: report.map(|report| with_warnings(report, &layout)),
            layout,
            objects_only: job.objects_only,
            window: job.window(),
            kept: Mutex::new(kept),
        })
    }

    /// Sends the rows in order, with the `columns` at these places or else all. `options` are those of [`Self::new`],
    /// perhaps with a lower limit.
    pub fn stream(
        &self,
        source: &dyn ByteSource,
        options: &Options,
        columns: Option<&[usize]>,
        send: &SendBatch<'_>,
    ) -> Result<Report> {
        let Some(columns) = columns else { return self.stream_whole(source, options, send) };
        let schema = Arc::new(self.schema.project(columns).map_err(|error| Error::Usage(error.to_string()))?);
        // A second selection cannot be added to the user's, and after flattening a key may name more than its column.
        let can_select = options.select.is_none() && options.flatten.is_none();
        let Some((layout, keys)) = self.layout.with_columns(columns).filter(|_| can_select).transpose()? else {
            return self.stream_whole(source, options, &|batch| batch.project(columns).is_ok_and(send));
        };
        let paths: Vec<_> = keys.iter().map(|key| KeyPath::new([key]).to_string()).collect();
        let options = Options { select: Some(paths.join(",").parse()?), ..options.clone() };
        let mut report = self.fill(source, &options, &Arc::new(layout), &schema, send)?;
        let ours: Vec<_> = paths.iter().map(|path| printable(&SELECT.with_phrase(path))).collect();
        report.warnings.retain(|warning| !ours.iter().any(|selected| warning.starts_with(selected)));
        Ok(report)
    }

    fn stream_whole(&self, source: &dyn ByteSource, options: &Options, send: &SendBatch<'_>) -> Result<Report> {
        let report = self.inference.as_ref().filter(|report| options.limit.is_none_or(|limit| limit >= report.records));
        match report.and_then(|report| Some((report, lock(&self.kept).take()?))) {
            Some((report, batches)) => batches.into_iter().all(send).then(|| report.clone()).ok_or(Error::Cancelled),
            None => self.fill(source, options, &self.layout, &self.schema, send),
        }
    }

    fn fill(
        &self,
        source: &dyn ByteSource,
        options: &Options,
        layout: &Arc<Layout>,
        schema: &SchemaRef,
        send: &SendBatch<'_>,
    ) -> Result<Report> {
        let mut job = Job::new(source, options)?;
        job.objects_only = self.objects_only;
        job.set_window(self.window);
        // Inference has made a copy of any stream, which can serve again. But only a last pass gives out rejects.
        let again =
            self.inference.is_some() && options.recover.as_ref().is_none_or(|recover| recover.on_reject.is_none());
        let report = job.run(again, &|| Box::new(BatchSender::new(layout.clone(), schema.clone(), send)))?;
        Ok(with_warnings(report, &self.layout))
    }
}

/// Progress that also sets how many bytes may be kept by now, in proportion to the input that has been read.
fn allowing(keep: Keep, allowance: Arc<AtomicUsize>, progress: Option<Arc<OnProgress>>) -> Arc<OnProgress> {
    Arc::new(move |done, total| {
        let share = |total: u64| (MOST_KEPT as f64 * (done as f64 / total as f64).min(1.0)) as usize;
        let bytes = if keep == Keep::All { usize::MAX } else { total.map_or(MOST_KEPT_OF_A_STREAM, share) };
        allowance.store(bytes, Ordering::SeqCst);
        progress.iter().for_each(|progress| progress(done, total));
    })
}

type Kept = (Arc<Layout>, Report, Vec<RecordBatch>);

/// Reads all rows into memory. Gives up as soon as those so far foretell too many.
fn read_all(job: &mut Job<'_>, keeper: Keeper<'_>) -> Result<Option<Kept>> {
    let report = job.run(true, &|| Box::new(keeper.writer()))?;
    Ok(keeper.finish()?.map(|(layout, batches)| (layout, report, batches)))
}
