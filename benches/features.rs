//! Each feature on one thread, through the library and the command line, on generated events of three sizes.
//!
//! `cargo bench --bench features -- SEED` prints a table. The library works from memory, the command line from a file,
//! and both throw the output away.

#[allow(dead_code, reason = "shared with examples and tests")]
#[path = "../corpus/generator/mod.rs"]
mod generator;

use std::error::Error;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use generator::{Kind, Layout};
use tapemill::hints::Hints;
use tapemill::ion::{self, CatOptions, Dialect, IonOptions};
use tapemill::sink::Output;
use tapemill::transform::{Flatten, Jolt};
use tapemill::{Format, Options, Records, Recover, TableOptions};

type Outcome<T> = Result<T, Box<dyn Error>>;
type Job = Box<dyn Fn(&[u8]) -> tapemill::Result<()>>;
/// A name, the input's file, the command and its flags, and the same job in the library.
type Feature = (&'static str, &'static str, &'static str, Job);

const HINTS: &str = r#"{"at": "datetime", "actor.id": "string", "device": "ignore"}"#;
const SHIFT: &str = r#"[{"operation": "shift", "spec": {"id": "id", "at": "time", "actor": {"login": "who"}}}]"#;

fn features() -> Outcome<Vec<Feature>> {
    let one = || Options { threads: 1, ..Options::default() };
    let convert = |format: Format, options: Options| -> Job {
        Box::new(move |json| tapemill::convert(&json, Output::writer(io::sink()), &format, &options).map(drop))
    };
    let ion_with = |options| convert(Format::default(), options);
    let format = |format| convert(format, one());
    let cat = |tests: &[&str]| -> Outcome<Job> {
        let filters = tests.iter().map(|test| test.parse()).collect::<Result<_, _>>()?;
        let options = CatOptions { filters, threads: 1, ..CatOptions::default() };
        Ok(Box::new(move |file| ion::cat(&file, Output::writer(io::sink()), &options).map(drop)))
    };
    let sneller = IonOptions { dialect: Dialect::Sneller, ..IonOptions::default() };
    let (hints, jolt) = (Some(Hints::parse(HINTS.as_bytes())?), Some(Jolt::compile(SHIFT.as_bytes())?));
    let records = Records::Path("data.items".parse()?);
    let (select, filters) = (Some("id,actor.login".parse()?), vec!["actor.id<1000000".parse()?]);
    Ok(vec![
        ("validate", "lines", "validate", Box::new(move |json| tapemill::validate(&json, &one()).map(drop))),
        ("Ion", "lines", "convert", ion_with(one())),
        ("Sneller dialect", "lines", "convert --dialect sneller", format(Format::Ion(sneller))),
        ("NDJSON", "lines", "convert --format ndjson", format(Format::Ndjson { zstd: false })),
        ("Parquet", "lines", "convert --format parquet", format(Format::Parquet(TableOptions::default()))),
        ("Arrow", "lines", "convert --format arrow", format(Format::Arrow(TableOptions::default()))),
        ("schema", "lines", "schema", Box::new(move |json| tapemill::infer_schema(&json, &one()).map(drop))),
        ("`--records`", "envelope", "convert --records data.items", ion_with(Options { records, ..one() })),
        ("`--recover`", "lines", "convert --recover", ion_with(Options { recover: Some(Recover::default()), ..one() })),
        ("gzip input", "gzip", "convert", ion_with(one())),
        ("hints", "lines", "convert --hints hints", ion_with(Options { hints, ..one() })),
        ("Jolt", "lines", "convert --jolt shift", ion_with(Options { jolt, ..one() })),
        ("`--flatten`", "lines", "convert --flatten", ion_with(Options { flatten: Some(Flatten::default()), ..one() })),
        ("`--select`", "lines", "convert --select id,actor.login", ion_with(Options { select, ..one() })),
        ("`--where`", "lines", "convert --where actor.id<1000000", ion_with(Options { filters, ..one() })),
        ("`cat`", "ion", "cat", cat(&[])?),
        ("`cat --where`", "ion", "cat --where actor.id<1000000", cat(&["actor.id<1000000"])?),
    ])
}

/// The best of at least two runs, and of as many as fit a fifth of a second.
fn best(mut job: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < 2 || start.elapsed() < Duration::from_millis(200) {
        let start = Instant::now();
        job()?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}

fn main() -> Outcome<()> {
    let seed = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1);
    let (folder, events, features) = (tempfile::tempdir()?, Kind::named("events").ok_or("no events")?, features()?);
    let save = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes);
    save("hints", HINTS.as_bytes())?;
    save("shift", SHIFT.as_bytes())?;
    let mut rows: Vec<_> = features.iter().map(|(name, ..)| format!("| {name} |")).collect();
    for size in [1_000, 1_000_000, 1_000_000_000] {
        let lines = events.generate(size, seed, Layout::LINES);
        let (mut gzip, mut ion) = (flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()), Vec::new());
        gzip.write_all(&lines)?;
        tapemill::convert(&lines, Output::memory(&mut ion), &Format::default(), &Options::default())?;
        save("lines", &lines)?;
        save("envelope", &events.generate(size, seed, Layout::ENVELOPE))?;
        save("gzip", &gzip.finish()?)?;
        save("ion", &ion)?;
        for ((_, file, words, job), row) in features.iter().zip(&mut rows) {
            let input = std::fs::read(folder.path().join(file))?;
            let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
            command.current_dir(&folder).args(words.split(' ')).args(["-j1", file]).stdout(Stdio::null());
            let library = best(|| Ok(job(&input)?))?;
            let process = best(|| Ok(command.status()?.success().then_some(()).ok_or(*words)?))?;
            let places = if size > 1_000_000 { 0 } else { 2 };
            *row += &format!(" {:.places$} | {:.places$} |", library * 1e3, process * 1e3);
        }
    }
    println!("| ms | 1 KB, library | command | 1 MB, library | command | 1 GB, library | command |");
    println!("|---|--:|--:|--:|--:|--:|--:|\n{}", rows.join("\n"));
    Ok(())
}
