//! The keys that a tape's paths end with. Each spelling is stored once, however many paths have it.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::escape;

/// An index into [`Keys`].
pub(crate) type KeyId = u32;

/// Stands where a path has no key: at the root, and for the elements of a list.
pub(super) const NO_KEY: KeyId = 0;

/// Random, so that no input can be made of colliding keys.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Debug, Clone, Copy, Default)]
struct Key {
    /// Where its name starts in [`Keys::text`]. Its JSON text is the same bytes, or follows them.
    start: usize,
    spelling_len: u32,
    name_len: u32,
    name_hash: u32,
    /// The key with the same name in the usual spelling.
    usual: KeyId,
}

#[derive(Debug, Clone)]
pub(super) struct Keys {
    all: Vec<Key>,
    text: String,
    /// Each with the hash of its spelling.
    by_spelling: HashTable<(u32, KeyId)>,
}

impl Keys {
    pub fn with_room(count: usize) -> Self {
        let (all, text) = (Vec::with_capacity(count), String::with_capacity(16 * count));
        Self { all, text, by_spelling: HashTable::with_capacity(count) }
    }

    /// Leaves only [`NO_KEY`], and room for `room` more at most.
    pub fn reset(&mut self, room: usize) {
        self.all.clear();
        self.all.push(Key::default());
        self.text.clear();
        self.by_spelling.clear();
        // Clearing takes time for all of the room, which one record with very many keys would leave behind.
        self.by_spelling.shrink_to(room, |&(hash, _)| spread(hash));
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// The decoded key.
    #[inline(always)]
    pub fn name(&self, key: KeyId) -> &str {
        let key = &self.all[key as usize];
        // SAFETY: a name was appended to the text as a whole string, and stays there for as long as its key.
        unsafe { self.text.get_unchecked(key.start..key.start + key.name_len as usize) }
    }

    /// The key as JSON text, without its quotes.
    #[inline(always)]
    pub fn spelling(&self, key: KeyId) -> &[u8] {
        let key = &self.all[key as usize];
        // Every escape is longer than what it stands for.
        let start = key.start + if key.name_len == key.spelling_len { 0 } else { key.name_len as usize };
        &self.text.as_bytes()[start..start + key.spelling_len as usize]
    }

    #[inline]
    pub fn name_hash(&self, key: KeyId) -> u32 {
        self.all[key as usize].name_hash
    }

    #[inline(always)]
    pub fn usual(&self, key: KeyId) -> KeyId {
        self.all[key as usize].usual
    }

    /// The id of a key without escapes. `None` if it is not UTF-8.
    #[inline(always)]
    pub fn plain(&mut self, name: &[u8]) -> Option<KeyId> {
        let hash = hash(name);
        if let Some(known) = self.find(name, hash) {
            return Some(known);
        }
        Some(self.add_plain(str::from_utf8(name).ok()?, hash))
    }

    #[inline(always)]
    fn add_plain(&mut self, name: &str, hash: u32) -> KeyId {
        let (start, len, usual) = (self.text.len(), name.len() as u32, self.all.len() as KeyId);
        self.text.push_str(name);
        self.add(Key { start, spelling_len: len, name_len: len, name_hash: hash, usual }, hash)
    }

    /// The id of a key in the usual spelling.
    pub fn named(&mut self, name: &str) -> KeyId {
        if !escape::is_needed(name.as_bytes()) {
            return self.spelled(name.as_bytes(), name);
        }
        self.spelled(&usual_spelling(name), name)
    }

    /// The id of a key whose JSON text is known.
    pub fn spelled(&mut self, spelling: &[u8], name: &str) -> KeyId {
        let hash = hash(spelling);
        self.find(spelling, hash).unwrap_or_else(|| {
            if spelling.len() == name.len() {
                return self.add_plain(name, hash);
            }
            let usual = (usual_spelling(name) != spelling).then(|| self.named(name));
            let key = Key {
                start: self.text.len(),
                spelling_len: spelling.len() as u32,
                name_len: name.len() as u32,
                name_hash: self::hash(name.as_bytes()),
                usual: usual.unwrap_or(self.all.len() as KeyId),
            };
            self.text.extend([name, &*String::from_utf8_lossy(spelling)]);
            self.add(key, hash)
        })
    }

    #[inline(always)]
    fn find(&self, spelling: &[u8], hash: u32) -> Option<KeyId> {
        // A loop, since the table's own search is not inlined.
        for &(other, key) in self.by_spelling.iter_hash(spread(hash)) {
            if other == hash && self.spelling(key) == spelling {
                return Some(key);
            }
        }
        None
    }

    #[inline(always)]
    fn add(&mut self, key: Key, spelling_hash: u32) -> KeyId {
        let id = self.all.len() as KeyId;
        self.all.push(key);
        self.by_spelling.insert_unique(spread(spelling_hash), (spelling_hash, id), |&(hash, _)| spread(hash));
        id
    }
}

fn usual_spelling(name: &str) -> Vec<u8> {
    let mut spelling = Vec::new();
    escape::write(name.as_bytes(), &mut spelling);
    spelling
}

#[inline(always)]
fn hash(key: &[u8]) -> u32 {
    let mut hasher = HASHER.build_hasher();
    std::hash::Hasher::write(&mut hasher, key);
    std::hash::Hasher::finish(&hasher) as u32
}

/// A hash table takes bits from both ends of a 64-bit hash.
#[inline(always)]
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
