//! The jobs that are timed, from memory to memory.

use std::hint::black_box;

use tapemill::sink::Output;
use tapemill::{Bitmaps, Format, Options, Result, Verify};

/// The least that stage one takes at a time. `benches/peers/simdjson.cpp` cuts the same pieces.
const PIECE: usize = 64 << 10;

/// Stage one on one thread, over pieces that end with a line and whose bitmaps stay in cache.
pub fn index(json: &[u8], options: &Options, bitmaps: &mut Bitmaps) -> Result<()> {
    let mut rest = json;
    while !rest.is_empty() {
        let line_end = rest.get(PIECE..).and_then(|after| memchr::memchr(b'\n', after));
        let piece;
        (piece, rest) = rest.split_at(line_end.map_or(rest.len(), |at| PIECE + at + 1));
        bitmaps.refill(piece, options.backend)?;
        black_box(&*bitmaps);
    }
    Ok(())
}

/// Both stages: a validated tape, whose numbers and escapes are checked but not decoded, and no cross-check.
pub fn tape(json: &[u8], options: &Options) -> Result<()> {
    tapemill::validate(&json, &Options { verify: Verify::Off, ..options.clone() }).map(drop)
}

/// The whole conversion, into memory that is reused.
pub fn convert(json: &[u8], format: &Format, options: &Options, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    tapemill::convert(&json, Output::memory(out), format, options).map(drop)
}
