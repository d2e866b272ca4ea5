//! Converts a JSON file to Ion, and prints the Ion back as NDJSON.
//!
//! ```text
//! cargo run --release --example convert -- corpus/awkward.ndjson awkward.ion
//! ```

use std::path::PathBuf;

use tapemill::ion::{self, CatOptions};
use tapemill::sink::Output;
use tapemill::{Format, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = &paths[..] else { return Err("usage: convert INPUT OUTPUT".into()) };

    let report = tapemill::convert(input, Output::file(output)?, &Format::default(), &Options::default())?;
    eprintln!("{} records, {} bytes of JSON to {} of Ion", report.records, report.bytes_in, report.bytes_out);

    ion::cat(output, Output::stdout()?, &CatOptions::default())?;
    Ok(())
}
