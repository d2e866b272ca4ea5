//! Each CPU backend at stage one, the tape and the whole conversion, on one thread. `gpu.rs` has the GPU.

mod common;

use std::cell::LazyCell;

use common::{SIZES, events, group, jobs, measure, one_thread};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use tapemill::{Backend, Bitmaps, Format};

fn backends(criterion: &mut Criterion) {
    let mut group = group(criterion, "backends");
    let (mut bitmaps, mut out) = (Bitmaps::default(), Vec::new());
    for (label, size) in SIZES {
        let input = (&LazyCell::new(|| events(size)), size);
        let on_the_cpu = Backend::ALL.into_iter().filter(|backend| !matches!(backend, Backend::Gpu { .. }));
        for backend in on_the_cpu.filter(|backend| backend.is_available()) {
            let (id, options) = (|job| BenchmarkId::new(format!("{job}/{backend}"), label), one_thread(backend));
            measure(&mut group, id("index"), input, |json| jobs::index(json, &options, &mut bitmaps));
            measure(&mut group, id("tape"), input, |json| jobs::tape(json, &options));
            measure(&mut group, id("ion"), input, |json| jobs::convert(json, &Format::default(), &options, &mut out));
        }
    }
}

criterion_group!(benches, backends);
criterion_main!(benches);
