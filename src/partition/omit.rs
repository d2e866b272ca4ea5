//! Leaves a partition's field out of a table, whose readers take the value from the folder's name.

use super::field::{Field, Relation};
use crate::error::Fault;
use crate::tally::Tally;
use crate::tape::{ByPath, TapeBuffer};
use crate::transform::{Dropping, Pruner, Stage};

pub(super) struct Omit<'a> {
    field: &'a Field,
    relations: ByPath<Relation>,
    pruner: Pruner,
}

impl<'a> Omit<'a> {
    pub fn new(field: &'a Field) -> Self {
        Self { field, relations: ByPath::default(), pruner: Pruner::default() }
    }
}

impl Stage for Omit<'_> {
    fn apply(&mut self, _: &[u8], tape: &mut TapeBuffer, _: &mut Tally, _: &mut Vec<Fault>) {
        let relations =
            self.relations.update(&tape.paths, |earlier, path| self.field.relation(earlier, &tape.paths, path));
        self.pruner.prune(tape, |path| {
            let goes = matches!(relations[path as usize], Relation::At | Relation::Inside);
            Dropping { scalars: goes, objects: goes, lists: goes }
        });
    }
}
