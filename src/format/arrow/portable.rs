//! The types and names that Spark 3, Trino, Athena, Impala and Hugging Face datasets all take.

use std::sync::Arc;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields, SchemaRef};
use foldhash::{HashMap, HashSet};

use super::Schema;
use super::column::{Column, Kind, PORTABLE, Unit};
use super::evidence::{Evidence, Inside, seen};
use super::warnings::{at_each_path, limited};
use crate::key_path;

/// The schema's columns, with text or a wider type for each that some reader refuses.
pub(super) fn columns(schema: &Schema) -> Column {
    let mut root = schema.root.clone();
    widen(&mut root, schema.evidence.as_ref());
    root
}

fn widen(column: &mut Column, evidence: Option<&Evidence>) {
    let is_early = evidence.is_some_and(|evidence| evidence.facts.has(seen::EARLY_TIME));
    let (kind, why) = match column.kind {
        Kind::UInt64 => (Kind::Decimal { precision: 20, scale: 0 }, None),
        Kind::Timestamp(Unit::Nano, _) => (Kind::Utf8, Some(PORTABLE)),
        Kind::Timestamp(..) | Kind::Date if is_early => (Kind::Utf8, Some(PORTABLE)),
        Kind::Null | Kind::Time(_) | Kind::Duration | Kind::Uuid | Kind::Enum => (Kind::Utf8, None),
        Kind::Map => (Kind::Json, None),
        Kind::Decimal { precision, .. } if precision > DECIMAL128_MAX_PRECISION => (Kind::Json, None),
        _ => {
            for child in &mut column.children {
                let inner = evidence.and_then(|evidence| match &evidence.inside {
                    Inside::Fields(fields) => fields.get(child.name.as_str()),
                    Inside::Items(items) => Some(&**items),
                    Inside::Nothing | Inside::Values(_) => None,
                });
                widen(child, inner);
            }
            return;
        }
    };
    let name = std::mem::take(&mut column.name);
    *column = Column { name, nullable: column.nullable, why: why.map(str::to_owned), ..Column::scalar(kind) };
}

/// The Arrow schema of portable columns: JSON text is not marked, and names differ in more than letter case.
pub(super) fn arrow(schema: &Schema) -> SchemaRef {
    fn plain(field: &Field, name: &str) -> Field {
        let data_type = match field.data_type() {
            DataType::Struct(fields) => DataType::Struct(plain_fields(fields)),
            DataType::List(item) => DataType::List(Arc::new(plain(item, item.name()))),
            other => other.clone(),
        };
        Field::new(name, data_type, field.is_nullable())
    }
    fn plain_fields(fields: &Fields) -> Fields {
        let names = distinct_names(fields.iter().map(|field| field.name().as_str()));
        fields.iter().zip(names).map(|(field, name)| plain(field, &name)).collect()
    }
    Arc::new(arrow_schema::Schema::new(plain_fields(schema.to_arrow().fields())))
}

/// Each name depends only on the keys before it, so columns that a folder gains later rename none that it has.
fn distinct_names<'a>(keys: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let (mut taken, mut numbers) = (HashSet::default(), HashMap::<String, usize>::default());
    keys.map(move |key| {
        let mut name = key.to_owned();
        while !taken.insert(name.to_lowercase()) {
            let number = numbers.entry(key.to_lowercase()).or_insert(1);
            *number += 1;
            name = format!("{key}_{number}");
        }
        name
    })
}

/// The path of each field of a struct that gets another name, and that name.
fn renamed(column: &Column, path: &str) -> Vec<(String, String)> {
    let keys = column.children.iter().map(|child| child.name.as_str());
    let outer = if path == "." { String::new() } else { format!("{path}.") };
    let changed = keys.clone().zip(distinct_names(keys)).filter(|(key, name)| key != name);
    changed.map(|(key, name)| (outer.clone() + &key_path::spell(key), key_path::spell(&name))).collect()
}

pub(super) fn renamings(records: &Column) -> Vec<String> {
    let say = |(path, name)| format!("the column {path} is named {name}, as some readers ignore letter case");
    let warnings = at_each_path(records, |column, path| renamed(column, path).into_iter().map(say));
    limited(warnings, "columns have a number added to their name")
}

/// A warning, if Spark 4 refuses a Parquet file of these columns.
pub(super) fn refusal(records: &Column) -> Option<String> {
    let causes = at_each_path(records, |column, path| match column.kind {
        Kind::Timestamp(Unit::Nano, _) | Kind::Time(_) | Kind::Duration | Kind::Uuid => {
            Some(format!("the column {path} is a {}", column.kind))
        }
        Kind::Decimal { precision, .. } if precision > DECIMAL128_MAX_PRECISION => {
            Some(format!("the column {path} has more than {DECIMAL128_MAX_PRECISION} digits"))
        }
        _ => {
            let (path, _) = renamed(column, path).into_iter().next()?;
            Some(format!("the column {path} differs from another only in letter case"))
        }
    });
    let first = causes.first()?;
    Some(format!(
        "Spark refuses this table, as {first}; {} writes one that it takes",
        crate::option_names::tables::PORTABLE
    ))
}
