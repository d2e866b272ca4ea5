//! Joins the stages: cuts input into windows, runs them on all cores, and keeps their order.

mod batches;
pub(crate) mod cat;
mod crew;
mod folder;
#[cfg(feature = "arrow")]
mod folder_table;
mod ion_input;
mod job;
mod merge;
mod options;
mod ordered_map;
mod other_format;
mod record_iter;
mod rejects;
mod splits;
mod splitter;
mod streamer;
#[cfg(feature = "arrow")]
mod table;
#[cfg(all(feature = "arrow", feature = "cli"))]
pub(crate) mod table_plan;
#[cfg(test)]
mod tests;
mod worker;
mod wrapper;

use std::io::{self, Write};

use job::{Discard, Job};
pub use options::{Format, Options, Recover, Reject, Report, Verify};
pub use record_iter::RecordIter;
pub use splits::*;
pub use splitter::Splitter;
pub use streamer::RecordStreamer;
#[cfg(feature = "arrow")]
pub use table::*;

use crate::clock::CpuTimes;
use crate::error::Result;
use crate::format::NdjsonFile;
use crate::format::ion::{IonFile, IonOptions, Target};
pub use crate::frame::{AddedField, DocumentPath, Records};
use crate::sink::{Codec, Compressed, Destination, JsonArray, Output, Placed};
use crate::source::{ByteSource, Listing};

/// Converts every record of `source`, and commits `output` if all went well.
///
/// ```
/// use tapemill::sink::Output;
/// use tapemill::{Format, Options};
///
/// let json = br#"[{"id": 1}, {"id": 2}]"#.to_vec();
/// let mut lines = Vec::new();
/// let format = Format::Ndjson { zstd: false };
/// let report = tapemill::convert(&json, Output::memory(&mut lines), &format, &Options::default())?;
/// assert_eq!((report.records, &lines[..]), (2, &b"{\"id\":1}\n{\"id\":2}\n"[..]));
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn convert(source: &dyn ByteSource, mut output: Output<'_>, format: &Format, options: &Options) -> Result<Report> {
    let started = CpuTimes::now();
    let report = convert_uncommitted(source, &mut output, format, options)?;
    output.commit().map(|()| Report { times: started.elapsed(), ..report })
}

/// Like [`convert`], but leaves [`Output::commit`] to a caller who has more that must succeed first.
pub fn convert_uncommitted(
    source: &dyn ByteSource,
    output: &mut Output<'_>,
    format: &Format,
    options: &Options,
) -> Result<Report> {
    let (started, listing) = (CpuTimes::now(), Listing::to_read(source)?);
    output.check_apart_from(&listing.inputs)?;
    if let Some(draft) = output.as_draft() {
        let report = folder::write_folder(listing, draft, format, options)?;
        return Ok(Report { times: started.elapsed(), ..report });
    }
    let mut job = Job::new(&listing, options)?;
    output.expect_threads(job.threads);
    let mut counted = Counted { destination: output.destination(), bytes: 0 };
    let report = write(&mut job, format, &mut counted)?;
    Ok(Report { bytes_out: counted.bytes, times: started.elapsed(), ..report })
}

fn write(job: &mut Job<'_>, format: &Format, to: &mut dyn Destination) -> Result<Report> {
    let threads = job.threads;
    match format {
        Format::Ion(ion) => write_ion(job, Target::file(to), *ion, ion.window()),
        Format::Ndjson { zstd } => {
            let file = NdjsonFile::new(to, *zstd);
            job.run(false, &|| file.writer())
        }
        Format::Json { zstd: false } => write(job, &Format::Ndjson { zstd: false }, &mut JsonArray::new(to)),
        Format::Json { zstd: true } => {
            write(job, &Format::Json { zstd: false }, &mut Compressed::new(to, Codec::Zstd, threads))
        }
        Format::Gzip(inner) => write(job, inner, &mut Compressed::new(to, Codec::Gzip, threads)),
        #[cfg(feature = "arrow")]
        Format::Parquet(table) => table::write_parquet(job, table, to),
        #[cfg(feature = "arrow")]
        Format::Arrow(table) => table::write_arrow(job, table, false, to),
        #[cfg(feature = "arrow")]
        Format::ArrowStream(table) => table::write_arrow(job, table, true, to),
    }
}

/// Checks the syntax, UTF-8 and limits of every record of `source`, without decoding its values, and writes nothing.
///
/// ```
/// let error = tapemill::validate(&b"{}\n{\"a\":tru}".to_vec(), &Default::default()).unwrap_err();
/// assert_eq!(error.data().map(|place| (place.line, place.column)), Some((2, 6)));
/// ```
pub fn validate(source: &dyn ByteSource, options: &Options) -> Result<Report> {
    Job::new(source, options)?.run(false, &|| Box::new(Discard))
}

fn write_ion(job: &mut Job<'_>, target: Target<'_>, ion: IonOptions, window: Option<usize>) -> Result<Report> {
    window.into_iter().for_each(|window| job.set_window(window));
    // Each worker would open a stream.
    job.has_spare_workers = matches!(target, Target::File(_));
    let file = IonFile::new(target, ion, job.engine.clone(), job.options.verify == Verify::Full)?;
    let mut report = job.run(false, &|| file.writer())?;
    report.warnings.extend(ion.warning());
    Ok(report)
}

/// Counts the bytes that a format writes.
struct Counted<'a> {
    destination: &'a mut dyn Destination,
    bytes: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.destination.write(bytes).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.destination.flush()
    }
}

impl Destination for Counted<'_> {
    fn name(&self) -> &str {
        self.destination.name()
    }

    fn part_size(&self) -> Option<u64> {
        self.destination.part_size()
    }

    #[cfg(feature = "arrow")]
    fn can_restart(&self) -> bool {
        self.destination.can_restart()
    }

    #[cfg(feature = "arrow")]
    fn restart(&mut self) -> io::Result<Box<dyn io::Read>> {
        self.bytes = 0;
        self.destination.restart()
    }

    fn place(&mut self, slices: &[&[u8]]) -> Result<Placed> {
        self.bytes += slices.iter().map(|slice| slice.len() as u64).sum::<u64>();
        self.destination.place(slices)
    }

    fn end_file(&mut self, records: u64) -> io::Result<()> {
        self.destination.end_file(records)
    }
}
