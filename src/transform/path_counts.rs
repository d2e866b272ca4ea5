//! Counts values by path, for warnings that say where.

use std::collections::BTreeMap;

use crate::key_path::{self, Step};
use crate::tally::Tally;
use crate::tape::{PathId, Paths};

/// The values of one batch that are worth a warning, by path and by what is said of them.
#[derive(Default)]
pub(super) struct PathCounts(BTreeMap<(PathId, &'static str), u64>);

impl PathCounts {
    /// `remark` goes on from "values at PATH".
    #[cold]
    pub fn add(&mut self, path: PathId, remark: &'static str) {
        *self.0.entry((path, remark)).or_default() += 1;
    }

    /// Moves the counts to `warnings`.
    pub fn report(&mut self, paths: &Paths, warnings: &mut Tally) {
        for ((path, remark), count) in std::mem::take(&mut self.0) {
            let place = key_path::describe(Step::upward_from(path, paths));
            warnings.add(&format!("values at {place} {remark}"), count);
        }
    }
}
