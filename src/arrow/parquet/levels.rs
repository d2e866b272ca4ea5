//! Parquet's repetition and definition levels, worked out a run at a time from the gaps and offsets of each column.

use std::ops::Range;

use super::hybrid::put_levels;
use crate::arrow::column::Kind;
use crate::arrow::runs::{Run, Runs};
use crate::arrow::shred::Shredder;

/// The encoded levels of a window.
#[derive(Default)]
pub(super) struct WindowLevels {
    pub bytes: Vec<u8>,
    /// For each column that has no children, in the schema's order: its bytes, and its number of values and nulls.
    pub leaves: Vec<(Range<usize>, usize)>,
}

impl WindowLevels {
    pub fn encode(&mut self, window: &Shredder<'_>) {
        self.bytes.clear();
        self.leaves.clear();
        let rows = &Runs::of(0, window.rows());
        let levels = Levels { repetitions: rows, encoded: &[], most_repeated: 0, definitions: rows, most_defined: 0 };
        window.layout.top.iter().for_each(|&column| descend(window, column, levels, self));
    }
}

/// The levels of a column, or of a container on the way to it.
#[derive(Clone, Copy)]
struct Levels<'a> {
    repetitions: &'a Runs,
    /// The same, encoded once for all the columns that share them.
    encoded: &'a [u8],
    most_repeated: u8,
    definitions: &'a Runs,
    most_defined: u8,
}

fn descend(window: &Shredder<'_>, column: usize, outer: Levels<'_>, out: &mut WindowLevels) {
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
        let start = out.bytes.len();
        out.bytes.extend_from_slice(levels.encoded);
        put_levels(levels.definitions, levels.most_defined, &mut out.bytes);
        out.leaves.push((start..out.bytes.len(), levels.definitions.total()));
    }
    node.children.iter().for_each(|&child| descend(window, child, levels, out));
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
