//! Tells the user where mixed kinds of value have cost a table its typed columns.

use super::column::{Column, Kind, MIXED};
use crate::error::printable;
use crate::key_path;
use crate::tape::escape::quoted;

/// Further columns are only counted.
const MOST_NAMED: usize = 100;

/// The warnings for an inferred schema.
pub(super) fn of(records: &Column) -> Vec<String> {
    let mut warnings = Vec::new();
    let has_objects = mix(records).is_some_and(|why| why.contains("object"));
    if has_objects || records.kind == Kind::Struct && records.nullable {
        warnings.push(
            "not all records are objects, so the table has one column, `value`; \
             --recover sets the others aside if the first record is an object"
                .to_owned(),
        );
    }
    if !has_objects {
        add_mixed(records, &mut Vec::new(), &mut warnings);
    }
    if warnings.len() > MOST_NAMED {
        let more = warnings.drain(MOST_NAMED..).count();
        warnings.push(format!("{more} more columns hold mixed kinds; `tapemill schema` shows them all"));
    }
    warnings
}

/// Whether this reason for JSON text is one that a `string` hint removes.
pub(super) fn is_mix_of_scalars(why: &str) -> bool {
    why.starts_with(MIXED) && !why.contains("object") && !why.contains("list")
}

fn mix(column: &Column) -> Option<&str> {
    column.why.as_deref().filter(|why| why.starts_with(MIXED))
}

fn add_mixed(column: &Column, steps: &mut Vec<String>, warnings: &mut Vec<String>) {
    if let Some(why) = mix(column) {
        let path = if steps.is_empty() { ".".to_owned() } else { steps.join(".") };
        let advice = if is_mix_of_scalars(why) {
            format!("the hint {{{}: \"string\"}} would make it a string column", quoted(&path))
        } else {
            "some are objects or lists, so no hint can type it".to_owned()
        };
        warnings
            .push(printable(&format!("the column {path} is JSON text, as it holds mixed kinds; {advice}")).to_string());
    }
    for child in &column.children {
        steps.push(if column.kind == Kind::Struct { key_path::spell(&child.name) } else { "?".to_owned() });
        add_mixed(child, steps, warnings);
        steps.pop();
    }
}
