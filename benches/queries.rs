//! `cat`, queries and hints on one thread, in bytes of JSON a second.

use std::io;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tapemill::hints::Hints;
use tapemill::ion::{self, CatOptions};
use tapemill::sink::Output;
use tapemill::{Format, Options};

const RECORDS: i64 = 100_000;

/// Events in order of `n` and `time`, with twenty more fields of mixed types.
fn events() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let event = |n| {
        let mut field = |field| match field % 4 {
            0 => format!("\"f{field}\":{}", random.u32(..100_000)),
            1 => format!("\"f{field}\":{:.3}", random.f64() * 100.0),
            2 => format!("\"f{field}\":\"{}\"", random.u32(..1000)),
            _ => format!("\"f{field}\":\"/objects/{:x}\"", random.u128(..)),
        };
        let fields = (0..20).map(&mut field).collect::<Vec<_>>().join(",");
        let time = jiff::Timestamp::from_second(1_900_000_000 + n).unwrap();
        format!("{{\"n\":{n},\"time\":\"{time}\",\"detail\":{{{fields}}}}}\n")
    };
    (0..RECORDS).map(event).collect::<String>().into_bytes()
}

fn queries(criterion: &mut Criterion) {
    let (json, mut file) = (events(), Vec::new());
    tapemill::convert(&json, Output::writer(&mut file), &Format::default(), &Options::default()).unwrap();
    let mut group = criterion.benchmark_group("cat");
    group.throughput(Throughput::BytesDecimal(json.len() as u64));
    for (name, test) in [("all", None), ("pruned", Some("n < 1000")), ("scanned", Some("detail.f0 < 1000"))] {
        let options = CatOptions {
            filters: test.into_iter().map(|test| test.parse().unwrap()).collect(),
            threads: 1,
            ..CatOptions::default()
        };
        group.bench_function(name, |bench| {
            bench.iter(|| ion::cat(&file, Output::writer(io::sink()), &options).unwrap())
        });
    }
}

fn hints(criterion: &mut Criterion) {
    let json = events();
    let twenty = |hints: [&str; 4]| {
        let rules: Vec<_> = (0..20).map(|field| format!("\"detail.f{field}\":\"{}\"", hints[field % 4])).collect();
        Some(format!("{{{}}}", rules.join(",")))
    };
    let cases = [
        ("none", None),
        ("twenty that change no type", twenty(["int", "no_index", "string", "default"])),
        ("twenty, half of which do", twenty(["string", "number", "int", "string"])),
        ("ignoring most", Some(r#"{"n": "default", "time": "default", "*": "ignore"}"#.to_owned())),
    ];
    let mut group = criterion.benchmark_group("hints");
    group.throughput(Throughput::BytesDecimal(json.len() as u64));
    for (name, text) in cases {
        let hints = text.map(|text| Hints::parse(text.as_bytes()).unwrap());
        let options = Options { hints, threads: 1, ..Options::default() };
        let convert = || tapemill::convert(&json, Output::writer(io::sink()), &Format::default(), &options).unwrap();
        group.bench_function(name, |bench| bench.iter(convert));
    }
}

criterion_group!(benches, queries, hints);
criterion_main!(benches);
