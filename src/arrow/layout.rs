//! A schema's columns as a flat list, in which each stands before those inside it.

use arrow_schema::{DataType, FieldRef, SchemaRef};
use foldhash::HashMap;

use super::Schema;
use super::column::{Column, Kind};
use crate::error::{Error, Result};
use crate::key_path;

/// The index of a list that has the records as its items, so that every real column has a parent.
pub(super) const ROWS: usize = 0;
/// The index of the records' column.
pub(super) const RECORD: usize = 1;

/// Each column costs memory in every window and row group, and readers give up long before this.
pub(super) const MOST_COLUMNS: usize = 100_000;

pub(crate) struct Layout {
    pub(super) nodes: Vec<Node>,
    /// The table's top-level columns.
    pub(super) top: Vec<usize>,
    pub(super) arrow: SchemaRef,
    /// False if the input is known to have no repeated keys.
    pub(super) may_repeat: bool,
}

pub(super) struct Node {
    pub kind: Kind,
    pub field: FieldRef,
    pub parent: usize,
    /// A struct's fields, a list's items, or a map's keys and then its values.
    pub children: Vec<usize>,
    /// The children of a struct that must not be null.
    pub required: Vec<usize>,
    /// A struct's children, or the positions of an enum's symbols.
    pub by_name: HashMap<Box<str>, usize>,
    pub symbols: Vec<String>,
}

impl Layout {
    pub fn new(schema: &Schema, may_repeat: bool) -> Result<Self> {
        let count = schema.root.count();
        if count > MOST_COLUMNS {
            return Err(Error::TooLarge(format!(
                "the table would have {count} columns, and the limit is {MOST_COLUMNS}; save the schema with \
                 `schema --json`, put `map` or `json` where keys are ids, and give it to --schema"
            )));
        }
        let field = FieldRef::new(schema.root.to_field(schema.single_column().unwrap_or_default()));
        let mut layout = Self { nodes: Vec::new(), top: vec![RECORD], arrow: schema.to_arrow(), may_repeat };
        layout.add(&Column::new(Kind::List, Vec::new()), &field, ROWS);
        layout.nodes[ROWS].children = vec![layout.add(&schema.root, &field, ROWS)];
        if schema.single_column().is_none() {
            layout.top = layout.nodes[RECORD].children.clone();
        }
        Ok(layout)
    }

    fn add(&mut self, column: &Column, field: &FieldRef, parent: usize) -> usize {
        let index = self.nodes.len();
        self.nodes.push(Node {
            kind: column.kind,
            field: field.clone(),
            parent,
            children: Vec::new(),
            required: Vec::new(),
            by_name: column.symbols.iter().map(|symbol| symbol.as_str().into()).zip(0..).collect(),
            symbols: column.symbols.clone(),
        });
        let mut fields = inner_fields(field).iter();
        let key = (column.kind == Kind::Map).then(|| Column::new(Kind::Utf8, Vec::new()));
        for (child, field) in key.iter().chain(&column.children).zip(&mut fields) {
            let child_index = self.add(child, field, index);
            let node = &mut self.nodes[index];
            node.children.push(child_index);
            if column.kind == Kind::Struct {
                node.by_name.insert(child.name.as_str().into(), child_index);
                node.required.extend((!child.nullable).then_some(child_index));
            }
        }
        index
    }

    pub fn arrow(&self) -> SchemaRef {
        self.arrow.clone()
    }

    /// A window size that gives each column enough values to be worth its page.
    pub fn window(&self) -> usize {
        (self.nodes.len() * 4096).clamp(4 << 20, 16 << 20)
    }

    /// The column's path as hints write it.
    pub(super) fn path(&self, mut index: usize) -> String {
        let mut steps = Vec::new();
        while index > RECORD {
            let node = &self.nodes[index];
            let is_field = self.nodes[node.parent].kind == Kind::Struct;
            steps.push(if is_field { key_path::spell(node.field.name()) } else { "?".to_owned() });
            index = node.parent;
        }
        steps.reverse();
        if steps.is_empty() { ".".to_owned() } else { steps.join(".") }
    }
}

fn inner_fields(field: &FieldRef) -> &[FieldRef] {
    match field.data_type() {
        DataType::Struct(fields) => fields,
        DataType::List(items) => std::slice::from_ref(items),
        DataType::Map(entries, _) => inner_fields(entries),
        _ => &[],
    }
}
