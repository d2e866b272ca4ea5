//! `tapemill convert`.

use std::io;
use std::path::Path;

use clap::ValueEnum;

use super::file_name::{FileName, FormatName};
use super::outputs::OutputArgs;
use super::pick_args::PickArgs;
use super::read_args::{ReadArgs, Reading};
use super::{settings, usage};
use crate::ion::{Dialect, IonOptions};
use crate::source::ByteSource;
use crate::{Error, Format, Options, Result};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tapemill convert events.ndjson -o events.ion
  tapemill convert 'logs/**/*.json.gz' --cloudtrail -o day.parquet
  tapemill convert 'today/*.json.gz' -o lake.parquet/ --append --partition-by created_at:day
  tapemill convert export.json --records data.items --format ndjson
  tapemill convert events.ion --where 'type = \"push\"' --select id,user.name -o pushes.parquet")]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    /// The output format [default: by the extension of OUT, or else ion]
    #[arg(long)]
    format: Option<FormatName>,
    /// The size of an Ion chunk [default: 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = settings::size)]
    align: Option<u64>,
    /// The subset of Ion to write [default: standard]
    #[arg(long)]
    dialect: Option<DialectName>,
    #[cfg(feature = "arrow")]
    #[command(flatten)]
    table: super::schema::TableArgs,
    #[command(flatten)]
    pub read: ReadArgs,
    #[command(flatten)]
    pick: PickArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    Standard,
    Sneller,
}

pub fn run(args: Args) -> Result<()> {
    let (options, job) = args.plan()?;
    let suspect = args.read.inputs.last_of_several().filter(|_| !args.output.is_named());
    args.read.run_into(options, job).map_err(|mut error| {
        suspect.into_iter().for_each(|place| suggest_output_flag(place, &mut error));
        error
    })
}

/// Adds to an error about the last input that it may have been meant for the output.
fn suggest_output_flag(place: &Path, error: &mut Error) {
    let place = place.to_string_lossy();
    let is_table = FileName::new(&place).format().is_ok_and(FormatName::is_table);
    if let Error::Io { name, source } = error
        && *name == place
        && (is_table || source.kind() == io::ErrorKind::NotFound)
    {
        *source = io::Error::new(source.kind(), format!("{source}; if this is to be the output, put -o before it"));
    }
}

impl Args {
    pub fn plan(&self) -> Result<(Options, impl Reading)> {
        let file_name = FileName::new(&self.output.file_name().unwrap_or_default());
        let (format, extension) = self.format(&file_name)?;
        let options = self.pick.apply(self.read.options()?)?;
        #[cfg(feature = "arrow")]
        let (schema, options) = (self.table.schema.as_ref(), Options { times: self.table.times(), ..options });
        #[cfg(not(feature = "arrow"))]
        let schema = None;
        Ok((options, move |source: &dyn ByteSource, options: &Options| {
            let mut output = self.output.open(&extension, &self.read, schema, source)?;
            let mut report = crate::convert_uncommitted(source, &mut output, &format, options)?;
            report.warnings.extend(file_name.slip().filter(|_| self.format.is_none()));
            Ok((report, self.output.close(output)?))
        }))
    }

    /// The format, and the extension that its files have.
    fn format(&self, file_name: &FileName) -> Result<(Format, String)> {
        let (name, compression) = (self.format.map_or_else(|| file_name.format(), Ok)?, file_name.compression);
        let (zstd, is_table) = (compression == ".zst", name.is_table());
        if name != FormatName::Ion && (self.align.is_some() || self.dialect.is_some()) {
            return usage("--align and --dialect are for Ion output");
        }
        if is_table && !compression.is_empty() {
            return usage(".zst and .gz are for Ion and JSON; Parquet and Arrow take --compression");
        }
        #[cfg(feature = "arrow")]
        if !is_table && self.table.is_given() {
            return usage("--schema, --compression, --times and --portable are for Parquet and Arrow output");
        }
        #[cfg(feature = "arrow")]
        if name != FormatName::Parquet && self.table.row_group_size.is_some() {
            return usage("--row-group-size is for Parquet output");
        }
        let (format, extension) = match name {
            FormatName::Ion => {
                let align =
                    self.align.map_or(IonOptions::default().align, |size| size.try_into().unwrap_or(usize::MAX));
                let is_sneller = matches!(self.dialect, Some(DialectName::Sneller));
                let dialect = if is_sneller { Dialect::Sneller } else { Dialect::Standard };
                (Format::Ion(IonOptions { align, dialect, zstd }), "ion")
            }
            FormatName::Ndjson => (Format::Ndjson { zstd }, "ndjson"),
            FormatName::Json => (Format::Json { zstd }, "json"),
            #[cfg(feature = "arrow")]
            FormatName::Parquet => (Format::Parquet(self.table.options()?), "parquet"),
            #[cfg(feature = "arrow")]
            FormatName::Arrow => (Format::Arrow(self.table.options()?), "arrow"),
            #[cfg(feature = "arrow")]
            FormatName::ArrowStream => (Format::ArrowStream(self.table.options()?), "arrows"),
            #[cfg(not(feature = "arrow"))]
            _ => return usage("this build lacks the `arrow` feature"),
        };
        let format = if compression == ".gz" { Format::Gzip(Box::new(format)) } else { format };
        Ok((format, format!("{extension}{compression}")))
    }
}
