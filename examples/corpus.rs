//! Writes a seeded JSON corpus to standard output.
//!
//! ```text
//! cargo run --release --example corpus -- logs 256MB > logs.ndjson
//! ```

#[allow(dead_code, reason = "shared with benchmarks and tests")]
#[path = "../corpus/generator/mod.rs"]
mod generator;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use generator::{KINDS, Kind, Layout};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let Some((kind, size, seed, layout)) = parse(&arguments) else {
        eprintln!("usage: corpus KIND SIZE [--seed N] [--layout lines|array|envelope]\n");
        eprintln!("SIZE is in bytes, KB, MB, GB, KiB, MiB or GiB. An envelope has its records at data.items.\n");
        KINDS.iter().for_each(|kind| eprintln!("  {:10}{}", kind.name, kind.about));
        return ExitCode::from(2);
    };
    match kind.write(size, seed, layout, io::stdout().lock()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("corpus: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn parse(arguments: &[String]) -> Option<(Kind, usize, u64, Layout)> {
    let [kind, size, flags @ ..] = arguments else { return None };
    let (mut seed, mut layout) = (1, Layout::LINES);
    for flag in flags.chunks(2) {
        match (flag[0].as_str(), flag.get(1)?) {
            ("--seed", value) => seed = value.parse().ok()?,
            ("--layout", value) => layout = Layout::ALL.into_iter().find(|layout| layout.name == value)?,
            _ => return None,
        }
    }
    Some((Kind::named(kind)?, bytes(size)?, seed, layout))
}

fn bytes(size: &str) -> Option<usize> {
    let number = size.trim_end_matches(char::is_alphabetic);
    let unit = match &size[number.len()..] {
        "" => 1,
        "KB" => 1_000,
        "MB" => 1_000_000,
        "GB" => 1_000_000_000,
        "KiB" => 1 << 10,
        "MiB" => 1 << 20,
        "GiB" => 1 << 30,
        _ => return None,
    };
    number.parse::<usize>().ok()?.checked_mul(unit)
}
