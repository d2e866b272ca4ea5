//! The names of part files, and the `_SUCCESS` file that lists them.

use std::collections::BTreeMap;
use std::io::{self, Read};

use crate::error::{Error, Result};
use crate::source::{Input, Listing, MANIFEST, SIGNATURE};
use crate::tape::{Tape, Value};

/// Five digits keep the parts in order by name.
pub(super) const MOST_PARTS: usize = 100_000;

/// One finished part file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// Its name in the folder, such as `part-00007.parquet`.
    pub name: String,
    /// How many records it holds.
    pub records: u64,
    /// Its size.
    pub bytes: u64,
}

pub(super) fn part_name(number: usize, extension: &str) -> String {
    format!("part-{number:05}.{extension}")
}

pub(super) fn is_part_name(name: &str) -> bool {
    name.strip_prefix("part-").and_then(|rest| rest.split_once('.')).is_some_and(|(number, extension)| {
        number.len() == 5
            && number.bytes().all(|byte| byte.is_ascii_digit())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.')
    })
}

/// Part names need no escapes.
pub(super) fn write(parts: &[Part]) -> String {
    let records: u128 = parts.iter().map(|part| u128::from(part.records)).sum();
    let bytes: u64 = parts.iter().map(|part| part.bytes).sum();
    let line = |Part { name, records, bytes }: &Part| {
        format!("\n{{\"name\":\"{name}\",\"records\":{records},\"bytes\":{bytes}}}")
    };
    let parts = parts.iter().map(line).collect::<Vec<_>>().join(",");
    format!("{SIGNATURE}\"records\":{records},\"bytes\":{bytes},\"parts\":[{parts}\n]}}\n")
}

/// Checks that each folder of parts in `listing` has exactly the parts that its manifest lists.
pub fn check_parts(listing: &Listing<'_>) -> Result<()> {
    let mut found: BTreeMap<&str, BTreeMap<String, u64>> = BTreeMap::new();
    for input in listing.inputs.iter().filter(|_| !listing.manifests.is_empty()) {
        let (folder, name) = input.name().split_at(input.name().rfind(std::path::is_separator).map_or(0, |at| at + 1));
        if is_part_name(name) {
            found.entry(folder).or_default().insert(name.to_owned(), input.size().unwrap_or(0));
        }
    }
    for manifest in &listing.manifests {
        let listed = read(manifest).map_err(|error| Error::io(manifest.name(), error))?;
        let (folder, none) = (manifest.name().strip_suffix(MANIFEST).unwrap_or_default(), BTreeMap::new());
        let found = found.get(folder).unwrap_or(&none);
        if let Some(name) = listed.keys().chain(found.keys()).find(|&name| listed.get(name) != found.get(name)) {
            let cause = match (listed.get(name), found.get(name)) {
                (Some(_), None) => format!("this part is missing, though {MANIFEST} lists it"),
                (Some(bytes), Some(_)) => format!("{MANIFEST} gives this part another size, {bytes} bytes"),
                (None, _) => format!("this part is not one of those that {MANIFEST} lists"),
            };
            return Err(Error::BadFile { name: format!("{folder}{name}"), cause });
        }
    }
    Ok(())
}

/// The size of each part.
fn read(manifest: &Input<'_>) -> io::Result<BTreeMap<String, u64>> {
    const MOST_BYTES: u64 = 128 * MOST_PARTS as u64;
    let mut text = Vec::new();
    manifest.open_range(0..MOST_BYTES)?.into_reader().read_to_end(&mut text)?;
    let size = |part: Value<'_>| Some((part.get("name")?.as_str()?.to_owned(), part.get("bytes")?.as_i64()? as u64));
    let sizes =
        Tape::parse(&text).ok().and_then(|tape| tape.values().next()?.get("parts")?.children().map(size).collect());
    sizes.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "the manifest is damaged"))
}
