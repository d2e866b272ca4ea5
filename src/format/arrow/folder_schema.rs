//! The schema of a folder's parts, which gains columns from run to run and never changes a type.

use foldhash::HashMap;

use super::column::{Column, Kind, ONLY_EMPTY};
use super::{Schema, portable, warnings};
use crate::error::Result;
use crate::key_path;
use crate::option_names::tables::HINTS;
use crate::option_names::{APPEND, PARTITION_BY};
use crate::partition::{Field, Period};

/// Further changes are only counted.
const MOST_NAMED: usize = 3;

/// What a folder's table becomes with one more run.
pub(crate) struct FolderSchema {
    /// The schema of the new parts.
    pub columns: Schema,
    /// The same, with a column for each level of partitions.
    pub whole: Schema,
    /// What all records so far would give, partition fields and all. A schema that was edited leaves none.
    pub evidence: Option<Schema>,
    /// Why the run must fail, if it must.
    pub conflict: Option<String>,
}

impl FolderSchema {
    /// `new` describes the run's records. `old` has the earlier parts' columns, and the evidence if there is any.
    pub fn new(
        old: Option<(Schema, Option<Schema>)>,
        new: Schema,
        fields: &[Field],
        is_portable: bool,
    ) -> Result<Self> {
        let (old, old_evidence) = old.map_or((None, Some(Schema::default())), |(old, evidence)| (Some(old), evidence));
        let is_inferred = new.evidence.is_some();
        let evidence = match old_evidence.filter(|old| old.evidence.is_some() && is_inferred) {
            Some(_) if old.is_none() => Some(new.clone()),
            Some(old) => Some(old.merge(new.clone())?),
            None => None,
        };
        let mut columns = evidence.clone().unwrap_or(new);
        if is_portable {
            columns.root = portable::columns(&columns);
        }
        columns.evidence = None;
        let levels: Vec<_> = fields.iter().map(|field| take_level(&mut columns.root, field)).collect();

        let mut changes = Vec::new();
        if let Some(old) = old {
            // Whether an object is sparse can change with more records, but the first choice holds.
            let unfolded = evidence.as_ref().and_then(|all| all.evidence.clone()).map(|mut all| all.settle());
            let mut root =
                Grower { steps: Vec::new(), changes: &mut changes }.grow(&old.root, &columns.root, unfolded.as_ref());
            fields.iter().for_each(|field| _ = take_level(&mut root, field));
            if old.root.kind == Kind::Struct
                && !old.root.nullable
                && columns.root.kind == Kind::Struct
                && columns.root.nullable
            {
                changes.push("the records from objects to objects and nulls".to_owned());
            }
            columns = Schema { root, ..old };
        }
        // Types that were inferred from the new records alone may well fit the old ones, as the writer will find out.
        if is_inferred && evidence.is_none() {
            changes.clear();
        }

        let top = columns.top().map(|(name, column)| Column { name: name.to_owned(), ..column.clone() });
        let mut top: Vec<_> = top.collect();
        let clash = fields.iter().find(|field| top.iter().any(|column| field.is_named(&column.name))).map(|field| {
            let (by, name) = (PARTITION_BY.with(&field.by), key_path::spell(&field.column));
            format!("readers would hide the column {name} behind the folders of {by}; rename or drop it")
        });
        top.extend(levels);
        let root = Column { nullable: false, ..Column::new(Kind::Struct, top) };
        let whole = Schema { root, nested_in: None, evidence: None };
        Ok(Self { columns, whole, evidence, conflict: describe(changes).or(clash) })
    }

    /// What a user should know about the types that inference chose.
    pub fn warnings(&self) -> Vec<String> {
        warnings::of(&self.columns.root)
    }
}

fn describe(mut changes: Vec<String>) -> Option<String> {
    let more = changes.split_off(MOST_NAMED.min(changes.len())).len();
    changes.extend((more > 0).then(|| format!("{more} more")));
    (!changes.is_empty()).then(|| {
        format!(
            "{APPEND} would change {}, and readers misread such a folder; make the new values fit with {HINTS}, \
             or convert all inputs again without {APPEND}",
            changes.join(", and ")
        )
    })
}

/// Takes a plain partition field out of the records, and gives the column that readers make of its folders.
fn take_level(records: &mut Column, field: &Field) -> Column {
    let kind = match field.by.period {
        Some(Period::Year) => Kind::Int64,
        Some(Period::Day) => Kind::Date,
        Some(Period::Month | Period::Hour) => Kind::Utf8,
        None => match take(records, &field.keys) {
            Some(kind @ (Kind::Int64 | Kind::Float64 | Kind::Bool | Kind::Date)) => kind,
            _ => Kind::Utf8,
        },
    };
    Column { name: field.column.clone(), ..Column::new(kind, Vec::new()) }
}

fn take(object: &mut Column, keys: &[String]) -> Option<Kind> {
    let (key, rest) = keys.split_first().filter(|_| object.kind == Kind::Struct)?;
    let at = object.children.iter().position(|child| child.name == *key)?;
    if !rest.is_empty() {
        return take(&mut object.children[at], rest);
    }
    let taken = object.children.remove(at);
    if object.children.is_empty() {
        *object = Column { name: std::mem::take(&mut object.name), ..Column::json(ONLY_EMPTY) };
    }
    Some(taken.kind)
}

struct Grower<'a> {
    steps: Vec<String>,
    changes: &'a mut Vec<String>,
}

impl Grower<'_> {
    /// `unfolded` is `new` as it would be if no sparse object were a map.
    fn grow(&mut self, old: &Column, new: &Column, unfolded: Option<&Column>) -> Column {
        let new = unfolded.filter(|_| (old.kind, new.kind) == (Kind::Struct, Kind::Map)).unwrap_or(new);
        let mut grown = old.clone();
        match (old.kind, new.kind) {
            (Kind::Null, _) if !self.steps.is_empty() => {
                grown = Column { name: grown.name, nullable: true, ..new.clone() }
            }
            (Kind::Struct, Kind::Struct) => self.grow_fields(&mut grown.children, new, unfolded),
            (Kind::List, Kind::List) | (Kind::Map, Kind::Map) => {
                let inner = unfolded.filter(|unfolded| unfolded.kind == new.kind).map(|unfolded| &unfolded.children[0]);
                grown.children[0] = self.step("?", &old.children[0], &new.children[0], inner);
            }
            (Kind::Map, Kind::Struct) => {
                // Fields that differ among themselves need not differ from the values' type, as the writer finds out.
                let mut quiet = Grower { steps: vec![String::new()], changes: &mut Vec::new() };
                let values =
                    new.children.iter().fold(old.children[0].clone(), |values, field| quiet.grow(&values, field, None));
                grown.children[0] = values;
            }
            // JSON text holds anything, and a string any time.
            (Kind::Json, _) | (_, Kind::Null) | (Kind::Utf8, Kind::Date | Kind::Timestamp(..)) => {}
            (Kind::Struct | Kind::Map, Kind::Json) if new.why.as_deref() == Some(ONLY_EMPTY) => {}
            (before, after) if before == after && old.symbols == new.symbols => {}
            (before, after) if self.steps.is_empty() => {
                self.changes.push(format!("the records from {before} to {after}"))
            }
            (before, after) => {
                self.changes.push(format!("the column {} from {before} to {after}", self.steps.join(".")))
            }
        }
        grown
    }

    fn grow_fields(&mut self, fields: &mut Vec<Column>, new: &Column, unfolded: Option<&Column>) {
        let known: HashMap<_, _> = fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        let unfolded: HashMap<_, _> =
            unfolded.iter().flat_map(|all| &all.children).map(|field| (&field.name, field)).collect();
        for field in &new.children {
            match known.get(&field.name) {
                Some(&at) => {
                    fields[at] =
                        self.step(&key_path::spell(&field.name), &fields[at], field, unfolded.get(&field.name).copied())
                }
                None => fields.push(Column { nullable: true, ..field.clone() }),
            }
        }
    }

    fn step(&mut self, step: &str, old: &Column, new: &Column, unfolded: Option<&Column>) -> Column {
        self.steps.push(step.to_owned());
        let grown = self.grow(old, new, unfolded);
        self.steps.pop();
        grown
    }
}
