//! `tapemill validate`.

use super::read_args::ReadArgs;
use crate::{Records, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Each input must be exactly one JSON text, as RFC 8259 defines it
    #[arg(long, conflicts_with_all = ["framing", "recover"])]
    single: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: Args) -> Result<()> {
    let mut options = args.read.options()?;
    if args.single {
        options.records = Records::Single;
    }
    args.read.run(options, crate::validate)
}
