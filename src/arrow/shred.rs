//! From tapes to columns. A null or absent value costs nothing, so work and memory follow the input, not its width.
//!
//! A column has one *slot* for each struct that holds it, or for each item of its lists or maps. It stores the values
//! that are there, and the gaps between them. Parquet's levels and Arrow's arrays are both made from that.

use std::ops::Range;

use super::cell::{self, PREFIX};
use super::column::{Kind, Zone};
use super::digits::ALWAYS_EXACT;
use super::layout::{Layout, Origin, RECORD, ROWS, Takes};
use super::repeats::Repeats;
use crate::error::{Error, Fault, Result};
use crate::key_path;
use crate::legacy::JsonText;
use crate::legacy::{ByPath, Entry, PathId, Paths, ROOT, Tag, TapeRef, flag};
use crate::tally::Tally;

/// Arrow's offsets and Parquet's page sizes have 31 bits. This leaves room for levels and for compression that fails.
const MOST_BYTES: usize = 1792 << 20;

/// Strings up to this length are copied with a fixed size, which needs no call.
const SHORT: usize = 64;

/// Slots in a row that are null.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gap {
    pub start: u32,
    pub end: u32,
    /// How many values stand before it.
    pub values: u32,
}

/// One column's share of a window.
#[derive(Default)]
pub(super) struct Cells {
    /// The slots so far: up to the last value, until the window is sealed.
    pub slots: u32,
    nulls: u32,
    /// The slots of each child.
    pub inner: u32,
    pub data: Vec<u8>,
    /// Where each list or map starts among its children's slots, and once sealed, where the last one ends.
    pub offsets: Vec<u32>,
    pub gaps: Vec<Gap>,
}

impl Cells {
    pub fn values(&self) -> u32 {
        self.slots - self.nulls
    }

    /// The positions among the values of those in `slots`.
    pub fn values_in(&self, slots: &Range<u32>) -> Range<u32> {
        let before = |slot: u32| match self.gaps[..self.gaps.partition_point(|gap| gap.start < slot)].last() {
            Some(gap) => gap.values + slot.saturating_sub(gap.end),
            None => slot,
        };
        before(slots.start)..before(slots.end)
    }

    #[inline(always)]
    fn skip_to(&mut self, slot: u32) {
        if slot != self.slots {
            self.gaps.push(Gap { start: self.slots, end: slot, values: self.values() });
            self.nulls += slot - self.slots;
        }
    }

    fn clear(&mut self) {
        (self.slots, self.nulls, self.inner) = (0, 0, 0);
        recycle(&mut self.data);
        recycle(&mut self.offsets);
        recycle(&mut self.gaps);
    }
}

/// Gives back what the last window left unused, or columns that fill one after another would all stay large.
fn recycle<T>(buffer: &mut Vec<T>) {
    if buffer.capacity() > 4 * buffer.len() + 64 {
        buffer.shrink_to(2 * buffer.len());
    }
    buffer.clear();
}

/// Where the values at a path go.
#[derive(Clone, Copy)]
struct Route {
    /// [`ROWS`] if the schema has no place for them.
    column: u32,
    parent: u32,
    kind: Kind,
    takes: Takes,
    nullable: bool,
    /// Each value opens a slot: it is in a list or map, or is a record.
    is_item: bool,
    is_in_map: bool,
}

/// One worker's columns.
pub(super) struct Shredder<'a> {
    pub layout: &'a Layout,
    pub columns: Vec<Cells>,
    routes: ByPath<Route>,
    repeats: Repeats,
    json: JsonText,
    has_required: bool,
}

impl<'a> Shredder<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            columns: layout.nodes.iter().map(|_| Cells::default()).collect(),
            routes: ByPath::default(),
            repeats: Repeats::default(),
            json: JsonText::default(),
            has_required: layout.nodes.iter().any(|node| !node.required.is_empty()),
        }
    }

    pub fn rows(&self) -> u32 {
        self.columns[ROWS].inner
    }

    pub fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let (layout, paths, first_row) = (self.layout, &tape.buffer.paths, self.rows());
        let may_repeat = layout.origin != Origin::Inferred { has_repeated_keys: false };
        let entries = if may_repeat { self.repeats.resolve(tape, warnings) } else { &tape.buffer.entries };
        let routes = self.routes.update(paths, |routes, path| route(layout, paths, routes, path));
        let mut pass = Pass { layout, tape, routes, columns: &mut self.columns, json: &mut self.json };
        let Err((at, cause)) = pass.run(entries, self.has_required) else { return Ok(()) };
        let record = tape.buffer.records[(self.columns[ROWS].inner - first_row - 1) as usize];
        let (entry, record_start) = (&entries[at], record.start as usize);
        let has_text = entry.flags & flag::MADE == 0 && (record.start..record.end).contains(&entry.start);
        let quote = usize::from(matches!(entry.tag, Tag::String | Tag::Escaped));
        let at = if has_text { (entry.start as usize).saturating_sub(quote).max(record_start) } else { record_start };
        Err(Fault { record_start, ..Fault::unfit(at, cause) })
    }

    /// Ends the window. The columns must not be read unless this succeeds.
    pub fn seal(&mut self) -> Result<()> {
        for (index, node) in self.layout.nodes.iter().enumerate().skip(RECORD) {
            let slots = self.columns[node.parent].inner;
            let cells = &mut self.columns[index];
            cells.skip_to(slots);
            cells.slots = slots;
            if matches!(node.kind, Kind::List | Kind::Map) {
                cells.offsets.push(cells.inner);
            }
            if cells.data.len().max(slots as usize) > MOST_BYTES {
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
    }
}

fn route(layout: &Layout, paths: &Paths, routes: &[Route], path: PathId) -> Route {
    let parent = if path == ROOT { ROWS } else { routes[paths.parent(path) as usize].column as usize };
    let container = &layout.nodes[parent];
    let column = match (container.kind, paths.name(path)) {
        _ if parent == ROWS && path != ROOT => None,
        (Kind::Struct, Some(name)) => container.by_name.get(name),
        (Kind::List, None) | (Kind::Map, Some(_)) => container.children.last(),
        _ => None,
    };
    let node = column.map(|&column| &layout.nodes[column]);
    Route {
        column: *column.unwrap_or(&ROWS) as u32,
        parent: parent as u32,
        kind: node.map_or(Kind::Null, |node| node.kind),
        takes: node.map_or(Takes::OnlyNull, |node| node.takes),
        nullable: node.is_some_and(|node| node.field.is_nullable()),
        is_item: container.kind != Kind::Struct,
        is_in_map: container.kind == Kind::Map,
    }
}

struct Pass<'a> {
    layout: &'a Layout,
    tape: TapeRef<'a>,
    routes: &'a [Route],
    columns: &'a mut [Cells],
    json: &'a mut JsonText,
}

impl Pass<'_> {
    /// Fails with the index of the entry that does not fit, and the cause.
    fn run(&mut self, entries: &[Entry], has_required: bool) -> Result<(), (usize, String)> {
        let (tape, routes, columns) = (self.tape, self.routes, &mut *self.columns);
        let mut next = 0;
        while let Some(entry) = entries.get(next) {
            let at = next;
            next += 1;
            if entry.tag == Tag::End {
                if has_required {
                    check_required(self.layout, columns, routes[entry.path as usize]).map_err(|cause| (at, cause))?;
                }
                continue;
            }
            let route = &routes[entry.path as usize];
            let parent = &mut columns[route.parent as usize];
            let mut slots = parent.inner;
            if route.is_item {
                slots += 1;
                parent.inner = slots;
                if route.is_in_map {
                    let (key, keys) = (tape.buffer.paths.name(entry.path), &mut columns[route.parent as usize + 1]);
                    cell::push_bytes(key.unwrap_or_default().as_bytes(), &mut keys.data);
                    keys.slots = slots;
                }
            }
            if entry.tag == Tag::Null && route.nullable {
                continue;
            }
            let cells = &mut columns[route.column as usize];
            if slots != cells.slots + 1 {
                if slots <= cells.slots {
                    return Err((at, "the input changed while it was being read".to_owned()));
                }
                cells.skip_to(slots - 1);
            }
            cells.slots = slots;
            let data = &mut cells.data;
            match (route.kind, entry.tag) {
                (Kind::Utf8, Tag::String) => push_string(tape, entry, data),
                (Kind::Utf8, Tag::Escaped) => cell::push_bytes(tape.content(entry), data),
                (Kind::Int64, Tag::Int) | (Kind::Float64, Tag::Float) => {
                    data.extend_from_slice(&entry.value.to_le_bytes());
                }
                (Kind::Float64, Tag::Int) if (entry.value as i64).unsigned_abs() <= ALWAYS_EXACT => {
                    data.extend_from_slice(&(entry.value as i64 as f64).to_le_bytes());
                }
                (Kind::Bool, Tag::False | Tag::True) => data.push(u8::from(entry.tag == Tag::True)),
                (Kind::Struct, Tag::Object) => cells.inner += 1,
                (Kind::List, Tag::List) | (Kind::Map, Tag::Object) => cells.offsets.push(cells.inner),
                (Kind::Json, tag) if tag != Tag::Null && route.takes.allows(entry) => {
                    next = at + entry.span();
                    cell::push_with(data, |data| self.json.write(tape, &entries[at..next], data));
                }
                (Kind::Timestamp(unit, Zone::Utc), Tag::String)
                    if let Some(count) = cell::instant(tape, entry).and_then(|time| cell::since_epoch(&time, unit)) =>
                {
                    data.extend_from_slice(&count.to_le_bytes());
                }
                _ => push_other(self.layout, *route, tape, entry, data).map_err(|cause| (at, cause))?,
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn push_string(tape: TapeRef<'_>, entry: &Entry, data: &mut Vec<u8>) {
    match tape.text[entry.start as usize..].first_chunk::<SHORT>() {
        Some(text) if entry.len as usize <= SHORT => {
            data.reserve(PREFIX + SHORT);
            let room = &mut data.spare_capacity_mut()[..PREFIX + SHORT];
            room[..PREFIX].write_copy_of_slice(&entry.len.to_le_bytes());
            room[PREFIX..].write_copy_of_slice(text);
            // SAFETY: at least this many bytes have just been written.
            unsafe { data.set_len(data.len() + PREFIX + entry.len as usize) };
        }
        _ => cell::push_bytes(tape.content(entry), data),
    }
}

#[inline(never)]
fn push_other(
    layout: &Layout,
    route: Route,
    tape: TapeRef<'_>,
    entry: &Entry,
    data: &mut Vec<u8>,
) -> Result<(), String> {
    let column = route.column as usize;
    let is_string = matches!(entry.tag, Tag::String | Tag::Escaped);
    if route.kind == Kind::Enum && is_string && layout.nodes[column].by_name.contains_key(tape.str(entry)) {
        cell::push_bytes(tape.content(entry), data);
        return Ok(());
    }
    cell::push(route.kind, tape, entry, data).filter(|()| route.takes.allows(entry)).ok_or_else(|| {
        let (kind, path) = (route.kind, layout.path(column));
        if column == ROWS {
            let key = key_path::spell(tape.buffer.paths.name(entry.path).unwrap_or_default());
            let parent =
                if route.parent as usize == RECORD { String::new() } else { layout.path(route.parent as usize) + "." };
            format!("the schema has no column {parent}{key}; add it, or drop it with an `ignore` hint")
        } else if entry.tag == Tag::Null {
            format!("null at {path}, where the schema requires a value")
        } else {
            format!("the value at {path} does not fit the schema's {kind}{}", cell::advice(kind))
        }
    })
}

fn check_required(layout: &Layout, columns: &[Cells], container: Route) -> Result<(), String> {
    let container = container.column as usize;
    let is_missing = |&&field: &&usize| columns[field].slots != columns[container].inner;
    match layout.nodes[container].required.iter().find(is_missing) {
        Some(&field) => Err(format!("no value at {}, where the schema requires one", layout.path(field))),
        None => Ok(()),
    }
}
