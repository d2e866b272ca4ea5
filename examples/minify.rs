//! A tool of its own on stage one: drops the white space outside strings, from JSON of any size. One newline stays
//! between top-level values. It checks UTF-8, but not the grammar.
//!
//! ```text
//! cargo run --release --example minify < corpus/orders.json
//! ```

use std::io::{self, BufWriter, Read, Write};

use tapemill::{Backend, StreamIndexer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut indexer, mut window) = (StreamIndexer::new(Backend::Auto)?, vec![0; 64 << 10]);
    let (mut input, mut output) = (io::stdin().lock(), BufWriter::new(io::stdout().lock()));
    let (mut depth, mut is_line_open) = (0i64, false);
    while let len @ 1.. = input.read(&mut window)? {
        let bitmaps = indexer.feed(&window[..len])?;
        let masks = bitmaps.in_string().zip(bitmaps.structurals());
        for (block, (in_string, structurals)) in window[..len].chunks(64).zip(masks) {
            for (bit, &byte) in block.iter().enumerate() {
                if structurals >> bit & 1 == 1 {
                    depth += i64::from(matches!(byte, b'[' | b'{')) - i64::from(matches!(byte, b']' | b'}'));
                }
                if in_string >> bit & 1 == 1 || !byte.is_ascii_whitespace() {
                    output.write_all(&[byte])?;
                    is_line_open = true;
                } else if depth == 0 && std::mem::take(&mut is_line_open) {
                    output.write_all(b"\n")?;
                }
            }
        }
    }
    indexer.finish()?;
    Ok(output.flush()?)
}
