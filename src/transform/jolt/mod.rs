//! Jolt transforms.

use crate::error::{Error, Result};
use crate::stage::Stage;

/// A compiled Jolt chain.
#[derive(Debug, Clone)]
pub struct Jolt(());

impl Jolt {
    /// Compiles a spec, which may have comments. A bad one is an [`Error::Usage`].
    pub fn compile(_spec: &[u8]) -> Result<Self> {
        Err(Error::Usage("Jolt is not built yet".to_owned()))
    }

    /// Adds the object that `^path` reads in modify steps.
    pub fn with_context(self, _context: &[u8]) -> Result<Self> {
        Ok(self)
    }

    /// Transforms each top-level value of `json`, and gives the results as compact JSON, with a newline between two.
    pub fn apply(&self, _json: &[u8]) -> Result<String> {
        Err(Error::Usage("Jolt is not built yet".to_owned()))
    }

    pub(crate) fn stage(&self) -> Box<dyn Stage + '_> {
        unimplemented!("Jolt")
    }
}
