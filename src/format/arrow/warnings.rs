//! Tells the user where mixed kinds of value, or offsets, have cost a table its typed columns.

use super::column::{Column, Kind, MIXED, OFFSETS};
use crate::error::printable;
use crate::key_path;
use crate::option_names::RECOVER;
use crate::option_names::tables::TIMES_UTC;
use crate::tape::escape::quoted;

/// Further columns are only counted.
const MOST_NAMED: usize = 100;

/// The warnings for an inferred schema.
pub(super) fn of(records: &Column) -> Vec<String> {
    let mut warnings = Vec::new();
    let has_objects = mix(records).is_some_and(|why| why.contains("object"));
    if has_objects || records.kind == Kind::Struct && records.nullable {
        warnings.push(format!(
            "not all records are objects, so the table has one column, `value`; \
             {RECOVER} sets the others aside if the first record is an object"
        ));
    }
    if !has_objects {
        warnings.extend(limited(
            at_each_path(records, advise),
            "columns could have a type; `tapemill schema` shows them all",
        ));
    }
    warnings
}

/// The first of these warnings, and a count of the rest.
pub(super) fn limited(mut warnings: Vec<String>, rest: &str) -> Vec<String> {
    if warnings.len() > MOST_NAMED {
        let more = warnings.drain(MOST_NAMED..).count();
        warnings.push(format!("{more} more {rest}"));
    }
    warnings
}

/// All that `say` says of each column, given its path as hints write it.
pub(super) fn at_each_path<I: IntoIterator<Item = String>>(
    records: &Column,
    say: impl Fn(&Column, &str) -> I,
) -> Vec<String> {
    let (mut said, mut pending) = (Vec::new(), vec![(records, String::new())]);
    while let Some((column, path)) = pending.pop() {
        said.extend(say(column, path.strip_prefix('.').unwrap_or(".")).into_iter().map(|text| printable(&text)));
        for child in column.children.iter().rev() {
            let step = if column.kind == Kind::Struct { key_path::spell(&child.name) } else { "?".to_owned() };
            pending.push((child, format!("{path}.{step}")));
        }
    }
    said
}

/// Whether this reason for JSON text is one that a `string` hint removes.
pub(super) fn is_mix_of_scalars(why: &str) -> bool {
    why.starts_with(MIXED) && !why.contains("object") && !why.contains("list")
}

fn mix(column: &Column) -> Option<&str> {
    column.why.as_deref().filter(|why| why.starts_with(MIXED))
}

fn advise(column: &Column, path: &str) -> Option<String> {
    if column.is_because(OFFSETS) {
        return Some(format!(
            "the column {path} is text, as a timestamp would lose the offsets of its times; {TIMES_UTC} makes them UTC"
        ));
    }
    let advice = if is_mix_of_scalars(mix(column)?) {
        format!("the hint {{{}: \"string\"}} would make it a string column", quoted(path))
    } else {
        "some are objects or lists, so no hint can type it".to_owned()
    };
    Some(format!("the column {path} is JSON text, as it holds mixed kinds; {advice}"))
}
