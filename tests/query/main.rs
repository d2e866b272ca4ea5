//! Queries, and reading Ion back: round trips, damaged files, the Sneller dialect and the command line.

#[cfg(feature = "cli")]
mod cli;
mod damage;
mod filters;
mod limits;
mod onward;
mod picking;
mod round_trip;
mod sneller;

use tapemill::ion::{self, CatOptions, CatReport, ChunkInfo, IonOptions};
use tapemill::sink::Output;
use tapemill::source::ByteSource;
use tapemill::{Format, Options, Report, Result, Rules, Verify};

/// Converts with every cross-check on, so each test also runs the checks of `--verify full`.
fn try_store(json: &str, ion: IonOptions, hints: &str) -> Result<Vec<u8>> {
    let options = Options {
        verify: Verify::Full,
        rules: Rules { allow_nan: true, max_depth: usize::MAX, ..Rules::default() },
        hints: Some(tapemill::hints::Hints::parse(hints.as_bytes())?),
        ..Options::default()
    };
    let mut file = Vec::new();
    tapemill::convert(&json.as_bytes().to_vec(), Output::writer(&mut file), &Format::Ion(ion), &options)?;
    Ok(file)
}

fn store(json: &str, align: usize) -> Vec<u8> {
    try_store(json, IonOptions { align, ..IonOptions::default() }, "{}").unwrap()
}

fn try_cat(source: &dyn ByteSource, tests: &[&str], threads: usize) -> (String, Result<CatReport>) {
    let options = CatOptions {
        filters: tests.iter().map(|test| test.parse().unwrap()).collect(),
        threads,
        ..CatOptions::default()
    };
    let mut text = Vec::new();
    let report = ion::cat(source, Output::writer(&mut text), &options);
    (String::from_utf8(text).unwrap(), report)
}

fn cat(source: &dyn ByteSource, tests: &[&str]) -> (String, CatReport) {
    let (text, report) = try_cat(source, tests, 3);
    (text, report.unwrap())
}

/// Options that have these tests and this selection, if it is not empty.
fn picking(tests: &[&str], select: &str) -> Options {
    let filters = tests.iter().map(|test| test.parse().unwrap()).collect();
    let select = (!select.is_empty()).then(|| select.parse().unwrap());
    Options { filters, select, rules: Rules { allow_nan: true, ..Rules::default() }, ..Options::default() }
}

fn try_convert(source: &dyn ByteSource, options: &Options) -> Result<(String, Report)> {
    let mut text = Vec::new();
    let report = tapemill::convert(source, Output::writer(&mut text), &Format::Ndjson { zstd: false }, options)?;
    Ok((String::from_utf8(text).unwrap(), report))
}

fn convert(json: &str, options: &Options) -> (String, Report) {
    try_convert(&json.as_bytes(), options).unwrap()
}

fn chunks(source: &dyn ByteSource) -> Result<Vec<ChunkInfo>> {
    ion::inspect(&source.validate()?.inputs[0])?.collect()
}

/// One line for each of `count` records, in order of `n` and `t`.
fn events(count: usize) -> String {
    let line = |n| {
        let time = jiff::Timestamp::from_second(1_900_000_000 + n as i64).unwrap();
        format!("{{\"n\":{n},\"t\":\"{time}\",\"a\":{{\"half\":{n}.5,\"tags\":[\"é\",null,true]}}}}\n")
    };
    (0..count).map(line).collect()
}
