//! The distinct keys of a tape's paths. Short ones are hashed and compared without a branch on their length.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// An index into [`Keys`].
pub(crate) type KeyId = u32;

/// The bytes of a key that are handled as whole words.
const HEAD: usize = 48;

/// Random, so that no input can be made of colliding keys.
static SEEDS: LazyLock<([u64; HEAD / 8], RandomState)> = LazyLock::new(|| {
    let state = RandomState::default();
    (std::array::from_fn(|n| state.hash_one(n)), state)
});

/// A key's JSON text without its quotes, ready to be looked up.
#[derive(Clone, Copy)]
pub(super) struct Spelling<'a> {
    bytes: &'a [u8],
    /// The first bytes, then zeros.
    head: [u64; HEAD / 8],
}

impl<'a> Spelling<'a> {
    /// The first `len` bytes of `text`. It is quicker if more text follows them.
    #[inline(always)]
    pub fn new(text: &'a [u8], len: usize) -> Self {
        const MASKS: &[[u8; HEAD]; 2] = &[[0xFF; HEAD], [0; HEAD]];
        let words =
            |bytes: &[u8]| -> [u64; HEAD / 8] { std::array::from_fn(|n| u64::from_ne_bytes(bytes.as_chunks().0[n])) };
        let head = if let Some(bytes) = text.first_chunk::<HEAD>() {
            let (bytes, mask) = (words(bytes), words(&MASKS.as_flattened()[HEAD - len.min(HEAD)..][..HEAD]));
            std::array::from_fn(|n| bytes[n] & mask[n])
        } else {
            let mut bytes = [0; HEAD];
            bytes[..len].copy_from_slice(&text[..len]);
            words(&bytes)
        };
        Self { bytes: &text[..len], head }
    }

    #[inline(always)]
    fn hash(&self) -> u32 {
        let ((seeds, state), head) = (&*SEEDS, self.head);
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        let rest = if self.bytes.len() > HEAD { state.hash_one(&self.bytes[HEAD..]) } else { self.bytes.len() as u64 };
        let hash = (0..HEAD / 16)
            .fold(rest, |hash, n| hash ^ fold(head[2 * n] ^ seeds[2 * n], head[2 * n + 1] ^ seeds[2 * n + 1]));
        (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }

    /// The key's name, if it has no escapes and is UTF-8.
    #[inline(always)]
    pub fn as_name(&self) -> Option<&'a str> {
        if self.bytes.len() <= HEAD && self.head.iter().fold(0, |all, word| all | word) & 0x8080_8080_8080_8080 == 0 {
            // SAFETY: all of it is ASCII.
            return Some(unsafe { str::from_utf8_unchecked(self.bytes) });
        }
        simdutf8::basic::from_utf8(self.bytes).ok()
    }
}

#[derive(Debug, Clone, Copy)]
struct Key {
    /// Where the spelling starts in `bytes`. The name is the same bytes, or follows them.
    start: usize,
    spelling_len: u32,
    name_start: u32,
    name_len: u32,
    name_hash: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Keys {
    keys: Vec<Key>,
    /// Ends with [`HEAD`] spare bytes, once there is a key.
    bytes: Vec<u8>,
    table: HashTable<(u32, KeyId)>,
}

impl Keys {
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn name(&self, key: KeyId) -> &str {
        let key = &self.keys[key as usize];
        // SAFETY: `add` copied these bytes from a `str`.
        unsafe { str::from_utf8_unchecked(&self.bytes[key.start + key.name_start as usize..][..key.name_len as usize]) }
    }

    /// The same for equal names, throughout the process.
    #[inline]
    pub fn name_hash(&self, key: KeyId) -> u32 {
        self.keys[key as usize].name_hash
    }

    #[inline]
    pub fn spelling(&self, key: KeyId) -> &[u8] {
        let key = &self.keys[key as usize];
        &self.bytes[key.start..][..key.spelling_len as usize]
    }

    /// The key's id, or else the hash to add it under.
    #[inline(always)]
    pub fn find(&self, wanted: &Spelling<'_>) -> Result<KeyId, u32> {
        let hash = wanted.hash();
        let found = self.table.find(
            spread(hash),
            #[inline(always)]
            |&(other, id)| other == hash && self.is(id, wanted),
        );
        found.map(|&(_, id)| id).ok_or(hash)
    }

    #[inline(always)]
    fn is(&self, id: KeyId, wanted: &Spelling<'_>) -> bool {
        let (key, len) = (&self.keys[id as usize], wanted.bytes.len());
        let known = Spelling::new(&self.bytes[key.start..], key.spelling_len as usize);
        let differences =
            (0..HEAD / 8).fold((known.bytes.len() ^ len) as u64, |all, n| all | (known.head[n] ^ wanted.head[n]));
        differences == 0 && (len <= HEAD || known.bytes == wanted.bytes)
    }

    /// Adds a key that [`Self::find`] did not find.
    #[inline(always)]
    pub fn add(&mut self, spelling: &Spelling<'_>, name: &str, hash: u32) -> KeyId {
        let (start, len) = (self.bytes.len().saturating_sub(HEAD), spelling.bytes.len());
        self.bytes.truncate(start);
        let (mut name_start, mut name_hash) = (0, hash);
        if len <= HEAD && std::ptr::eq(name.as_bytes(), spelling.bytes) {
            self.bytes.extend_from_slice(spelling.head.map(u64::to_ne_bytes).as_flattened());
            self.bytes.truncate(start + len);
        } else {
            self.bytes.extend_from_slice(spelling.bytes);
            self.bytes.extend_from_slice(name.as_bytes());
            (name_start, name_hash) = (len as u32, Spelling::new(name.as_bytes(), name.len()).hash());
        }
        self.bytes.extend_from_slice(&[0; HEAD]);
        let id = self.keys.len() as KeyId;
        self.keys.push(Key { start, spelling_len: len as u32, name_start, name_len: name.len() as u32, name_hash });
        self.table.insert_unique(spread(hash), (hash, id), |&(hash, _)| spread(hash));
        id
    }

    /// Forgets every key, and gives up the room for more than `most`.
    pub fn clear(&mut self, most: usize) {
        self.keys.clear();
        self.bytes.clear();
        self.table.clear();
        self.table.shrink_to(most, |&(hash, _)| spread(hash));
    }
}

/// A hash table takes bits from both ends of a 64-bit hash.
#[inline(always)]
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
