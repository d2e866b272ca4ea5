//! Tells whether an input is line-delimited.

use std::io::{self, BufRead, Read};

use super::separators::RECORD_SEPARATOR;
use crate::index::Backend;
use crate::tape::{Rules, Tape, is_space};

/// The longest line that is looked at.
const LONGEST_LINE: u64 = 16 << 20;
/// The non-empty lines that are looked at when the first two do not settle it.
const SAMPLE_LINES: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct LineDetector {
    /// The user's answer for all inputs.
    pub stated: Option<bool>,
    pub rules: Rules,
}

impl LineDetector {
    /// Whether the user or the name say so, or the first two non-empty lines are complete values, or most of the first
    /// hundred are each one object or array. What is read is appended to `head`, so very long lines make the sample smaller.
    pub fn is_line_delimited(self, name: &str, text: &mut dyn BufRead, head: &mut Vec<u8>) -> io::Result<bool> {
        if let Some(stated) = self.stated_for(name) {
            return Ok(stated);
        }
        let end = head.len() as u64 + 3 * LONGEST_LINE;
        let (mut lines, mut complete, mut containers) = (0, 0, 0);
        while lines < SAMPLE_LINES && containers <= SAMPLE_LINES / 2 && (head.len() as u64) < end {
            let start = head.len();
            let len = (&mut *text).take(LONGEST_LINE + 1).read_until(b'\n', head)?;
            let line = &head[start..];
            if len == 0 || line.strip_suffix(b"\n").unwrap_or(line).len() as u64 > LONGEST_LINE {
                break;
            }
            let line = line.strip_prefix(&[RECORD_SEPARATOR]).unwrap_or(line);
            let Some(last) = line.iter().rfind(|&&byte| !is_space(byte)) else { continue };
            let is_bracketed = matches!([line[0], *last], [b'{', b'}'] | [b'[', b']']);
            // Lines that end in a comma may be an array's, unless they are the first.
            let values = line.trim_ascii_end().strip_suffix(b",").unwrap_or(line);
            let tape = (lines < 2 || is_bracketed).then(|| Tape::parse_with(values, Backend::Auto, self.rules));
            let values = tape.and_then(Result::ok).map_or(0, |tape| tape.values().count());
            lines += 1;
            complete += usize::from(values > 0);
            containers += usize::from(values == 1 && is_bracketed);
            if (lines, complete) == (2, 2) {
                return Ok(true);
            }
        }
        Ok(2 * containers > lines)
    }

    /// The answer, where it takes no reading.
    pub fn stated_for(self, name: &str) -> Option<bool> {
        let name = name.to_ascii_lowercase();
        let name = [".gz", ".zst", ".bz2", ".xz"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
        self.stated.or((name.ends_with(".ndjson") || name.ends_with(".jsonl")).then_some(true))
    }
}
