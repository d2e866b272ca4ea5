//! The paths that a tape's entries stand at. Readers plan once for each path id, and hash no key.

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use super::keys::{KeyId, Keys, NO_KEY};

/// An index into [`Paths`]. A path's id is above its parent's.
pub(crate) type PathId = u32;

/// The path of a record itself.
pub(crate) const ROOT: PathId = 0;

/// With more paths than this, keys are probably ids, and the table starts afresh between batches.
const CROWDED: usize = 24 * 1024;

/// The members that a path lists itself. A hash table has the rest.
const LISTED: usize = 3;

/// A path's last step, and the ways up and down from it. [`ROOT`] stands for no path below.
#[derive(Debug, Clone, Copy)]
struct Link {
    parent: PathId,
    depth: u32,
    key: KeyId,
    /// The path with the same parent and name in the usual spelling.
    canonical: PathId,
    /// The path of the elements of a list here.
    element: PathId,
    listed: [PathId; LISTED],
}

/// Every path seen so far: the root, a member of an object at a path, or any element of a list at a path.
///
/// Members are told apart by their spelling, so `"k"` and `"\u006b"` are two paths with one name. Ids depend on what a
/// worker happened to read before, and must never shape the output.
#[derive(Debug, Clone)]
pub(crate) struct Paths {
    links: Vec<Link>,
    keys: Keys,
    /// For each key, the first path that ended with it. Most keys have no other, and ids never do.
    first_members: Vec<PathId>,
    /// By parent and key, those that are neither the first with their key nor listed by their parent.
    other_members: HashMap<(PathId, KeyId), PathId>,
    epoch: u64,
}

impl Default for Paths {
    fn default() -> Self {
        // Growing in steps would take a good part of a small document's time.
        const ROOM: usize = 28;
        let (links, keys, first_members) = (Vec::with_capacity(ROOM), Keys::with_room(ROOM), Vec::with_capacity(ROOM));
        let mut paths = Self { links, keys, first_members, other_members: HashMap::default(), epoch: 0 };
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
        self.links.len()
    }

    /// The path of the enclosing container. The root's is the root.
    #[inline(always)]
    pub fn parent(&self, path: PathId) -> PathId {
        self.links[path as usize].parent
    }

    /// How many containers are around a value here.
    #[inline(always)]
    pub fn depth(&self, path: PathId) -> usize {
        self.links[path as usize].depth as usize
    }

    /// Whether the enclosing container is an object.
    #[inline(always)]
    pub fn is_member(&self, path: PathId) -> bool {
        self.links[path as usize].key != NO_KEY
    }

    /// The start of `path` that is `depth` containers deep.
    #[inline]
    pub fn ancestor(&self, path: PathId, depth: usize) -> PathId {
        (depth..self.depth(path)).fold(path, |path, _| self.parent(path))
    }

    /// Calls `visit` with the last `count` steps of `path`, outermost first, each as the path that ends with it. The
    /// containers that a leaf opens are the parents of its last `depth - kept` steps. `scratch` is and stays empty.
    #[inline(always)]
    pub fn for_last_steps(
        &self,
        mut path: PathId,
        count: usize,
        scratch: &mut Vec<PathId>,
        mut visit: impl FnMut(PathId),
    ) {
        if count == 0 {
            return;
        }
        for _ in 1..count {
            scratch.push(path);
            path = self.parent(path);
        }
        loop {
            visit(path);
            let Some(inner) = scratch.pop() else { return };
            path = inner;
        }
    }

    /// What members have in common if their keys are spelled the same.
    #[inline(always)]
    pub fn key(&self, path: PathId) -> Option<KeyId> {
        Some(self.links[path as usize].key).filter(|&key| key != NO_KEY)
    }

    /// The decoded key, if this is a member's path.
    #[inline(always)]
    pub fn name(&self, path: PathId) -> Option<&str> {
        Some(self.keys.name(self.key(path)?))
    }

    /// The same, or nothing for any other path.
    #[cfg(feature = "serde")]
    #[inline(always)]
    pub fn name_or_empty(&self, path: PathId) -> &str {
        self.keys.name(self.links[path as usize].key)
    }

    /// The key as JSON text without its quotes, if this is a member's path.
    #[inline]
    pub fn spelling(&self, path: PathId) -> Option<&[u8]> {
        self.key(path).map(|key| self.keys.spelling(key))
    }

    /// A decoded key and its hash, which is the same throughout the process.
    #[inline]
    pub fn hashed_name(&self, key: KeyId) -> (&str, u32) {
        (self.keys.name(key), self.keys.name_hash(key))
    }

    /// The one path that stands for all spellings of a member's key under its parent.
    #[inline]
    pub fn canonical(&self, member: PathId) -> PathId {
        self.links[member as usize].canonical
    }

    /// The path of the elements of a list at `list`.
    #[inline(always)]
    pub fn element(&mut self, list: PathId) -> PathId {
        if self.links[list as usize].element == ROOT {
            self.links[list as usize].element = self.add(list, NO_KEY, None);
        }
        self.links[list as usize].element
    }

    /// The path of the member `name` of an object at `object`.
    pub fn member(&mut self, object: PathId, name: &str) -> PathId {
        let key = self.keys.named(name);
        self.member_with(object, key)
    }

    /// As [`Self::member`], for a key whose JSON text is known.
    pub fn spelled_member(&mut self, object: PathId, spelling: &[u8], name: &str) -> PathId {
        let key = self.keys.spelled(spelling, name);
        self.member_with(object, key)
    }

    /// As [`Self::member`], for a key without escapes. `None` if it is not UTF-8.
    #[inline(always)]
    pub fn plain_member(&mut self, object: PathId, name: &[u8]) -> Option<PathId> {
        let key = self.keys.plain(name)?;
        Some(self.find_or_add(object, key, None))
    }

    /// The path that ends as `path` does, but inside the container at `container`.
    pub fn moved(&mut self, path: PathId, container: PathId) -> PathId {
        match self.key(path) {
            Some(key) => self.member_with(container, key),
            None => self.element(container),
        }
    }

    /// A further path with the parent and key of this member. No lookup gives it, so its maker can give it a meaning.
    pub fn alias(&mut self, member: PathId) -> PathId {
        let Link { parent, key, canonical, .. } = self.links[member as usize];
        self.add(parent, key, Some(canonical))
    }

    fn member_with(&mut self, object: PathId, key: KeyId) -> PathId {
        let usual = self.keys.usual(key);
        let canonical = (usual != key).then(|| self.find_or_add(object, usual, None));
        self.find_or_add(object, key, canonical)
    }

    /// When keys are ids, or trees are deep, most members are new. Those take no second hash.
    #[inline(always)]
    fn find_or_add(&mut self, object: PathId, key: KeyId, canonical: Option<PathId>) -> PathId {
        let new = self.count() as PathId;
        let found = match self.first_members.get(key as usize) {
            Some(&first) if self.parent(first) == object => first,
            Some(_) => {
                let is_it = |&path: &PathId| path == ROOT || self.links[path as usize].key == key;
                let place = match self.links[object as usize].listed.iter().position(is_it) {
                    Some(place) => &mut self.links[object as usize].listed[place],
                    None => self.other_members.entry((object, key)).or_insert(ROOT),
                };
                *place = if *place == ROOT { new } else { *place };
                *place
            }
            // Keys get their first path in the order of their ids.
            None => {
                self.first_members.push(new);
                new
            }
        };
        if found == new { self.add(object, key, canonical) } else { found }
    }

    #[inline(always)]
    fn add(&mut self, parent: PathId, key: KeyId, canonical: Option<PathId>) -> PathId {
        let (path, depth) = (self.count() as PathId, self.links.get(parent as usize).map_or(0, |link| link.depth + 1));
        let canonical = canonical.unwrap_or(path);
        self.links.push(Link { parent, depth, key, canonical, element: ROOT, listed: [ROOT; LISTED] });
        path
    }

    pub(super) fn reset_if_crowded(&mut self) {
        if self.count() > CROWDED || self.keys.bytes() > 128 * CROWDED {
            self.reset();
        }
    }

    fn reset(&mut self) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.epoch = EPOCHS.fetch_add(1, Ordering::Relaxed);
        self.links.clear();
        self.keys.reset(2 * CROWDED);
        self.first_members.clear();
        self.other_members.clear();
        self.other_members.shrink_to(2 * CROWDED);
        let root = self.add(ROOT, NO_KEY, None);
        self.first_members.push(root);
    }
}
