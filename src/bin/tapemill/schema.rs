//! `tapemill schema`.

use tapemill::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(Error::Usage("not built yet".to_owned()))
}

#[derive(clap::Args)]
pub struct TableArgs {}

impl TableArgs {
    pub fn is_given(&self) -> bool {
        false
    }

    pub fn options(&self) -> Result<tapemill::TableOptions> {
        Ok(tapemill::TableOptions::default())
    }
}
