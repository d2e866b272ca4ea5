//! Hints: their file, each type, the matcher against a naive one, and the ways a secret could get out.

mod casts;
mod file;
mod matching;
mod secrets;
mod unused;

use tapemill::hints::Hints;
use tapemill::sink::Output;
use tapemill::{Format, Options, Verify};

/// Gives the output and the warnings.
fn convert(json: &str, hints: &str, format: &Format, options: Options) -> (Vec<u8>, Vec<String>) {
    let options = Options { hints: Some(Hints::parse(hints.as_bytes()).unwrap()), verify: Verify::Full, ..options };
    let mut output = Vec::new();
    let report = tapemill::convert(&json.as_bytes().to_vec(), Output::writer(&mut output), format, &options).unwrap();
    (output, report.warnings)
}

fn to_ndjson(json: &str, hints: &str, options: Options) -> (String, Vec<String>) {
    let (lines, warnings) = convert(json, hints, &Format::Ndjson { zstd: false }, options);
    (String::from_utf8(lines).unwrap(), warnings)
}
