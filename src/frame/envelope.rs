//! What is learnt about the first document: its text without the records, or which of its members are arrays.

use super::framing::Records;
use crate::key_path::KeyPath;

#[derive(Debug, Default)]
pub(crate) struct FirstDocument {
    /// Compact JSON. For a piece that is not the first, it is the part of the document that lies in that piece.
    text: Vec<u8>,
    /// The first two members that are arrays, and `data` if it is one. The root path stands for the document itself.
    arrays: Vec<KeyPath>,
    pub has_ended: bool,
}

impl FirstDocument {
    pub fn push(&mut self, token: &[u8]) {
        push_token(&mut self.text, token);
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

    /// What `--records auto` takes, once the rest of the document cannot change it.
    pub fn decided(&self) -> Option<Records> {
        let preferred = self.arrays.iter().find(|path| path.keys().is_empty() || path.keys() == ["data"]);
        preferred.map(|path| Records::Path(path.clone())).or(self.has_ended.then(|| self.best_so_far()))
    }

    pub fn best_so_far(&self) -> Records {
        if let [only] = &self.arrays[..] { Records::Path(only.clone()) } else { Records::None }
    }

    pub fn into_json(self) -> String {
        if self.text.is_empty() { "null".to_owned() } else { String::from_utf8_lossy(&self.text).into_owned() }
    }
}

/// Appends a key with its colon, a value or a bracket to compact JSON, with the comma that it needs.
pub(super) fn push_token(json: &mut Vec<u8>, token: &[u8]) {
    let follows_a_value = json.last().is_some_and(|last| !b"{[:".contains(last));
    if follows_a_value && token.first().is_some_and(|first| !b"}]".contains(first)) {
        json.push(b',');
    }
    json.extend_from_slice(token);
}
