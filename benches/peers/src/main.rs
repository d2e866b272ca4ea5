//! simd-json's and sonic-rs's side of `scripts/compare_parsers`. Each parses a line at a time.

#[path = "../../../examples/stopwatch/protocol.rs"]
mod protocol;

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

fn main() -> std::io::Result<()> {
    let (mut copy, mut buffers) = (Vec::new(), simd_json::Buffers::default());
    protocol::serve(|json, _, parser| {
        // Finding the lines is not timed, nor is the copy that simd-json needs because it overwrites its input.
        let lines = lines(json);
        json.clone_into(&mut copy);
        let start = Instant::now();
        if parser == "simd-json" {
            let mut spare = simd_json::Tape::null();
            for line in lines {
                let mut tape = spare.reset();
                simd_json::fill_tape(&mut copy[line], &mut buffers, &mut tape)?;
                spare = black_box(tape).reset();
            }
        } else {
            for line in lines {
                black_box(sonic_rs::from_slice::<sonic_rs::Value>(&copy[line])?);
            }
        }
        Ok((start.elapsed(), "native".to_owned()))
    })
}

fn lines(json: &[u8]) -> Vec<Range<usize>> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', json).chain([json.len()]);
    let lines = ends.map(|end| std::mem::replace(&mut start, end + 1)..end);
    lines.filter(|line| !json[line.clone()].trim_ascii().is_empty()).collect()
}
