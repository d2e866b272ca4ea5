//! Finds the values that `--parent` copies into records, which may stand far after them.
//!
//! A parent path has one value in each of its *scopes*: the document, or the element that its last `?` stands for. A
//! worker holds back the records of a scope until that has closed. A scope that crosses from one window into the next
//! cannot wait, so a first pass over the input, the [`ParentSearch`], puts its value in a [`ParentTable`]. That keeps at
//! most one value for each path and window.

use std::collections::VecDeque;
use std::ops::Range;

use super::document_path::DocumentPath;
use super::envelope::push_token;
use super::nearest::NearestPaths;
use super::place::Place;
use super::windows::Piece;
use crate::error::{Fault, FaultKind};
use crate::key_path::matched_nothing;
use crate::option_names::{MAX_RECORD_SIZE, PARENT};

/// Some of the parent paths, by their positions in the list of all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ParentSet(u64);

impl ParentSet {
    pub const MOST: usize = u64::BITS as usize;

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..Self::MOST - self.0.leading_zeros() as usize).filter(move |parent| self.0 >> parent & 1 == 1)
    }
}

impl FromIterator<usize> for ParentSet {
    fn from_iter<I: IntoIterator<Item = usize>>(parents: I) -> Self {
        Self(parents.into_iter().fold(0, |set, parent| set | 1 << parent))
    }
}

/// What the framer has met for one parent path.
#[derive(Debug)]
pub(crate) enum Finding {
    /// The next JSON text of its value, less any comma before it.
    Token(String),
    ValueEnd,
    /// A scope closes at this position in the piece.
    ScopeEnd(usize),
}

/// Each finding with the position of its path among all, in input order.
pub(crate) type Findings = Vec<(usize, Finding)>;

/// A value as JSON text, and the offsets in the input of the records that it is for.
#[derive(Debug)]
struct Scope {
    range: Range<u64>,
    value: Option<Vec<u8>>,
}

/// Builds a [`Scope`] from findings. It starts where the one before closed.
#[derive(Debug, Default)]
struct OpenScope {
    start: u64,
    unfinished: Vec<u8>,
    value: Option<Vec<u8>>,
}

impl OpenScope {
    /// Takes in a finding from the piece at the offset `origin`, and gives the scope that it closes.
    fn take(&mut self, finding: Finding, origin: u64) -> Option<Scope> {
        match finding {
            Finding::Token(token) => push_token(&mut self.unfinished, token.as_bytes()),
            Finding::ValueEnd => self.value = Some(std::mem::take(&mut self.unfinished)),
            Finding::ScopeEnd(at) => return Some(self.close(origin + at as u64)),
        }
        None
    }

    fn close(&mut self, end: u64) -> Scope {
        let Self { start, value, .. } = std::mem::replace(self, Self { start: end, ..Self::default() });
        Scope { range: start..end, value }
    }
}

/// For each parent path, the scopes that cross windows, in order and each with the ordinal of its input.
#[derive(Debug, Default)]
pub(crate) struct ParentTable(Vec<Vec<(u64, Scope)>>);

impl ParentTable {
    fn get(&self, parent: usize, ordinal: u64, offset: u64) -> Option<&Scope> {
        let scopes = self.0.get(parent)?;
        let index = scopes.partition_point(|(input, scope)| (*input, scope.range.end) <= (ordinal, offset));
        let (input, scope) = scopes.get(index)?;
        (*input == ordinal && scope.range.contains(&offset)).then_some(scope)
    }
}

/// Fills a [`ParentTable`] from the findings of all pieces, in input order.
pub(crate) struct ParentSearch<'a> {
    searches: Vec<Search<'a>>,
    ordinal: u64,
    largest_value: usize,
}

struct Search<'a> {
    path: &'a DocumentPath,
    open: OpenScope,
    /// The open scope was open at the end of a piece.
    crosses: bool,
    crossing: Vec<(u64, Scope)>,
    was_found: bool,
}

impl<'a> ParentSearch<'a> {
    pub fn new(paths: &'a [DocumentPath], largest_value: usize) -> Self {
        let search =
            |path| Search { path, open: OpenScope::default(), crosses: false, crossing: Vec::new(), was_found: false };
        Self { searches: paths.iter().map(search).collect(), ordinal: 0, largest_value }
    }

    /// Takes in the findings of the next piece, which was read as far as `end`.
    pub fn merge(&mut self, piece: &Piece<'_>, findings: Findings, end: &Place) -> Result<(), Fault> {
        if piece.input.ordinal != self.ordinal {
            self.end_input();
            self.ordinal = piece.input.ordinal;
        }
        for (parent, finding) in findings {
            let search = &mut self.searches[parent];
            search.was_found |= matches!(finding, Finding::ValueEnd);
            if let Some(scope) = search.open.take(finding, piece.offset) {
                search.keep_if_crossing(self.ordinal, scope);
            }
            if search.open.unfinished.len() > self.largest_value {
                let (path, most) = (PARENT.with(search.path), self.largest_value);
                let cause = format!("{path} has more than {most} bytes ({MAX_RECORD_SIZE} raises the limit)");
                return Err(Fault::new(FaultKind::Limit, 0, cause));
            }
        }
        for (parent, search) in self.searches.iter_mut().enumerate() {
            let scope = end.open.get(search.path.wildcards_end());
            search.crosses |= scope.is_some_and(|level| level.parents.iter().any(|open| open == parent));
        }
        Ok(())
    }

    /// A scope is still open here if its input was cut off at damage.
    fn end_input(&mut self) {
        for search in &mut self.searches {
            let scope = std::mem::take(&mut search.open).close(u64::MAX);
            search.keep_if_crossing(self.ordinal, scope);
        }
    }

    /// Whether some path has matched nothing so far.
    pub fn lacks_any(&self) -> bool {
        self.searches.iter().any(|search| !search.was_found)
    }

    /// The table, and a warning for each path that matched nothing.
    pub fn finish(mut self, nearest: &NearestPaths<'_>) -> (ParentTable, Vec<String>) {
        self.end_input();
        let warning = |(parent, search): (usize, &Search<'_>)| {
            (!search.was_found).then(|| matched_nothing(&PARENT.with(search.path), nearest.to_parent(parent)))
        };
        let warnings = self.searches.iter().enumerate().filter_map(warning).collect();
        (ParentTable(self.searches.into_iter().map(|search| search.crossing).collect()), warnings)
    }
}

impl Search<'_> {
    fn keep_if_crossing(&mut self, ordinal: u64, scope: Scope) {
        if std::mem::take(&mut self.crosses) {
            self.crossing.push((ordinal, scope));
        }
    }
}

/// The parent values of the records in one piece.
#[derive(Default)]
pub(crate) struct ParentValues<'a> {
    /// Those that have not been taken in. The first pass leaves them all here.
    pub findings: Findings,
    /// `None` in the first pass.
    table: Option<&'a ParentTable>,
    ordinal: u64,
    origin: u64,
    /// For each path, the scopes that have closed in this piece and may still have records to serve, and the open one.
    scopes: Vec<(VecDeque<Scope>, OpenScope)>,
}

impl<'a> ParentValues<'a> {
    pub fn new(table: Option<&'a ParentTable>, piece: &Piece<'_>) -> Self {
        let scopes = table.iter().flat_map(|table| &table.0).map(|_| Default::default()).collect();
        Self { findings: Vec::new(), table, ordinal: piece.input.ordinal, origin: piece.offset, scopes }
    }

    /// Whether nothing further on can change the values for the record at `at` in the piece.
    pub fn are_final(&mut self, at: usize) -> bool {
        let Some(table) = self.table else { return true };
        self.take_findings();
        let offset = self.origin + at as u64;
        let mut scopes = self.scopes.iter().enumerate();
        scopes.all(|(parent, (_, open))| offset < open.start || table.get(parent, self.ordinal, offset).is_some())
    }

    /// The JSON text of a path's value for the record at `at`, and the position up to which later records have the
    /// same. Records must be asked for in order.
    pub fn get(&mut self, parent: usize, at: usize) -> (Option<&[u8]>, usize) {
        let Some(table) = self.table else { return (None, usize::MAX) };
        self.take_findings();
        let (offset, (closed, open)) = (self.origin + at as u64, &mut self.scopes[parent]);
        while closed.pop_front_if(|scope| scope.range.end <= offset).is_some() {}
        match table.get(parent, self.ordinal, offset).or(closed.front()) {
            Some(Scope { range, value }) => {
                (value.as_deref(), usize::try_from(range.end - self.origin).unwrap_or(usize::MAX))
            }
            None => (open.value.as_deref(), usize::MAX),
        }
    }

    fn take_findings(&mut self) {
        for (parent, finding) in self.findings.drain(..) {
            let (closed, open) = &mut self.scopes[parent];
            closed.extend(open.take(finding, self.origin));
        }
    }
}
