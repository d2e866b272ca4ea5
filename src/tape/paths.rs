//! The paths that a tape's entries stand at. Readers plan once for each path id, and hash no key.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::escape;

/// An index into [`Paths`]. A path's id is above its parent's.
pub(crate) type PathId = u32;

/// The path of a record itself.
pub(crate) const ROOT: PathId = 0;

/// With more paths than this, keys are probably ids, and the table starts afresh between batches.
const CROWDED: usize = 24 * 1024;

/// Random, so that no input can be made of colliding keys.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// What is needed to walk up and down.
#[derive(Debug, Clone, Copy)]
struct Link {
    parent: PathId,
    depth: u32,
    /// The path of the elements of a list here, or [`ROOT`] before there is one.
    element: PathId,
    is_member: bool,
}

/// The last step of a member's path.
#[derive(Debug, Clone, Copy, Default)]
struct Key {
    /// Where its JSON text starts in [`Paths::text`]. The name is the same bytes, or follows them.
    start: usize,
    spelling_len: u32,
    name_len: u32,
    name_hash: u32,
    /// The path with the same parent and name in the usual spelling.
    canonical: PathId,
}

/// Every path seen so far: the root, a member of an object at a path, or any element of a list at a path.
///
/// Members are told apart by their spelling, so `"k"` and `"\u006b"` are two paths with one name. Ids depend on what a
/// worker happened to read before, and must never shape the output.
#[derive(Debug, Clone)]
pub(crate) struct Paths {
    links: Vec<Link>,
    keys: Vec<Key>,
    text: String,
    /// Members by parent and spelling, each with that hash.
    members: HashTable<(u32, PathId)>,
    epoch: u64,
}

impl Default for Paths {
    fn default() -> Self {
        let (links, keys, text, members) = Default::default();
        let mut paths = Self { links, keys, text, members, epoch: 0 };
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
        self.links[path as usize].is_member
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

    /// The decoded key, if this is a member's path.
    #[inline]
    pub fn name(&self, path: PathId) -> Option<&str> {
        let key = self.is_member(path).then(|| &self.keys[path as usize])?;
        // Every escape is longer than what it stands for.
        let start = key.start + if key.name_len == key.spelling_len { 0 } else { key.spelling_len as usize };
        Some(&self.text[start..start + key.name_len as usize])
    }

    /// The key as JSON text without its quotes, if this is a member's path.
    #[inline]
    pub fn spelling(&self, path: PathId) -> Option<&[u8]> {
        self.is_member(path).then(|| self.spelling_of(path))
    }

    #[inline(always)]
    fn spelling_of(&self, member: PathId) -> &[u8] {
        let key = &self.keys[member as usize];
        &self.text.as_bytes()[key.start..key.start + key.spelling_len as usize]
    }

    /// A hash of a member's name, the same throughout the process.
    #[inline]
    pub fn name_hash(&self, member: PathId) -> u32 {
        self.keys[member as usize].name_hash
    }

    /// The one path that stands for all spellings of a member's key under its parent.
    #[inline]
    pub fn canonical(&self, member: PathId) -> PathId {
        self.keys[member as usize].canonical
    }

    /// The path of the elements of a list at `list`.
    #[inline(always)]
    pub fn element(&mut self, list: PathId) -> PathId {
        if self.links[list as usize].element == ROOT {
            self.links[list as usize].element = self.add(list, None);
        }
        self.links[list as usize].element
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

    /// A further path with the parent and key of this member. No lookup gives it, so its maker can give it a meaning.
    pub fn alias(&mut self, member: PathId) -> PathId {
        self.add(self.parent(member), Some(self.keys[member as usize]))
    }

    /// As [`Self::member`], for a key whose JSON text is known.
    pub fn spelled_member(&mut self, object: PathId, spelling: &[u8], name: &str) -> PathId {
        let hash = hash(spelling);
        self.find_member(object, spelling, hash).unwrap_or_else(|| {
            if spelling.len() == name.len() {
                return self.add_plain_member(object, name, hash);
            }
            let mut usual = Vec::new();
            escape::write(name.as_bytes(), &mut usual);
            let canonical = (usual != spelling).then(|| self.spelled_member(object, &usual, name));
            let key = Key {
                start: self.text.len(),
                spelling_len: spelling.len() as u32,
                name_len: name.len() as u32,
                name_hash: self::hash(name.as_bytes()),
                canonical: canonical.unwrap_or(self.count() as PathId),
            };
            self.text.extend([&*String::from_utf8_lossy(spelling), name]);
            self.add_member(object, key, hash)
        })
    }

    /// As [`Self::member`], for a key without escapes. `None` if it is not UTF-8.
    #[inline(always)]
    pub fn plain_member(&mut self, object: PathId, name: &[u8]) -> Option<PathId> {
        let hash = hash(name);
        match self.find_member(object, name, hash) {
            None => Some(self.add_plain_member(object, str::from_utf8(name).ok()?, hash)),
            known => known,
        }
    }

    #[inline(always)]
    fn find_member(&self, object: PathId, spelling: &[u8], hash: u32) -> Option<PathId> {
        let hash = member_hash(object, hash);
        let is_it = |&(other, path): &(u32, PathId)| {
            other == hash && self.parent(path) == object && self.spelling_of(path) == spelling
        };
        self.members.find(spread(hash), is_it).map(|&(_, path)| path)
    }

    #[inline(always)]
    fn add_plain_member(&mut self, object: PathId, name: &str, name_hash: u32) -> PathId {
        let (start, len, canonical) = (self.text.len(), name.len() as u32, self.count() as PathId);
        self.text.push_str(name);
        self.add_member(object, Key { start, spelling_len: len, name_len: len, name_hash, canonical }, name_hash)
    }

    #[inline(always)]
    fn add_member(&mut self, object: PathId, key: Key, spelling_hash: u32) -> PathId {
        let (hash, path) = (member_hash(object, spelling_hash), self.add(object, Some(key)));
        self.members.insert_unique(spread(hash), (hash, path), |&(hash, _)| spread(hash));
        path
    }

    #[inline(always)]
    fn add(&mut self, parent: PathId, key: Option<Key>) -> PathId {
        let depth = self.links.get(parent as usize).map_or(0, |parent| parent.depth + 1);
        self.links.push(Link { parent, depth, element: ROOT, is_member: key.is_some() });
        self.keys.push(key.unwrap_or_default());
        self.count() as PathId - 1
    }

    pub(super) fn reset_if_crowded(&mut self) {
        if self.count() > CROWDED || self.text.len() > 128 * CROWDED {
            self.reset();
        }
    }

    fn reset(&mut self) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.epoch = EPOCHS.fetch_add(1, Ordering::Relaxed);
        self.links.clear();
        self.keys.clear();
        self.text.clear();
        self.members.clear();
        // Clearing takes time for all of the room, which one record with very many keys would leave behind.
        self.members.shrink_to(2 * CROWDED, |&(hash, _)| spread(hash));
        self.add(ROOT, None);
    }
}

#[inline(always)]
fn hash(key: &[u8]) -> u32 {
    let mut hasher = HASHER.build_hasher();
    std::hash::Hasher::write(&mut hasher, key);
    std::hash::Hasher::finish(&hasher) as u32
}

#[inline(always)]
fn member_hash(object: PathId, spelling_hash: u32) -> u32 {
    spelling_hash.wrapping_add(object.wrapping_mul(0x9E37_79B1))
}

/// A hash table takes bits from both ends of a 64-bit hash.
#[inline(always)]
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
