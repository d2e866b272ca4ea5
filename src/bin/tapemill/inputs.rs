//! The flags that name the inputs.

use std::path::{Path, PathBuf};

use tapemill::Result;
use tapemill::sink::Output;
use tapemill::source::{ByteSource, Concat, Reader};

#[derive(clap::Args)]
pub struct InputArgs {
    /// Files, folders or quoted globs; `-` or nothing is standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
}

impl InputArgs {
    pub fn source(&self) -> Result<Box<dyn ByteSource>> {
        let stdin = || Reader::new("<stdin>", std::io::stdin());
        let start = if self.inputs.is_empty() { Concat::default().then(stdin()) } else { Concat::default() };
        let add = |all: Concat<'static>, path: &PathBuf| {
            if path.as_os_str() == "-" { all.then(stdin()) } else { all.then(path.clone()) }
        };
        Ok(Box::new(self.inputs.iter().fold(start, add)))
    }

    /// Opens a file that is written beside the output.
    pub fn side_output(&self, path: &Path, source: &dyn ByteSource) -> Result<Output<'static>> {
        let output = Output::file(path)?;
        output.check_apart_from(&source.validate()?.inputs)?;
        Ok(output)
    }
}
