//! `tapemill cat`.

use std::path::PathBuf;

use super::inputs::AccessArgs;
use super::pick_args::PickArgs;
use super::report::say;
use crate::Result;
use crate::ion::{self, CatOptions, CatReport};
use crate::sink::Output;
use crate::source::Listing;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tapemill cat events.ion --limit 10
  tapemill cat events.ion --where 'type = \"push\"' --select id,user.name
  tapemill cat events.ion.zst --where 'time >= 2030-01-31T00:00:00Z' --where 'response.status = 500'")]
pub struct Args {
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    pick: PickArgs,
    /// The number of threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Accepted as in other commands; cat shows no progress and no summary
    #[arg(short, long, hide = true)]
    quiet: bool,
    /// End standard error with a line of JSON that counts records and chunks
    #[arg(long)]
    stats: bool,
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// Ion files that tapemill wrote, plain or compressed; or folders, quoted globs or URLs of them. `-` or nothing is
    /// standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    access: AccessArgs,
}

impl FileArgs {
    pub fn source(&self) -> Result<Listing<'static>> {
        self.access.list(&self.files)
    }
}

pub fn run(args: Args) -> Result<()> {
    let (filters, select) = (args.pick.filters()?, args.pick.selection()?);
    let options = CatOptions { filters, select, limit: args.pick.limit, threads: args.threads.map_or(0, usize::from) };
    let CatReport { records, chunks_read, chunks_total, warnings, .. } =
        ion::cat(&args.files.source()?, Output::stdout()?, &options)?;
    warnings.into_iter().for_each(|warning| say(format!("warning: {warning}")));
    if args.stats {
        say(format!(r#"{{"records":{records},"chunks_read":{chunks_read},"chunks_total":{chunks_total}}}"#));
    }
    Ok(())
}
