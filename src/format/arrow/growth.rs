//! Lets a guessed schema take in keys that turn up late, so that they cost no second reading.
//!
//! A worker adds columns to its own layout as it meets them, and the layouts are joined in input order. Only columns
//! that had no values can arise or change. Anything else fails the guess, and so do limits that all records must decide.

use foldhash::HashMap;

use super::Schema;
use super::collect::Collector;
use super::column::{Column, Kind, ONLY_EMPTY, ONLY_NULL};
use super::evidence::{Evidence, Inside, MOST_KEYS, MOST_ROOT_KEYS};
use super::layout::{Layout, ROWS, Takes};
use crate::error::{Error, Result};
use crate::tape::TapeRef;

/// The columns that may be laid out anew in one window. Past that, a pass of inference is the quicker way.
const BUDGET: usize = 1 << 19;

/// One worker's means to add columns.
pub(super) struct Growth {
    collector: Collector,
    spent: usize,
}

impl Growth {
    pub fn new(layout: &Layout) -> Self {
        Self { collector: Collector::new(layout.times), spent: 0 }
    }

    pub fn begin_window(&mut self) {
        self.spent = 0;
    }

    /// `layout` with columns for the paths on `tape` that have none. Whether the other values fit is left to see.
    pub fn take_in(&mut self, layout: &Layout, tape: TapeRef<'_>) -> Option<Layout> {
        self.spent += layout.columns();
        self.collector.add(tape);
        let (mut found, mut root) = (self.collector.take(), layout.schema.root.clone());
        make_maps(&mut found, &root);
        add_columns(&mut root, &found.settle());
        lay_out(layout, root).filter(|_| self.spent <= BUDGET)
    }
}

/// The columns of both layouts, if `later` adds any. It fails the guess if they disagree on a type.
pub(super) fn join(earlier: &Layout, later: &Layout) -> Result<Option<Layout>> {
    let mut root = earlier.schema.root.clone();
    let joined = add_columns(&mut root, &later.schema.root).then(|| lay_out(earlier, root)).flatten();
    let joined = joined.ok_or_else(|| Error::TooLarge("late keys have changed the guessed schema".to_owned()))?;
    Ok(Some(joined).filter(|joined| joined.schema != earlier.schema))
}

fn lay_out(old: &Layout, root: Column) -> Option<Layout> {
    fn stays_struct(column: &Column, most_keys: usize) -> bool {
        column.children.len() <= most_keys && column.children.iter().all(|child| stays_struct(child, MOST_KEYS))
    }
    let is_sound = root.kind == old.schema.root.kind && stays_struct(&root, MOST_ROOT_KEYS);
    is_sound.then(|| {
        Layout::of(Schema { root, nested_in: None, evidence: None }, old.origin, old.times, old.is_portable).ok()
    })?
}

/// Makes maps in `found` where `column` has them.
fn make_maps(found: &mut Evidence, column: &Column) {
    if column.kind == Kind::Map && matches!(found.inside, Inside::Fields(_)) {
        found.add_values(Evidence::default());
    }
    match (&mut found.inside, &column.children[..]) {
        (Inside::Items(inner) | Inside::Values(inner), [child]) => make_maps(inner, child),
        (Inside::Fields(fields), children) => {
            for child in children.iter().filter(|child| !child.children.is_empty()) {
                fields.get_mut(child.name.as_str()).into_iter().for_each(|field| make_maps(field, child));
            }
        }
        _ => {}
    }
}

/// Adds to `known` what only `other` has, and tells whether they agree on all else.
fn add_columns(known: &mut Column, other: &Column) -> bool {
    let gives_way = |column: &Column, to: &Column| {
        column.kind == Kind::Null
            || column.is_because(ONLY_NULL) && to.kind != Kind::Null
            || column.is_because(ONLY_EMPTY) && to.kind == Kind::Struct
    };
    if gives_way(other, known) {
        return true;
    } else if gives_way(known, other) {
        known.clone_from(other);
        return true;
    } else if (known.kind, Takes::of_guess(known)) != (other.kind, Takes::of_guess(other)) {
        return false;
    }
    let places: HashMap<_, _> = known.children.iter().map(|child| child.name.as_str()).zip(0..).collect();
    let places: Vec<Option<usize>> =
        other.children.iter().map(|child| places.get(child.name.as_str()).copied()).collect();
    let mut agree = true;
    for (child, place) in other.children.iter().zip(places) {
        match place {
            Some(place) => agree &= add_columns(&mut known.children[place], child),
            None => known.children.push(child.clone()),
        }
    }
    agree
}

/// For each column of `new`, the one at the same path in `old`.
pub(super) fn counterparts(new: &Layout, old: &Layout) -> Vec<Option<usize>> {
    let mut found = vec![None; new.nodes.len()];
    found[ROWS] = Some(ROWS);
    for (index, node) in new.nodes.iter().enumerate() {
        let Some(old) = found[index].map(|index| &old.nodes[index]).filter(|old| old.kind == node.kind) else {
            continue;
        };
        for (at, &child) in node.children.iter().enumerate() {
            let by_name = || old.by_name.get(new.nodes[child].name.as_str());
            found[child] = if node.kind == Kind::Struct { by_name() } else { old.children.get(at) }.copied();
        }
    }
    found
}
