//! Makes maps of objects that have too many paths under them for a column each. The records themselves stay a struct.
//!
//! Objects are *crowded* by the number of their paths, and *sparse* by how seldom those are filled. More records can
//! undo either: the paths below an object vanish when it turns out to be mixed, and merge when it is keyed by ids. So
//! [`with_maps`] works on a copy of the evidence, and only [`bound_memory`] forgets keys for good.

use super::column::{Column, Kind};
use super::evidence::{Evidence, Inside, seen};

/// Evidence is kept whole up to this many paths, which is as many as a table may have columns.
pub(super) const WHOLE_PATHS: usize = 100_000;

/// Objects are a map, however well filled, if this many paths lie below them, beside those of their largest field.
const CROWDED: usize = 16_384;

/// Objects with this many keys may yet turn out to be keyed by ids. Their paths would then merge, so they count for no
/// more than a map does, and cannot crowd the objects around them by themselves.
const WIDE: usize = 32;
const MAP_WEIGHT: usize = CROWDED / WIDE;

/// With fewer paths than this, objects are not sparse. The lower limit holds inside a map or a sparse object.
const MANY_PATHS: usize = 2048;
const SOME_PATHS: usize = MANY_PATHS / WIDE;

/// Paths are sparse if they have this many cells for each value, and keys are rare if objects have one in this many.
const CELLS_A_VALUE: u128 = 32;
const KEYS_A_MEMBER: u128 = 8;

/// Makes a map of each crowded object, if the records have too many paths to keep. Gives the paths that are left.
pub(super) fn bound_memory(records: &mut Evidence) -> usize {
    let paths = records.count_paths();
    if paths <= WHOLE_PATHS {
        return paths;
    }
    records.children().for_each(|child| _ = fold_and_weigh(child, 0));
    records.count_paths()
}

/// Makes maps of crowded objects, and adds `mark` to their kinds. Gives what `path` counts for in the objects around it.
fn fold_and_weigh(path: &mut Evidence, mark: u32) -> usize {
    let (mut keys, mut total, mut largest) = (0, 0, 0);
    for weight in path.children().map(|child| fold_and_weigh(child, mark)) {
        (keys, total, largest) = (keys + 1, total + weight, weight.max(largest));
    }
    match path.inside {
        Inside::Fields(_) if total - largest >= CROWDED => {
            path.facts.kinds |= mark | if keys < WIDE { seen::BRANCHING } else { 0 };
            path.add_values(Evidence::default());
            fold_and_weigh(path, mark)
        }
        Inside::Values(_) if path.facts.has(seen::BRANCHING) => CROWDED,
        Inside::Values(_) => MAP_WEIGHT,
        _ => (1 + total).min(if keys < WIDE { CROWDED } else { MAP_WEIGHT }),
    }
}

/// The records' evidence with a map for each crowded or sparse object.
pub(super) fn with_maps(mut records: Evidence) -> Evidence {
    records.children().for_each(|child| _ = fold_and_weigh(child, seen::REVOCABLE_MAP));
    let rows = records.facts.count;
    thin_children(&mut records, rows, MANY_PATHS);
    records
}

/// `cells` is the length of the path's column: the number of records, or of items in the nearest list or map.
fn thin_children(path: &mut Evidence, cells: u64, least_paths: usize) {
    match &mut path.inside {
        Inside::Nothing => {}
        Inside::Items(items) => thin(items, items.facts.count, least_paths),
        Inside::Values(values) => thin(values, values.facts.count, SOME_PATHS),
        Inside::Fields(fields) => fields.values_mut().for_each(|field| thin(field, cells, least_paths)),
    }
}

fn thin(path: &mut Evidence, cells: u64, least_paths: usize) {
    thin_children(path, cells, least_paths);
    if !matches!(path.inside, Inside::Fields(_)) || !is_sparse(path, cells, least_paths) {
        return;
    }
    if !has_rare_keys(path) {
        // Ordinary fields keep their columns if smaller objects below them can be maps instead.
        if least_paths == SOME_PATHS {
            return;
        }
        thin_children(path, cells, SOME_PATHS);
        if !is_sparse(path, cells, least_paths) {
            return;
        }
    }
    path.facts.kinds |= seen::REVOCABLE_MAP;
    path.add_values(Evidence::default());
    thin_children(path, cells, least_paths);
}

fn is_sparse(objects: &mut Evidence, cells: u64, least_paths: usize) -> bool {
    let (mut paths, mut values) = (0, 0);
    // One long list does not make up for the nulls beside it.
    objects.for_each(&mut |path| (paths, values) = (paths + 1, values + u128::from(path.facts.count.min(cells))));
    paths >= least_paths && values * CELLS_A_VALUE < paths as u128 * u128::from(cells)
}

fn has_rare_keys(objects: &mut Evidence) -> bool {
    let members: u128 = objects.children().map(|field| u128::from(field.facts.count)).sum();
    members * KEYS_A_MEMBER < objects.children().count() as u128 * u128::from(objects.facts.count)
}

/// Whether either rule might change these columns, given other records at the same paths. Few schemas are that large.
pub(super) fn depends_on_counts(records: &Column) -> bool {
    /// The paths from `column` down, or `None` if they are too many.
    fn paths(column: &Column, least_paths: usize) -> Option<usize> {
        let is_map = column.kind == Kind::Map;
        let inner = if is_map { SOME_PATHS } else { least_paths };
        let below = column.children.iter().map(|child| paths(child, inner)).sum::<Option<usize>>()?;
        let count = below + if is_map { SOME_PATHS } else { 1 };
        let is_settled = if is_map { column.why.is_none() } else { column.kind != Kind::Struct || count < least_paths };
        is_settled.then_some(count)
    }
    let least_paths = if records.kind == Kind::Map { SOME_PATHS } else { MANY_PATHS };
    records.children.iter().any(|child| paths(child, least_paths).is_none())
}
