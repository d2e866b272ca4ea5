//! `tapemill parts`.

use std::io::Read;
use std::path::PathBuf;

use clap::Subcommand;
use tapemill::sink::{Part, PartFolder};
use tapemill::{Error, Result, Tape, Value};

use crate::inputs::AccessArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// Mark a folder as incomplete, and remove the parts of its last run
    Begin {
        /// A folder or an s3:// prefix
        folder: PathBuf,
        /// The job's inputs, none of which may be a part in the folder
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        access: AccessArgs,
    },
    /// Check the parts and write _SUCCESS. Standard input has a {"name", "records", "bytes"} for each part, in order
    Finish {
        /// A folder or an s3:// prefix
        folder: PathBuf,
        #[command(flatten)]
        access: AccessArgs,
    },
}

pub fn run(args: Args) -> Result<()> {
    match args.step {
        Step::Begin { folder, inputs, access } => {
            let listing = access.list(&inputs)?;
            PartFolder::open(folder, &access.credentials())?.begin(&listing.inputs)
        }
        Step::Finish { folder, access } => {
            let mut text = Vec::new();
            std::io::stdin().read_to_end(&mut text).map_err(|error| Error::io("<stdin>", error))?;
            let parts: Option<Vec<_>> = Tape::parse(&text)?.values().map(part).collect();
            let parts = parts.ok_or_else(|| Error::Usage("each part needs a name, records and bytes".to_owned()))?;
            PartFolder::open(folder, &access.credentials())?.finish(&parts)
        }
    }
}

fn part(value: Value<'_>) -> Option<Part> {
    let count = |key| u64::try_from(value.get(key)?.as_i64()?).ok();
    Some(Part { name: value.get("name")?.as_str()?.to_owned(), records: count("records")?, bytes: count("bytes")? })
}
