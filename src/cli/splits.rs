//! `tapemill splits`.

use std::path::PathBuf;

use super::inputs::AccessArgs;
use super::{report, settings};
use crate::{Options, Result};

#[derive(clap::Args)]
#[command(after_help = "Example:
  tapemill splits events.ndjson --size 1GiB > plan
  tapemill convert --split \"$(sed -n 1p plan)\" -o part-00000.ion")]
pub struct Args {
    /// Files, folders, quoted globs, s3:// or http(s):// URLs
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The size of a split. A compressed input, or one that is not line-delimited, is never cut
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = settings::size)]
    size: u64,
    /// Whether input is line-delimited [default: by its name and first lines]
    #[arg(long, value_name = "yes|no", value_parser = ["yes", "no"], hide_possible_values = true)]
    ndjson: Option<String>,
    #[command(flatten)]
    access: AccessArgs,
}

pub fn run(args: Args) -> Result<()> {
    let listing = args.access.list(&args.inputs)?;
    let options = Options { ndjson: args.ndjson.map(|answer| answer == "yes"), ..Options::default() };
    let splits = crate::splits(&listing, args.size, &options)?;
    let lines: String = splits.iter().map(|split| Ok(split.to_line()? + "\n")).collect::<Result<_>>()?;
    listing.warnings().iter().for_each(|warning| report::say(format!("warning: {warning}")));
    super::print(lines)
}
