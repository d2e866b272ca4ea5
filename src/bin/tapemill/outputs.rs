//! The flags that name the output.

use std::io::IsTerminal;
use std::path::PathBuf;

use tapemill::sink::Output;
use tapemill::source::ByteSource;
use tapemill::{Error, Result};

use crate::read_args::ReadArgs;

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The file to write, which appears whole or not at all [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl OutputArgs {
    /// The name whose extension says the format.
    pub fn file_name(&self) -> Option<String> {
        Some(self.output.as_ref()?.file_name()?.to_string_lossy().into_owned())
    }

    /// Opens the output for files with this extension, such as `ion.zst`.
    pub fn open(&self, extension: &str, read: &ReadArgs, source: &dyn ByteSource) -> Result<Output<'static>> {
        if self.output.as_ref().is_some_and(|path| read.side_files().any(|side| side == path)) {
            return Err(Error::Usage("the output and a side file have one name".to_owned()));
        }
        let output = match self.output.as_ref().filter(|path| path.as_os_str() != "-") {
            Some(path) => Output::file(path)?,
            None if extension != "ndjson" && std::io::stdout().is_terminal() => {
                return Err(Error::Usage(
                    "binary output is not sent to a terminal; use -o, or --format ndjson".to_owned(),
                ));
            }
            None => Output::stdout()?,
        };
        output.check_apart_from(&source.validate()?.inputs)?;
        Ok(output)
    }
}
