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
mod encoder;

mod framing;
mod model;
mod nested_model;
mod numbers;
mod run;
mod same_bytes;
#[cfg(feature = "arrow")]
mod stray_rows;
mod streamer;
mod streams;
mod tape;

use tapemill::Backend;

/// The backends that this CPU has, the scalar one first.
fn backends() -> Vec<Backend> {
    let on_the_cpu = Backend::ALL.into_iter().filter(|backend| !matches!(backend, Backend::Gpu { .. }));
    on_the_cpu.filter(|backend| backend.is_available()).collect()
}

/// Where there is NEON, the differential tests must not be comparing the reference with itself.
#[test]
#[cfg(target_arch = "aarch64")]
fn neon_runs() {
    assert_eq!(backends(), [Backend::Scalar, Backend::Neon]);
    assert_eq!(tapemill::validate(b"{}", &Default::default()).unwrap().backend, Backend::Neon);
}
