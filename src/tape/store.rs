//! A home for what a [`Value`] makes on demand and then lends out.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::buffer::TapeRef;
use super::entry::{Entry, Tag};
use super::paths::PathId;
use super::value::{Value, Values};
use crate::sequencer::lock;

/// What a tape's text is to the caller.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TextRole {
    /// The caller's own text, so offsets in it mean something.
    Document,
    /// A part of some input, which holds the records as they are on the tape.
    Excerpt,
    /// Only a place for leaves: it is not JSON, or a transform has changed the records.
    #[default]
    Storage,
}

/// It serves one tape, and must be used for no other.
#[derive(Default)]
pub(crate) struct ValueStore {
    pub role: TextRole,
    /// The entries that it serves, if not all.
    part: Option<Range<usize>>,
    /// The contents of strings with escapes, and for each the index of its entry and its range. All are decoded when
    /// the first is asked for.
    decoded: OnceLock<(String, Vec<Decoded>)>,
    /// What `value[index]` has given, since that must be a reference. Nothing is removed while the store is borrowed.
    indexed: Mutex<Option<HashMap<Identity, Arc<Value<'static>>>>>,
}

type Decoded = (usize, Range<usize>);
/// The addresses of a value's store, tape and first leaf, and its path. The first two change when a tape is moved.
type Identity = ([usize; 3], PathId);

impl ValueStore {
    #[inline]
    pub fn new(role: TextRole) -> Self {
        Self { role, ..Self::default() }
    }

    pub fn of_entries(part: Range<usize>, role: TextRole) -> Self {
        Self { part: Some(part), ..Self::new(role) }
    }

    fn entries<'a>(&self, tape: TapeRef<'a>) -> &'a [Entry] {
        self.part.clone().map_or(&tape.buffer.entries, |part| &tape.buffer.entries[part])
    }

    /// The records of `tape` that it serves.
    pub fn values<'a>(&'a self, tape: TapeRef<'a>) -> Values<'a> {
        Values { tape, entries: self.entries(tape), depth: 0, store: self }
    }

    /// The content of a string with escapes.
    pub(super) fn content(&self, tape: TapeRef<'_>, entry: &Entry) -> &str {
        let entries = self.entries(tape);
        let (contents, ranges) = self.decoded.get_or_init(|| {
            let (mut contents, mut ranges, mut scratch) = (String::new(), Vec::new(), Vec::new());
            for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.tag() == Tag::Escaped) {
                let start = contents.len();
                contents += simdutf8::basic::from_utf8(tape.content(entry, &mut scratch)).unwrap_or("\u{FFFD}");
                ranges.push((index, start..contents.len()));
            }
            (contents, ranges)
        });
        let index = entries.element_offset(entry).expect("the entry is on this tape");
        &contents[ranges[ranges.partition_point(|&(other, _)| other < index)].1.clone()]
    }
}

impl<'a> Value<'a> {
    /// A copy that lives in the store. Each value is kept once, however often it is asked for.
    pub(super) fn stored(self) -> &'a Self {
        use std::ptr::from_ref;
        let addresses = [from_ref(self.store).addr(), from_ref(self.tape.buffer).addr(), self.entries.as_ptr().addr()];
        let mut indexed = lock(&self.store.indexed);
        let kept = indexed.get_or_insert_default().entry((addresses, self.path)).or_insert_with(|| {
            // SAFETY: only the lifetime changes. The copy has no destructor, and is read only as below.
            Arc::new(unsafe { std::mem::transmute::<Self, Value<'static>>(self) })
        });
        // SAFETY: the store is borrowed for `'a`, and keeps the `Arc` that long. The copy has the identity of `self`,
        // so it refers to the same things, which are borrowed for `'a` too.
        unsafe { &*Arc::as_ptr(kept) }
    }
}

impl Clone for ValueStore {
    /// What was made on demand is left behind.
    fn clone(&self) -> Self {
        Self { part: self.part.clone(), ..Self::new(self.role) }
    }
}

impl std::fmt::Debug for ValueStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ValueStore").finish_non_exhaustive()
    }
}
