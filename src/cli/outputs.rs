//! The flags that name the output.

use std::io::IsTerminal;
use std::path::{self, Path, PathBuf};

use super::read_args::ReadArgs;
use super::settings::{self, Setting};
use super::usage;
use crate::Result;
use crate::sink::{FolderOptions, Output, PartitionBy};
use crate::source::ByteSource;

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The file or s3:// object to write, which appears whole or not at all; with a final `/`, a folder of parts
    /// [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The size at which a folder's next part starts [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = settings::size)]
    part_size: Option<u64>,
    /// Write a Hive folder for each value at PATH, or for each year, month, day or hour of a time in UTC, as in
    /// created_at:day. Several nest
    #[arg(long, value_name = "PATH[:PERIOD]")]
    partition_by: Vec<PartitionBy>,
    /// Add parts to the folder, all or none, and skip inputs that it already holds. A table may gain columns
    #[arg(long)]
    append: bool,
    /// Be task N of a cluster job: leave the folder's parts unpublished, and print a report for `parts finish`
    #[arg(long, value_name = "N", conflicts_with_all = ["part_size", "rejects", "envelope"])]
    task: Option<usize>,
    /// The size of each part of a multipart upload to S3, of which an object may have 10,000 [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = settings::size)]
    upload_part_size: Option<u64>,
}

impl OutputArgs {
    pub fn is_named(&self) -> bool {
        self.output.is_some()
    }

    /// The name whose extension says the format.
    pub fn file_name(&self) -> Option<String> {
        Some(self.output.as_ref()?.file_name()?.to_string_lossy().into_owned())
    }

    /// Opens the output for files with this extension, such as `ion.zst`.
    pub fn open(
        &self,
        extension: &str,
        read: &ReadArgs,
        schema: Option<&Setting>,
        source: &dyn ByteSource,
    ) -> Result<Output<'static>> {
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
                Output::folder(place, extension, &self.folder_options(), &credentials)?
            }
            _ if self.part_size.is_some() || self.task.is_some() || self.append || !self.partition_by.is_empty() => {
                return usage("--part-size, --partition-by, --append and --task are for a folder: end OUT with a /");
            }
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

    /// Gives the output back to be committed, unless it is a task's.
    pub fn close(&self, output: Output<'static>) -> Result<Option<Output<'static>>> {
        if self.task.is_some() { super::print(output.hand_over()?).map(|()| None) } else { Ok(Some(output)) }
    }

    fn folder_options(&self) -> FolderOptions {
        let part_size = self.part_size.unwrap_or(FolderOptions::default().part_size);
        FolderOptions { part_size, partition_by: self.partition_by.clone(), append: self.append, task: self.task }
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
