//! Parts of a source that can be converted apart, here or on other machines.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use super::decode::{HEAD, Wrapping};
use super::input::Address;
use super::{ByteSource, Credentials, Input, Listing, Location};
use crate::error::{Error, Result};
use crate::option_names::SIZE;

/// Says whether an input is line-delimited, given its name and its text.
pub type LineTest<'a> = dyn Fn(&str, &mut dyn Read) -> io::Result<bool> + 'a;

/// One whole input, or the lines that start in a range of its bytes.
///
/// [`to_line`](Self::to_line) describes it to another process, where [`str::parse`] makes it a source again.
#[derive(Debug, Clone)]
pub struct Split<'a> {
    origin: Origin<'a>,
    pub(crate) range: Option<Range<u64>>,
}

#[derive(Debug, Clone)]
enum Origin<'a> {
    Listed(Input<'a>),
    Described(Location, Address),
}

/// More would be a slip in the size, and would fill the memory.
const MOST_OF_ONE_INPUT: u64 = 1_000_000;

pub(super) fn plan<'a>(listing: Listing<'a>, size: u64, is_line_delimited: &LineTest<'_>) -> Result<Vec<Split<'a>>> {
    let mut splits = Vec::new();
    for input in listing.inputs {
        let split = |range| Split { origin: Origin::Listed(input.clone()), range };
        let whole = input.size().unwrap_or(0);
        let failed = |error| Error::io(&input.name, error);
        if whole <= size || input.lines.is_some() || !can_cut(&input, is_line_delimited).map_err(failed)? {
            splits.push(split(None));
        } else if size == 0 || whole.div_ceil(size) > MOST_OF_ONE_INPUT {
            return Err(Error::Usage(format!(
                "{} gives over {MOST_OF_ONE_INPUT} splits of one input",
                SIZE.with(size)
            )));
        } else {
            splits.extend((0..whole.div_ceil(size)).map(|n| split(Some(n * size..whole.min((n + 1) * size)))));
        }
    }
    Ok(splits)
}

fn can_cut(input: &Input<'_>, is_line_delimited: &LineTest<'_>) -> io::Result<bool> {
    let (head, body) = input.open()?.peek(HEAD)?;
    match Wrapping::of(&head) {
        Wrapping::None => is_line_delimited(&input.name, &mut body.into_reader()),
        Wrapping::Utf8Mark => is_line_delimited(&input.name, &mut body.skip(3)?.into_reader()),
        _ => Ok(false),
    }
}

impl Split<'_> {
    pub(crate) fn described(address: Address, range: Option<Range<u64>>) -> Self {
        Self { origin: Origin::Described(Location::new(&address.place), address), range }
    }

    /// Maps the file, if this split was parsed from a line.
    ///
    /// # Safety
    ///
    /// As for [`Location::mapped`].
    pub unsafe fn mapped(self) -> Self {
        let Origin::Described(location, address) = self.origin else { return self };
        // SAFETY: the caller gives the same promise.
        Self { origin: Origin::Described(unsafe { location.mapped() }, address), ..self }
    }

    /// Where another process finds the input, and the range to read there.
    pub(crate) fn address(&self) -> Result<(Address, Option<Range<u64>>)> {
        match &self.origin {
            Origin::Described(_, address) => Ok((address.clone(), self.range.clone())),
            Origin::Listed(input) => {
                let address =
                    input.content.address().map_err(|cause| Error::io(&input.name, io::Error::other(cause)))?;
                Ok((address, self.range.clone().or(input.lines.clone())))
            }
        }
    }
}

impl ByteSource for Split<'_> {
    fn validate(&self) -> Result<Listing<'_>> {
        let input = match &self.origin {
            Origin::Listed(input) => input.clone(),
            Origin::Described(location, planned) => {
                let is_as_planned = |now: Address| (now.size, &now.version) == (planned.size, &planned.version);
                let mut found = location.list(true)?.inputs;
                let input = found.pop().filter(|input| input.content.address().is_ok_and(is_as_planned));
                let cause = "the input has changed since the split was planned; run `tapemill splits` again";
                let changed = || Error::io(super::without_secrets(&planned.place), io::Error::other(cause));
                input.filter(|_| found.is_empty()).ok_or_else(changed)?
            }
        };
        let listing = |input| Listing { is_split: true, ..Listing::from(input) };
        let Some(range) = &self.range else { return Ok(listing(input)) };
        let lines = whole_lines(&input, range).map_err(|error| Error::io(&input.name, error))?;
        Ok(listing(Input { lines: Some(lines), ..input }))
    }

    fn authorize(&self, credentials: &Credentials) -> Box<dyn ByteSource + '_> {
        let Origin::Described(location, address) = &self.origin else { return Box::new(self) };
        let origin = Origin::Described(location.with(credentials), address.clone());
        Box::new(Split { origin, range: self.range.clone() })
    }
}

/// The bytes of the lines that start in `range`.
fn whole_lines(input: &Input<'_>, range: &Range<u64>) -> io::Result<Range<u64>> {
    // Each search stops at its limit, so the splits inside one long line do not each read to its end.
    let start = line_start(input, range.start, range.end)?;
    if start == range.end {
        return Ok(start..start);
    }
    Ok(start..line_start(input, range.end, input.size().unwrap_or(0))?)
}

/// The first place from `from` on where a line starts, or `limit` if that comes first.
fn line_start(input: &Input<'_>, from: u64, limit: u64) -> io::Result<u64> {
    let Some(mut at) = from.checked_sub(1).filter(|_| from < limit) else { return Ok(from) };
    let mut step = 64 << 10;
    while at < limit {
        let end = limit.min(at + step);
        let passed = BufReader::new(input.open_range(at..end)?.into_reader()).skip_until(b'\n')? as u64;
        if at + passed < end || end == limit {
            return Ok(at + passed);
        }
        // The last byte is read again, since it may have been the newline.
        (at, step) = (end - 1, step * 4);
    }
    Ok(limit)
}
