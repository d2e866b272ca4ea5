//! The flags that say how JSON is read, which `convert`, `validate` and `schema` share.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use clap::ValueEnum;

use super::added_args::AddedArgs;
use super::inputs::InputArgs;
use super::outputs::{real_file, real_path};
use super::report::{Progress, ReportArgs};
use super::settings::{self, Setting};
use super::transform_args::TransformArgs;
use super::usage;
use crate::hints::Hints;
use crate::option_names::{ENVELOPE, MAX_DEPTH, MAX_RECORD_SIZE};
use crate::sink::Output;
use crate::source::ByteSource;
use crate::{Backend, DocumentPath, Error, KeyPath, Options, Records, Recover, Report, Result, Rules, Verify};

#[derive(clap::Args)]
pub struct ReadArgs {
    #[command(flatten)]
    pub inputs: InputArgs,

    /// Which values are records: the elements of the array at a PATH such as data.items or hosts.?.samples,
    /// `auto` to look for one, or `none` for each top-level value. By default, top-level values, and the elements of a top-level array of objects
    #[arg(long, value_name = "PATH|auto|none", value_parser = records, help_heading = "Records", group = "framing")]
    records: Option<Records>,
    /// Short for --records Records
    #[arg(long, help_heading = "Records", group = "framing")]
    cloudtrail: bool,
    /// Each member of the object at PATH is a record, with its key as a first field. `.` is the whole document
    #[arg(long, value_name = "PATH", help_heading = "Records", group = "framing")]
    members: Option<DocumentPath>,
    /// The name of the field that holds a member's key [default: key]
    #[arg(long, value_name = "NAME", requires = "members", conflicts_with_all = ["records", "cloudtrail"], help_heading = "Records")]
    key_name: Option<String>,
    #[command(flatten)]
    added: AddedArgs,
    /// Write the first document, without its records, to FILE
    #[arg(long, value_name = "FILE", help_heading = "Records")]
    envelope: Option<PathBuf>,

    /// Set bad lines aside, and in other input keep the records before the damage
    #[arg(long, help_heading = "Damage")]
    recover: bool,
    /// Write what is set aside to FILE, as lines of JSON
    #[arg(long, value_name = "FILE", requires = "recover", help_heading = "Damage")]
    rejects: Option<PathBuf>,
    /// Fail when more than N pieces are set aside
    #[arg(long, value_name = "N", requires = "recover", help_heading = "Damage")]
    max_errors: Option<u64>,
    /// Whether input is line-delimited [default: by its name and first lines]
    #[arg(long, value_name = "yes|no", hide_possible_values = true, help_heading = "Damage")]
    ndjson: Option<Answer>,
    /// Accept NaN, Infinity and -Infinity
    #[arg(long, help_heading = "Damage")]
    allow_nan: bool,
    /// Write U+FFFD for invalid UTF-8 and lone surrogates
    #[arg(long, help_heading = "Damage")]
    replace_invalid: bool,
    /// The deepest nesting in a record, up to 16,777,215
    #[arg(long, value_name = "N", default_value_t = Rules::default().max_depth, help_heading = "Damage")]
    max_depth: usize,
    /// The largest record, up to 3GiB
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = settings::size, help_heading = "Damage")]
    max_record_size: u64,

    #[command(flatten, next_help_heading = "Transforms")]
    transforms: TransformArgs,
    /// Drop values, change their types or keep them out of the index, by the rules in FILE
    #[arg(long, value_name = "FILE", help_heading = "Transforms")]
    hints: Option<Setting>,

    /// What runs stage one. The output is the same with each
    #[arg(long, default_value = "auto", help_heading = "Running")]
    backend: BackendName,
    /// The GPU to use, by its number in `tapemill backends`
    #[arg(long, value_name = "N", help_heading = "Running")]
    adapter: Option<usize>,
    /// The number of threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Running")]
    threads: Option<u16>,
    /// How much is cross-checked, by parsing it again with the scalar reference and reading the output back
    #[arg(long, default_value = "sample", help_heading = "Running")]
    verify: VerifyName,
    #[command(flatten, next_help_heading = "Running")]
    pub report: ReportArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Answer {
    Yes,
    No,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendName {
    Auto,
    Scalar,
    Avx2,
    Avx512,
    Neon,
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum VerifyName {
    Sample,
    Full,
    Off,
}

fn records(text: &str) -> Result<Records> {
    Ok(match text {
        "auto" => Records::Auto,
        "none" => Records::None,
        path => Records::Arrays(path.parse()?),
    })
}

impl ReadArgs {
    /// The options that the flags stand for, but for side files and progress.
    pub fn options(&self) -> Result<Options> {
        let backend = match (self.backend, self.adapter) {
            (BackendName::Gpu, adapter) => Backend::Gpu { adapter },
            (_, Some(_)) => return usage("--adapter needs --backend gpu"),
            (BackendName::Auto, _) => Backend::Auto,
            (BackendName::Scalar, _) => Backend::Scalar,
            (BackendName::Avx2, _) => Backend::Avx2,
            (BackendName::Avx512, _) => Backend::Avx512,
            (BackendName::Neon, _) => Backend::Neon,
        };
        let cloudtrail = self.cloudtrail.then(|| Records::Path(KeyPath::new(["Records"])));
        let key_name = self.key_name.clone().unwrap_or_else(|| "key".to_owned());
        let members = self.members.clone().map(|path| Records::Members { path, key_name });
        let mut options = Options {
            backend,
            threads: self.threads.map_or(0, usize::from),
            verify: match self.verify {
                VerifyName::Sample => Verify::Sample,
                VerifyName::Full => Verify::Full,
                VerifyName::Off => Verify::Off,
            },
            rules: Rules {
                allow_nan: self.allow_nan,
                replace_invalid: self.replace_invalid,
                max_depth: self.max_depth,
                max_record_size: usize::try_from(self.max_record_size).unwrap_or(usize::MAX),
            },
            records: self.records.clone().or(cloudtrail).or(members).unwrap_or_default(),
            added_fields: self.added.0.clone(),
            envelope: self.envelope.is_some(),
            ndjson: self.ndjson.map(|answer| answer == Answer::Yes),
            recover: self.recover.then_some(Recover { max_errors: self.max_errors, on_reject: None }),
            hints: self.hints.as_ref().map(|path| settings::load(path, Hints::parse)).transpose()?,
            ..Options::default()
        };
        self.transforms.apply(&mut options)?;
        Ok(options)
    }

    /// Fails if `out` or a side file would replace another of them, or a file of settings.
    pub fn check_outputs(&self, out: Option<&Path>, schema: Option<&Setting>) -> Result<()> {
        let settings = self.hints.iter().chain(self.transforms.settings()).chain(schema);
        let mut taken: Vec<_> = settings.filter_map(Setting::file).filter_map(real_file).collect();
        for file in [out, self.envelope.as_deref(), self.rejects.as_deref()].into_iter().flatten().filter_map(real_file)
        {
            if taken.contains(&file) {
                let message = "OUT, --envelope and --rejects must be different files, and not those of --hints, --jolt or --schema";
                return usage(message);
            }
            taken.push(file);
        }
        Ok(())
    }

    /// Fails if a reader of the output `folder` would take a side file for records, or for one of the folder's own.
    pub fn check_side_files_outside(&self, folder: &Path) -> Result<()> {
        let Some(folder) = real_path(folder) else { return Ok(()) };
        for (flag, file) in [("--envelope", &self.envelope), ("--rejects", &self.rejects)] {
            let Some(file) = file.as_deref().and_then(real_file) else { continue };
            let Ok(inside) = file.strip_prefix(&folder).map(Path::to_string_lossy) else { continue };
            if !inside.starts_with(['_', '.']) || matches!(&*inside, "_SUCCESS" | "_INCOMPLETE" | "_common_metadata") {
                return usage(&format!(
                    "{flag} names a file in the output folder, where readers would take it for a part; \
                     put it elsewhere, or give it a name such as _{}.ndjson",
                    &flag[2..]
                ));
            }
        }
        Ok(())
    }

    /// Runs `job` on the inputs with a progress bar, then writes the side files and the report.
    pub fn run(&self, options: Options, job: impl FnOnce(&dyn ByteSource, &Options) -> Result<Report>) -> Result<()> {
        self.run_into(options, |source, options| Ok((job(source, options)?, None)))
    }

    /// As [`Self::run`], for a job with an output, which is committed last of all.
    pub fn run_into(&self, mut options: Options, job: impl Reading) -> Result<()> {
        self.check_outputs(None, None)?;
        let source = self.inputs.source()?;
        let progress = Progress::start(&self.report, &mut options);
        let done = self.with_side_files(&*source, options, job);
        let clocks = progress.finish();
        self.report.print(&done?.commit()?, clocks);
        Ok(())
    }

    /// Runs `job`, and writes what it set aside and the envelope where the flags say.
    pub fn with_side_files(
        &self,
        source: &dyn ByteSource,
        mut options: Options,
        job: impl Reading,
    ) -> Result<Uncommitted> {
        let open = |path: &Option<PathBuf>| path.as_ref().map(|path| self.inputs.side_output(path, source)).transpose();
        let (mut envelope, rejects) = (open(&self.envelope)?, Arc::new(Mutex::new(open(&self.rejects)?)));
        if let Some(recover) = options.recover.as_mut().filter(|_| self.rejects.is_some()) {
            let rejects = rejects.clone();
            recover.on_reject = Some(Arc::new(move |reject| {
                let mut rejects = rejects.lock().unwrap_or_else(PoisonError::into_inner);
                rejects.as_mut().map_or(Ok(()), |output| write_line(output, reject))
            }));
        }
        let (mut report, output) = job(source, &options)?;
        report.warnings.splice(..0, lowered_limits(options.rules));
        if let (Some(output), Some(json)) = (&mut envelope, &report.envelope) {
            write_line(output, json).map_err(|error| Error::io(ENVELOPE, error))?;
        }
        let rejects = rejects.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(Uncommitted { report, outputs: [rejects, envelope, output].into_iter().flatten().collect() })
    }
}

/// Reads a source, and gives the output that is left to commit.
pub trait Reading: FnOnce(&dyn ByteSource, &Options) -> Result<(Report, Option<Output<'static>>)> {}

impl<F: FnOnce(&dyn ByteSource, &Options) -> Result<(Report, Option<Output<'static>>)>> Reading for F {}

/// A run that has succeeded. If this is dropped, its outputs never appear.
#[derive(Default)]
pub struct Uncommitted {
    /// What the run did.
    pub report: Report,
    outputs: Vec<Output<'static>>,
}

impl From<Report> for Uncommitted {
    fn from(report: Report) -> Self {
        Self { report, outputs: Vec::new() }
    }
}

impl Uncommitted {
    /// Makes the outputs appear.
    pub fn commit(self) -> Result<Report> {
        self.outputs.into_iter().try_for_each(Output::commit).map(|()| self.report)
    }
}

/// A warning for each limit that is beyond what the parser can take.
fn lowered_limits(asked: Rules) -> impl Iterator<Item = String> {
    let most = asked.clamped();
    let limits = [
        (MAX_DEPTH, asked.max_depth, most.max_depth, "levels"),
        (MAX_RECORD_SIZE, asked.max_record_size, most.max_record_size, "bytes"),
    ];
    let lowered = limits.into_iter().filter(|(_, asked, most, _)| asked > most);
    lowered.map(|(name, _, most, unit)| format!("{name} is lowered to {most} {unit}, the most that a record can have"))
}

/// Only the main output's reader may hang up quietly, so the kind of a side file's error is hidden.
fn write_line(output: &mut Output<'_>, line: impl std::fmt::Display) -> std::io::Result<()> {
    output.write_all(format!("{line}\n").as_bytes()).map_err(std::io::Error::other)
}
