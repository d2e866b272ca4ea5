//! Finds the path that was probably meant, where that of the records or of a parent leads nowhere.
//!
//! The framer keeps no keys, and no worker sees the whole of a large document. So this follows the brackets and keys of
//! the first pieces in order, for as long as a path has not been found. It checks nothing, and only words messages.

use super::document_path::DocumentPath;
use super::framing::{Framing, Nesting};
use super::windows::Piece;
use crate::error::Fault;
use crate::index::scalar::Strings;
use crate::key_path::{Step, Subject, Watch, describe};
use crate::tape::Tape;
use crate::tape::grammar::Container;

/// How the cause of the fault starts, for a document that has no records where the path says.
pub(super) const NO_HOLDER: &str = "this document has no";

/// Other workers wait while one scans, and a run may well find its paths later.
const MOST_BYTES: usize = 16 << 20;
/// Deeper paths are not suggested.
const MOST_STEPS: usize = 12;

pub(crate) struct NearestPaths<'a> {
    nesting: &'a Nesting,
    holder: Watch,
    parents: Watch,
    /// Hints may hide keys, which are then only named if they look like a typo's target.
    may_hide_keys: bool,
    /// The open containers, down to [`MOST_STEPS`], with each object's latest key.
    open: Vec<Option<String>>,
    depth: usize,
    bytes_left: usize,
    has_seen_a_whole_document: bool,
}

impl<'a> NearestPaths<'a> {
    pub fn new(framing: &'a Framing, may_hide_keys: bool) -> Self {
        let (nesting, subject) = (framing.nesting(), Subject { place: 0, name: "".into() });
        let watch = |paths: &[DocumentPath]| {
            let patterns: Vec<_> = paths.iter().map(DocumentPath::to_pattern).collect();
            Watch::new(patterns.iter().map(|pattern| (&subject, pattern)))
        };
        Self {
            nesting,
            holder: watch(std::slice::from_ref(&nesting.path)),
            parents: watch(&nesting.parents),
            may_hide_keys,
            open: Vec::new(),
            depth: 0,
            bytes_left: if matches!(framing, Framing::Path(_)) { MOST_BYTES } else { 0 },
            has_seen_a_whole_document: false,
        }
    }

    /// Takes in the next piece.
    pub fn scan(&mut self, piece: &Piece<'_>, text: &[u8]) {
        let text = &text[..piece.stop.min(self.bytes_left)];
        self.bytes_left -= text.len();
        let (mut strings, mut string) = (Strings::default(), 0..0);
        for (at, &byte) in text.iter().enumerate() {
            let was_inside = strings.inside;
            strings.step(byte);
            match byte {
                b'\n' if piece.input.by_lines => (strings, self.open, self.depth) = Default::default(),
                b'"' if strings.inside != was_inside => string = if was_inside { string.start..at + 1 } else { at..at },
                _ if was_inside => {}
                b':' if self.depth <= MOST_STEPS && !self.is_in_records() => self.take_key(&text[string.clone()]),
                b'{' => self.enter(Container::Object),
                b'[' => self.enter(Container::List),
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    self.open.truncate(self.depth);
                    self.has_seen_a_whole_document |= self.depth == 0;
                }
                _ => {}
            }
        }
    }

    /// What to add to a fault, if it says that a document has no records. It goes by the pieces so far.
    pub fn advice_on(&self, fault: &Fault) -> String {
        let path = self.nearest(&self.holder, 0).filter(|_| fault.cause.starts_with(NO_HOLDER));
        path.map(|path| format!("; the nearest path that has one is `{path}`")).unwrap_or_default()
    }

    pub(super) fn to_parent(&self, parent: usize) -> Option<&str> {
        self.nearest(&self.parents, parent)
    }

    /// A path that is unlike the user's would mislead if a better one may lie further on.
    fn nearest<'w>(&self, watch: &'w Watch, pattern: usize) -> Option<&'w str> {
        watch.nearest(pattern, self.has_seen_a_whole_document)
    }

    fn take_key(&mut self, json: &[u8]) {
        let Some(Some(key)) = self.open.last_mut() else { return };
        key.clear();
        match str::from_utf8(json) {
            Ok(text) if !text.contains('\\') => key.push_str(text.trim_matches('"')),
            _ => Tape::parse_one("", json)
                .iter()
                .for_each(|tape| key.extend(tape.values().filter_map(|key| key.as_str()))),
        }
        if !self.is_on_path() {
            offer(&mut self.parents, &self.open, self.may_hide_keys);
        }
    }

    fn enter(&mut self, container: Container) {
        let steps = self.nesting.path.steps().len();
        if self.depth <= MOST_STEPS && !self.is_in_records() && self.nesting.container_at(steps) == Some(container) {
            if self.depth == steps && self.is_on_path() {
                self.holder.note_match(0, None);
            }
            offer(&mut self.holder, &self.open, self.may_hide_keys);
        }
        self.depth += 1;
        if self.depth <= MOST_STEPS {
            self.open.push((container == Container::Object).then(String::new));
        }
    }

    /// Whether the open containers lead to the records, or into them.
    fn is_on_path(&self) -> bool {
        self.open.iter().enumerate().all(|(index, key)| self.nesting.path.allows(index, key.as_deref()))
    }

    fn is_in_records(&self) -> bool {
        self.holder.is_done() && self.depth > self.nesting.path.steps().len() && self.is_on_path()
    }
}

fn offer(watch: &mut Watch, keys: &[Option<String>], is_hidden: bool) {
    if !watch.is_done() {
        let upward = || keys.iter().rev().map(|key| key.as_deref().map_or(Step::Element, Step::Key));
        let last_key = keys.iter().flatten().last().map_or("", String::as_str);
        watch.note_path(last_key, keys.len(), is_hidden, || describe(upward()));
    }
}
