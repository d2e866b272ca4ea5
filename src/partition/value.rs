//! A record's value for one level, and the folder name that it gives.

use std::fmt::Write;

use super::field::Field;
use crate::option_names::PARTITION_BY;
use crate::tape::{Entry, Forms, Tag, TapeRef, Timestamp};

/// Hive's name for null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// The bytes in a name on most file systems.
const LONGEST_NAME: usize = 255;

/// What ends a value's text in [`append`]. None of these bytes occurs in UTF-8.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    Null = 0xF8,
    Bool,
    Number,
    String,
    Time,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Null, Self::Bool, Self::Number, Self::String, Self::Time];

    pub fn name(self) -> Option<&'static str> {
        [None, Some("bool"), Some("number"), Some("string"), Some("time")][self as usize - Self::Null as usize]
    }
}

/// Appends the text of a field's value and then its kind, or says why it cannot name a folder.
#[inline]
pub(crate) fn append(
    field: &Field,
    tape: TapeRef<'_>,
    leaf: Option<&Entry>,
    scratch: &mut Vec<u8>,
    values: &mut Vec<u8>,
) -> Result<(), String> {
    let Some(leaf) = leaf.filter(|leaf| leaf.tag() != Tag::Null) else {
        values.push(Kind::Null as u8);
        return Ok(());
    };
    if let Some(period) = field.by.period {
        let text = leaf.tag().is_string().then(|| tape.content(leaf, scratch));
        let utc =
            text.and_then(|text| Timestamp::parse(text, Forms::Hinted)?.at_offset(Some(0))).filter(Timestamp::is_real);
        let advice = "needs a time; for seconds since 1970, give the path a hint such as `unix_seconds`";
        let (mut text, _) = utc.ok_or_else(|| refusal(field, advice))?.text();
        text["YYYY-MM-DD".len()] = b'-';
        values.extend_from_slice(&text[.."YYYY".len() + "-00".len() * period as usize]);
        values.push(Kind::Time as u8);
        return Ok(());
    }
    let (text, kind) = match leaf.tag() {
        Tag::True => (&b"true"[..], Kind::Bool),
        Tag::False => (&b"false"[..], Kind::Bool),
        Tag::EmptyObject | Tag::EmptyList => return Err(not_a_scalar(field)),
        tag => (tape.content(leaf, scratch), if tag.is_string() { Kind::String } else { Kind::Number }),
    };
    values.extend_from_slice(text);
    values.push(kind as u8);
    Ok(())
}

pub(crate) fn not_a_scalar(field: &Field) -> String {
    refusal(field, "meets an object or a list, which cannot name a folder")
}

fn refusal(field: &Field, cause: &str) -> String {
    format!("{} {cause}", PARTITION_BY.with(&field.by))
}

/// The values that [`append`] has written.
pub(crate) fn split(values: &[u8]) -> impl Iterator<Item = (Kind, &str)> {
    values.split_inclusive(|&byte| byte >= Kind::Null as u8).filter_map(|value| {
        let (&kind, text) = value.split_last()?;
        Some((Kind::ALL[usize::from(kind - Kind::Null as u8)], str::from_utf8(text).ok()?))
    })
}

/// `column=value/`, or why this value has no folder.
pub(crate) fn folder(field: &Field, kind: Kind, text: &str) -> Result<String, String> {
    if text == NULL {
        return Err(refusal(field, &format!("meets the string {NULL}, which readers would take for null")));
    }
    let mut name = String::new();
    // Readers skip a name that starts with one of these.
    let (first, rest) = field.column.split_at(usize::from(field.column.starts_with(['.', '_'])));
    first.bytes().for_each(|byte| _ = write!(name, "%{byte:02X}"));
    // DuckDB does not decode a column's name, and many start with one of these.
    percent_encode(rest, "@$", &mut name);
    name.push('=');
    percent_encode(if kind == Kind::Null { NULL } else { text }, "", &mut name);
    if name.len() > LONGEST_NAME {
        return Err(refusal(
            field,
            &format!("meets a value too long for a folder's name, which has {LONGEST_NAME} bytes"),
        ));
    }
    Ok(name + "/")
}

/// Leaves `spared` and all but ASCII as it is, because Spark decodes each byte to a character of its own.
fn percent_encode(text: &str, spared: &str, out: &mut String) {
    for c in text.chars() {
        if !c.is_ascii() || c.is_ascii_alphanumeric() || "-_.~".contains(c) || spared.contains(c) {
            out.push(c);
        } else {
            _ = write!(out, "%{:02X}", c as u8);
        }
    }
}

/// What readers make of this string, if it is not the string.
pub(crate) fn misreading(text: &str) -> Option<&'static str> {
    if text.is_empty() {
        Some("an empty string, for which Spark refuses the folder")
    } else if passes_for_a_number(&text.to_ascii_lowercase()) {
        Some("strings that readers take for numbers, unless they are told the type")
    } else {
        passes_for_a_date(text).then_some("strings that DuckDB takes for dates, unless it is told the type")
    }
}

/// pyarrow and DuckDB read `0x1f` as a number, and Spark `7d`, `3f` and the digits of any script.
fn passes_for_a_number(text: &str) -> bool {
    let has_radix =
        |prefix, radix| text.strip_prefix(prefix).is_some_and(|digits| u64::from_str_radix(digits, radix).is_ok());
    [Some(text), text.strip_suffix(['d', 'f'])].into_iter().flatten().any(|text| text.parse::<f64>().is_ok())
        || has_radix("0x", 16)
        || has_radix("0b", 2)
        || text.chars().all(char::is_numeric)
}

/// Such as `24-1-2`, which comes back as `0024-01-02`. A date in full keeps its text.
fn passes_for_a_date(text: &str) -> bool {
    let parts: Vec<_> = text.split('-').map(|part| part.parse::<u16>().ok()).collect();
    let is_date = matches!(parts[..], [Some(_), Some(1..=12), Some(1..=31)]);
    is_date && text.len() < "YYYY-MM-DD".len() || text.eq_ignore_ascii_case("epoch")
}
