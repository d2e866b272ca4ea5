//! A schema's columns as a flat list, in which each stands before those inside it.

use arrow_schema::{DataType, FieldRef, SchemaRef};
use foldhash::HashMap;

use super::column::{Column, Kind, MIXED, ONLY_EMPTY, TOO_DEEP};
use super::{Schema, sparse, warnings};
use crate::error::{Error, Result};
use crate::key_path;
use crate::legacy::{Entry, Tag};

/// The index of a list that has the records as its items, so that every real column has a parent.
pub(super) const ROWS: usize = 0;
/// The index of the records' column.
pub(super) const RECORD: usize = 1;

/// Each column costs memory in every window and row group, and readers give up long before this.
pub(super) const MOST_COLUMNS: usize = 100_000;

/// Where a schema comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Pinned,
    Inferred {
        has_repeated_keys: bool,
    },
    /// Inferred from the first records. A value fits only if inference would give the same types with it, so a run
    /// that succeeds has written what two passes would.
    Guessed,
}

/// Which values a column takes, of those that its type could hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    All,
    Integers,
    Scalars,
    EmptyObjects,
    OnlyNull,
}

impl Takes {
    fn of(column: &Column, origin: Origin) -> Self {
        match (column.kind, column.why.as_deref()) {
            _ if origin != Origin::Guessed => Self::All,
            (Kind::Int64 | Kind::UInt64 | Kind::Decimal { scale: 0, .. }, _) => Self::Integers,
            (Kind::Json, Some(ONLY_EMPTY)) => Self::EmptyObjects,
            (Kind::Json, Some(why)) if warnings::is_mix_of_scalars(why) => Self::Scalars,
            (Kind::Json, Some(why)) if why != TOO_DEEP && !why.starts_with(MIXED) => Self::OnlyNull,
            _ => Self::All,
        }
    }

    #[inline(always)]
    pub fn allows(self, entry: &Entry) -> bool {
        match self {
            Self::All => true,
            Self::Integers => matches!(entry.tag, Tag::Int | Tag::BigInt),
            Self::Scalars => !entry.is_container(),
            Self::EmptyObjects => entry.tag == Tag::Object && entry.span() == 2,
            Self::OnlyNull => false,
        }
    }
}

pub(crate) struct Layout {
    pub(super) nodes: Vec<Node>,
    /// The table's top-level columns.
    pub(super) top: Vec<usize>,
    pub(super) arrow: SchemaRef,
    pub(super) origin: Origin,
    /// What a user should know about the types that inference chose.
    pub warnings: Vec<String>,
}

pub(super) struct Node {
    pub kind: Kind,
    pub takes: Takes,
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
    pub fn new(schema: &Schema, origin: Origin) -> Result<Self> {
        if origin == Origin::Guessed && sparse::depends_on_counts(&schema.root) {
            return Err(Error::TooLarge("only all records can tell which objects are sparse".to_owned()));
        }
        let count = schema.root.count();
        if count > MOST_COLUMNS {
            return Err(Error::TooLarge(format!(
                "the table would have {count} columns, and the limit is {MOST_COLUMNS}; save the schema with \
                 `schema --json`, put `map` or `json` where keys are ids, and give it to --schema"
            )));
        }
        let field = FieldRef::new(schema.root.to_field(schema.single_column().unwrap_or_default()));
        let warnings = if origin == Origin::Pinned { Vec::new() } else { warnings::of(&schema.root) };
        let mut layout = Self { nodes: Vec::new(), top: vec![RECORD], arrow: schema.to_arrow(), origin, warnings };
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
            takes: Takes::of(column, self.origin),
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
