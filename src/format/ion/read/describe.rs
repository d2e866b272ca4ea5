//! A file's chunks and index as text, for a person or as JSON.

use std::collections::BTreeMap;

use super::chunks::Head;
use super::inspect::checked_heads;
use super::leaves::float_text;
use super::{IndexEntry, head};
use crate::error::{Result, printable};
use crate::format::ion::chunk::FORMAT_VERSION;
use crate::format::ion::ranges::Ranges;
use crate::option_names::CHUNKS;
use crate::sink::{Destination, Output, check_parts};
use crate::source::{ByteSource, Input, Listing};
use crate::tape::Timestamp;
use crate::tape::escape::quoted;

/// The most chunks and paths that a summary lists.
const MOST_CHUNKS: u64 = 20;
const MOST_PATHS: usize = 1000;

/// Text is held back up to this size, so that most files that are refused print nothing.
const HELD_BACK: usize = 1 << 20;

/// What [`describe`] writes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Detail {
    /// The first chunks, the totals, and each path's ranges over the whole file.
    #[default]
    Summary,
    /// As `Summary`, but with every chunk and its ranges.
    Chunks,
    /// Every chunk and its ranges, as one line of JSON for each file.
    Json,
}

/// Writes what [`inspect`](super::inspect()) finds in each file of `source`, and commits `output` if all were sound.
pub fn describe(source: &dyn ByteSource, mut output: Output<'_>, detail: Detail) -> Result<()> {
    let listing = Listing::to_read(source)?;
    check_parts(&listing)?;
    output.check_apart_from(&listing.inputs)?;
    for (n, input) in listing.inputs.iter().enumerate() {
        let gap = if n > 0 && detail != Detail::Json { "\n" } else { "" };
        describe_file(input, detail, gap.to_owned(), output.destination())?;
    }
    output.commit()
}

fn describe_file(input: &Input<'_>, detail: Detail, mut text: String, out: &mut dyn Destination) -> Result<()> {
    text += &match detail {
        Detail::Json => format!(r#"{{"file":{},"format_version":{FORMAT_VERSION},"chunks":["#, quoted(input.name())),
        _ => format!("{}\n\n{}", printable(input.name()), chunk_row(["chunk", "offset", "bytes", "records"], "index")),
    };
    let mut totals = Totals::default();
    for head in checked_heads(input)? {
        let head = head?;
        match detail {
            Detail::Json => text += &(if totals.chunks > 0 { "," } else { "" }.to_owned() + &chunk_json(&head)),
            Detail::Summary if totals.chunks >= MOST_CHUNKS => {}
            _ => text += &chunk_text(&head, detail),
        }
        totals.add(head);
        if text.len() >= HELD_BACK {
            out.put(std::mem::take(&mut text).as_bytes())?;
        }
    }
    text += &match detail {
        Detail::Json => format!("],\"records\":{},\"bytes\":{}}}\n", totals.records, totals.bytes),
        _ => totals.text(detail),
    };
    out.put(text.as_bytes())
}

#[derive(Default)]
struct Totals {
    chunks: u64,
    records: u64,
    bytes: u64,
    incomplete: u64,
    /// Each path's ranges, and the number of chunks that list it.
    paths: BTreeMap<Box<[u8]>, (Ranges, u64)>,
    has_more_paths: bool,
}

impl Totals {
    fn add(&mut self, Head { metadata, .. }: Head) {
        self.chunks += 1;
        self.records += metadata.records;
        self.bytes += metadata.len;
        self.incomplete += u64::from(!metadata.index_is_complete);
        for (path, ranges) in metadata.index {
            if self.paths.len() < MOST_PATHS || self.paths.contains_key(&path) {
                let (known, chunks) = self.paths.entry(path).or_insert((Ranges::EMPTY, 0));
                (*known, *chunks) = (known.merged(&ranges), *chunks + 1);
            } else {
                self.has_more_paths = true;
            }
        }
    }

    fn text(&self, detail: Detail) -> String {
        let mut text = String::new();
        if detail == Detail::Summary && self.chunks > MOST_CHUNKS {
            text += &format!("and {} ({CHUNKS} lists all)\n", counted(self.chunks - MOST_CHUNKS, "more chunk"));
        }
        let (records, chunks) = (counted(self.records, "record"), counted(self.chunks, "chunk"));
        text += &format!("\n{records} in {chunks}, {} bytes, format version {FORMAT_VERSION}\n\n", self.bytes);
        let mut paths: Vec<_> = self.paths.iter().collect();
        paths.sort_by(|a, b| head::keys(a.0).cmp(head::keys(b.0)));
        let rows = paths.into_iter().flat_map(|(path, (ranges, chunks))| {
            rows(&IndexEntry::new(path, ranges))
                .map(move |[path, kind, least, greatest]| [path, chunks.to_string(), kind, least, greatest])
        });
        if self.paths.is_empty() {
            text += "No path is indexed.\n";
        } else {
            let titles = ["path", "chunks", "kind", "least", "greatest"].map(str::to_owned);
            text += &table("", std::iter::once(titles).chain(rows).collect());
        }
        if self.has_more_paths {
            text += &format!("and more paths ({CHUNKS} lists all)\n");
        }
        if self.incomplete > 0 {
            let chunks = counted(self.incomplete, "chunk");
            text +=
                &format!("\nThe index is incomplete in {chunks}, which a query on a path not listed there reads.\n");
        }
        text
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn chunk_row([ordinal, offset, len, records]: [impl std::fmt::Display; 4], index: &str) -> String {
    format!("{ordinal:>7} {offset:>13} {len:>10} {records:>9}  {index}\n")
}

fn chunk_text(Head { metadata, offset, .. }: &Head, detail: Detail) -> String {
    let index =
        counted(metadata.index.len() as u64, "path") + if metadata.index_is_complete { "" } else { ", incomplete" };
    let row = chunk_row([metadata.ordinal, *offset, metadata.len, metadata.records], &index);
    let entries = metadata.index.iter().filter(|_| detail == Detail::Chunks);
    row + &table("          ", entries.flat_map(|(path, ranges)| rows(&IndexEntry::new(path, ranges))).collect())
}

fn chunk_json(Head { metadata, offset, .. }: &Head) -> String {
    let entry = |(path, ranges): &(Box<[u8]>, Ranges)| {
        let entry = IndexEntry::new(path, ranges);
        // Times and infinities are no JSON numbers.
        let value =
            |text: String| if crate::tape::number::parse(text.as_bytes()).is_some() { text } else { quoted(&text) };
        let ranges: String = bounds(&entry)
            .map(|(kind, [least, greatest])| format!(r#","{kind}":[{},{}]"#, value(least), value(greatest)))
            .collect();
        format!(r#"{{"path":{}{ranges},"unknown":{}}}"#, quoted(&entry.path.to_string()), entry.is_unknown)
    };
    format!(
        r#"{{"ordinal":{},"offset":{offset},"bytes":{},"records":{},"index_is_complete":{},"index":[{}]}}"#,
        metadata.ordinal,
        metadata.len,
        metadata.records,
        metadata.index_is_complete,
        metadata.index.iter().map(entry).collect::<Vec<_>>().join(",")
    )
}

/// Each kind of value that `entry` has, with its least and greatest.
fn bounds(entry: &IndexEntry) -> impl Iterator<Item = (&'static str, [String; 2])> + use<> {
    let float = |float| float_text(float, &mut zmij::Buffer::new()).to_owned();
    let time = |nanos: i128| {
        let digits = [0, 3, 6].into_iter().find(|digits| nanos % 10i128.pow(9 - digits) == 0).unwrap_or(9);
        Timestamp::from_unix(nanos / 10i128.pow(9 - digits), digits as u8)
            .map_or_else(|| format!("{nanos} ns"), |time| time.to_string())
    };
    let ints = entry.ints.as_ref().map(|ints| ("ints", [ints.start(), ints.end()].map(i64::to_string)));
    let floats = entry.floats.as_ref().map(|floats| ("floats", [*floats.start(), *floats.end()].map(float)));
    let times = entry.times.as_ref().map(|times| ("times", [*times.start(), *times.end()].map(time)));
    [ints, floats, times].into_iter().flatten()
}

/// The path, kind, least and greatest value of each of `entry`'s ranges.
fn rows(entry: &IndexEntry) -> impl Iterator<Item = [String; 4]> + use<> {
    let path = printable(&entry.path.to_string());
    let unknown = entry.is_unknown.then(|| ("unknown", Default::default()));
    bounds(entry).chain(unknown).map(move |(kind, [least, greatest])| [path.clone(), kind.to_owned(), least, greatest])
}

fn table<const N: usize>(indent: &str, rows: Vec<[String; N]>) -> String {
    const WIDEST: usize = 60;
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{indent}{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
