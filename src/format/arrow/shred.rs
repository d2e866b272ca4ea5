//! From tapes to columns. Each path is routed to its column once. A pass over the leaves then gives each its slot and
//! keeps track of the containers, and the [`Filler`] decodes the scalars a column at a time.

use std::ops::Range;
use std::sync::Arc;

use super::cells::Cells;
use super::column::Kind;
use super::convert::advice;
use super::fill::{Filler, Pick};
use super::growth::{self, Growth};
use super::layout::{Layout, Origin, Position, RECORD, ROWS, Takes};
use super::scatter::{LEAVES_AT_A_TIME, Scatter};
use crate::error::{Error, Fault, Result};
use crate::key_path;
use crate::option_names::tables::PORTABLE;
use crate::tape::{BATCH, ByPath, Entry, PathId, Paths, ROOT, Tag, TapeRef, split_values};

/// Arrow's offsets and Parquet's page sizes have 31 bits. This leaves room for levels and for compression that fails.
const MOST_BYTES: usize = 1792 << 20;

/// Where the leaves at a path go.
#[derive(Clone, Copy)]
struct Route {
    target: Target,
    nullable: bool,
    /// For a value and for a null: the column to scatter it to, [`DROPPED`] or [`SLOW`].
    quick: [u32; 2],
    position: Position,
    /// Where the containers around the column start in [`Layout::nesting`], and their number.
    containers: u32,
    depth: u32,
}

/// The leaf takes a slot, and leaves it empty.
const DROPPED: u32 = u32::MAX - 1;
/// The leaf needs more than a slot: it is in a map, is part of a container's value, or has no place.
const SLOW: u32 = u32::MAX;

impl Route {
    #[inline(always)]
    fn quick(&self, entry: &Entry) -> u32 {
        self.quick[usize::from(entry.is_null())]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Scalar,
    /// Takes only null, and an empty container with this tag.
    Container(Tag),
    /// JSON text, at the column's own path or below it.
    Json,
    InsideJson,
    Null,
    /// The schema has no place for this path.
    Nowhere,
}

/// One worker's columns.
pub(super) struct Shredder {
    pub layout: Arc<Layout>,
    pub columns: Vec<Cells>,
    /// For each list or map, its items so far.
    pub items: Vec<u32>,
    /// Present if the layout may take new columns.
    growth: Option<Growth>,
    /// A value did not fit, so the columns are not whole.
    pub is_broken: bool,
    routes: ByPath<Route>,
    picks: Scatter<Pick>,
    filler: Filler,
}

impl Shredder {
    pub fn new(layout: Arc<Layout>) -> Self {
        let (columns, items) = (layout.nodes.iter().map(|_| Cells::default()).collect(), vec![0; layout.nodes.len()]);
        let (growth, routes, picks, filler) = Default::default();
        Self { layout, columns, items, growth, is_broken: false, routes, picks, filler }
    }

    /// One that adds columns for late keys, if the layout is a guess.
    pub fn growing(layout: Arc<Layout>) -> Self {
        Self { growth: (layout.origin == Origin::Guessed).then(|| Growth::new(&layout)), ..Self::new(layout) }
    }

    pub fn rows(&self) -> u32 {
        self.items[ROWS]
    }

    /// Thousands of columns do not stay in the cache from one tape to the next, so each should get several values.
    pub fn batch_size(&self) -> usize {
        (self.layout.nodes.len() << 10).clamp(BATCH, 16 * BATCH)
    }

    /// Takes a tape that has no repeated keys.
    pub fn write(&mut self, tape: TapeRef<'_>) -> Result<(), Fault> {
        let first_row = self.rows() - u32::from(tape.buffer.starts_open() > 0);
        let (count, mut at) = (tape.buffer.entries.len(), 0);
        let (mut misfit, mut has_grown) = (None, false);
        while at < count && misfit.is_none() {
            let scattered = self.scatter(tape, at..count.min(at + self.batch_size() / BATCH * LEAVES_AT_A_TIME));
            misfit = self.fill(tape);
            match scattered {
                _ if misfit.is_some() => {}
                Ok(next) => at = next,
                Err(leaf) if !has_grown && self.grow(tape) => (at, has_grown) = (leaf, true),
                Err(leaf) => misfit = Some(leaf),
            }
        }
        self.is_broken |= misfit.is_some();
        let records = &tape.buffer.records;
        let record_of = |leaf: usize| records.partition_point(|record| record.first as usize <= leaf) - 1;
        let whole_rows = first_row + misfit.map_or(records.len(), record_of) as u32;
        let missing = if tape.buffer.stays_open > 0 { None } else { self.first_missing() };
        if let Some((row, field)) = missing.filter(|&(row, _)| row < whole_rows) {
            self.is_broken = true;
            let cause = format!("no value at {}, where the schema requires one", self.layout.path(field));
            return Err(Fault::unfit(records[(row - first_row) as usize].start as usize, cause));
        }
        let Some(leaf) = misfit else { return Ok(()) };
        let (record, entry) = (&records[record_of(leaf)], &tape.buffer.entries[leaf]);
        let (path, cause) = self.explain(&tape.buffer.paths, entry);
        Err(Fault { record_start: record.start as usize, ..Fault::unfit(tape.offset_of(record, entry, path), cause) })
    }

    /// Gives the next leaf, or fails with one that has no place. That one and all after it are then untouched.
    #[inline(never)]
    fn scatter(&mut self, tape: TapeRef<'_>, Range { start: mut at, end }: Range<usize>) -> Result<usize, usize> {
        let Self { layout, columns, items, picks, filler, .. } = self;
        let (layout, paths, entries) = (&**layout, &tape.buffer.paths, &tape.buffer.entries[..]);
        let routes = &*self.routes.update(paths, |routes, path| route(layout, paths, routes, path));
        picks.make_room(layout.nodes.len());
        while at < end {
            let route = &routes[entries[at].path as usize];
            if route.quick(&entries[at]) != SLOW {
                at = scatter_quick(&entries[..end], at, routes, &layout.nesting, columns, items, picks);
                continue;
            }
            let (entry, mut slots) =
                (&entries[at], Slots { paths: Some(paths), nesting: &layout.nesting, columns, items });
            let is_null = entry.tag() == Tag::Null && route.nullable;
            match route.target {
                Target::Scalar | Target::Container(_) | Target::Json | Target::Null if is_null => {
                    _ = slots.enter(route, entry)
                }
                Target::Container(empty) if entry.tag() == empty => {
                    let slot = slots.enter(route, entry);
                    slots.open(&route.position, slot);
                }
                Target::Scalar => {
                    picks.push(route.position.column, Pick { leaf: at as u32, slot: slots.enter(route, entry) })
                }
                Target::Json | Target::InsideJson => {
                    let takes = layout.nodes[route.position.column as usize].takes;
                    if takes != Takes::All && (route.target == Target::InsideJson || !takes.allows(entry.tag())) {
                        return Err(at);
                    }
                    let (column, depth) = (route.position.column, route.depth as usize);
                    let value = split_values(&entries[at..], depth).next().unwrap_or_default();
                    if entry.kept() > depth {
                        filler.continue_json(tape, value, depth, &mut columns[column as usize]);
                    } else {
                        picks.push(column, Pick { leaf: at as u32, slot: slots.enter(route, entry) });
                    }
                    at += value.len() - 1;
                }
                _ => return Err(at),
            }
            at += 1;
        }
        Ok(at)
    }

    /// Decodes the values that have been scattered, and gives the first leaf that does not fit.
    #[inline(never)]
    fn fill(&mut self, tape: TapeRef<'_>) -> Option<usize> {
        let mut misfit = None;
        self.picks.drain(|column, picks| {
            if let Err(leaf) = self.filler.fill(&self.layout, column, tape, picks, &mut self.columns[column]) {
                misfit = Some(misfit.map_or(leaf as usize, |other: usize| other.min(leaf as usize)));
            }
        });
        misfit
    }

    /// Adds columns for the keys that this tape brings, if that is allowed and possible.
    #[cold]
    fn grow(&mut self, tape: TapeRef<'_>) -> bool {
        let grown = self.growth.as_mut().and_then(|growth| growth.take_in(&self.layout, tape));
        grown.map(|layout| self.adopt(Arc::new(layout))).is_some()
    }

    /// Moves the values to another layout, which has a column for each of them.
    pub fn adopt(&mut self, layout: Arc<Layout>) {
        if Arc::ptr_eq(&layout, &self.layout) {
            return;
        }
        let (mut columns, mut items) = (Vec::new(), Vec::new());
        for (node, old) in layout.nodes.iter().zip(growth::counterparts(&layout, &self.layout)) {
            let mut cells = old.map(|old| std::mem::take(&mut self.columns[old])).unwrap_or_default();
            if old.is_some_and(|old| self.layout.nodes[old].kind != node.kind) {
                // These were nulls, or empty objects that are now a struct.
                cells = cells.emptied();
            }
            columns.push(cells);
            items.push(old.map_or(0, |old| self.items[old]));
        }
        (self.layout, self.columns, self.items) = (layout, columns, items);
        self.routes.clear();
    }

    /// The first row in which a struct lacks a required field, and that field.
    fn first_missing(&self) -> Option<(u32, usize)> {
        let missing = |&field: &usize| {
            let (node, cells) = (&self.layout.nodes[field], &self.columns[field]);
            let structs = Some(&self.columns[node.parent]).filter(|structs| structs.count() != cells.count())?;
            let mut slots = structs.filled.iter().flat_map(|filled| filled.start..filled.end);
            let (mut slot, mut list) =
                (slots.find(|&slot| cells.values_in(&(slot..slot + 1)).is_empty())?, node.position.list);
            while list as usize != ROWS {
                let lists = &self.columns[list as usize];
                slot = lists.slot_of(lists.offsets.partition_point(|&start| start <= slot) as u32 - 1);
                list = self.layout.nodes[list as usize].position.list;
            }
            Some((slot, field))
        };
        self.layout.required.iter().filter_map(missing).min()
    }

    /// The path of the value that is to blame for a leaf that does not fit, and the cause.
    #[cold]
    fn explain(&self, paths: &Paths, entry: &Entry) -> (PathId, String) {
        let (mut path, mut inner) = (entry.path, None);
        while matches!(self.routes[path as usize].target, Target::Nowhere | Target::InsideJson) {
            (path, inner) = (paths.parent(path), Some(path));
        }
        let column = self.routes[path as usize].position.column as usize;
        let (kind, name) = (self.layout.nodes[column].kind, self.layout.path(column));
        if let Some((member, key)) = inner.filter(|_| kind == Kind::Struct).and_then(|at| Some((at, paths.name(at)?))) {
            let (outer, key) = (if column == RECORD { String::new() } else { name + "." }, key_path::spell(key));
            (member, format!("the schema has no column {outer}{key}; add it, or drop it with an `ignore` hint"))
        } else if inner.is_none() && entry.tag() == Tag::Null {
            (path, format!("null at {name}, where the schema requires a value"))
        } else {
            let is_limited = self.layout.is_portable && matches!(kind, Kind::Timestamp(..) | Kind::Date);
            let limit = if is_limited {
                &format!("; under {PORTABLE}, a time before 1900 or a date before 1583 needs a string")
            } else {
                ""
            };
            (path, format!("the value at {name} does not fit the schema's {kind}{}{limit}", advice(kind)))
        }
    }

    /// Ends the window, or does so again for columns that are new. They must not be read unless this succeeds.
    pub fn seal(&mut self) -> Result<()> {
        for (index, (node, cells)) in self.layout.nodes.iter().zip(&mut self.columns).enumerate().skip(RECORD) {
            let has_offsets = node.kind != Kind::Struct && node.kind.width().is_none() && !cells.coded.is_active;
            if has_offsets && cells.offsets.len() == cells.count() as usize {
                cells.offsets.push(if node.position.has_items { self.items[index] } else { cells.data.len() as u32 });
            }
            if cells.data.len().max(cells.coded.plain_len).max(self.items[index] as usize) > MOST_BYTES {
                return Err(Error::TooLarge(format!(
                    "a record has more than {} MiB in the column {}, which a table cannot hold",
                    MOST_BYTES >> 20,
                    crate::error::printable(&self.layout.path(index))
                )));
            }
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.columns.iter_mut().for_each(Cells::clear);
        self.items.fill(0);
        self.growth.iter_mut().for_each(Growth::begin_window);
        self.is_broken = false;
    }
}

fn route(layout: &Layout, paths: &Paths, routes: &[Route], path: PathId) -> Route {
    let column = if path == ROOT {
        RECORD
    } else {
        let outer = routes[paths.parent(path) as usize];
        let container = &layout.nodes[outer.position.column as usize];
        let column = match (outer.target, container.kind, paths.name(path)) {
            (Target::Json | Target::InsideJson, ..) => {
                return Route { target: Target::InsideJson, quick: [SLOW; 2], ..outer };
            }
            (Target::Container(_), Kind::Struct, Some(name)) => container.by_name.get(name),
            (Target::Container(_), Kind::List, None) | (Target::Container(_), Kind::Map, Some(_)) => {
                container.children.last()
            }
            _ => None,
        };
        let Some(&column) = column else { return Route { target: Target::Nowhere, quick: [SLOW; 2], ..outer } };
        column
    };
    let node = &layout.nodes[column];
    let target = match node.kind {
        Kind::Struct | Kind::Map => Target::Container(Tag::EmptyObject),
        Kind::List => Target::Container(Tag::EmptyList),
        Kind::Json => Target::Json,
        Kind::Null => Target::Null,
        _ => Target::Scalar,
    };
    let (containers, depth) = (node.containers.start, node.containers.len() as u32);
    let around = &layout.nesting[node.containers.start as usize..node.containers.end as usize];
    let is_in_map = around.iter().chain([&node.position]).any(|position| position.is_in_map);
    let is_scalar = target == Target::Scalar || target == Target::Json && node.takes != Takes::EmptyObjects;
    let quick = [(is_scalar, column as u32), (node.nullable, DROPPED)];
    let quick = quick.map(|(is_quick, column)| if is_quick && !is_in_map { column } else { SLOW });
    Route { target, nullable: node.nullable, quick, position: node.position, containers, depth }
}

/// Scatters leaves from `at` on, and gives the first that is not quick. Most of a table's leaves pass through here.
#[inline(never)]
fn scatter_quick(
    entries: &[Entry],
    mut at: usize,
    routes: &[Route],
    nesting: &[Position],
    columns: &mut [Cells],
    items: &mut [u32],
    picks: &mut Scatter<Pick>,
) -> usize {
    let (mut slots, mut picks) = (Slots { paths: None, nesting, columns, items }, picks.lists());
    while let Some(entry) = entries.get(at) {
        let route = &routes[entry.path as usize];
        let mut column = route.quick(entry);
        if column == SLOW {
            break;
        }
        let (mut slot, depth, step) = (slots.enter(route, entry), route.depth, u32::from(route.position.is_item));
        // The leaves that follow in the same container have the same slot, or each the next.
        loop {
            picks.push_if_any(column, Pick { leaf: at as u32, slot });
            at += 1;
            let Some(next) = entries.get(at).filter(|next| next.kept() == depth as usize) else { break };
            let next_route = &routes[next.path as usize];
            column = next_route.quick(next);
            if next_route.depth != depth || column == SLOW {
                break;
            }
            slot += step;
        }
        slots.items[route.position.list as usize] = slot + 1;
    }
    at
}

/// Counts the items of lists and maps, which gives each value its slot.
struct Slots<'a> {
    /// For the keys of maps, unless none can be met.
    paths: Option<&'a Paths>,
    nesting: &'a [Position],
    columns: &'a mut [Cells],
    items: &'a mut [u32],
}

impl Slots<'_> {
    /// Opens the containers that start with this leaf, and gives the slot of its value in the route's column.
    #[inline(always)]
    fn enter(&mut self, route: &Route, entry: &Entry) -> u32 {
        let mut depth = entry.kept();
        while depth < route.depth as usize {
            let container = &self.nesting[route.containers as usize + depth];
            let slot = self.next(container, entry, depth);
            self.open(container, slot);
            depth += 1;
        }
        self.next(&route.position, entry, route.depth as usize)
    }

    /// The slot of the value that starts with this leaf and lies `depth` containers deep.
    #[inline(always)]
    fn next(&mut self, position: &Position, entry: &Entry, depth: usize) -> u32 {
        let items = &mut self.items[position.list as usize];
        if !position.is_item {
            return items.wrapping_sub(1);
        }
        let slot = *items;
        *items = slot + 1;
        if let Some(paths) = self.paths.filter(|_| position.is_in_map) {
            // A map's keys are the column after it.
            add_key(paths, entry.path, depth, slot, &mut self.columns[position.list as usize + 1]);
        }
        slot
    }

    #[inline(always)]
    fn open(&mut self, position: &Position, slot: u32) {
        let cells = &mut self.columns[position.column as usize];
        cells.mark(slot..slot + 1);
        if position.has_items {
            cells.offsets.push(self.items[position.column as usize]);
        }
    }
}

#[inline(never)]
fn add_key(paths: &Paths, leaf: PathId, depth: usize, slot: u32, keys: &mut Cells) {
    keys.mark(slot..slot + 1);
    keys.offsets.push(keys.data.len() as u32);
    keys.data.extend_from_slice(paths.name(paths.ancestor(leaf, depth)).unwrap_or_default().as_bytes());
}
