//! The GPU backend against the CPU's. `TAPEMILL_REQUIRE_GPU=1` makes a machine without an adapter fail these tests.
#![cfg(feature = "gpu")]

mod bitmaps;
#[cfg(feature = "cli")]
mod cli;
#[path = "../core/stream_indexer.rs"]
mod stream_indexer;

use std::io::Write;
use std::ops::Range;

/// The indexes of the adapters to test.
fn adapters() -> Range<usize> {
    let count = tapemill::gpu::adapters().len();
    if count == 0 {
        assert!(std::env::var_os("TAPEMILL_REQUIRE_GPU").is_none(), "no GPU adapter was found");
        // The test harness does not capture this way of writing.
        std::io::stderr().write_all(b"no adapter: the GPU was not tested\n").unwrap();
    }
    0..count
}

#[test]
fn windows_of_any_size_give_the_whole_index() {
    for adapter in adapters() {
        stream_indexer::windows_of_any_size_give_the_whole_index(tapemill::Backend::Gpu { adapter: Some(adapter) }, 40);
    }
}

/// At least `len` bytes of records, joined by `separator`, with strings that look like structure.
fn records(len: usize, separator: &str) -> String {
    const PIECES: [&str; 10] = ["\\\\", "\\\"", "\\n", "},{", "]", ":", "word ", "é", "€", "😀"];
    let mut rng = fastrand::Rng::with_seed(len as u64);
    let mut text = String::new();
    while text.len() < len {
        let words: String = (0..rng.usize(..8)).map(|_| rng.choice(PIECES).unwrap().repeat(rng.usize(1..30))).collect();
        text += if text.is_empty() { "" } else { separator };
        text += &format!(r#"{{"id":{},"text":"{words}","more":[{{"x":{}}},[],null]}}"#, text.len(), rng.f64());
    }
    text
}
