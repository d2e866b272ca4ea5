//! Hints: rules that drop values, change their type or keep them out of the index.

use crate::error::{Error, Result};
use crate::stage::Stage;

/// A list of rules.
#[derive(Debug, Clone)]
pub enum Hints {}

impl Hints {
    /// Reads the text of a hints file.
    pub fn parse(_text: &[u8]) -> Result<Self> {
        Err(Error::Usage("hints are not built yet".into()))
    }

    pub(crate) fn stage(&self) -> Box<dyn Stage + '_> {
        match *self {}
    }
}
