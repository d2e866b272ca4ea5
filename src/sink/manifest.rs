//! The `_SUCCESS` file, which says what a folder of parts holds. `docs/spark.md` describes it.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::names::{folders_above, is_part};
use crate::error::{Error, Result};
use crate::partition::Level;
use crate::source::{Fingerprint, Input, Listing, MANIFEST, SIGNATURE};
use crate::tape::escape::quoted;
use crate::tape::{Tape, Value};

/// A manifest is read as one record, and this is the usual limit on those.
pub(super) const MOST_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub parts: Vec<Part>,
    /// What the partitions are cut by, outermost first.
    pub levels: Vec<Level>,
    /// Counts appends, and those that were rolled back in a bucket.
    pub appends: u64,
    pub inputs: Vec<Fingerprint>,
    /// Saved schemas: that of a table's newest parts, and the one that all its records would give.
    pub columns: Option<String>,
    pub evidence: Option<String>,
}

/// One finished part file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Part {
    /// Its path in the folder, with slashes.
    pub name: String,
    pub records: u64,
    pub bytes: u64,
    /// In a task's report: how another process finds the part to publish it.
    pub ticket: Option<String>,
}

impl Manifest {
    pub fn records(&self) -> u128 {
        self.parts.iter().map(|part| u128::from(part.records)).sum()
    }

    /// Adds what a later run or another task has written, or says why the two cannot share a folder.
    pub(super) fn absorb(&mut self, mut later: Self) -> Result<(), String> {
        for (earlier, later) in self.levels.iter().zip(&mut later.levels) {
            match (&earlier.kind, &later.kind) {
                (Some(a), Some(b)) if a != b => return Err(Level::mixed(&earlier.by, a, b)),
                _ => later.kind = later.kind.take().or(earlier.kind.clone()),
            }
        }
        if !later.levels.is_empty() {
            self.levels = later.levels;
        }
        if later.columns.is_some() {
            (self.columns, self.evidence) = (later.columns, later.evidence);
        }
        self.parts.append(&mut later.parts);
        self.inputs.append(&mut later.inputs);
        Ok(())
    }

    /// `more` has further members, which are strings.
    pub(super) fn to_json(&self, more: &[(&str, Option<&str>)]) -> String {
        let text = |name: &str, text: Option<&str>| text.map(|text| format!(",\"{name}\":{}", quoted(text)));
        let list = |name: &str, items: Vec<String>| format!(",\"{name}\":[\n{}\n]", items.join(",\n"));
        let part = |Part { name, records, bytes, ticket }: &Part| {
            let ticket = text("ticket", ticket.as_deref()).unwrap_or_default();
            format!("{{\"name\":{},\"records\":{records},\"bytes\":{bytes}{ticket}}}", quoted(name))
        };
        let level = |Level { by, kind }: &Level| {
            format!("{{\"by\":{}{}}}", quoted(by), text("kind", kind.as_deref()).unwrap_or_default())
        };
        let input = |Fingerprint { name, bytes, hash, version }: &Fingerprint| {
            let known = [text("xxh3", hash.as_deref()), text("version", version.as_deref())];
            format!("{{\"name\":{},\"bytes\":{bytes}{}}}", quoted(name), String::from_iter(known.into_iter().flatten()))
        };
        let schema = |name: &str, json: &Option<String>| Some(format!(",\n\"{name}\":{}", json.as_ref()?.trim_end()));

        let bytes: u128 = self.parts.iter().map(|part| u128::from(part.bytes)).sum();
        let mut json = format!("{SIGNATURE}\"records\":{},\"bytes\":{bytes}", self.records());
        json.extend((self.appends > 0).then(|| format!(",\"appends\":{}", self.appends)));
        json += &list("parts", self.parts.iter().map(part).collect());
        json.extend((!self.levels.is_empty()).then(|| list("partitions", self.levels.iter().map(level).collect())));
        json.extend((!self.inputs.is_empty()).then(|| list("inputs", self.inputs.iter().map(input).collect())));
        json.extend([schema("columns", &self.columns), schema("evidence", &self.evidence)].into_iter().flatten());
        json.extend(more.iter().filter_map(|&(name, value)| text(name, value)));
        json + "}\n"
    }

    pub(super) fn parse(text: &[u8]) -> io::Result<Self> {
        let manifest = Tape::parse(text).ok().and_then(|tape| Self::from_value(tape.values().next()?));
        manifest.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "the manifest is damaged"))
    }

    pub(super) fn from_value(manifest: Value<'_>) -> Option<Self> {
        let items = |name| manifest.get(name).into_iter().flat_map(Value::children);
        let level = |level| Some(Level { by: text(level, "by")?, kind: text(level, "kind") });
        let input = |input| {
            let (hash, version) = (text(input, "xxh3"), text(input, "version"));
            Some(Fingerprint { name: text(input, "name")?, bytes: count(input, "bytes")?, hash, version })
        };
        Some(Self {
            parts: manifest.get("parts")?.children().map(Part::from_value).collect::<Option<_>>()?,
            levels: items("partitions").map(level).collect::<Option<_>>()?,
            appends: count(manifest, "appends").unwrap_or(0),
            inputs: items("inputs").map(input).collect::<Option<_>>()?,
            columns: manifest.get("columns").map(|schema| schema.to_string()),
            evidence: manifest.get("evidence").map(|schema| schema.to_string()),
        })
    }

    /// The first part that is not both listed and `found` with one size, and what is wrong with it.
    pub(super) fn first_difference(&self, found: &BTreeMap<String, u64>) -> Option<(String, String)> {
        let listed: BTreeMap<_, _> = self.parts.iter().map(|part| (&part.name, &part.bytes)).collect();
        let name =
            listed.keys().copied().chain(found.keys()).find(|name| listed.get(name).copied() != found.get(*name))?;
        let cause = match (listed.get(name), found.get(name)) {
            (Some(_), None) => format!("this part is missing, though {MANIFEST} lists it"),
            (Some(bytes), Some(_)) => format!("{MANIFEST} gives this part another size, {bytes} bytes"),
            (None, _) => format!("this part is not one of those that {MANIFEST} lists"),
        };
        Some((name.clone(), cause))
    }
}

impl Part {
    pub(super) fn from_value(part: Value<'_>) -> Option<Self> {
        let name = text(part, "name").filter(|name| is_part(name))?;
        Some(Self {
            name,
            records: count(part, "records")?,
            bytes: count(part, "bytes")?,
            ticket: text(part, "ticket"),
        })
    }
}

pub(super) fn text(object: Value<'_>, name: &str) -> Option<String> {
    object.get(name)?.as_str().map(str::to_owned)
}

fn count(object: Value<'_>, name: &str) -> Option<u64> {
    object.get(name)?.as_i64()?.try_into().ok()
}

/// Checks that each folder of parts in `listing` has exactly the parts that its manifest lists.
pub fn check_parts(listing: &Listing<'_>) -> Result<()> {
    let with_slashes = |input: &Input<'_>| input.name().replace(std::path::MAIN_SEPARATOR, "/");
    let mut folders = BTreeMap::new();
    for file in &listing.manifests {
        let manifest = read(file).map_err(|error| Error::io(file.name(), error))?;
        let folder = with_slashes(file).strip_suffix(MANIFEST).unwrap_or_default().to_owned();
        folders.insert(folder, (manifest, BTreeMap::new()));
    }
    for input in listing.inputs.iter().filter(|_| !listing.manifests.is_empty()) {
        let path = with_slashes(input);
        let Some(folder) = folders_above(&path).find(|folder| folders.contains_key(*folder)) else { continue };
        let name = &path[folder.len()..];
        if let Some((manifest, found)) = folders.get_mut(folder)
            && is_part(name)
            && (!name.contains('/') || !manifest.levels.is_empty())
        {
            found.insert(name.to_owned(), input.size().unwrap_or(0));
        }
    }
    folders.iter().try_for_each(|(folder, (manifest, found))| match manifest.first_difference(found) {
        Some((name, cause)) => Err(Error::BadFile { name: format!("{folder}{name}"), cause }),
        None => Ok(()),
    })
}

fn read(manifest: &Input<'_>) -> io::Result<Manifest> {
    let mut text = Vec::new();
    manifest.open_range(0..MOST_BYTES)?.into_reader().read_to_end(&mut text)?;
    Manifest::parse(&text)
}
