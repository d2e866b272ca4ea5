//! Writes whole, padded Ion chunks in order to one `io::Write`: here, memory.
//!
//! ```text
//! cargo run --release --example simple_writer
//! ```

use tapemill::Splitter;
use tapemill::ion::{IonOptions, SimpleWriter};

const ALIGN: usize = 4096;

fn main() -> tapemill::Result<()> {
    let json: String = (0..2000).map(|n| format!("{{\"n\":{n},\"square\":{}}}\n", n * n)).collect();
    let output = SimpleWriter::new(Vec::new());
    let ion = IonOptions { align: ALIGN, ..IonOptions::default() };
    let report = Splitter { ion, ..Splitter::new(&output) }.split(&json.as_bytes())?;
    println!("{} records in {} chunks", report.records, output.into_inner().len() / ALIGN);
    Ok(())
}
