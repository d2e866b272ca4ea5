//! The paths that a tape's entries stand at. Everything downstream looks things up by path id, and hashes no key.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::escape;

/// An index into [`Paths`]. A path's id is always above its parent's.
pub(crate) type PathId = u32;

/// The path of a record itself.
pub(crate) const ROOT: PathId = 0;

/// With more paths than this, keys are probably ids, and the table starts afresh between batches.
const CROWDED: usize = 32 * 1024;

/// The longest lead that can be predicted.
pub(super) const LEAD: usize = 51;

/// What stage two expects at a path: one cache line, compared with the text in one go.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Shape {
    /// The bytes from the `{` or `,` before this member to its value: `"key":` with its white space.
    pub lead: [u8; LEAD],
    /// Over 64 when there is no lead, which then matches nothing.
    pub lead_len: u8,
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
    is_member: bool,
    /// Where the key's spelling starts in `keys`. Its name is the same bytes, or follows them.
    start: usize,
    spelling_len: u32,
    name: (u32, u32),
}

/// Every path seen so far: the root, a member of an object at a path, or any element of a list at a path.
///
/// Members are told apart by their spelling, so `"k"` and `"\u006b"` are two paths with one name. Ids depend on what a
/// worker happened to read before, and must never shape the output.
#[derive(Debug, Clone)]
pub(crate) struct Paths {
    pub(super) shapes: Vec<Shape>,
    steps: Vec<Step>,
    keys: Vec<u8>,
    members: HashTable<(u32, PathId)>,
    hasher: RandomState,
    epoch: u64,
}

impl Default for Paths {
    fn default() -> Self {
        let (shapes, steps, keys, members, hasher) = Default::default();
        let mut paths = Self { shapes, steps, keys, members, hasher, epoch: 0 };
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
        let step = &self.steps[path as usize];
        let name = &self.keys[step.start + step.name.0 as usize..][..step.name.1 as usize];
        // SAFETY: `add_member` copied these bytes from a `str`.
        step.is_member.then(|| unsafe { std::str::from_utf8_unchecked(name) })
    }

    /// The key as JSON text without its quotes, if this is a member's path.
    #[inline]
    pub fn spelling(&self, path: PathId) -> Option<&[u8]> {
        let step = &self.steps[path as usize];
        step.is_member.then(|| &self.keys[step.start..][..step.spelling_len as usize])
    }

    /// The path of the elements of a list at `list`.
    #[inline]
    pub fn element(&mut self, list: PathId) -> PathId {
        if self.shapes[list as usize].element == ROOT {
            let element = self.add_keyless(list);
            self.shapes[list as usize].element = element;
            // After an element's comma comes another element, with nothing to compare.
            let shape = &mut self.shapes[element as usize];
            (shape.lead_len, shape.next[0]) = (0, u16::try_from(element).unwrap_or(0));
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
        self.find_member(object, spelling).unwrap_or_else(|hash| self.add_member(object, spelling, name, hash))
    }

    /// The member's path, or else the hash to add it under.
    #[inline]
    pub(super) fn find_member(&self, object: PathId, spelling: &[u8]) -> Result<PathId, u32> {
        let hash = self.hasher.hash_one((object, spelling)) as u32;
        let same = |&(other, path): &(u32, PathId)| {
            other == hash && self.parent(path) == object && self.spelling(path) == Some(spelling)
        };
        self.members.find(spread(hash), same).map(|&(_, path)| path).ok_or(hash)
    }

    pub(super) fn add_member(&mut self, object: PathId, spelling: &[u8], name: &str, hash: u32) -> PathId {
        let start = self.keys.len();
        self.keys.extend_from_slice(spelling);
        let name_start = if name.as_bytes() == spelling { 0 } else { spelling.len() };
        if name_start > 0 || spelling.is_empty() {
            self.keys.extend_from_slice(name.as_bytes());
        }
        let (spelling_len, name) = (spelling.len() as u32, (name_start as u32, name.len() as u32));
        let path = self.add(Step { parent: object, is_member: true, start, spelling_len, name });
        self.members.insert_unique(spread(hash), (hash, path), |&(hash, _)| spread(hash));
        path
    }

    fn add_keyless(&mut self, parent: PathId) -> PathId {
        self.add(Step { parent, is_member: false, start: 0, spelling_len: 0, name: (0, 0) })
    }

    fn add(&mut self, step: Step) -> PathId {
        self.steps.push(step);
        self.shapes.push(Shape { lead: [0; LEAD], lead_len: u8::MAX, next: [0; 2], first: [0; 2], element: ROOT });
        (self.steps.len() - 1) as PathId
    }

    pub(super) fn reset_if_crowded(&mut self) {
        if self.count() > CROWDED || self.keys.len() > 128 * CROWDED {
            self.reset();
        }
    }

    fn reset(&mut self) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.epoch = EPOCHS.fetch_add(1, Ordering::Relaxed);
        self.shapes.clear();
        self.steps.clear();
        self.keys.clear();
        self.members.clear();
        self.members.shrink_to(2 * CROWDED, |&(hash, _)| spread(hash));
        self.add_keyless(ROOT);
    }
}

/// The table takes bits from both ends of a 64-bit hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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
