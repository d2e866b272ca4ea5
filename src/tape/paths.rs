//! The paths that a tape's entries stand at. Everything downstream looks things up by path id, and hashes no key.

use std::sync::atomic::{AtomicU64, Ordering};

use super::escape;
use super::keys::{KeyId, Keys, Spelling};

/// An index into [`Paths`]. A path's id is always above its parent's.
pub(crate) type PathId = u32;

/// The path of a record itself.
pub(crate) const ROOT: PathId = 0;

/// With more paths than this, keys are probably ids, and the table starts afresh between batches.
const CROWDED: usize = 18 * 1024;

/// The longest lead that can be predicted.
const LEAD: usize = 51;
// One step reads a comma, a lead, a quote and 64 more bytes.
const _: () = assert!(LEAD + 66 <= super::scanner::MARGIN);

/// What stage two expects at a path: one cache line, compared with the text in one go.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Shape {
    /// The bytes from the `{` or `,` before this member to its value: `"key":` with its white space.
    pub lead: [u8; LEAD],
    /// One more than the lead's length, or 255 when there is no lead, which then matches nothing.
    pub step: u8,
    /// The usual and the second choice for the next member, with `ROOT` for none.
    pub next: [u16; 2],
    /// The same for the first member of an object here.
    pub first: [u16; 2],
    /// The path of the elements of a list here, or `ROOT` before there is one.
    pub element: PathId,
}

#[derive(Debug, Clone, Copy)]
struct Step {
    parent: PathId,
    /// [`NO_KEY`] for the root and for elements.
    key: KeyId,
}

const NO_KEY: KeyId = KeyId::MAX;

/// Every path seen so far: the root, a member of an object at a path, or any element of a list at a path.
///
/// Members are told apart by their spelling, so `"k"` and `"\u006b"` are two paths with one name. Ids depend on what a
/// worker happened to read before, and must never shape the output.
#[derive(Debug, Clone)]
pub(crate) struct Paths {
    pub(super) shapes: Vec<Shape>,
    steps: Vec<Step>,
    keys: Keys,
    /// The first path that ended with each key. Most keys have only one, and the others are in `further`.
    first_paths: Vec<PathId>,
    further: foldhash::HashMap<(PathId, KeyId), PathId>,
    epoch: u64,
}

impl Default for Paths {
    fn default() -> Self {
        let (shapes, steps, keys, first_paths, further) = Default::default();
        let mut paths = Self { shapes, steps, keys, first_paths, further, epoch: 0 };
        paths.reset();
        paths
    }
}

impl Paths {
    /// Changes whenever ids lose their meaning, and with it every table that is indexed by them. Never zero.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The number of paths, which is one more than the highest id.
    #[inline]
    pub fn count(&self) -> usize {
        self.steps.len()
    }

    /// The path of the enclosing container; the root's is the root.
    #[inline]
    pub fn parent(&self, path: PathId) -> PathId {
        self.steps[path as usize].parent
    }

    /// The decoded key, if this is a member's path.
    #[inline]
    pub fn name(&self, path: PathId) -> Option<&str> {
        self.key(path).map(|key| self.keys.name(key))
    }

    /// The key as JSON text without its quotes, if this is a member's path.
    #[inline]
    pub fn spelling(&self, path: PathId) -> Option<&[u8]> {
        self.key(path).map(|key| self.keys.spelling(key))
    }

    /// What paths share when they end with the same spelling of a key.
    #[inline]
    pub fn key(&self, path: PathId) -> Option<KeyId> {
        Some(self.steps[path as usize].key).filter(|&key| key != NO_KEY)
    }

    /// The first path that ended with `key`.
    #[inline]
    pub fn first_with(&self, key: KeyId) -> PathId {
        self.first_paths[key as usize]
    }

    /// A hash of the key's name, which outlasts the epoch.
    #[inline]
    pub fn name_hash(&self, key: KeyId) -> u32 {
        self.keys.name_hash(key)
    }

    /// The path of the elements of a list at `list`.
    #[inline]
    pub fn element(&mut self, list: PathId) -> PathId {
        if self.shapes[list as usize].element == ROOT {
            let element = self.add_keyless(list);
            self.shapes[list as usize].element = element;
            // After an element's comma comes another element, with nothing to compare.
            let shape = &mut self.shapes[element as usize];
            (shape.step, shape.next[0]) = (1, u16::try_from(element).unwrap_or(0));
        }
        self.shapes[list as usize].element
    }

    /// The path of the member `name` of an object at `object`.
    pub fn member(&mut self, object: PathId, name: &str) -> PathId {
        if !escape::is_needed(name.as_bytes()) {
            return self.spelled_member(object, name.as_bytes(), name);
        }
        let mut spelling = Vec::new();
        escape::write(name.as_bytes(), &mut spelling);
        self.spelled_member(object, &spelling, name)
    }

    /// As [`Self::member`], for a key whose JSON text is known.
    pub fn spelled_member(&mut self, object: PathId, spelling: &[u8], name: &str) -> PathId {
        self.member_by(object, &Spelling::new(spelling, spelling.len()), || Some(name)).unwrap_or(ROOT)
    }

    /// As [`Self::member`], asking for the name only if the key is new.
    #[inline(always)]
    pub(super) fn member_by<'n>(
        &mut self,
        object: PathId,
        spelling: &Spelling<'_>,
        name: impl FnOnce() -> Option<&'n str>,
    ) -> Option<PathId> {
        let new = self.count() as PathId;
        let key = match self.keys.find(spelling) {
            Ok(key) => {
                let first = self.first_paths[key as usize];
                let known = if self.parent(first) == object {
                    first
                } else {
                    *self.further.entry((object, key)).or_insert(new)
                };
                if known != new {
                    return Some(known);
                }
                key
            }
            Err(hash) => {
                let key = self.keys.add(spelling, name()?, hash);
                self.first_paths.push(new);
                key
            }
        };
        Some(self.add(Step { parent: object, key }))
    }

    /// Predicts the member `path` of `object` after `previous`, or else first, by the first `len` bytes of `lead`.
    #[inline(always)]
    pub(super) fn expect(&mut self, path: PathId, object: PathId, previous: Option<PathId>, lead: &[u8], len: usize) {
        let (Ok(id), Some(lead), ..=LEAD) = (u16::try_from(path), lead.first_chunk(), len) else { return };
        let shape = &mut self.shapes[path as usize];
        (shape.lead, shape.step) = (*lead, len as u8 + 1);
        let choices = match previous {
            Some(previous) => &mut self.shapes[previous as usize].next,
            None => &mut self.shapes[object as usize].first,
        };
        if choices[0] != id {
            *choices = [id, choices[0]];
        }
    }

    fn add_keyless(&mut self, parent: PathId) -> PathId {
        self.add(Step { parent, key: NO_KEY })
    }

    #[inline(always)]
    fn add(&mut self, step: Step) -> PathId {
        self.steps.push(step);
        self.shapes.push(Shape { lead: [0; LEAD], step: u8::MAX, next: [0; 2], first: [0; 2], element: ROOT });
        (self.steps.len() - 1) as PathId
    }

    pub(super) fn reset_if_crowded(&mut self) {
        if self.count() > CROWDED || self.keys.bytes() > 128 * CROWDED {
            self.reset();
        }
    }

    fn reset(&mut self) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.epoch = EPOCHS.fetch_add(1, Ordering::Relaxed);
        self.shapes.clear();
        self.steps.clear();
        self.keys.clear(CROWDED * 3 / 2);
        self.first_paths.clear();
        self.further.clear();
        self.further.shrink_to(CROWDED * 3 / 2);
        self.add_keyless(ROOT);
    }
}

/// Something remembered for each path, such as a symbol id, a hint or a column.
#[derive(Debug, Clone)]
pub(crate) struct ByPath<T> {
    items: Vec<T>,
    epoch: u64,
}

impl<T> Default for ByPath<T> {
    fn default() -> Self {
        Self { items: Vec::new(), epoch: 0 }
    }
}

impl<T> ByPath<T> {
    /// Gives one item for each of `paths`. `make` gets the items so far, its parent's among them, and a new path.
    #[inline]
    pub fn update(&mut self, paths: &Paths, mut make: impl FnMut(&[T], PathId) -> T) -> &mut [T] {
        if self.epoch != paths.epoch() {
            self.clear();
            self.epoch = paths.epoch();
        }
        for path in self.items.len()..paths.count() {
            self.items.push(make(&self.items, path as PathId));
        }
        &mut self.items
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }
}
