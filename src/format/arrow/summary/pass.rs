//! The pass that profiles each column of a schema. Going by columns bounds its memory, even where keys are ids.

use std::sync::Mutex;

use foldhash::HashMap;

use super::profile::Profile;
use super::{Summary, shorten};
use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::format::arrow::Schema;
use crate::format::arrow::column::{Column, Kind};
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::{ByPath, Entry, PathId, Paths, Printer, ROOT, Tag, TapeRef, split_values};

/// A column's place in a walk of the schema that takes each column before those inside it.
type ColumnId = usize;

/// What the workers of the pass share.
pub(crate) struct Profiling<'s> {
    schema: &'s Schema,
    kinds: Vec<Kind>,
    fields: HashMap<(ColumnId, &'s str), ColumnId>,
    profiles: Mutex<Vec<Profile>>,
}

impl<'s> Profiling<'s> {
    pub fn new(schema: &'s Schema) -> Self {
        let profiles = Mutex::new(vec![Profile::default(); schema.root.count()]);
        let mut profiling = Self { schema, kinds: Vec::new(), fields: HashMap::default(), profiles };
        profiling.number(&schema.root);
        profiling
    }

    fn number(&mut self, column: &'s Column) {
        let id = self.kinds.len();
        self.kinds.push(column.kind);
        for child in &column.children {
            self.fields.insert((id, &child.name), self.kinds.len());
            self.number(child);
        }
    }

    /// The column of the values at `path`, whose parent has the column `outer`. What is inside JSON text has none.
    fn column_inside(&self, outer: ColumnId, path: PathId, paths: &Paths) -> Option<ColumnId> {
        match self.kinds[outer] {
            Kind::Struct => self.fields.get(&(outer, paths.name(path)?)).copied(),
            Kind::List | Kind::Map => Some(outer + 1),
            _ => None,
        }
    }

    pub fn writer(&self) -> impl Writer {
        let (columns, window, open_lengths, printer, scratch) = Default::default();
        Profiler { shared: self, columns, window, open_lengths, printer, scratch }
    }

    pub fn finish(self) -> Summary {
        Summary { schema: self.schema.clone(), profiles: std::mem::take(&mut *lock(&self.profiles)), depth: usize::MAX }
    }
}

struct Profiler<'a, 's> {
    shared: &'a Profiling<'s>,
    columns: ByPath<Option<ColumnId>>,
    window: Vec<Profile>,
    /// For each column, how many values its latest container has had so far.
    open_lengths: Vec<u64>,
    printer: Printer,
    scratch: Vec<u8>,
}

impl Profiler<'_, '_> {
    /// Takes in the value at `path` that starts with the first of `leaves`.
    #[inline]
    fn add(&mut self, tape: TapeRef<'_>, leaves: &[Entry], path: PathId) {
        let Some(column) = self.columns[path as usize] else { return };
        let (profile, kind, leaf) = (&mut self.window[column], self.shared.kinds[column], &leaves[0]);
        profile.count += 1;
        let is_empty = if path == leaf.path {
            profile.add_leaf(kind, tape, leaf, &mut self.scratch);
            matches!(leaf.tag(), Tag::Null | Tag::EmptyObject | Tag::EmptyList)
                || leaf.tag().is_string() && leaf.range().is_empty()
        } else {
            if let length @ 1.. = std::mem::replace(&mut self.open_lengths[column], 1) {
                profile.add_length(length);
            }
            kind != Kind::Json
        };
        if profile.example.is_none() && !is_empty {
            self.window[column].example = Some(self.example(tape, leaves, tape.buffer.paths.depth(path)));
        }
    }

    #[cold]
    fn example(&mut self, tape: TapeRef<'_>, leaves: &[Entry], depth: usize) -> String {
        // These are more than can be shown.
        let leaves = &leaves[..leaves.len().min(super::LONGEST_TEXT)];
        self.scratch.clear();
        self.printer.write(tape, split_values(leaves, depth).next().unwrap_or_default(), depth, &mut self.scratch);
        shorten(&String::from_utf8_lossy(&self.scratch))
    }
}

impl Writer for Profiler<'_, '_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        let (shared, paths, entries) = (self.shared, &tape.buffer.paths, &tape.buffer.entries);
        self.window.resize_with(shared.kinds.len(), Profile::default);
        self.open_lengths.resize(shared.kinds.len(), 0);
        self.columns.update(paths, |columns, path| match path {
            ROOT => Some(0),
            _ => shared.column_inside(columns[paths.parent(path) as usize]?, path, paths),
        });
        for (at, leaf) in entries.iter().enumerate() {
            let mut path = leaf.path;
            for _ in leaf.kept()..=paths.depth(leaf.path) {
                self.add(tape, &entries[at..], path);
                path = paths.parent(path);
            }
            if let Some(column) = self.columns[path as usize].filter(|_| leaf.kept() > 0) {
                self.open_lengths[column] += 1;
            }
        }
        Ok(())
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.window.clear();
        self.open_lengths.clear();
    }

    fn seal(&mut self) {
        let open = self.window.iter_mut().zip(self.open_lengths.drain(..));
        open.filter(|(_, length)| *length > 0).for_each(|(profile, length)| profile.add_length(length));
    }

    fn commit(&mut self, _: bool) -> Result<()> {
        lock(&self.shared.profiles).iter_mut().zip(self.window.drain(..)).for_each(|(all, later)| all.merge(later));
        Ok(())
    }
}
