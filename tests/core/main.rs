//! The library from JSON to Ion, through its public API. Every CPU backend is held against the scalar reference.

#[allow(dead_code, reason = "shared with other tests")]
#[path = "../../corpus/generator/awkward.rs"]
mod awkward;
#[allow(dead_code, reason = "shared with examples and benchmarks")]
#[path = "../../corpus/generator/mod.rs"]
mod generator;

mod added_fields;
mod cancel;
mod chunks;
mod cut_streams;
mod damage;
#[cfg(feature = "serde")]
mod deserialize;
mod document;
mod encoder;

mod framing;
mod model;
mod nested_model;
mod numbers;
mod ordered_map;
mod run;
mod same_bytes;
#[cfg(feature = "arrow")]
mod stray_rows;
mod stream_indexer;
mod streamer;
mod streams;
mod tape;

use tapemill::Backend;

/// The backends that this CPU has, the scalar one first.
fn backends() -> Vec<Backend> {
    let on_the_cpu = Backend::ALL.into_iter().filter(|backend| !matches!(backend, Backend::Gpu { .. }));
    on_the_cpu.filter(|backend| backend.is_available()).collect()
}

#[test]
fn the_backends_that_are_not_tested_are_named() {
    let (tested, mut lacking) = (backends(), vec![Backend::Avx2, Backend::Avx512, Backend::Neon]);
    assert!(tested.contains(&Backend::Scalar) && tested.contains(&Backend::Auto.resolve()));
    lacking.retain(|backend| !tested.contains(backend));
    // The test harness does not capture this way of writing.
    let line = format!("backends tested: {tested:?}; not on this CPU: {lacking:?}\n");
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

#[test]
fn windows_of_any_size_give_the_whole_index() {
    backends().into_iter().for_each(|backend| stream_indexer::windows_of_any_size_give_the_whole_index(backend, 1000));
}

/// Where there is NEON, the differential tests must not be comparing the reference with itself.
#[test]
#[cfg(target_arch = "aarch64")]
fn neon_runs() {
    assert_eq!(backends(), [Backend::Scalar, Backend::Neon]);
    assert_eq!(tapemill::validate(b"{}", &Default::default()).unwrap().backend, Backend::Neon);
}
