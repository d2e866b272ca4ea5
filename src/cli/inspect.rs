//! `tapemill inspect`.

use super::cat::FileArgs;
use super::report::say;
use crate::Result;
use crate::ion::{self, Detail};
use crate::sink::Output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    /// List every chunk, with its ranges
    #[arg(long)]
    chunks: bool,
    /// Print every chunk and its ranges as JSON, one line for each file
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let detail = match (args.json, args.chunks) {
        (true, _) => Detail::Json,
        (false, true) => Detail::Chunks,
        (false, false) => Detail::Summary,
    };
    let listing = args.files.source()?;
    listing.warnings().into_iter().for_each(|warning| say(format!("warning: {warning}")));
    ion::describe(&listing, Output::stdout()?, detail)
}
