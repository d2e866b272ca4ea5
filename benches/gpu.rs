//! The GPU as kernels alone, upload alone, host to host and whole conversion, with the CPU's best backend beside it.
//!
//! It needs the feature `gpu-probe`. `TAPEMILL_BENCH_INPUT` names a JSON file to use, and `TAPEMILL_BENCH_ADAPTER` an adapter.

#[allow(dead_code, reason = "shared with other benchmarks")]
#[path = "../corpus/generator/mod.rs"]
mod generator;

use std::{env, fs, io};

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use generator::{Kind, Layout};
use tapemill::gpu::{Probe, adapters};
use tapemill::sink::Output;
use tapemill::{Backend, Bitmaps, Format, Options};

/// Nearly the most that one binding holds, and more than a GPU's cache does.
const RESIDENT: usize = 127 << 20;
/// The batches in which a large text is uploaded.
const BATCH: usize = 32 << 20;

fn gpu(criterion: &mut Criterion) {
    let index = env::var("TAPEMILL_BENCH_ADAPTER").map_or(0, |index| index.parse().expect("an adapter's index"));
    let Some(adapter) = adapters().into_iter().nth(index) else {
        return eprintln!("no adapter {index}: the GPU was not measured");
    };
    eprintln!("adapter {index}: {adapter}");
    // Software that stands in for a GPU is filed under another name, so that nothing takes its figures for a GPU's.
    let (name, size, rounds) =
        if adapter.kind == "cpu" { ("software_adapter", 16 << 20, 1) } else { ("gpu", 1 << 30, 32) };
    let json = match env::var_os("TAPEMILL_BENCH_INPUT") {
        Some(path) => fs::read(path).expect("TAPEMILL_BENCH_INPUT can be read"),
        None => Kind::named("events").unwrap().generate(size, 1, Layout::LINES),
    };
    let backend = Backend::Gpu { adapter: Some(index) };
    assert!(Bitmaps::of(&json, backend).unwrap() == Bitmaps::of(&json, Backend::Auto).unwrap(), "the bitmaps differ");

    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    let start = |len: usize| &json[..json.len().min(len)];

    let mut probe = Probe::new(start(RESIDENT), Some(index)).unwrap();
    group.throughput(Throughput::BytesDecimal((rounds * start(RESIDENT).len()) as u64));
    group.bench_function("kernels", |bencher| bencher.iter(|| assert_eq!(probe.run_kernels(rounds).unwrap(), None)));

    probe = Probe::new(start(BATCH), Some(index)).unwrap();
    group.throughput(Throughput::BytesDecimal((rounds * start(BATCH).len()) as u64));
    group.bench_function("upload", |bencher| bencher.iter(|| probe.upload(rounds).unwrap()));
    drop(probe);

    group.throughput(Throughput::BytesDecimal(json.len() as u64));
    let mut bitmaps = Bitmaps::default();
    group.bench_function("host_to_host", |bencher| bencher.iter(|| bitmaps.refill(&json, backend).unwrap()));

    for (name, backend) in [("convert", backend), ("convert_on_simd", Backend::Auto)] {
        let options = Options { backend, ..Options::default() };
        let convert = || tapemill::convert(&json, Output::writer(io::sink()), &Format::default(), &options).unwrap();
        group.bench_function(name, |bencher| bencher.iter(convert));
    }
    group.finish();
}

criterion_group!(benches, gpu);
criterion_main!(benches);
