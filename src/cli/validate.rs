//! `tapemill validate`.

use super::read_args::ReadArgs;
use crate::{Options, Records, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Each input must be exactly one JSON text, as RFC 8259 defines it
    #[arg(long, conflicts_with_all = ["framing", "recover"])]
    single: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}

pub fn run(args: Args) -> Result<()> {
    args.read.run(args.options()?, crate::validate)
}

impl Args {
    pub fn options(&self) -> Result<Options> {
        let options = self.read.options()?;
        Ok(if self.single { Options { records: Records::Single, ..options } } else { options })
    }
}
