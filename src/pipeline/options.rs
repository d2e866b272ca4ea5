//! What a job is told, and what it reports.

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::error::Result;
use crate::format::ion::IonOptions;
use crate::frame::{AddedField, LineDetector, Records};
use crate::index::Backend;
use crate::tape::Rules;
use crate::transform::Stage;
use crate::transform::hints::Hints;
use crate::transform::{Filter, Flatten, Jolt, Selection, Unwrap};

/// How input is read, checked and transformed. Start from the default: `Options { threads: 2, ..Options::default() }`.
#[derive(Clone, Default)]
pub struct Options {
    /// What runs stage one.
    pub backend: Backend,
    /// The number of workers; 0 is one for each core.
    pub threads: usize,
    /// How much is cross-checked against the scalar reference.
    pub verify: Verify,
    /// Limits, and departures from RFC 8259.
    pub rules: Rules,
    /// Which values are records.
    pub records: Records,
    /// What each record gets after its own fields, in this order and before any transform.
    pub added_fields: Vec<AddedField>,
    /// Keep the first document, without its records, for [`Report::envelope`].
    pub envelope: bool,
    /// Whether input is line-delimited. `None` goes by each input's name and first lines.
    pub ndjson: Option<bool>,
    /// Get past damage.
    pub recover: Option<Recover>,
    /// The first step for each record.
    pub unwrap: Option<Unwrap>,
    /// The second step.
    pub jolt: Option<Jolt>,
    /// The third step.
    pub flatten: Option<Flatten>,
    /// The fourth step.
    pub hints: Option<Hints>,
    /// Tests that a record must all pass after those steps.
    pub filters: Vec<Filter>,
    /// What to keep of a record that passes.
    pub select: Option<Selection>,
    /// Stop reading after this many records have been written. A fault after them is no error.
    pub limit: Option<u64>,
    /// Which strings a table takes for dates and times.
    #[cfg(feature = "arrow")]
    pub times: crate::format::arrow::Times,
    /// Called after each window with the stored bytes read in this pass, and their total if it is known.
    pub progress: Option<Arc<OnProgress>>,
    /// Another thread may set this to make the job fail at its next window, or while it waits for a pipe.
    pub cancel: Option<Arc<AtomicBool>>,
}

impl Options {
    /// Whether a record on the tape may differ from its text in the input.
    pub(super) fn changes_records(&self) -> bool {
        self.has_stages()
            || self.select.is_some()
            || !self.added_fields.is_empty()
            || matches!(self.records, Records::Members { .. })
    }

    pub(super) fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        NonZero::new(self.threads).map_or_else(cores, NonZero::get).min(1024)
    }

    pub(super) fn line_detector(&self) -> LineDetector {
        LineDetector { stated: self.ndjson, rules: self.rules }
    }

    pub(super) fn has_stages(&self) -> bool {
        self.unwrap.is_some() || self.jolt.is_some() || self.flatten.is_some() || self.hints.is_some()
    }

    /// One worker's transforms, in order.
    pub(super) fn stages(&self) -> Result<Vec<Box<dyn Stage + '_>>> {
        let flatten = self.flatten.as_ref();
        let flatten_alone = || flatten.map(|flatten| flatten.stage(!self.filters.is_empty() || self.select.is_some()));
        let hints = self.hints.as_ref().map(|hints| hints.stage(flatten, self.backend, self.rules)).transpose()?;
        let unwrap = self.unwrap.map(|unwrap| unwrap.stage(self.rules) as Box<dyn Stage + '_>);
        Ok(unwrap.into_iter().chain(self.jolt.iter().map(Jolt::stage)).chain(hints.or_else(flatten_alone)).collect())
    }
}

pub(super) type OnProgress = dyn Fn(u64, Option<u64>) + Send + Sync;

/// How much of a run is cross-checked. A difference stops the run with [`Error::Mismatch`](crate::Error).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Verify {
    /// For the start of the run and a rotating part of every window, the scalar reference repeats the parsing, and Ion
    /// output is decoded again and compared.
    #[default]
    Sample,
    /// The same for all input. Whole Ion chunks, Parquet pages and the batches of Arrow files are read back too.
    Full,
    /// Nothing but syntax errors.
    Off,
}

/// How damage is dealt with. A bad line of line-delimited input is set aside; other input ends at its damage, and a
/// compressed stream where it is cut short. A run that meets damage and finds no sound record fails, unless it reads a
/// [`Split`](crate::source::Split).
#[derive(Clone, Default)]
pub struct Recover {
    /// Fail when more pieces than this have been set aside.
    pub max_errors: Option<u64>,
    /// Gets each piece that is set aside, in input order.
    pub on_reject: Option<Arc<OnReject>>,
}

type OnReject = dyn Fn(&Reject<'_>) -> io::Result<()> + Send + Sync;

/// A piece of input that was set aside: a bad line, a record that a transform failed on or that a table has no row
/// for, or the broken record at which an input was cut off. It prints as one line of JSON.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Reject<'a> {
    /// The input's name.
    pub file: &'a str,
    /// The line on which the piece starts, from 1.
    pub line: u64,
    /// The piece's byte offset, from 0.
    pub offset: u64,
    /// What is wrong.
    pub cause: &'a str,
    /// The piece. That of a broken record ends with the line of its fault, or 1 KiB after the fault.
    /// A line that is far over the record size limit is cut at that limit, and `cause` says so.
    pub raw: &'a [u8],
}

/// An output format, with its settings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Format {
    /// Aligned binary Ion with a sparse index.
    Ion(IonOptions),
    /// One line of JSON for each record.
    Ndjson {
        /// Compress the output.
        zstd: bool,
    },
    /// One JSON array of all records.
    Json {
        /// Compress the output.
        zstd: bool,
    },
    /// Another format inside gzip.
    Gzip(Box<Format>),
    /// A Parquet file.
    #[cfg(feature = "arrow")]
    Parquet(super::TableOptions),
    /// An Arrow IPC file.
    #[cfg(feature = "arrow")]
    Arrow(super::TableOptions),
    /// An Arrow IPC stream, which has no footer and can be read from a pipe.
    #[cfg(feature = "arrow")]
    ArrowStream(super::TableOptions),
}

#[cfg(feature = "arrow")]
impl Format {
    pub(super) fn table(&self) -> Option<&super::TableOptions> {
        match self {
            Self::Parquet(table) | Self::Arrow(table) | Self::ArrowStream(table) => Some(table),
            Self::Gzip(inner) => inner.table(),
            _ => None,
        }
    }
}

impl Default for Format {
    fn default() -> Self {
        Self::Ion(IonOptions::default())
    }
}

/// What a job did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The records that were written.
    pub records: u64,
    /// The sound records that were read, whether or not they passed the filters.
    pub records_read: u64,
    /// The lines and records that were set aside.
    pub rejected: u64,
    /// Whether an input was cut off at its damage.
    pub truncated: bool,
    /// The bytes of JSON, after decompression and decoding, and those of the Ion chunks that were read.
    pub bytes_in: u64,
    /// The bytes of JSON from the start of each broken record at which an input was cut off, to that input's end.
    pub bytes_dropped: u64,
    /// The chunks of Ion input that the index could not rule out.
    pub chunks_read: u64,
    /// The chunks of Ion input, as far as it was read.
    pub chunks_total: u64,
    /// The bytes written.
    pub bytes_out: u64,
    /// The backend that ran.
    pub backend: Backend,
    /// The bytes of JSON that the scalar reference also read.
    pub verified_bytes: u64,
    /// What may not be as the user meant.
    pub warnings: Vec<String>,
    /// What the job was asked to choose, and chose: the records, under [`Records::Auto`].
    pub notes: Vec<String>,
    /// The first document without its records, as JSON, if it was asked for. `null` if the records have none around
    /// them.
    pub envelope: Option<String>,
    pub(crate) times: crate::clock::CpuTimes,
}

impl Report {
    /// The CPU time that the process took during the job, on all threads and in the kernel too.
    pub fn cpu_seconds(&self) -> f64 {
        self.times.all
    }

    /// The CPU time of the steps that only one thread can be in. No number of cores makes the job shorter than this.
    pub fn ordered_seconds(&self) -> f64 {
        self.times.ordered
    }
}

impl std::fmt::Display for Reject<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use base64::Engine;

        use crate::tape::escape::quoted;
        let Self { file, line, offset, cause, raw } = self;
        write!(f, r#"{{"file":{},"line":{line},"offset":{offset},"cause":{},"#, quoted(file), quoted(cause))?;
        match str::from_utf8(raw) {
            Ok(text) => write!(f, r#""raw":{}}}"#, quoted(text)),
            Err(_) => write!(f, r#""raw_base64":"{}"}}"#, base64::prelude::BASE64_STANDARD.encode(raw)),
        }
    }
}
