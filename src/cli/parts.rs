//! `tapemill parts`.

use std::io::Read;
use std::path::PathBuf;

use clap::Subcommand;

use super::inputs::AccessArgs;
use super::report::say;
use crate::sink::ClusterJob;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// Check that the job may write to a folder, and clear up after killed runs
    Begin {
        #[command(flatten)]
        job: JobArgs,
        /// The job's inputs, none of which may be a part in the folder
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
        /// The job's tasks will append
        #[arg(long)]
        append: bool,
    },
    /// For an append: print a report that lists those inputs that the folder does not hold yet
    New {
        #[command(flatten)]
        job: JobArgs,
        /// Files or objects, each of which is read to see if it is known
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
    },
    /// Publish the parts and write _SUCCESS. Standard input has what `parts new` and each `convert --task` printed
    Finish(JobArgs),
    /// Remove the unpublished parts of a job that failed. Standard input has the reports so far
    Abort(JobArgs),
}

#[derive(clap::Args)]
struct JobArgs {
    /// A folder or an s3:// prefix
    folder: PathBuf,
    #[command(flatten)]
    access: AccessArgs,
}

impl JobArgs {
    fn open(&self) -> ClusterJob {
        ClusterJob::new(&self.folder, &self.access.credentials())
    }
}

pub fn run(args: Args) -> Result<()> {
    match args.step {
        Step::Begin { job, inputs, append } => job.open().begin(&job.access.list(&inputs)?.inputs, append).map(warn),
        Step::New { job, inputs } => {
            let (report, warnings) = job.open().keep_new_inputs(&mut job.access.list(&inputs)?)?;
            warn(warnings);
            super::print(report)
        }
        Step::Finish(job) => job.open().finish(&read_reports()?),
        Step::Abort(job) => job.open().abort(&read_reports()?),
    }
}

fn warn(warnings: Vec<String>) {
    warnings.into_iter().for_each(|warning| say(format!("warning: {warning}")));
}

fn read_reports() -> Result<Vec<u8>> {
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text).map(|_| text).map_err(|error| Error::io("<stdin>", error))
}
