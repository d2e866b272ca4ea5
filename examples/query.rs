//! Converts a day of events to Ion with hints, then finds one minute of them through the sparse index.

use tapemill::hints::Hints;
use tapemill::ion::{self, CatOptions, IonOptions};
use tapemill::sink::Output;
use tapemill::{Format, Options};

fn main() -> tapemill::Result<()> {
    const MIDNIGHT: u64 = 1_893_456_000;
    let event = |second| format!("{{\"time\":{},\"millis\":\"{}\"}}\n", MIDNIGHT + second, second * 37 % 1000);
    let json = (0..86_400).map(event).collect::<String>().into_bytes();

    let hints = Hints::parse(br#"{"time": "unix_seconds", "millis": "int"}"#)?;
    let format = Format::Ion(IonOptions { align: 64 << 10, ..IonOptions::default() });
    let mut file = Vec::new();
    tapemill::convert(
        &json,
        Output::memory(&mut file),
        &format,
        &Options { hints: Some(hints), ..Options::default() },
    )?;

    let tests = ["time >= 2030-01-01T12:00:00Z", "time < 2030-01-01T12:01:00Z", "millis > 900"];
    let filters = tests.into_iter().map(str::parse).collect::<Result<_, _>>()?;
    let report = ion::cat(&file, Output::stdout()?, &CatOptions { filters, ..CatOptions::default() })?;
    eprintln!("{} records from {} of {} chunks", report.records, report.chunks_read, report.chunks_total);
    Ok(())
}
