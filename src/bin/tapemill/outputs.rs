//! The flags that name the output.

use std::io::IsTerminal;
use std::path::{self, Path, PathBuf};

use tapemill::sink::Output;
use tapemill::source::ByteSource;
use tapemill::{Error, Result};

use crate::read_args::ReadArgs;
use crate::settings;

const PART_SIZE: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The file or s3:// object to write, which appears whole or not at all; with a final `/`, a folder of parts
    /// [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The size at which a folder's next part starts [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = settings::size)]
    part_size: Option<u64>,
    /// The size of each part of a multipart upload to S3, of which an object may have 10,000 [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = settings::size)]
    upload_part_size: Option<u64>,
}

impl OutputArgs {
    /// The name whose extension says the format.
    pub fn file_name(&self) -> Option<String> {
        Some(self.output.as_ref()?.file_name()?.to_string_lossy().into_owned())
    }

    /// Opens the output for files with this extension, such as `ion.zst`.
    pub fn open(
        &self,
        extension: &str,
        read: &ReadArgs,
        schema: Option<&PathBuf>,
        source: &dyn ByteSource,
    ) -> Result<Output<'static>> {
        let usage = |message: &str| Err(Error::Usage(message.to_owned()));
        let place = self.output.as_ref().filter(|place| place.as_os_str() != "-");
        read.check_outputs(Some(place.map_or(Path::new("-"), PathBuf::as_path)), schema)?;
        let mut credentials = read.inputs.access.credentials();
        if let Some(size) = self.upload_part_size {
            credentials = credentials.upload_part_size(size);
        }
        let is_binary = !matches!(extension, "ndjson" | "json");
        let output = match place {
            Some(place) if place.to_string_lossy().ends_with(path::is_separator) => {
                read.check_side_files_outside(place)?;
                Output::parts(place, self.part_size.unwrap_or(PART_SIZE), extension, &credentials)?
            }
            _ if self.part_size.is_some() => return usage("--part-size is for a folder: end OUT with a /"),
            Some(place) if place.is_dir() => return usage("OUT is a folder; end it with a / to write parts into it"),
            Some(place) => Output::new(place, &credentials)?,
            None if is_binary && std::io::stdout().is_terminal() => {
                return usage("binary output is not sent to a terminal; use -o, or --format ndjson");
            }
            None => Output::stdout()?,
        };
        output.check_apart_from(&source.validate()?.inputs)?;
        Ok(output)
    }
}

/// One spelling of an output that may not exist yet. `None` for a device or pipe, which outputs may share.
pub fn real_file(place: &Path) -> Option<PathBuf> {
    let place = if place.as_os_str() == "-" { Path::new("/dev/stdout") } else { place };
    if place.exists() {
        return place.canonicalize().ok().filter(|real| real.is_file());
    }
    real_path(place)
}

/// `place` with the links resolved in as much of it as exists.
pub fn real_path(place: &Path) -> Option<PathBuf> {
    let place = path::absolute(place).ok()?;
    place.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(place.strip_prefix(above).ok()?)))
}
