//! A table as a data frame wants it: with some of its columns, and with JSON text as plain strings.

use std::sync::Arc;

use arrow_schema::extension::{ExtensionType, Json};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef};

use super::Schema;
use super::column::Column;
use super::layout::Layout;
use crate::error::Result;

impl Layout {
    /// The layout of the top-level columns at these places, and their keys. `None` if they are not fields of the records.
    pub(crate) fn with_columns(&self, places: &[usize]) -> Option<Result<(Self, Vec<String>)>> {
        if places.is_empty() || self.schema.single_column().is_some() {
            return None;
        }
        let children: Vec<_> = places.iter().map(|&place| self.schema.root.children[place].clone()).collect();
        let keys = children.iter().map(|child| child.name.clone()).collect();
        let schema = Schema { root: Column { children, ..self.schema.root.clone() }, nested_in: None, evidence: None };
        Some(Self::of(schema, self.origin, self.times, self.is_portable).map(|layout| (layout, keys)))
    }
}

/// The same columns, with JSON text as plain strings.
pub fn without_json_marks(schema: &SchemaRef) -> SchemaRef {
    Arc::new(arrow_schema::Schema::new(Vec::from_iter(schema.fields().iter().map(unmarked))))
}

fn unmarked(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(unmarked).collect()),
        DataType::List(item) => DataType::List(unmarked(item)),
        DataType::Map(entry, is_sorted) => DataType::Map(unmarked(entry), *is_sorted),
        _ if field.extension_type_name() == Some(Json::NAME) => DataType::Utf8,
        _ => return field.clone(),
    };
    Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
}
