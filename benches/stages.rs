//! How far the input is taken, by size and by shape, on the best backend and one thread unless the name says otherwise.

mod common;

use std::cell::LazyCell;

use common::generator::{KINDS, Kind, Layout};
use common::{SIZES, events, group, jobs, measure, one_thread};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use tapemill::ion::{Dialect, IonOptions};
use tapemill::{Backend, Bitmaps, Format, Options, Verify};

fn stages(criterion: &mut Criterion) {
    let (options, ion) = (one_thread(Backend::Auto), IonOptions::default());
    let conversions = [
        ("ndjson", Format::Ndjson { zstd: false }, options.clone()),
        ("ion", Format::Ion(ion), options.clone()),
        ("ion_verify_off", Format::Ion(ion), Options { verify: Verify::Off, ..options.clone() }),
        ("ion_verify_full", Format::Ion(ion), Options { verify: Verify::Full, ..options.clone() }),
        ("ion_sneller", Format::Ion(IonOptions { dialect: Dialect::Sneller, ..ion }), options.clone()),
        ("ion_zstd", Format::Ion(IonOptions { zstd: true, ..ion }), options.clone()),
        ("ion_all_threads", Format::Ion(ion), Options::default()),
    ];
    let mut group = group(criterion, "stages");
    let (mut bitmaps, mut out) = (Bitmaps::default(), Vec::new());
    for (label, size) in SIZES {
        let input = (&LazyCell::new(|| events(size)), size);
        let id = |stage| BenchmarkId::new(stage, label);
        measure(&mut group, id("index"), input, |json| jobs::index(json, &options, &mut bitmaps));
        measure(&mut group, id("tape"), input, |json| jobs::tape(json, &options));
        for (name, format, options) in &conversions {
            measure(&mut group, id(name), input, |json| jobs::convert(json, format, options, &mut out));
        }
    }
}

fn shapes(criterion: &mut Criterion) {
    // The last record's overshoot is too small to show at this size.
    const SIZE: usize = 64_000_000;
    let (options, mut out) = (one_thread(Backend::Auto), Vec::new());
    let mut group = group(criterion, "shapes");
    let as_array = (Kind::named("events").unwrap(), Layout::ARRAY);
    for (kind, layout) in KINDS.map(|kind| (kind, Layout::LINES)).into_iter().chain([as_array]) {
        let (id, json) = (BenchmarkId::new(kind.name, layout.name), LazyCell::new(|| kind.generate(SIZE, 1, layout)));
        measure(&mut group, id, (&json, SIZE), |json| jobs::convert(json, &Format::default(), &options, &mut out));
    }
}

criterion_group!(benches, stages, shapes);
criterion_main!(benches);
