//! Parquet's repetition and definition levels, worked out a run at a time from the gaps and offsets of each column.

use super::hybrid::put_levels;
use crate::arrow::column::Kind;
use crate::arrow::runs::{Run, Runs};
use crate::arrow::shred::Shredder;
use crate::error::Result;

/// The levels of a column, or of a container on the way to it.
#[derive(Clone, Copy)]
pub(super) struct Levels<'a> {
    repetitions: &'a Runs,
    /// The same, encoded once for all the columns that share them.
    encoded: &'a [u8],
    most_repeated: u8,
    definitions: &'a Runs,
    most_defined: u8,
}

impl Levels<'_> {
    /// The number of values and nulls.
    pub fn count(&self) -> usize {
        self.definitions.total()
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.encoded);
        put_levels(self.definitions, self.most_defined, out);
    }
}

/// Calls `visit` with the levels of each column that has no children, in the schema's order.
pub(super) fn for_each_leaf(window: &Shredder<'_>, visit: &mut dyn FnMut(Levels<'_>) -> Result<()>) -> Result<()> {
    let rows = &Runs::of(0, window.rows());
    let levels = Levels { repetitions: rows, encoded: &[], most_repeated: 0, definitions: rows, most_defined: 0 };
    window.layout.top.iter().try_for_each(|&column| descend(window, column, levels, visit))
}

fn descend(
    window: &Shredder<'_>,
    column: usize,
    outer: Levels<'_>,
    visit: &mut dyn FnMut(Levels<'_>) -> Result<()>,
) -> Result<()> {
    let (node, cells) = (&window.layout.nodes[column], &window.columns[column]);
    let (refined, unfolded, mut encoded);
    let mut levels = outer;
    if node.field.is_nullable() {
        refined = levels.definitions.refine(levels.most_defined, &cells.gaps, 0);
        levels = Levels { definitions: &refined, most_defined: levels.most_defined + 1, ..levels };
    }
    if matches!(node.kind, Kind::List | Kind::Map) {
        unfolded = unfold(levels, &cells.offsets);
        let (repetitions, definitions) = &unfolded;
        let (most_repeated, most_defined) = (levels.most_repeated + 1, levels.most_defined + 1);
        encoded = Vec::new();
        put_levels(repetitions, most_repeated, &mut encoded);
        levels = Levels { repetitions, encoded: &encoded, most_repeated, definitions, most_defined };
    }
    if node.children.is_empty() {
        return visit(levels);
    }
    node.children.iter().try_for_each(|&child| descend(window, child, levels, visit))
}

/// Replaces each list by its items, and gives their repetition and definition levels. An empty list stays as it is.
fn unfold(lists: Levels<'_>, offsets: &[u32]) -> (Runs, Runs) {
    let (mut repetitions, mut definitions) = (Runs(Vec::with_capacity(2 * offsets.len())), Runs::default());
    let mut lengths = offsets.windows(2).map(|ends| ends[1] - ends[0]);
    let mut outer = lists.repetitions.0.iter();
    let mut repeated = Run { level: 0, len: 0 };
    for &(mut defined) in &lists.definitions.0 {
        while defined.len > 0 {
            if repeated.len == 0 {
                repeated = *outer.next().unwrap_or(&defined);
            }
            let len = defined.len.min(repeated.len);
            (defined.len, repeated.len) = (defined.len - len, repeated.len - len);
            if defined.level < lists.most_defined {
                repetitions.push(repeated.level, len);
                definitions.push(defined.level, len);
                continue;
            }
            for items in lengths.by_ref().take(len as usize) {
                repetitions.push(repeated.level, 1);
                repetitions.push(lists.most_repeated + 1, items.saturating_sub(1));
                definitions.push(defined.level + u8::from(items > 0), items.max(1));
            }
        }
    }
    (repetitions, definitions)
}
