//! Each feature on one thread, through the library, the command and Python, on generated records of several sizes.
//!
//! `cargo bench --bench features -- --help` lists the flags. The library works from memory, the others from a file, and
//! all throw the output away unless it is a folder.

#[allow(dead_code, reason = "shared with examples and tests")]
#[path = "../corpus/generator/mod.rs"]
mod generator;

use std::error::Error;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use generator::{Kind, Layout};
use tapemill::hints::Hints;
use tapemill::ion::{self, CatOptions, Dialect, IonOptions};
use tapemill::sink::{FolderOptions, Output};
use tapemill::source::Input;
use tapemill::transform::{Flatten, Jolt};
use tapemill::{Format, Options, Records, Recover, TableOptions};

#[derive(Parser)]
struct Args {
    /// Time only the features whose names have one of these texts
    names: Vec<String>,
    /// One that `cargo run --example corpus` lists. Paths are those of events, and may match nothing in others
    #[arg(long, default_value = "events")]
    kind: String,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The sizes of the input
    #[arg(long, value_delimiter = ',', default_value = "1,1000,1000000")]
    kilobytes: Vec<usize>,
    /// An interpreter that has tapemill, polars, pyarrow and duckdb
    #[arg(long)]
    python: Option<PathBuf>,
    /// Cargo adds this.
    #[arg(long, hide = true)]
    bench: bool,
}

type Outcome<T> = Result<T, Box<dyn Error>>;
type Job = Box<dyn Fn(&[u8]) -> Outcome<()>>;

struct Feature {
    name: &'static str,
    /// The file to read, which [`make`] knows.
    input: &'static str,
    /// The job in the library, and the words of the command.
    native: Option<(Job, &'static str)>,
    /// An expression for `scripts/time_expressions.py`.
    python: String,
}

const HINTS: &str = r#"{"at": "datetime", "actor.id": "string", "device": "ignore"}"#;
const SHIFT: &str = r#"[{"operation": "shift", "spec": {"id": "id", "at": "time", "actor": {"login": "who"}}}]"#;
const TEST: &str = "actor.id<1000000";
const PIPE: &str = "a pipe";

#[rustfmt::skip]
fn features() -> Outcome<Vec<Feature>> {
    let one = || Options { threads: 1, ..Options::default() };
    let nowhere = || Output::writer(io::sink());
    let convert = |format: Format, options: Options| -> Job {
        Box::new(move |json| Ok(tapemill::convert(&json, nowhere(), &format, &options).map(drop)?))
    };
    let (ion_with, format) = (|options| convert(Format::default(), options), |format| convert(format, one()));
    let cat = |filters| -> Job {
        let options = CatOptions { filters, threads: 1, ..CatOptions::default() };
        Box::new(move |file| Ok(ion::cat(&file, nowhere(), &options).map(drop)?))
    };
    let validate: Job = Box::new(move |json| Ok(tapemill::validate(&json, &one()).map(drop)?));
    let schema: Job = Box::new(move |json| Ok(tapemill::infer_schema(&json, &one()).map(drop)?));
    let from_pipe: Job = Box::new(move |_| {
        through_pipe(|pipe| {
            Ok(tapemill::convert(&Input::reader("-", pipe), nowhere(), &Format::default(), &one()).map(drop)?)
        })
    });
    let (parquet, arrow) = (|| Format::Parquet(TableOptions::default()), Format::Arrow(TableOptions::default()));
    let by_type = FolderOptions { partition_by: vec!["type".parse()?], ..FolderOptions::default() };
    let partitions: Job = Box::new(move |json| {
        let lake = Output::folder("lake", "parquet", &by_type, &Default::default())?;
        Ok(tapemill::convert(&json, lake, &parquet(), &one()).map(drop)?)
    });
    let sneller = Format::Ion(IonOptions { dialect: Dialect::Sneller, ..IonOptions::default() });
    let (hints, jolt) = (Some(Hints::parse(HINTS.as_bytes())?), Some(Jolt::compile(SHIFT.as_bytes())?));
    let (records, recover) = (Records::Path("data.items".parse()?), Some(Recover::default()));
    let (select, flatten, filters) = (Some("id,actor.login".parse()?), Some(Flatten::default()), vec![TEST.parse()?]);

    let all = |name, input, words, job, python: &str| {
        Feature { name, input, native: Some((job, words)), python: python.to_owned() }
    };
    let with = |keywords: &str| format!("convert(file, null, {keywords})");
    let python = |name, python: &str| Feature { name, input: "lines", native: None, python: python.to_owned() };
    Ok(vec![
        all("validate", "lines", "validate", validate, "validate(file)"),
        all("Ion", "lines", "convert", ion_with(one()), &with("")),
        all("Sneller dialect", "lines", "convert --dialect sneller", format(sneller), &with("dialect='sneller'")),
        all("NDJSON", "lines", "convert --format ndjson", format(Format::Ndjson { zstd: false }),
            &with("format='ndjson'")),
        all("Parquet", "lines", "convert --format parquet", format(parquet()), &with("format='parquet'")),
        all("Parquet in partitions", "lines", "convert --format parquet --partition-by type -o lake/", partitions,
            "convert(file, 'lake/', format='parquet', partition_by='type')"),
        all("Arrow", "lines", "convert --format arrow", format(arrow), &with("format='arrow'")),
        all("schema", "lines", "schema", schema, "schema(file)"),
        all("`--records`", "envelope", "convert --records data.items", ion_with(Options { records, ..one() }),
            &with("records='data.items'")),
        all("`--recover`", "lines", "convert --recover", ion_with(Options { recover, ..one() }), &with("recover=True")),
        all("gzip input", "gzip", "convert", ion_with(one()), &with("")),
        all(PIPE, "lines", "convert", from_pipe, "convert(piped(file), null)"),
        all("hints", "lines", "convert --hints hints", ion_with(Options { hints, ..one() }), &with("hints='hints'")),
        all("Jolt", "lines", "convert --jolt shift", ion_with(Options { jolt, ..one() }), &with("jolt='shift'")),
        all("`--flatten`", "lines", "convert --flatten", ion_with(Options { flatten, ..one() }), &with("flatten=True")),
        all("`--select`", "lines", "convert --select id,actor.login", ion_with(Options { select, ..one() }),
            &with("select=['id', 'actor.login']")),
        all("`--where`", "lines", "convert --where actor.id<1000000", ion_with(Options { filters, ..one() }),
            &with(&format!("where='{TEST}'"))),
        all("`cat`", "ion", "cat", cat(Vec::new()), &with("format='ndjson'")),
        all("`cat --where`", "ion", "cat --where actor.id<1000000", cat(vec![TEST.parse()?]),
            &with(&format!("format='ndjson', where='{TEST}'"))),
        python("from `bytes`", "convert(data, null)"),
        python("from a file object", "convert(open(file, 'rb'), null)"),
        python("`read_polars`", "read_polars(file)"),
        python("`read_polars` from a file object", "read_polars(open(file, 'rb'))"),
        python("`scan_polars`, one column", "scan_polars(file).select(polars.first()).collect()"),
        python("`read` to polars", "polars.DataFrame(read(file))"),
        python("`read` to pyarrow, `whole=True`", "pyarrow.table(read(file, whole=True))"),
        python("`read` to a DuckDB count", "db.from_arrow(read(file)).aggregate('count(*)').fetchall()"),
    ])
}

/// Writes an input to the current folder, unless it is there.
fn make(input: &str, size: usize, args: &Args) -> Outcome<()> {
    if fs::exists(input)? {
        return Ok(());
    }
    let (kind, mut bytes) = (Kind::named(&args.kind).ok_or("there is no such kind")?, Vec::new());
    let lines = || make("lines", size, args).and_then(|()| Ok(fs::read("lines")?));
    match input {
        "gzip" => flate2::write::GzEncoder::new(&mut bytes, flate2::Compression::fast()).write_all(&lines()?)?,
        "ion" => {
            drop(tapemill::convert(&lines()?, Output::memory(&mut bytes), &Format::default(), &Options::default())?)
        }
        "envelope" => bytes = kind.generate(size, args.seed, Layout::ENVELOPE),
        _ => bytes = kind.generate(size, args.seed, Layout::LINES),
    }
    let mut file = fs::File::create(input)?;
    file.write_all(&bytes)?;
    // Or the kernel would write it out while something is timed.
    Ok(file.sync_all()?)
}

fn through_pipe(read: impl FnOnce(io::PipeReader) -> Outcome<()>) -> Outcome<()> {
    let (reader, writer) = io::pipe()?;
    let mut cat = Command::new("cat").arg("lines").stdout(writer).spawn()?;
    read(reader)?;
    Ok(cat.wait().map(drop)?)
}

fn run_command(words: &str, input: &str, stdin: Stdio) -> Outcome<()> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
    let done = command.args(words.split(' ')).args(["-j1", input]).stdin(stdin).stdout(Stdio::null()).output()?;
    done.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&done.stderr).into())
}

fn seconds(job: impl FnOnce() -> Outcome<()>) -> Outcome<f64> {
    let start = Instant::now();
    job().map(|()| start.elapsed().as_secs_f64())
}

/// An interpreter that stays up, so that its start and its imports are not timed.
struct Python(Child);

impl Python {
    fn start(interpreter: &Path) -> Outcome<Self> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/time_expressions.py");
        Ok(Self(Command::new(interpreter).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?))
    }

    fn seconds(&mut self, input: &str, expression: &str) -> Outcome<f64> {
        let (lines, answers) = self.0.stdin.as_mut().zip(self.0.stdout.as_mut()).ok_or("Python has no pipes")?;
        writeln!(lines, "{input} {expression}")?;
        Ok(BufReader::new(answers).lines().next().ok_or("Python has failed")??.parse()?)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// The best of as many runs as begin within a fifth of a second, in milliseconds. The first may be slow to warm up,
/// so it gets a second unless it is long.
fn best(mut run: impl FnMut() -> Outcome<f64>) -> Outcome<String> {
    let (mut least, mut runs, start) = (f64::INFINITY, 0, Instant::now());
    while start.elapsed() < Duration::from_millis(if runs == 1 { 1000 } else { 200 }) {
        (least, runs) = (least.min(run()? * 1e3), runs + 1);
        // Removing the last run's parts is not the job.
        let _ = fs::remove_dir_all("lake");
    }
    Ok(format!("{least:.*}", if least < 100.0 { 2 } else { 0 }))
}

/// A cell for each of the library, the command and Python.
fn time(feature: &Feature, mut python: Option<&mut Python>) -> Outcome<Vec<String>> {
    let (input, mut cells) = (feature.input, vec![String::new(); 2]);
    if let Some((job, words)) = &feature.native {
        let bytes = fs::read(input)?;
        let command = || match feature.name {
            PIPE => through_pipe(|pipe| run_command(words, "-", pipe.into())),
            _ => run_command(words, input, Stdio::null()),
        };
        cells = vec![best(|| seconds(|| job(&bytes)))?, best(|| seconds(command))?];
    } else if let Some(python) = &mut python {
        // A frame takes much memory, which a virtual machine is slow to give for the first time.
        python.seconds(input, &feature.python)?;
    }
    cells.extend(python.map(|python| best(|| python.seconds(input, &feature.python))).transpose()?);
    Ok(cells)
}

fn main() -> Outcome<()> {
    let (args, mut features) = (Args::parse(), features()?);
    features.retain(|feature| args.names.is_empty() || args.names.iter().any(|name| feature.name.contains(name)));
    features.retain(|feature| feature.native.is_some() || args.python.is_some());
    // A bare name is left for the search along `PATH`.
    let interpreter = args
        .python
        .as_ref()
        .map(|it| if it.exists() { std::path::absolute(it) } else { Ok(it.clone()) })
        .transpose()?;
    let mut rows = vec!["| ms |".to_owned(), "|---|".to_owned()];
    rows.extend(features.iter().map(|feature| format!("| {} |", feature.name)));
    for &kilobytes in &args.kilobytes {
        let folder = tempfile::tempdir()?;
        std::env::set_current_dir(&folder)?;
        fs::write("hints", HINTS)?;
        fs::write("shift", SHIFT)?;
        let mut python = interpreter.as_deref().map(Python::start).transpose()?;
        python.iter_mut().try_for_each(|python| python.seconds("hints", "'the imports are done'").map(drop))?;
        let unit = kilobytes.max(1).ilog(1000).min(2);
        rows[0] += &format!(
            " {} {}, library | command |",
            kilobytes / 1000_usize.pow(unit),
            ["KB", "MB", "GB"][unit as usize]
        );
        rows[0] += if python.is_some() { " Python |" } else { "" };
        rows[1] += &"--:|".repeat(2 + usize::from(python.is_some()));
        for (feature, row) in features.iter().zip(&mut rows[2..]) {
            make(feature.input, kilobytes * 1000, &args)?;
            *row += &format!(" {} |", time(feature, python.as_mut())?.join(" | "));
        }
    }
    println!("{}", rows.join("\n"));
    Ok(())
}
