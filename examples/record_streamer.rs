//! Finds the records in a document of any size, prints them one by one, and then prints what stood around them.
//!
//! ```text
//! cargo run --release --example record_streamer -- corpus/orders.json
//! ```

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use tapemill::{Options, RecordStreamer, Records};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: record_streamer INPUT")?);
    let options = Options { records: Records::Auto, envelope: true, ..Options::default() };
    let report = RecordStreamer { options }.stream(&input, |ordinal, record| {
        let printed = writeln!(io::stdout(), "{ordinal}: {record}");
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    eprintln!("{} records, in {}", report.records, report.envelope.unwrap_or_default());
    Ok(())
}
