//! Keys as small numbers, so that comparing two is one instruction.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// An index into [`Names`].
pub(crate) type Name = u32;

/// With this many names beyond the spec's, they are probably ids, and start afresh between batches.
const CROWDED: usize = 64 * 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct Names {
    text: String,
    spans: Vec<(usize, usize)>,
    ids: HashTable<(u64, Name)>,
    hasher: RandomState,
}

impl Names {
    #[inline]
    pub fn text(&self, name: Name) -> &str {
        let (start, end) = self.spans[name as usize];
        &self.text[start..end]
    }

    #[inline]
    pub fn len_of(&self, name: Name) -> usize {
        let (start, end) = self.spans[name as usize];
        end - start
    }

    #[inline]
    pub fn find(&self, text: &str) -> Option<Name> {
        self.find_hashed(self.hasher.hash_one(text), text)
    }

    pub fn intern(&mut self, text: &str) -> Name {
        let hash = self.hasher.hash_one(text);
        self.find_hashed(hash, text).unwrap_or_else(|| {
            let name = self.spans.len() as Name;
            self.spans.push((self.text.len(), self.text.len() + text.len()));
            self.text.push_str(text);
            self.ids.insert_unique(hash, (hash, name), |&(hash, _)| hash);
            name
        })
    }

    #[inline]
    fn find_hashed(&self, hash: u64, text: &str) -> Option<Name> {
        self.ids.find(hash, |&(other, name)| other == hash && self.text(name) == text).map(|&(_, name)| name)
    }

    /// Whether far more has been added since this was a copy of `known`.
    pub fn is_crowded(&self, known: &Self) -> bool {
        self.spans.len() > known.spans.len() + CROWDED || self.text.len() > known.text.len() + 128 * CROWDED
    }
}
