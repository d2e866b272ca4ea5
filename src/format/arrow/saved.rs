//! A schema as JSON that people can read and edit. `docs/tables.md` describes it.

use std::collections::HashSet;

use super::Schema;
use super::column::{Column, Depth, Kind, OFFSETS, ONLY_NULL, PORTABLE};
use super::evidence::{Evidence, Facts, Inside, TOO_MANY_DIGITS, seen};
use crate::key_path;
use crate::tape::escape::quoted;
use crate::tape::{Item, Value};

/// The member that marks a saved schema, and holds its format's version.
pub(super) const MARKER: &str = "tapemill_schema";
const VERSION: i64 = 1;
const SOME_TYPES: &str =
    "`string`, `int64`, `float64`, `decimal(9, 2)`, `bool`, `date`, `timestamp(us, UTC)` or `json`";

pub(super) fn write(schema: &Schema) -> String {
    let mut out = format!("{{\n  \"{MARKER}\": {VERSION},\n");
    if let Some(name) = &schema.nested_in {
        out += &format!("  \"column\": {},\n", quoted(name));
    }
    out += "  \"records\": ";
    // The paths of a sparse map have no columns for their evidence to stand in.
    let paths = schema.evidence.clone().map(|mut evidence| evidence.settle());
    let apart = paths.filter(|paths| !is_alike(&schema.root, paths));
    write_column(&schema.root, schema.evidence.as_ref().filter(|_| apart.is_none()), 1, &mut out);
    if let Some(paths) = apart {
        out += ",\n  \"evidence\": ";
        write_column(&paths, schema.evidence.as_ref(), 1, &mut out);
    }
    out + "\n}\n"
}

fn write_column(column: &Column, evidence: Option<&Evidence>, indent: usize, out: &mut String) {
    *out += &format!("{{\"type\": \"{}\"", column.kind);
    if !column.nullable {
        *out += ", \"required\": true";
    }
    if column.kind == Kind::Enum {
        *out += &format!(", \"symbols\": {}", list(column.symbols.iter().map(String::as_str)));
    }
    if let Some(why) = &column.why {
        *out += &format!(", \"why\": {}", quoted(why));
    }
    if let Some(evidence) = evidence {
        write_evidence(evidence, out);
    }
    let inner = |child: &Column| match &evidence?.inside {
        Inside::Fields(fields) => fields.get(child.name.as_str()),
        Inside::Items(inner) | Inside::Values(inner) => Some(&**inner),
        Inside::Nothing => None,
    };
    let new_line = |indent: usize| format!("\n{}", "  ".repeat(indent));
    if column.kind == Kind::Struct {
        *out += ", \"fields\": {";
        for (n, child) in column.children.iter().enumerate() {
            *out += &format!("{}{}{}: ", if n > 0 { "," } else { "" }, new_line(indent + 1), quoted(&child.name));
            write_column(child, inner(child), indent + 1, out);
        }
        *out += &(new_line(indent) + "}");
    } else if let [child] = &column.children[..] {
        *out += &format!(",{}\"{}\": ", new_line(indent + 1), inner_name(column.kind));
        write_column(child, inner(child), indent + 1, out);
    }
    out.push('}');
}

fn write_evidence(evidence: &Evidence, out: &mut String) {
    let Facts { kinds, count, min, max, digits, scale } = evidence.facts;
    let names = seen::NAMES.into_iter().enumerate().filter(|(bit, _)| kinds >> bit & 1 == 1).map(|(_, name)| name);
    *out += &format!(", \"seen\": {{\"kinds\": {}", list(names));
    if min <= max {
        *out += &format!(", \"min\": {min}, \"max\": {max}");
    }
    for (name, count) in
        [("count", count), ("digits", digits.into()), ("scale", scale.into()), ("order", evidence.order)]
    {
        if count > 0 {
            *out += &format!(", \"{name}\": {count}");
        }
    }
    out.push('}');
}

fn inner_name(container: Kind) -> &'static str {
    match container {
        Kind::Struct => "fields",
        Kind::List => "items",
        Kind::Map => "values",
        Kind::Enum => "symbols",
        _ => "type",
    }
}

fn list<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", texts.map(quoted).collect::<Vec<_>>().join(", "))
}

/// The types are what the file says. Its evidence is kept only if they still follow from it.
pub(super) fn read(file: Value<'_>) -> Result<Schema, String> {
    if file.get(MARKER).and_then(Value::as_i64) != Some(VERSION) {
        return Err(format!("`{MARKER}` must be {VERSION}"));
    }
    only_members(file, &[MARKER, "column", "records", "evidence"])?;
    let name = |name: Value<'_>| name.as_str().map(str::to_owned).ok_or("`column` must be a string");
    let nested_in = file.get("column").map(name).transpose()?;
    let (root, evidence) = read_column(file.get("records").ok_or("`records` is missing")?, "", Depth::default())?;
    let apart = file.get("evidence").map(|paths| read_column(paths, "", Depth::default())).transpose()?;
    let evidence = match apart {
        Some((_, evidence)) => evidence
            .map(Schema::from_evidence)
            .filter(|found| is_alike(&root, &found.root))
            .and_then(|found| found.evidence),
        None => evidence.and_then(|mut evidence| is_alike(&root, &evidence.settle()).then_some(evidence)),
    };
    Ok(Schema { root, evidence: evidence.filter(|_| nested_in.is_none()), nested_in })
}

/// Whether a saved column is the inferred one. Earlier versions gave a column of nulls the type `json`. Tools and
/// databases reorder the members of JSON, so fields may stand in any order.
fn is_alike(saved: &Column, inferred: &Column) -> bool {
    let was_null = saved.kind == Kind::Json && matches!(saved.why.as_deref(), Some("only null" | "no values"));
    let has_type =
        (saved.kind, &saved.why) == (inferred.kind, &inferred.why) || was_null && inferred.kind == Kind::Null;
    has_type
        && (&saved.name, saved.nullable, saved.children.len())
            == (&inferred.name, inferred.nullable, inferred.children.len())
        && by_name(saved).zip(by_name(inferred)).all(|(saved, inferred)| is_alike(saved, inferred))
}

fn by_name(column: &Column) -> impl Iterator<Item = &Column> {
    let mut children = Vec::from_iter(&column.children);
    children.sort_unstable_by_key(|child| &child.name);
    children.into_iter()
}

fn read_column(value: Value<'_>, path: &str, depth: Depth) -> Result<(Column, Option<Evidence>), String> {
    let here = |cause: String| format!("at {}: {cause}", if path.is_empty() { "." } else { path });
    let (mut column, mut evidence) = read_own(value).map_err(here)?;
    let kind = column.kind;
    if !matches!(kind, Kind::Struct | Kind::List | Kind::Map) {
        return Ok((column, evidence));
    } else if depth.is_too_deep() {
        return Err(here("nested too deep for a table; use `json` here".to_owned()));
    }
    let inner = value.get(inner_name(kind)).ok_or_else(|| here(format!("a {kind} needs `{}`", inner_name(kind))))?;
    let inside = if kind == Kind::Struct {
        let (mut fields, mut names) = (Some(foldhash::HashMap::default()), HashSet::new());
        for (name, field) in inner.children().filter_map(|field| Some((field.key()?, field))) {
            if !names.insert(name) {
                return Err(here(format!("the field {} is listed twice", key_path::spell(name))));
            }
            let (child, seen) = read_column(field, &format!("{path}.{}", key_path::spell(name)), depth.inside(kind))?;
            column.children.push(Column { name: name.to_owned(), ..child });
            fields = fields.zip(seen).map(|(mut fields, seen)| {
                fields.insert(name.into(), seen);
                fields
            });
        }
        if names.is_empty() {
            return Err(here("`fields` must be an object with some member; use `json` for empty objects".to_owned()));
        }
        fields.map(Inside::Fields)
    } else {
        let (child, seen) = read_column(inner, &format!("{path}.?"), depth.inside(kind))?;
        column.children.push(child);
        seen.map(Box::new).map(if kind == Kind::List { Inside::Items } else { Inside::Values })
    };
    let family = if kind == Kind::List { seen::LIST } else { seen::OBJECT };
    // A hint makes a map of nulls, which has nothing inside it.
    if kind == Kind::Map && evidence.as_ref().is_some_and(|evidence| !evidence.facts.has(family)) {
        return Ok((column, evidence));
    }
    evidence = evidence.filter(|evidence| evidence.facts.has(family));
    Ok((column, evidence.zip(inside).map(|(evidence, inside)| Evidence { inside, ..evidence })))
}

/// A column without its children.
fn read_own(value: Value<'_>) -> Result<(Column, Option<Evidence>), String> {
    let name = value.get("type").and_then(Value::as_str).ok_or("a column is an object with a `type`")?;
    let kind = Kind::named(name).ok_or_else(|| format!("`{name}` is not a type, such as {SOME_TYPES}"))?;
    only_members(value, &["type", "required", "why", "seen", inner_name(kind)])?;
    let mut column = Column::new(kind, Vec::new());
    column.nullable = match value.get("required").map(Value::item) {
        None | Some(Item::Bool(false)) => true,
        Some(Item::Bool(true)) if kind != Kind::Null => false,
        _ => return Err("`required` must be true or false, and a null cannot be required".to_owned()),
    };
    // A reason that is left over from before an edit is dropped.
    let holds = |why: &&str| match *why {
        OFFSETS | PORTABLE => kind == Kind::Utf8,
        ONLY_NULL => true,
        _ => matches!(kind, Kind::Json | Kind::Map),
    };
    column.why = value.get("why").and_then(Value::as_str).filter(holds).map(str::to_owned);
    if kind == Kind::Enum {
        let symbols = strings(value.get("symbols")).filter(|all| HashSet::<&&str>::from_iter(all).len() == all.len());
        let symbols = symbols.filter(|all| !all.is_empty()).ok_or("`symbols` must be a list of distinct strings")?;
        column.symbols = symbols.into_iter().map(str::to_owned).collect();
    }
    let evidence = value.get("seen").map(|seen| read_evidence(seen).ok_or("`seen` is damaged; remove it"));
    Ok((column, evidence.transpose()?))
}

fn read_evidence(value: Value<'_>) -> Option<Evidence> {
    fn number<T: std::str::FromStr>(object: Value<'_>, name: &str, default: T) -> Option<T> {
        object.get(name).map_or(Some(default), |number| number.number_text()?.parse().ok())
    }
    let add_kind = |kinds: u32, name| Some(kinds | 1 << seen::NAMES.iter().position(|known| *known == name)?);
    let count = |name| number(value, name, 0).filter(|&count| count <= TOO_MANY_DIGITS);
    let facts = Facts {
        kinds: strings(value.get("kinds"))?.into_iter().try_fold(0, add_kind)?,
        count: number(value, "count", 0)?,
        min: number(value, "min", i128::MAX)?,
        max: number(value, "max", i128::MIN)?,
        digits: count("digits")?,
        scale: count("scale")?,
    };
    Some(Evidence { facts, order: number(value, "order", 0)?, inside: Inside::Nothing })
}

fn strings(list: Option<Value<'_>>) -> Option<Vec<&str>> {
    let Item::List(items) = list?.item() else { return None };
    items.map(Value::as_str).collect()
}

fn only_members(object: Value<'_>, known: &[&str]) -> Result<(), String> {
    let unknown = object.children().filter_map(Value::key).find(|key| !known.contains(key));
    unknown.map_or(Ok(()), |key| Err(format!("`{key}` has no meaning here")))
}
