//! The public schema: where it comes from, and how it is shown, saved and merged.

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::collect::Collector;
use super::column::{Column, Kind};
use super::evidence::{Evidence, MergedEvidence};
use super::{avro, saved, sparse};
use crate::error::{Error, Result, printable};
use crate::key_path;
use crate::option_names::tables::SCHEMA_JSON;
use crate::tape::{LastKeyWins, Tape, TapeRef};

/// The one column of a table whose records are not all objects.
const VALUE: &str = "value";

/// The columns of a table. It prints as a tree that says why any column is JSON text.
///
/// An inferred schema keeps the evidence for each type, so that schemas of separate data can be merged.
///
/// ```
/// use tapemill::arrow::Schema;
///
/// let monday = Schema::from_sample(br#"{"port": 80, "load": 1}"#)?;
/// let tuesday = Schema::from_sample(br#"{"port": "80", "load": 0.5}"#)?;
/// let both = monday.merge(tuesday)?;
/// assert_eq!(both.to_string(), "port: json (mixed kinds: number, string)\nload: float64\n");
/// assert_eq!(Schema::parse(both.to_json().as_bytes())?, both);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schema {
    pub(super) root: Column,
    /// A name for the one column that holds each record, if one was asked for.
    pub(super) nested_in: Option<String>,
    pub(super) evidence: Option<Evidence>,
}

impl Schema {
    /// Infers the schema of all the values on a tape.
    pub fn from_tape(tape: &Tape<'_>) -> Self {
        let (mut buffer, mut collector) = (tape.buffer.clone(), Collector::default());
        LastKeyWins::default().resolve(&mut buffer);
        collector.add(TapeRef { text: tape.text, buffer: &buffer });
        Self::from_evidence(collector.take())
    }

    /// Infers the schema of one or more sample records.
    pub fn from_sample(json: &[u8]) -> Result<Self> {
        Ok(Self::from_tape(&Tape::parse(json)?))
    }

    /// Converts an Avro schema. With `include_top_level`, a root record is one column, named after its type.
    pub fn from_avro(text: &[u8], include_top_level: bool) -> Result<Self> {
        // This finds bad syntax and says where.
        Tape::parse_one("<schema>", text)?;
        let (root, name) = avro::convert(&String::from_utf8_lossy(text)).map_err(|cause| bad("Avro schema", &cause))?;
        Ok(Self { root, nested_in: name.filter(|_| include_top_level), evidence: None })
    }

    /// Reads the text of [`Schema::to_json`], or of an Avro schema.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let printed =
            || Error::Usage(format!("this is a schema as it is printed for people; save it with {SCHEMA_JSON}"));
        let tape =
            Tape::parse_one("<schema>", text).map_err(|error| if is_printed(text) { printed() } else { error })?;
        match tape.values().find(|file| file.get(saved::MARKER).is_some()) {
            Some(file) => saved::read(file).map_err(|cause| bad("schema", &cause)),
            None => Self::from_avro(text, false),
        }
    }

    /// The schema that inference gives for this schema's data followed by that of `later`.
    ///
    /// Fails for a schema that came from Avro or whose types were edited, as that has no evidence to go by.
    pub fn merge(self, later: Self) -> Result<Self> {
        let cause = "only a schema that was inferred from data can be merged; merge first and edit afterwards";
        let mut merged = MergedEvidence::default();
        for schema in [self, later] {
            merged.append(schema.evidence.ok_or_else(|| Error::Usage(cause.to_owned()))?)?;
        }
        Ok(Self::from_evidence(merged.root))
    }

    /// The schema as JSON that can be edited and read again.
    pub fn to_json(&self) -> String {
        saved::write(self)
    }

    /// The schema of the record batches.
    pub fn to_arrow(&self) -> SchemaRef {
        let fields: Vec<_> = self.top().map(|(name, column)| column.to_field(name)).collect();
        Arc::new(arrow_schema::Schema::new(fields))
    }

    pub(super) fn from_evidence(mut evidence: Evidence) -> Self {
        sparse::bound_memory(&mut evidence);
        let mut root = evidence.settle();
        if sparse::depends_on_counts(&root) {
            root = sparse::with_maps(evidence.clone()).settle();
        }
        Self { root, nested_in: None, evidence: Some(evidence) }
    }

    /// The name of the table's one column, unless the records' fields are its columns.
    pub(super) fn single_column(&self) -> Option<&str> {
        self.nested_in.as_deref().or((self.root.kind != Kind::Struct || self.root.nullable).then_some(VALUE))
    }

    pub(super) fn top(&self) -> impl Iterator<Item = (&str, &Column)> {
        let single = self.single_column().map(|name| (name, &self.root));
        let fields = self.root.children.iter().map(|field| (field.name.as_str(), field));
        single.into_iter().chain(fields.filter(move |_| single.is_none()))
    }
}

/// The schema of no records, which merges with any other.
impl Default for Schema {
    fn default() -> Self {
        Self::from_evidence(Evidence::default())
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.top().try_for_each(|(name, column)| write_tree(f, &key_path::spell(name), column, 0))
    }
}

fn write_tree(f: &mut fmt::Formatter<'_>, label: &str, column: &Column, indent: usize) -> fmt::Result {
    write!(f, "{:indent$}{}: {}", "", printable(label), column.kind)?;
    if !column.nullable {
        f.write_str(", required")?;
    }
    let symbols = (column.kind == Kind::Enum).then(|| column.symbols.join(", "));
    if let Some(note) = column.why.as_ref().or(symbols.as_ref()) {
        write!(f, " ({})", printable(note))?;
    }
    writeln!(f)?;
    column.children.iter().try_for_each(|child| {
        let label = if column.kind == Kind::Struct { key_path::spell(&child.name) } else { "?".to_owned() };
        write_tree(f, &label, child, indent + 2)
    })
}

/// Whether `text` starts as a schema's tree or a summary does.
fn is_printed(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let line = text.lines().next().unwrap_or_default();
    let is_type =
        |rest: &str| Kind::named(rest.split(" (").next().unwrap_or(rest).trim_end_matches(", required")).is_some();
    line.match_indices(": ").any(|(at, colon)| is_type(&line[at + colon.len()..]))
        || matches!(line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ','), " record" | " records")
}

fn bad(what: &str, cause: &str) -> Error {
    Error::Usage(format!("bad {what}: {}", printable(cause)))
}
