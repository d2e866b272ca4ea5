//! Tells whether an input is line-delimited.

use std::io::{self, BufRead, Read};

use super::Options;
use crate::index::Backend;
use crate::tape::{Tape, is_space};

/// The longest line that is looked at.
const LONGEST_LINE: u64 = 16 << 20;

/// Whether the options, the name or else the first two non-empty lines say so. What is read is appended to `head`.
pub(crate) fn is_line_delimited(
    name: &str,
    options: &Options,
    text: &mut dyn BufRead,
    head: &mut Vec<u8>,
) -> io::Result<bool> {
    if let Some(stated) = stated(name, options) {
        return Ok(stated);
    }
    let (mut lines, end) = (0, head.len() as u64 + 3 * LONGEST_LINE);
    while lines < 2 && (head.len() as u64) < end {
        let start = head.len();
        let len = (&mut *text).take(LONGEST_LINE + 1).read_until(b'\n', head)?;
        let line = &head[start..];
        if len == 0 || line.strip_suffix(b"\n").unwrap_or(line).len() as u64 > LONGEST_LINE {
            break;
        }
        if !line.iter().copied().all(is_space) {
            if Tape::parse_with(line, Backend::Auto, options.rules).is_err() {
                break;
            }
            lines += 1;
        }
    }
    Ok(lines == 2)
}

/// The answer, where it takes no reading.
pub(super) fn stated(name: &str, options: &Options) -> Option<bool> {
    let name = name.to_ascii_lowercase();
    let name = [".gz", ".zst"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    options.ndjson.or((name.ends_with(".ndjson") || name.ends_with(".jsonl")).then_some(true))
}
