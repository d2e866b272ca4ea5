//! `tapemill schema`, and the flags that `convert` has for tables.

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::PathBuf;

use clap::ValueEnum;

use super::pick_args::PickArgs;
use super::read_args::ReadArgs;
use super::settings;
use crate::arrow::{Compression, Schema, Times};
use crate::{Options, Result, TableOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON for `convert --schema` and `schema --merge`, not a tree
    #[arg(long)]
    json: bool,
    /// Also show the record count, and how often each path is filled, its range and an example [default on a terminal]
    #[arg(long, conflicts_with_all = ["json", "avro", "merge"])]
    summary: bool,
    /// Show a summary of the first N levels, and fold the rest
    #[arg(long, value_name = "N", conflicts_with_all = ["json", "avro", "merge"])]
    depth: Option<NonZero<usize>>,
    /// Convert an Avro schema, and read no data
    #[arg(long, value_name = "FILE", conflicts_with_all = ["merge", "inputs", "PickArgs"])]
    avro: Option<PathBuf>,
    /// Put the Avro schema's root record in one column, named after its type
    #[arg(long, requires = "avro", conflicts_with_all = ["merge", "inputs"])]
    include_top_level: bool,
    /// Give the schema of all the data that these saved schemas were inferred from
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["inputs", "PickArgs"])]
    merge: Vec<PathBuf>,
    /// Which strings are dates and times [default: auto]
    #[arg(long, conflicts_with_all = ["avro", "merge"])]
    times: Option<TimesName>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    pick: PickArgs,
}

pub fn run(args: Args) -> Result<()> {
    let print = |schema: Schema| super::print(if args.json { schema.to_json() } else { schema.to_string() });
    if let Some(path) = &args.avro {
        return print(settings::load(path, |text| Schema::from_avro(text, args.include_top_level))?);
    }
    if !args.merge.is_empty() {
        let merge = |merged: Schema, path: &PathBuf| settings::load(path, |text| merged.merge(Schema::parse(text)?));
        return print(args.merge.iter().try_fold(Schema::default(), merge)?);
    }
    let options = Options { times: TimesName::times(args.times), ..args.pick.apply(args.read.options()?)? };
    args.read.run(options, |source, options| {
        if args.summary || args.depth.is_some() || !args.json && std::io::stdout().is_terminal() {
            let (summary, report) = crate::summarize(source, options)?;
            return super::print(summary.folded(args.depth.map_or(usize::MAX, NonZero::get)).to_string())
                .map(|()| report);
        }
        let (schema, report) = crate::infer_schema(source, options)?;
        print(schema).map(|()| report)
    })
}

#[derive(clap::Args)]
pub struct TableArgs {
    /// A saved schema or an Avro schema that every record must fit. By default it is inferred from them all
    #[arg(long, value_name = "FILE", help_heading = "Parquet and Arrow")]
    pub schema: Option<PathBuf>,
    /// How the file is compressed inside. Arrow has no snappy [default: zstd]
    #[arg(long, help_heading = "Parquet and Arrow")]
    compression: Option<CompressionName>,
    /// Which strings are dates and times [default: auto]
    #[arg(long, help_heading = "Parquet and Arrow")]
    times: Option<TimesName>,
    /// Write only what Spark 3, Trino, Athena, Impala and Hugging Face datasets take. No value is lost
    #[arg(long, help_heading = "Parquet and Arrow")]
    portable: bool,
    /// The size of a Parquet row group before compression [default: 64MiB, and more if the footer grows large]
    #[arg(long, value_name = "SIZE", value_parser = settings::size, help_heading = "Parquet and Arrow")]
    pub row_group_size: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TimesName {
    /// Dates, times in UTC and times without an offset
    Auto,
    /// Also times with other offsets, which become UTC
    Utc,
    /// Only what a hint makes a time
    Text,
}

impl TimesName {
    fn times(name: Option<Self>) -> Times {
        match name {
            None | Some(Self::Auto) => Times::Auto,
            Some(Self::Utc) => Times::Utc,
            Some(Self::Text) => Times::Text,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum CompressionName {
    Zstd,
    Snappy,
    None,
}

impl TableArgs {
    pub fn is_given(&self) -> bool {
        self.schema.is_some() || self.compression.is_some() || self.times.is_some() || self.portable
    }

    pub fn times(&self) -> Times {
        TimesName::times(self.times)
    }

    pub fn options(&self) -> Result<TableOptions> {
        let compression = match self.compression {
            None | Some(CompressionName::Zstd) => Compression::Zstd,
            Some(CompressionName::Snappy) => Compression::Snappy,
            Some(CompressionName::None) => Compression::None,
        };
        let schema = self.schema.as_deref().map(|path| settings::load(path, Schema::parse)).transpose()?;
        Ok(TableOptions { schema, compression, portable: self.portable, row_group_size: self.row_group_size })
    }
}
