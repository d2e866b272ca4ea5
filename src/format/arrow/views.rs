//! A table as a data frame wants it: with some of its columns, and in the types that it takes without a copy.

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

/// Which of Arrow's types hold strings and lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArrayTypes {
    /// Offsets of 32 bits, which every library can work with. pyarrow cannot filter or sort string views.
    Common,
    /// String views and large lists. polars would otherwise copy each column into those, on one thread.
    Polars,
}

impl ArrayTypes {
    /// The same columns in these types. JSON text loses its mark, with which polars refuses to treat it as a string.
    pub fn schema(self, schema: &SchemaRef) -> SchemaRef {
        Arc::new(arrow_schema::Schema::new(Vec::from_iter(schema.fields().iter().map(|field| self.field(field)))))
    }

    fn field(self, field: &FieldRef) -> FieldRef {
        let data_type = match field.data_type() {
            DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| self.field(field)).collect()),
            DataType::List(item) if self == Self::Polars => DataType::LargeList(self.field(item)),
            DataType::List(item) => DataType::List(self.field(item)),
            DataType::Map(entry, is_sorted) => DataType::Map(self.field(entry), *is_sorted),
            DataType::Utf8 if self == Self::Polars => DataType::Utf8View,
            _ if field.extension_type_name() == Some(Json::NAME) => DataType::Utf8,
            _ => return field.clone(),
        };
        Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
    }
}
