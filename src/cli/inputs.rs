//! The flags that name the inputs and say how to reach them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::report::say;
use super::signals;
use crate::sink::{Output, check_parts};
use crate::source::{ByteSource, Concat, Credentials, Listing, Location, Reader, Split};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct InputArgs {
    /// Files, folders, quoted globs, s3:// or http(s):// URLs; `-` or nothing is standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Read one line of what `tapemill splits` printed, in place of INPUT
    #[arg(long, value_name = "LINE", conflicts_with = "inputs")]
    split: Vec<String>,
    #[command(flatten)]
    pub access: AccessArgs,
}

#[derive(clap::Args)]
pub struct AccessArgs {
    /// Send S3 requests unsigned, as for a public bucket
    #[arg(long, help_heading = "Network")]
    anonymous: bool,
    /// Ask the EC2 instance for credentials if the AWS_ variables give none
    #[arg(long, conflicts_with = "anonymous", help_heading = "Network")]
    instance_metadata: bool,
    /// How long an S3 or HTTP request may go without progress, through silence and retries [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Network")]
    patience: Option<u32>,
    /// Gets the news of a slow server, in place of standard error.
    #[arg(skip)]
    pub on_wait: Option<Arc<OnWait>>,
}

pub type OnWait = dyn Fn(&str) + Send + Sync;

impl AccessArgs {
    pub fn credentials(&self) -> Credentials {
        let mut credentials = match (self.anonymous, self.instance_metadata) {
            (true, _) => Credentials::anonymous(),
            (_, true) => Credentials::instance_metadata(),
            _ => Credentials::default(),
        };
        if let Some(seconds) = self.patience {
            credentials = credentials.patience(Duration::from_secs(seconds.into()));
        }
        match self.on_wait.clone() {
            Some(tell) => credentials.on_wait(move |news| tell(news)),
            None => credentials.on_wait(|news| say(format!("warning: {news}"))),
        }
    }

    /// Finds and checks the inputs that `places` name. `-` or none is standard input.
    pub fn list(&self, places: &[PathBuf]) -> Result<Listing<'static>> {
        let source = |place: &PathBuf| -> Box<dyn ByteSource> {
            if place.as_os_str() == "-" {
                return Box::new(Reader::stdin());
            }
            // SAFETY: a change to the file ends the run with an error, through `signals` if it is a truncation.
            Box::new(unsafe { Location::new(place).mapped() })
        };
        if places.is_empty() && !is_stdin_connected() {
            let message = "there is nothing to read: name an input, or pipe one in (`-` reads standard input as it is)";
            return Err(Error::Usage(message.to_owned()));
        }
        let stdin = [PathBuf::from("-")];
        self.validate(if places.is_empty() { &stdin } else { places }.iter().map(source).collect())
    }

    fn validate(&self, source: Concat<'static>) -> Result<Listing<'static>> {
        // The listing borrows from these, and is needed until the process ends.
        let authorized = Box::leak(Box::leak(Box::new(source)).authorize(&self.credentials()));
        let listing = ByteSource::validate(authorized)?;
        check_parts(&listing)?;
        signals::watch(&listing.inputs);
        Ok(listing)
    }
}

/// False for a terminal and for `/dev/null`, which Rust also puts in the place of a closed descriptor.
fn is_stdin_connected() -> bool {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        use std::os::unix::fs::FileTypeExt;
        let file = std::io::stdin().as_fd().try_clone_to_owned().map(std::fs::File::from);
        file.and_then(|file| file.metadata()).is_ok_and(|metadata| !metadata.file_type().is_char_device())
    }
    #[cfg(not(unix))]
    !std::io::IsTerminal::is_terminal(&std::io::stdin())
}

impl InputArgs {
    /// The last INPUT, if there are several.
    pub fn last_of_several(&self) -> Option<&Path> {
        self.inputs.get(1..)?.last().map(PathBuf::as_path)
    }

    pub fn source(&self) -> Result<Box<dyn ByteSource>> {
        if self.split.is_empty() {
            return Ok(Box::new(self.access.list(&self.inputs)?));
        }
        // SAFETY: as in `list`.
        let splits = self.split.iter().map(|line| Ok(unsafe { line.parse::<Split<'_>>()?.mapped() }));
        Ok(Box::new(self.access.validate(splits.collect::<Result<_>>()?)?))
    }

    /// Opens a file that is written beside the output. `-` is standard output.
    pub fn side_output(&self, place: &Path, source: &dyn ByteSource) -> Result<Output<'static>> {
        let output =
            if place.as_os_str() == "-" { Output::stdout() } else { Output::new(place, &self.access.credentials()) }?;
        output.check_apart_from(&source.validate()?.inputs)?;
        Ok(output)
    }
}
