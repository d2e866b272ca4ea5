//! Converts anything that can be read at a position, with a chosen window size, parallelism and alignment.
//!
//! ```text
//! cargo run --release --example splitter -- corpus/awkward.ndjson awkward.ion
//! ```

use std::fs::File;

use tapemill::ion::{IonOptions, SimpleWriter};
use tapemill::sink::Output;
use tapemill::source::{ByteSource, Positioned};
use tapemill::{Options, Splitter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<std::path::PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [input, output] = &paths[..] else { return Err("usage: splitter INPUT OUTPUT".into()) };
    let output = Output::file(output)?;
    output.check_apart_from(&input.validate()?.inputs)?;

    // A `File` stands for any `ReadAt`, such as a client that fetches ranges of an object.
    let file = File::open(input)?;
    let source = Positioned::new(input.to_string_lossy(), &file, file.metadata()?.len());
    let output = SimpleWriter::new(output);
    let splitter = Splitter {
        output: &output,
        window_size: Some(1 << 20),
        ion: IonOptions { align: 64 << 10, ..IonOptions::default() },
        options: Options { threads: 4, ..Options::default() },
    };
    let report = splitter.split(&source)?;
    output.into_inner().commit()?;
    println!("{} records", report.records);
    Ok(())
}
