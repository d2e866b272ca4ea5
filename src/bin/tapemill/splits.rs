//! `tapemill splits`.

use tapemill::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(Error::Usage("not built yet".to_owned()))
}
