//! `--where` and `--select` on a tape. Each looks at every leaf's path id once, and at the values of only those leaves
//! that its paths name.

mod bound;
mod filter;
mod matches;
mod selection;

pub(crate) use filter::Bound;
pub use filter::Filter;
use matches::Matches;
use matches::relation::{AROUND, AT};
pub use selection::Selection;

use super::Stage;
use crate::append::Appender;
use crate::key_path::{self, Coverage, Pattern, Subject, Watch};
use crate::option_names::SELECT;
use crate::simd::{Isa, with_isa};
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, Record, Tag, TapeBuffer, TapeRef};

/// What the values at a path, or inside it, are needed for. A source of tapes may leave out the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Nothing,
    Output,
    Test,
}

/// One worker's tests and selection.
pub(crate) struct Picker<'a> {
    filters: &'a [Filter],
    is_selecting: bool,
    /// The patterns are those of the tests, then those of the selection.
    matches: Matches,
    /// For each test and then for the selection: whether it names a path's value, or a container around that.
    named: Vec<ByPath<u8>>,
    /// The places of the leaves that the test or selection in hand names.
    hits: Vec<u32>,
    scratch: Vec<u8>,
    watch: Watch,
    /// Whether the watch has been told of a path. A table of paths also holds some that are in no record.
    is_watched: ByPath<bool>,
}

impl<'a> Picker<'a> {
    /// `None` if there is nothing to do.
    pub fn new(filters: &'a [Filter], selection: Option<&Selection>) -> Option<Self> {
        let selected = selection.map_or(&[][..], |selection| &selection.0);
        let patterns: Vec<&Pattern> = filters.iter().map(|filter| &filter.path).chain(selected).collect();
        let subject = |(n, pattern): (usize, &&Pattern)| match filters.get(n) {
            Some(filter) => filter.subject(n),
            None => Subject { place: Subject::AFTER_HINTS + n, name: SELECT.with_phrase(pattern).into() },
        };
        let subjects: Vec<_> = patterns.iter().enumerate().map(subject).collect();
        (!patterns.is_empty()).then(|| Self {
            filters,
            is_selecting: selection.is_some(),
            matches: Matches::new(&patterns),
            named: vec![ByPath::default(); filters.len() + 1],
            hits: Vec::new(),
            scratch: Vec::new(),
            watch: Watch::new(subjects.iter().zip(patterns.iter().copied())),
            is_watched: ByPath::default(),
        })
    }

    /// Runs the tests and then the selection on a tape that has been through the stages `earlier`.
    pub fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, earlier: &[Box<dyn Stage + '_>], found: &mut Coverage) {
        self.watch(TapeRef { text, buffer: tape }, earlier, found);
        self.filter(text, tape, earlier);
        if self.is_selecting {
            self.select(tape);
        }
    }

    /// For a tape that no stage has changed.
    pub fn need(&mut self, paths: &Paths, path: PathId) -> Need {
        self.matches.update(paths, &[]);
        match self.matches.of(path).iter().position(|&relation| relation != 0) {
            Some(pattern) if pattern < self.filters.len() => Need::Test,
            None if self.is_selecting => Need::Nothing,
            _ => Need::Output,
        }
    }

    pub fn has_tests(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Drops the records that fail a test.
    pub fn filter(&mut self, text: &[u8], tape: &mut TapeBuffer, earlier: &[Box<dyn Stage + '_>]) {
        let Self { filters, matches, named, hits, scratch, .. } = self;
        matches.update(&tape.paths, earlier);
        for (n, (filter, named)) in filters.iter().zip(named).enumerate() {
            let named = named.update(&tape.paths, |_, path| matches.of(path)[n] & (AT | AROUND));
            let (mut hits, passes_absent) = (find_hits(&tape.entries, named, hits), filter.passes_absent());
            with_isa(
                Isa::best(),
                #[inline(always)]
                || {
                    tape.retain_records(
                        #[inline(always)]
                        |buffer, record| {
                            let hits = take_hits(&mut hits, record);
                            for leaf in hits.iter().map(|&hit| &buffer.entries[hit as usize]) {
                                let (relation, tape) = (named[leaf.path as usize], TapeRef { text, buffer });
                                // A container is of another kind than any bound.
                                if relation & AROUND != 0 && filter.passes(None)
                                    || relation & AT != 0 && filter.passes(filter.order_of(tape, leaf, scratch))
                                {
                                    return true;
                                }
                            }
                            hits.is_empty() && passes_absent
                        },
                    )
                },
            );
        }
    }

    /// Drops the leaves that are not selected, and with them the containers that have no other.
    fn select(&mut self, tape: &mut TapeBuffer) {
        let (tests, TapeBuffer { entries, records, paths, .. }) = (self.filters.len(), tape);
        let any = |relations: &[u8]| relations.iter().fold(0, |any, relation| any | relation);
        let named = self.named[tests].update(paths, |_, path| any(&self.matches.of(path)[tests..]) & (AT | AROUND));
        let (mut hits, mut len) = (find_hits(entries, named, &mut self.hits), 0);
        for record in records {
            let (first, mut previous) = (len, None);
            for hit in take_hits(&mut hits, record).iter().map(|&hit| hit as usize) {
                let kept = previous.replace(hit).map_or(0, |previous| least_kept(&entries[previous + 1..=hit]));
                entries[len] = entries[hit].with_kept(kept);
                len += 1;
            }
            if len == first {
                entries[len] = Entry::new(emptied(&entries[record.first as usize], paths), 0, ROOT, 0..0);
                len += 1;
            }
            *record = Record::new(first..len, record.range());
        }
        entries.truncate(len);
    }

    /// Whether some path has matched nothing so far, or some test only other kinds.
    pub fn is_watching(&self) -> bool {
        !self.watch.is_done()
    }

    /// For when the last reports have been thrown away.
    pub fn watch_again(&mut self) {
        self.watch.forget();
        self.is_watched.clear();
    }

    /// Finds out what the paths and tests meet in whole records, until each has met what it is meant to.
    pub fn watch(&mut self, tape: TapeRef<'_>, earlier: &[Box<dyn Stage + '_>], found: &mut Coverage) {
        let (Self { filters, matches, scratch, watch, is_watched, .. }, paths) = (self, &tape.buffer.paths);
        if watch.is_done() || tape.buffer.entries.is_empty() {
            return;
        }
        matches.update(paths, earlier);
        let fresh = key_path::fresh_paths(tape.buffer, is_watched);
        for (n, relation) in fresh.iter().flat_map(|&path| matches.of(path).iter().enumerate()) {
            match filters.get(n).and_then(Filter::advice) {
                _ if relation & (AT | AROUND) == 0 => {}
                Some(advice) => watch.note_other_kinds(n, advice),
                None => watch.note_match(n, None),
            }
        }
        for (n, filter) in filters.iter().enumerate() {
            let compares =
                |leaf: &Entry| matches.of(leaf.path)[n] & AT != 0 && filter.order_of(tape, leaf, scratch).is_some();
            if watch.has_met_only_other_kinds(n) && tape.buffer.entries.iter().any(compares) {
                watch.note_match(n, None);
            }
        }
        watch.note_paths(&fresh, paths);
        watch.report(found);
    }
}

/// The places of the entries whose path is `named`. No branch depends on an entry, as few of them are.
fn find_hits<'h>(entries: &[Entry], named: &[u8], hits: &'h mut Vec<u32>) -> &'h [u32] {
    hits.clear();
    let mut out = Appender::new(hits);
    let (groups, rest) = entries.as_chunks::<8>();
    let mut put = |entry: &Entry, place: usize| out.put([place as u32], usize::from(named[entry.path as usize] != 0));
    for (group, first) in groups.iter().zip((0..).step_by(8)) {
        group.iter().zip(first..).for_each(|(entry, place)| put(entry, place));
    }
    rest.iter().zip(entries.len() - rest.len()..).for_each(|(entry, place)| put(entry, place));
    drop(out);
    hits
}

/// Takes those of the next record off the front of `hits`.
#[inline]
fn take_hits<'h>(hits: &mut &'h [u32], record: &Record) -> &'h [u32] {
    let own;
    (own, *hits) = hits.split_at(hits.iter().take_while(|&&hit| hit < record.first + record.count).count());
    own
}

/// How many containers stay open across these leaves of one record. The record itself always does.
#[inline]
fn least_kept(leaves: &[Entry]) -> usize {
    let mut least = usize::MAX;
    for leaf in leaves.iter().rev() {
        least = least.min(leaf.kept());
        if least == 1 {
            break;
        }
    }
    least
}

/// What a record that starts with this leaf becomes if nothing in it is selected.
fn emptied(first: &Entry, paths: &Paths) -> Tag {
    match (first.path, first.tag()) {
        (ROOT, tag @ (Tag::EmptyObject | Tag::EmptyList)) => tag,
        (ROOT, _) => Tag::Null,
        (path, _) if paths.is_member(paths.ancestor(path, 1)) => Tag::EmptyObject,
        _ => Tag::EmptyList,
    }
}
