//! A schema's columns as a flat list, in which each stands before those inside it.

use std::ops::Range;

use arrow_schema::SchemaRef;
use foldhash::HashMap;

use super::column::{Column, INEXACT, Kind, OFFSETS, ONLY_EMPTY, ONLY_NULL, PORTABLE};
use super::{Schema, Times, portable, sparse, warnings};
use crate::error::{Error, Result};
use crate::key_path;
use crate::option_names::tables::{SCHEMA, SCHEMA_JSON};
use crate::tape::Tag;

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
    Inferred,
    /// Inferred from the first records. A value fits only if inference would give the same types with it, so a run
    /// that succeeds has written what two passes would.
    Guessed,
}

/// Which values a column takes, of those that its type could hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    All,
    Integers,
    Numbers,
    Scalars,
    EmptyObjects,
    /// Strings that `--times utc` would make timestamps.
    Times,
    Nothing,
}

impl Takes {
    /// The values that leave an inferred column's type, and the warning about it, as they are.
    pub fn of_guess(column: &Column) -> Self {
        match (column.kind, column.why.as_deref()) {
            (_, Some(ONLY_NULL)) => Self::Nothing,
            (Kind::Utf8, Some(OFFSETS)) => Self::Times,
            (Kind::Int64 | Kind::UInt64 | Kind::Decimal { scale: 0, .. }, _) => Self::Integers,
            (Kind::Json, Some(ONLY_EMPTY)) => Self::EmptyObjects,
            (Kind::Json, Some(INEXACT)) => Self::Numbers,
            (Kind::Json, Some(why)) if warnings::is_mix_of_scalars(why) => Self::Scalars,
            _ => Self::All,
        }
    }

    /// Whether a value that is one leaf with this tag is taken.
    #[inline(always)]
    pub fn allows(self, tag: Tag) -> bool {
        match self {
            Self::All => true,
            Self::Integers => tag == Tag::Integer,
            Self::Numbers => tag.is_number(),
            Self::Scalars => !matches!(tag, Tag::EmptyObject | Tag::EmptyList),
            Self::EmptyObjects => tag == Tag::EmptyObject,
            Self::Times => tag.is_string(),
            Self::Nothing => false,
        }
    }
}

pub(crate) struct Layout {
    /// Without its evidence.
    pub(super) schema: Schema,
    pub(super) origin: Origin,
    pub(super) times: Times,
    pub(super) is_portable: bool,
    pub(super) nodes: Vec<Node>,
    /// The table's top-level columns.
    pub(super) top: Vec<usize>,
    /// What [`Node::containers`] are ranges of.
    pub(super) nesting: Vec<Position>,
    /// The fields of structs that must not be null.
    pub(super) required: Vec<usize>,
}

pub(super) struct Node {
    /// The key, for a struct's field.
    pub name: String,
    pub kind: Kind,
    pub takes: Takes,
    /// Whether a column of text gets each value as it was before a hint gave it a new text.
    pub keeps_own_text: bool,
    pub nullable: bool,
    pub parent: usize,
    pub position: Position,
    /// The columns around this one, from the records inwards.
    pub containers: Range<u32>,
    /// A struct's fields, a list's items, or a map's keys and then its values.
    pub children: Vec<usize>,
    /// A struct's children, or the positions of an enum's symbols.
    pub by_name: HashMap<Box<str>, usize>,
    pub symbols: Vec<String>,
}

/// What it takes to find a value's slot in a column.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    pub column: u32,
    /// The nearest list or map around the column, or [`ROWS`]. The column has a slot for each of its items.
    pub list: u32,
    /// The column's values are those items, and not fields of them.
    pub is_item: bool,
    pub is_in_map: bool,
    /// The column is a list or map itself.
    pub has_items: bool,
}

impl Layout {
    /// A portable layout must not be guessed.
    pub fn new(schema: &Schema, origin: Origin, times: Times, is_portable: bool) -> Result<Self> {
        let root = if is_portable { portable::columns(schema) } else { schema.root.clone() };
        Self::of(Schema { root, nested_in: schema.nested_in.clone(), evidence: None }, origin, times, is_portable)
    }

    pub(super) fn of(schema: Schema, origin: Origin, times: Times, is_portable: bool) -> Result<Self> {
        if origin == Origin::Guessed && sparse::depends_on_counts(&schema.root) {
            return Err(Error::TooLarge("only all records can tell which objects are sparse".to_owned()));
        }
        let count = schema.root.count();
        if count > MOST_COLUMNS {
            return Err(Error::TooLarge(format!(
                "the table would have {count} columns, and the limit is {MOST_COLUMNS}; save the schema with \
                 {SCHEMA_JSON}, put `map` or `json` where keys are ids, and give it to {SCHEMA}"
            )));
        }
        let (nodes, top, nesting, required) = Default::default();
        let mut layout = Self { schema: Schema::default(), origin, times, is_portable, nodes, top, nesting, required };
        layout.add(&Column::new(Kind::List, Vec::new()), ROWS, 0..0);
        layout.nodes[ROWS].children = vec![layout.add(&schema.root, ROWS, 0..0)];
        layout.top = layout.nodes[if schema.single_column().is_some() { ROWS } else { RECORD }].children.clone();
        Ok(Self { schema, ..layout })
    }

    fn add(&mut self, column: &Column, parent: usize, containers: Range<u32>) -> usize {
        let index = self.nodes.len();
        let outer = self.nodes.get(parent).map(|parent| (parent.kind, parent.position.list));
        let (outer_kind, outer_list) = outer.unwrap_or((Kind::List, ROWS as u32));
        let position = Position {
            column: index as u32,
            list: if outer_kind == Kind::Struct { outer_list } else { parent as u32 },
            is_item: outer_kind != Kind::Struct,
            is_in_map: outer_kind == Kind::Map,
            has_items: matches!(column.kind, Kind::List | Kind::Map),
        };
        self.nodes.push(Node {
            name: column.name.clone(),
            kind: column.kind,
            takes: if self.origin == Origin::Guessed { Takes::of_guess(column) } else { Takes::All },
            keeps_own_text: !column.is_because(PORTABLE),
            nullable: column.nullable,
            parent,
            position,
            containers: containers.clone(),
            children: Vec::new(),
            by_name: column.symbols.iter().map(|symbol| symbol.as_str().into()).zip(0..).collect(),
            symbols: column.symbols.clone(),
        });
        if outer_kind == Kind::Struct && !column.nullable {
            self.required.push(index);
        }
        if column.children.is_empty() {
            return index;
        }
        let start = self.nesting.len() as u32;
        self.nesting.extend_from_within(containers.start as usize..containers.end as usize);
        self.nesting.push(position);
        let containers = start..self.nesting.len() as u32;
        let key = (column.kind == Kind::Map).then(|| Column { nullable: false, ..Column::new(Kind::Utf8, Vec::new()) });
        for child in key.iter().chain(&column.children) {
            let child_index = self.add(child, index, containers.clone());
            let node = &mut self.nodes[index];
            node.children.push(child_index);
            if column.kind == Kind::Struct {
                node.by_name.insert(child.name.as_str().into(), child_index);
            }
        }
        index
    }

    pub fn arrow(&self) -> SchemaRef {
        if self.is_portable { portable::arrow(&self.schema) } else { self.schema.to_arrow() }
    }

    pub fn columns(&self) -> usize {
        self.nodes.len()
    }

    /// Whether the columns are so many that they do not stay in the cache from one tape to the next.
    pub(super) fn is_wide(&self) -> bool {
        self.columns() > 2048
    }

    /// What a user should know about the types that inference chose.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = if self.origin == Origin::Pinned { Vec::new() } else { warnings::of(&self.schema.root) };
        if self.is_portable {
            warnings.extend(portable::renamings(&self.schema.root));
        }
        warnings
    }

    /// A warning, if Spark would refuse a Parquet file of these columns.
    pub fn refusal(&self) -> Option<String> {
        if self.is_portable { None } else { portable::refusal(&self.schema.root) }
    }

    /// The column's path as hints write it.
    pub(super) fn path(&self, mut index: usize) -> String {
        let mut steps = Vec::new();
        while index > RECORD {
            let node = &self.nodes[index];
            steps.push(if node.position.is_item { "?".to_owned() } else { key_path::spell(&node.name) });
            index = node.parent;
        }
        steps.reverse();
        if steps.is_empty() { ".".to_owned() } else { steps.join(".") }
    }
}
