//! Typed records a line at a time: a reused `tapemill::Parser` beside serde_json, sonic-rs and simd-json.
//!
//! ```text
//! RUSTFLAGS=-Ctarget-cpu=native cargo bench --manifest-path benches/peers/Cargo.toml [-- FILTER]
//! ```
//!
//! sonic-rs needs that flag for its SIMD. `DATA` names the folder of files, and `MEGABYTES` how far each is repeated.

mod records;

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use records::*;

const PARSERS: [&str; 4] = ["tapemill", "serde_json", "sonic-rs", "simd-json"];
const ROUNDS: usize = 3;
/// The parsers take turns on slices of about this many bytes, so that they share any change in the machine's speed.
const SLICE: usize = 1 << 20;

/// Gives how long one of [`PARSERS`] takes for some lines.
type Timer = fn(usize, &mut Buffers, &mut dyn Iterator<Item = &mut [u8]>) -> Duration;
/// Panics unless tapemill and sonic-rs, which both round floats correctly, make the same of a line.
type Check = fn(&[u8]);

#[derive(Default)]
struct Buffers {
    tapemill: tapemill::Parser,
    simd_json: simd_json::Buffers,
}

macro_rules! case {
    ($type:ty) => {{
        let timer: Timer = |parser, buffers, lines| {
            let start = Instant::now();
            match parser {
                0 => lines.for_each(|line| keep::<$type>(buffers.tapemill.deserialize(line).unwrap())),
                1 => lines.for_each(|line| keep::<$type>(serde_json::from_slice(line).unwrap())),
                2 => lines.for_each(|line| keep::<$type>(sonic_rs::from_slice(line).unwrap())),
                _ => lines.for_each(|line| {
                    keep::<$type>(simd_json::serde::from_slice_with_buffers(line, &mut buffers.simd_json).unwrap());
                }),
            }
            start.elapsed()
        };
        let check: Check =
            |line| assert_eq!(tapemill::from_slice::<$type>(line).unwrap(), sonic_rs::from_slice(line).unwrap());
        (timer, check)
    }};
}

macro_rules! cases {
    ($($file:literal: $record:ident),+) => {
        [
            ("borrowed", [$(($file, case!($record<Borrowed>))),+]),
            ("owned", [$(($file, case!($record<String>))),+]),
        ]
    };
}

fn keep<T>(record: T) {
    black_box(&record);
}

fn main() -> Result<(), Box<dyn Error>> {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let beside_the_repository = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    let folder = std::env::var_os("DATA").map_or_else(beside_the_repository, PathBuf::from);
    let size = std::env::var("MEGABYTES").map_or(Ok(256), |text| text.parse::<usize>())? * 1_000_000;
    if "first document".contains(&filter) {
        first_document();
    }
    let cases = cases!("canada": Canada, "cloudtrail": CloudTrail, "countries": Country, "gsm8k": Gsm8k,
        "quakes": Quake, "tweets": Tweet, "zeek-dns": ZeekDns);
    println!(
        "\n{:22}{} {:>12} {:>12}",
        "GB/s",
        PARSERS.map(|name| format!("{name:>11}")).concat(),
        "/serde_json",
        "/best other"
    );
    for (strings, files) in cases {
        let mut rows = Vec::new();
        for (file, (timer, check)) in files {
            let name = format!("{strings} {file}");
            if name.contains(&filter) {
                let text = read(&folder.join(format!("{file}.ndjson.gz")))?;
                text.split_inclusive(|&byte| byte == b'\n').for_each(check);
                let [ours, serde_json, sonic, simd] = speeds(&text.repeat(size.div_ceil(text.len()).max(1)), timer);
                rows.push([ours, serde_json, sonic, simd, ours / serde_json, ours / sonic.max(simd)]);
                print_row(&name, rows[rows.len() - 1]);
            }
        }
        if rows.len() > 1 {
            let mean =
                |column: usize| rows.iter().map(|row| row[column]).product::<f64>().powf(1.0 / rows.len() as f64);
            print_row("geometric mean", std::array::from_fn(mean));
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>, Box<dyn Error>> {
    let file =
        std::fs::File::open(path).map_err(|error| format!("{}: {error} (DATA names the folder)", path.display()))?;
    let mut text = Vec::new();
    std::io::copy(&mut flate2::read::MultiGzDecoder::new(file), &mut text)?;
    Ok(text)
}

fn print_row(name: &str, [a, b, c, d, over_serde_json, over_best]: [f64; 6]) {
    println!("{name:22}{a:11.2}{b:11.2}{c:11.2}{d:11.2} {over_serde_json:11.2}x {over_best:11.2}x");
}

/// GB/s for each parser, from its best time for each slice.
///
/// A slice is copied before it is parsed, as if it had just been read. That is not timed, though only simd-json, which
/// overwrites its input, needs it. Nor is finding the lines. Dropping the records is.
fn speeds(text: &[u8], timer: Timer) -> [f64; 4] {
    let (mut buffers, mut copy, mut total, mut rest) = (Buffers::default(), Vec::new(), [Duration::ZERO; 4], text);
    while !rest.is_empty() {
        let ends = memchr::memchr_iter(b'\n', rest).map(|at| at + 1);
        let lengths = ends.scan(0, |start, end| (*start < SLICE).then(|| end - std::mem::replace(start, end)));
        let lengths: Vec<_> = lengths.collect();
        let slice = rest.split_off(..lengths.iter().sum()).filter(|slice| !slice.is_empty()).expect("lines are ended");
        let mut best = [Duration::MAX; 4];
        for parser in (0..4).cycle().take(4 * ROUNDS) {
            slice.clone_into(&mut copy);
            let mut unread = &mut copy[..];
            let mut lines = lengths.iter().filter_map(|&len| unread.split_off_mut(..len));
            best[parser] = best[parser].min(timer(parser, &mut buffers, &mut lines));
        }
        total.iter_mut().zip(best).for_each(|(total, best)| *total += best);
    }
    total.map(|time| text.len() as f64 / time.as_secs_f64() / 1e9)
}

/// One small document, with a parser that is made for it and dropped.
fn first_document() {
    const COUNT: u32 = 1000;
    let time = |parse: &dyn Fn(&[u8]) -> Order<String>| {
        let start = Instant::now();
        (0..COUNT).for_each(|_| keep(parse(black_box(ORDER))));
        start.elapsed() / COUNT
    };
    let mut best = [Duration::MAX; 3];
    for _ in 0..200 {
        best[0] = best[0].min(time(&|json| serde_json::from_slice(json).unwrap()));
        best[1] = best[1].min(time(&|json| tapemill::Parser::new().deserialize(json).unwrap()));
        best[2] = best[2].min(time(&|json| tapemill::from_slice(json).unwrap()));
    }
    println!("A document of {} bytes", ORDER.len());
    for (name, time) in ["serde_json", "a new Parser", "from_slice, again"].into_iter().zip(best) {
        println!("{name:22}{:8} ns {:8.2}x", time.as_nanos(), time.div_duration_f64(best[0]));
    }
}
