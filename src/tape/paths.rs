//! The paths that a tape's entries stand at. Everything downstream looks things up by path id, and hashes no key.

use std::sync::atomic::{AtomicU64, Ordering};

use super::escape;
use super::keys::{KeyId, Keys, Spelling};
use super::path_id::{PathId, ROOT};
use super::shapes::Shapes;

/// With more paths than this, keys are probably ids, and the table starts afresh between batches.
const CROWDED: usize = 18 * 1024;

/// With more paths than this, further ones are shared where that is allowed: at first, and once they have been crowded.
const MOST_EXACT: [usize; 2] = [6 * 1024, 1024];

#[derive(Debug, Clone, Copy)]
struct Step {
    parent: PathId,
    /// [`NO_KEY`] for the root and for elements.
    key: KeyId,
}

const NO_KEY: KeyId = KeyId::MAX;
const NO_PATH: PathId = PathId::MAX;

/// Every path seen so far: the root, a member of an object at a path, or any element of a list at a path.
///
/// Members are told apart by their spelling, so `"k"` and `"\u006b"` are two paths with one name. Ids depend on what a
/// worker happened to read before, and must never shape the output.
///
/// Keys that are ids, and deep trees, would make a path for nearly every value. A writer that needs only keys can
/// [`allow_sharing`](Self::allow_sharing): a *shared* path stands for its key in any object, or for an element of any
/// list.
#[derive(Debug, Clone)]
pub(crate) struct Paths {
    pub shapes: Shapes,
    steps: Vec<Step>,
    keys: Keys,
    /// The first path that ended with each key. Most keys have only one, and the others are in `further`.
    first_paths: Vec<PathId>,
    further: foldhash::HashMap<(PathId, KeyId), PathId>,
    most_exact: usize,
    /// The shared element, which is also the parent of all shared paths, or [`NO_PATH`] before there is one.
    anywhere: PathId,
    epoch: u64,
}

impl Default for Paths {
    fn default() -> Self {
        let (shapes, steps, keys, first_paths, further) = Default::default();
        let mut paths =
            Self { shapes, steps, keys, first_paths, further, most_exact: usize::MAX, anywhere: NO_PATH, epoch: 0 };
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

    pub fn allow_sharing(&mut self) {
        self.most_exact = MOST_EXACT[0];
    }

    #[inline]
    pub fn is_shared(&self, path: PathId) -> bool {
        self.shapes.is_shared(path)
    }

    /// The path of the enclosing container, unless the path is shared. The root's is the root.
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
        if *self.shapes.element(list) == ROOT {
            *self.shapes.element(list) = if self.count() > self.most_exact {
                self.anywhere()
            } else {
                self.add(Step { parent: list, key: NO_KEY })
            };
        }
        *self.shapes.element(list)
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

    /// A further path with the parent and key of this one. No lookup ever gives it, so its maker can give it a meaning.
    pub fn alias(&mut self, path: PathId) -> PathId {
        self.add(self.steps[path as usize])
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
        let object = if self.is_shared(object) { self.anywhere } else { object };
        let key = match self.keys.find(spelling) {
            Ok(key) => key,
            Err(hash) => {
                let key = self.keys.add(spelling, name()?, hash);
                self.first_paths.push(self.count() as PathId);
                return Some(self.add(Step { parent: object, key }));
            }
        };
        if let Some(known) = self.find(object, key) {
            return Some(known);
        }
        let parent = if self.count() > self.most_exact { self.anywhere() } else { object };
        if let Some(known) = (parent != object).then(|| self.find(parent, key)).flatten() {
            return Some(known);
        }
        self.further.insert((parent, key), self.count() as PathId);
        Some(self.add(Step { parent, key }))
    }

    #[inline(always)]
    fn find(&self, object: PathId, key: KeyId) -> Option<PathId> {
        let first = self.first_paths[key as usize];
        if self.parent(first) == object { Some(first) } else { self.further.get(&(object, key)).copied() }
    }

    #[inline(always)]
    pub(super) fn key_count(&self) -> usize {
        self.first_paths.len()
    }

    fn anywhere(&mut self) -> PathId {
        if self.anywhere == NO_PATH {
            self.anywhere = self.count() as PathId;
            self.add(Step { parent: self.anywhere, key: NO_KEY });
        }
        self.anywhere
    }

    #[inline(always)]
    fn add(&mut self, step: Step) -> PathId {
        let path = self.count() as PathId;
        self.steps.push(step);
        self.shapes.push(step.key == NO_KEY && path != ROOT, step.parent == self.anywhere);
        path
    }

    pub(super) fn reset_if_crowded(&mut self) {
        if self.count() > CROWDED || self.keys.bytes() > 128 * CROWDED {
            self.reset();
            if self.most_exact != usize::MAX {
                self.most_exact = MOST_EXACT[1];
            }
        }
    }

    fn reset(&mut self) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.epoch = EPOCHS.fetch_add(1, Ordering::Relaxed);
        self.shapes.reset();
        self.steps.clear();
        self.keys.clear(CROWDED * 3 / 2);
        self.first_paths.clear();
        self.further.clear();
        self.further.shrink_to(CROWDED * 3 / 2);
        self.anywhere = NO_PATH;
        self.add(Step { parent: ROOT, key: NO_KEY });
    }
}
