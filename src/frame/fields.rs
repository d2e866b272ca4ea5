//! Adds fields from outside a record after its own, and checks that their names are free.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::document_path::DocumentPath;
use super::framing::Framing;
use super::parents::ParentValues;
use crate::error::{Fault, Result};
use crate::index::{Backend, Engine};
use crate::key_path::spell;
use crate::option_names::{HIVE, KEY_NAME, PARENT, SOURCE_FIELD};
use crate::tape::escape::quoted;
use crate::tape::{
    ByPath, Entry, PathId, ROOT, Record, RecordParser, Rules, Successors, TapeBuffer, TapeRef, flag, split_values,
};

/// A field that each record gets after its own. The record must be an object in which the name is free.
///
/// ```
/// use tapemill::sink::Output;
/// use tapemill::{AddedField, Format, Options, Records};
///
/// let options = Options {
///     records: Records::Arrays("hosts.?.load".parse()?),
///     added_fields: vec![AddedField::Parent("hosts.?.name".parse()?)],
///     ..Options::default()
/// };
/// let json = br#"{"hosts": [{"load": [{"cpu": 7}], "name": "a"}]}"#;
/// let mut lines = Vec::new();
/// tapemill::convert(json, Output::memory(&mut lines), &Format::Ndjson { zstd: false }, &options)?;
/// assert_eq!(lines, b"{\"cpu\":7,\"name\":\"a\"}\n");
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddedField {
    /// The value at this path in the document around the record, under its last key, if there is one. A `?` means the
    /// element that the record is in. The input is then read twice.
    Parent(DocumentPath),
    /// The input's name, in a field of this name.
    Source(String),
    /// Each `key=value` folder in the input's name, as a percent-decoded string, or null for Hive's marker.
    Hive,
}

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// One worker's share of adding fields.
pub(crate) struct FieldAdder<'a> {
    fields: &'a [AddedField],
    /// The name of the first field that `--members` has put in each record.
    key_name: Option<&'a str>,
    /// Reads the added fields, which are first put together as the JSON text of one object.
    parser: RecordParser,
    /// For each path, the record's member that it starts with, by the path that stands for all spellings of its key.
    members: ByPath<PathId>,
    spare_entries: Vec<Entry>,
}

/// What a run of records gets.
#[derive(Default)]
struct Addition {
    leaves: Vec<Entry>,
    /// The members that a record may not have itself.
    taken: Vec<PathId>,
    /// Why the records cannot have it.
    failure: Option<String>,
    /// It is for the records that start before this.
    until: usize,
}

impl<'a> FieldAdder<'a> {
    /// `None` if there is nothing to do.
    pub fn new(fields: &'a [AddedField], framing: &'a Framing) -> Result<Option<Self>> {
        let key_name = framing.nesting().key_name.as_deref();
        if fields.is_empty() && key_name.is_none() {
            return Ok(None);
        }
        // The values have been checked against the user's rules where they stood.
        let rules = Rules { allow_nan: true, max_depth: usize::MAX, max_record_size: usize::MAX, ..Rules::default() };
        let parser = RecordParser::new(&Engine::new(Backend::Scalar)?, rules)?;
        Ok(Some(Self { fields, key_name, parser, members: ByPath::default(), spare_entries: Vec::new() }))
    }

    /// Adds the fields to each record from the input `name`. One that cannot have them is moved to `failed`.
    pub fn apply(
        &mut self,
        (name, parents): (&str, &mut ParentValues<'_>),
        text: &[u8],
        tape: &mut TapeBuffer,
        failed: &mut Vec<Fault>,
    ) {
        let mut addition = Addition::default();
        if self.fields.is_empty() {
            // One quick count over the whole tape shows that no record has the name of its key a second time.
            self.prepare(&mut addition, (name, parents), 0, tape);
            let keys = tape.entries.iter().filter(|leaf| self.members[leaf.path as usize] == addition.taken[0]);
            if keys.count() == tape.records.len() {
                return;
            }
        }
        let mut entries = std::mem::take(&mut self.spare_entries);
        let mut records = std::mem::take(&mut tape.records);
        entries.clear();
        records.retain_mut(|record| {
            if record.start as usize >= addition.until {
                self.prepare(&mut addition, (name, parents), record.start as usize, tape);
            }
            let own = &tape.entries[record.entries()];
            if let Some(cause) = self.objection(TapeRef { text, buffer: tape }, own, &addition) {
                failed.push(Fault::unfit(record.start as usize, cause));
                return false;
            }
            *record = Record::new(append(own, &addition.leaves, &mut entries), record.range());
            true
        });
        (tape.records, self.spare_entries) = (records, std::mem::replace(&mut tape.entries, entries));
    }

    /// Why the record with these leaves cannot have the addition.
    #[inline]
    fn objection(&self, tape: TapeRef<'_>, own: &[Entry], addition: &Addition) -> Option<String> {
        if self.key_name.is_none() && !addition.leaves.is_empty() && !tape.starts_object(&own[0]) {
            return Some(format!(
                "this record is not an object, so {PARENT}, {SOURCE_FIELD} and {HIVE} cannot add to it"
            ));
        }
        let own = &own[usize::from(self.key_name.is_some())..];
        let has = |&&member: &&PathId| own.iter().any(|leaf| self.members[leaf.path as usize] == member);
        let Some(&member) = addition.taken.iter().find(has) else { return addition.failure.clone() };
        let name = tape.buffer.paths.name(member).unwrap_or_default();
        let advice = match self.key_name == Some(name) {
            true => format!("{KEY_NAME} gives the member's key another name"),
            false => format!("{PARENT}, {SOURCE_FIELD} and {HIVE} replace no field"),
        };
        Some(format!("this record already has a field `{}` ({advice})", spell(name)))
    }

    /// Makes `addition` the one for the record at `at`.
    fn prepare(
        &mut self,
        addition: &mut Addition,
        source: (&str, &mut ParentValues<'_>),
        at: usize,
        tape: &mut TapeBuffer,
    ) {
        addition.leaves.clear();
        addition.taken.clear();
        addition.taken.extend(self.key_name.map(|name| tape.paths.member(ROOT, name)));
        addition.until = usize::MAX;
        let json = self.object(source, at, &mut addition.until);
        addition.failure = json.and_then(|json| self.parse(&json, tape, &mut addition.leaves)).err();
        let paths = &tape.paths;
        self.members.update(paths, |members, path| match paths.depth(path) {
            0 | 1 if paths.is_member(path) => paths.canonical(path),
            0 | 1 => ROOT,
            _ => members[paths.parent(path) as usize],
        });
        for field in split_values(&addition.leaves, 1) {
            let member = self.members[field[0].path as usize];
            if addition.taken.contains(&member) {
                let name = spell(paths.name(member).unwrap_or_default());
                addition.failure = Some(format!("two of the fields that are added to this record are named `{name}`"));
            }
            addition.taken.push(member);
        }
    }

    /// The fields for the record at `at`, as one JSON object. Lowers `until` to where they may change.
    fn object(
        &self,
        (input, parents): (&str, &mut ParentValues<'_>),
        at: usize,
        until: &mut usize,
    ) -> Result<Vec<u8>, String> {
        let mut json = vec![b'{'];
        let mut push = |name: &str, value: &[u8]| {
            json.extend((json.len() > 1).then_some(b','));
            json.extend(quoted(name).as_bytes().iter().chain(b":").chain(value));
        };
        let mut parent = 0;
        for field in self.fields {
            match field {
                AddedField::Parent(path) => {
                    let (value, end) = parents.get(parent, at);
                    value.into_iter().for_each(|value| push(path.last_key().unwrap_or_default(), value));
                    (parent, *until) = (parent + 1, end.min(*until));
                }
                AddedField::Source(name) => push(name, quoted(input).as_bytes()),
                AddedField::Hive => {
                    for (key, value) in hive_folders(input) {
                        let decode = |part| {
                            let cause =
                                |_| format!("the folder `{key}={value}` is not UTF-8 when it is percent-decoded");
                            percent_decode_str(part).decode_utf8().map_err(cause)
                        };
                        let json = if value == HIVE_NULL { "null".to_owned() } else { quoted(&decode(value)?) };
                        push(&decode(key)?, json.as_bytes());
                    }
                }
            }
        }
        json.push(b'}');
        Ok(json)
    }

    /// Moves the object `json` to the tape's side buffer, and gives its leaves as they are to follow a record's own.
    fn parse(&mut self, json: &[u8], tape: &mut TapeBuffer, leaves: &mut Vec<Entry>) -> Result<(), String> {
        let mark = tape.mark();
        if mark.side + json.len() > Rules::LARGEST_RECORD {
            return Err(format!("the values of {PARENT} are too large to copy into so many records"));
        }
        self.parser.begin([].into_iter());
        self.parser.parse(json, 0..json.len(), Successors::NONE, tape).map_err(|fault| fault.cause)?;
        leaves.extend(tape.entries[mark.entries..].iter().filter(|leaf| leaf.path != ROOT).map(|leaf| {
            let range = mark.side + leaf.range().start..mark.side + leaf.range().end;
            Entry::new(leaf.tag(), leaf.kept().max(1), leaf.path, range).with_flags(flag::MADE)
        }));
        tape.rewind(mark);
        tape.side.extend_from_slice(json);
        Ok(())
    }
}

/// Appends a record's `own` leaves and the `added` ones to `entries`, and gives their range there.
#[inline]
fn append(own: &[Entry], added: &[Entry], entries: &mut Vec<Entry>) -> Range<usize> {
    let first = entries.len();
    // An object that was empty is a leaf no longer.
    entries.extend_from_slice(if own[0].path == ROOT && !added.is_empty() { &[] } else { own });
    entries.extend_from_slice(added);
    entries[first] = entries[first].with_kept(0);
    first..entries.len()
}

/// The key and value of each folder in `name` that has them.
fn hive_folders(name: &str) -> impl Iterator<Item = (&str, &str)> {
    let folders = name.rsplit_once(std::path::is_separator).unwrap_or_default().0;
    folders
        .split(std::path::is_separator)
        .filter_map(|folder| folder.split_once('='))
        .filter(|(key, _)| !key.is_empty())
}
