//! What is learnt about the first document: its text without the records, or which of its members are arrays.

use super::framing::Framing;
use crate::key_path::KeyPath;

#[derive(Debug, Default)]
pub(crate) struct FirstDocument {
    /// Compact JSON, less the comma that may be due before it.
    text: Vec<u8>,
    /// The first two members that are arrays, and `data` if it is one. The root path stands for the document itself.
    arrays: Vec<KeyPath>,
    pub has_ended: bool,
}

impl FirstDocument {
    /// Appends a key with its colon, a value or a bracket, and the comma that it needs.
    pub fn push(&mut self, token: &[u8]) {
        let follows_a_value = self.text.last().is_some_and(|last| !b"{[:".contains(last));
        if follows_a_value && token.first().is_some_and(|first| !b"}]".contains(first)) {
            self.text.push(b',');
        }
        self.text.extend_from_slice(token);
    }

    pub fn note_array(&mut self, path: KeyPath) {
        if !self.arrays.contains(&path) && (self.arrays.len() < 2 || path.keys() == ["data"]) {
            self.arrays.push(path);
        }
    }

    /// Takes in what the next piece found.
    pub fn extend(&mut self, next: Self) {
        if !self.has_ended {
            self.push(&next.text);
            next.arrays.into_iter().for_each(|path| self.note_array(path));
            self.has_ended = next.has_ended;
        }
    }

    /// The framing that `--records auto` takes, once the rest of the document cannot change it.
    pub fn decided(&self) -> Option<Framing> {
        let preferred = self.arrays.iter().find(|path| path.keys().is_empty() || path.keys() == ["data"]);
        preferred.map(|path| Framing::Path(path.clone())).or(self.has_ended.then(|| self.best_so_far()))
    }

    pub fn best_so_far(&self) -> Framing {
        if let [only] = &self.arrays[..] { Framing::Path(only.clone()) } else { Framing::None }
    }

    pub fn into_json(self) -> String {
        if self.text.is_empty() { "null".to_owned() } else { String::from_utf8_lossy(&self.text).into_owned() }
    }
}
