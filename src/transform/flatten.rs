//! Joins nested keys into one, straight from the tape.

use crate::stage::Stage;

/// Joins nested keys: `{"a":{"b":1}}` gives `{"a.b":1}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flatten {
    /// What stands between two keys. The default is a dot.
    pub separator: String,
    /// Also unfold lists by position: `a.0.b`.
    pub lists: bool,
}

impl Default for Flatten {
    fn default() -> Self {
        Self { separator: ".".to_owned(), lists: false }
    }
}

impl Flatten {
    pub(crate) fn stage(&self) -> Box<dyn Stage + '_> {
        unimplemented!("the flattener")
    }
}
