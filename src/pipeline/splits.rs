//! Plans splits, and gives them a text form.

use std::io::BufReader;
use std::str::FromStr;

use super::Options;
use crate::error::{Error, Result};
use crate::source::{Address, ByteSource, Split};
use crate::tape::{Tape, Value, escape};

/// Cuts `source` into sources that together hold each record once, in order.
///
/// A plain line-delimited input is cut about every `size` bytes. Any other input is one split.
///
/// ```
/// let lines = b"{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n";
/// let options = tapemill::Options::default();
/// let mut counts = Vec::new();
/// for split in tapemill::splits(lines, 10, &options)? {
///     counts.push(tapemill::validate(&split, &options)?.records);
/// }
/// assert_eq!(counts, [2, 1, 0]);
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn splits<'a>(source: &'a dyn ByteSource, size: u64, options: &Options) -> Result<Vec<Split<'a>>> {
    source.splits(size, &|name, text| {
        options.line_detector().is_line_delimited(name, &mut BufReader::new(text), &mut Vec::new())
    })
}

impl Split<'_> {
    /// One line of JSON that names the input, its version and the range, and holds no credentials.
    /// Fails for memory and streams, which no other process can read.
    pub fn to_line(&self) -> Result<String> {
        let (Address { place, size, version }, range) = self.address()?;
        let (input, version) = (escape::quoted(&place), escape::quoted(&version));
        let range = range.map(|range| format!(r#","start":{},"end":{}"#, range.start, range.end)).unwrap_or_default();
        Ok(format!(r#"{{"input":{input},"size":{size},"version":{version}{range}}}"#))
    }
}

impl FromStr for Split<'static> {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let tape = Tape::parse(line.as_bytes()).ok().filter(|tape| tape.values().count() == 1);
        let split = tape.and_then(|tape| read(tape.values().next()?));
        split.ok_or_else(|| Error::Usage("a split is one line of what `tapemill splits` prints".to_owned()))
    }
}

fn read(line: Value<'_>) -> Option<Split<'static>> {
    let text = |key| Some(line.get(key)?.as_str()?.to_owned());
    let count = |key| u64::try_from(line.get(key)?.as_i64()?).ok();
    let address = Address { place: text("input")?, size: count("size")?, version: text("version")? };
    let range = match (line.children().count(), count("start"), count("end")) {
        (3, ..) => None,
        (5, Some(start), Some(end)) if start <= end && end <= address.size => Some(start..end),
        _ => return None,
    };
    Some(Split::described(address, range))
}
