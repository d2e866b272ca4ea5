//! `tapemill validate`.

use tapemill::{Records, Result};

use crate::read_args::ReadArgs;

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
    args.read.run(options, tapemill::validate)
}
