//! The flags for Jolt and the flattener.

use tapemill::{Options, Result};

#[derive(clap::Args)]
pub struct TransformArgs {}

impl TransformArgs {
    pub fn apply(&self, _options: &mut Options) -> Result<()> {
        Ok(())
    }
}
