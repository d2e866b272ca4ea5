//! What the benchmarks of stages and backends share.

#[allow(dead_code, reason = "shared with examples and tests")]
#[path = "../../corpus/generator/mod.rs"]
pub mod generator;
pub mod jobs;

use std::cell::LazyCell;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use generator::{Kind, Layout};
use tapemill::{Backend, Options};

pub const SIZES: [(&str, usize); 5] =
    [("1KB", 1_000), ("64KB", 64_000), ("1MB", 1_000_000), ("16MB", 16_000_000), ("256MB", 256_000_000)];

pub type Group<'a> = BenchmarkGroup<'a, WallTime>;

pub fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    group
}

pub fn one_thread(backend: Backend) -> Options {
    Options { backend, threads: 1, ..Options::default() }
}

/// Exactly `size` bytes of events: the lines that fit, then a record that fills the rest.
pub fn events(size: usize) -> Vec<u8> {
    let mut json = Kind::named("events").unwrap().generate(size, 1, Layout::LINES);
    json.truncate(memchr::memrchr(b'\n', &json[..size - 9]).map_or(0, |at| at + 1));
    json.extend(br#"{"x":""#);
    json.resize(size - 3, b'x');
    json.extend(b"\"}\n");
    json
}

/// Times `job` on `json`, which is only made if the filter on the command line lets the benchmark run.
pub fn measure<T>(
    group: &mut Group<'_>,
    id: BenchmarkId,
    (json, size): (&LazyCell<Vec<u8>, impl FnOnce() -> Vec<u8>>, usize),
    mut job: impl FnMut(&[u8]) -> tapemill::Result<T>,
) {
    group.throughput(Throughput::BytesDecimal(size as u64));
    group.bench_function(id, |bencher| {
        let json = LazyCell::force(json);
        bencher.iter(|| job(json).unwrap());
    });
}
