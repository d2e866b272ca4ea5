//! `cat`: a conversion to NDJSON that takes only Ion.

use super::job::Job;
use super::{Format, Options, Report, Verify, write};
use crate::error::Result;
use crate::sink::Output;
use crate::source::ByteSource;
use crate::tape::Rules;
use crate::transform::{Filter, Selection};

/// One chunk of the usual size fills this window, whose text then stays in cache.
const WINDOW: usize = 2 << 20;

/// What [`cat`] prints, and how. Start from the default: `CatOptions { threads: 2, ..CatOptions::default() }`.
#[derive(Debug, Clone, Default)]
pub struct CatOptions {
    /// Tests that a record must all pass.
    pub filters: Vec<Filter>,
    /// What to print of a record that passes.
    pub select: Option<Selection>,
    /// Stop reading after this many records have been printed.
    pub limit: Option<u64>,
    /// The number of workers; 0 is one for each core.
    pub threads: usize,
}

/// What [`cat`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CatReport {
    /// The records that were printed.
    pub records: u64,
    /// The chunks that the index could not rule out.
    pub chunks_read: u64,
    /// The chunks of all files, as far as they were read.
    pub chunks_total: u64,
    /// What a user should be told.
    pub warnings: Vec<String>,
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
    let CatOptions { filters, select, limit, threads } = options.clone();
    // The records were held to limits when they were stored.
    let rules = Rules { max_depth: usize::MAX, max_record_size: usize::MAX, ..Rules::default() };
    let options = Options { filters, select, limit, threads, rules, verify: Verify::Off, ..Options::default() };
    let mut job = Job::new(source, &options)?;
    job.ion_only = true;
    job.set_window(WINDOW);
    output.check_apart_from(job.inputs.list())?;
    let Report { records, chunks_read, chunks_total, warnings, .. } =
        write(&mut job, &Format::Ndjson { zstd: false }, output.destination())?;
    output.commit().map(|()| CatReport { records, chunks_read, chunks_total, warnings })
}
