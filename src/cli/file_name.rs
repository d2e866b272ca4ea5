//! What the name of an output says about its format.

use clap::ValueEnum;

use super::usage;
use crate::Result;
use crate::error::printable;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FormatName {
    Ion,
    #[value(alias = "jsonl")]
    Ndjson,
    Json,
    Parquet,
    Arrow,
    ArrowStream,
}

/// The extensions of the formats other than Ion, which is what any other name gets.
const FORMATS: [(&str, FormatName); 8] = [
    ("json", FormatName::Json),
    ("ndjson", FormatName::Ndjson),
    ("jsonl", FormatName::Ndjson),
    ("parquet", FormatName::Parquet),
    ("pq", FormatName::Parquet),
    ("arrow", FormatName::Arrow),
    ("feather", FormatName::Arrow),
    ("arrows", FormatName::ArrowStream),
];
const NOT_WRITTEN: [&str; 12] = ["csv", "tsv", "txt", "avro", "orc", "xlsx", "xml", "bz2", "xz", "lz4", "zip", "tar"];
const COMPRESSIONS: [&str; 2] = [".zst", ".gz"];

impl FormatName {
    pub fn is_table(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::ArrowStream)
    }
}

/// The end of a name, in lower case.
pub struct FileName {
    extension: String,
    /// As `parquet` is in `a.parquet.tmp`.
    extension_before: String,
    /// `.zst`, `.gz` or nothing.
    pub compression: &'static str,
}

impl FileName {
    pub fn new(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let compression = COMPRESSIONS.into_iter().find(|suffix| name.ends_with(suffix)).unwrap_or_default();
        let extensions = name[..name.len() - compression.len()].split_once('.').unwrap_or_default().1;
        let mut last_first = extensions.rsplit('.').map(str::to_owned);
        let mut next = || last_first.next().unwrap_or_default();
        Self { extension: next(), extension_before: next(), compression }
    }

    pub fn format(&self) -> Result<FormatName> {
        if let Some(extension) = NOT_WRITTEN.into_iter().find(|known| *known == self.extension) {
            return usage(&format!(
                "tapemill does not write .{extension}; end OUT with .ion, .ndjson, .json, .parquet or .arrow, \
                 or give --format"
            ));
        }
        Ok(FORMATS.into_iter().find(|(known, _)| *known == self.extension).map_or(FormatName::Ion, |(_, name)| name))
    }

    /// A warning if the name gets Ion only because its extension is one slip from another, or follows another.
    pub fn slip(&self) -> Option<String> {
        let typed = self.extension.as_str();
        let known = || FORMATS.into_iter().map(|(known, _)| known).chain(COMPRESSIONS.map(|suffix| &suffix[1..]));
        // Too many names are one slip from those of two letters.
        let is_near = |known: &&str| {
            known.len() > 2 && strsim::osa_distance(known, typed) == 1 || (*known, typed) == ("gz", "gzip")
        };
        let advice = match known().find(is_near) {
            _ if typed == "ion" || known().any(|known| known == typed) => return None,
            Some(meant) => format!("did you mean .{meant}?"),
            None if FORMATS.iter().any(|(known, _)| *known == self.extension_before) => "give --format".to_owned(),
            None => return None,
        };
        Some(format!("the output is Ion, as .{} names no format; {advice}", printable(typed)))
    }
}
