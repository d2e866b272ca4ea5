//! `tapemill schema`, and the flags that `convert` has for tables.

use std::io::IsTerminal;
use std::num::NonZero;

use clap::ValueEnum;

use super::pick_args::PickArgs;
use super::read_args::ReadArgs;
use super::settings::{self, Setting};
use crate::arrow::{Compression, Schema, Times};
use crate::source::ByteSource;
use crate::{Options, Report, Result, TableOptions};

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
    avro: Option<Setting>,
    /// Put the Avro schema's root record in one column, named after its type
    #[arg(long, requires = "avro", conflicts_with_all = ["merge", "inputs"])]
    include_top_level: bool,
    /// Give the schema of all the data that these saved schemas were inferred from
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["inputs", "PickArgs"])]
    merge: Vec<Setting>,
    /// Which strings are dates and times [default: auto]
    #[arg(long, conflicts_with_all = ["avro", "merge"])]
    times: Option<TimesName>,
    #[command(flatten)]
    pub read: ReadArgs,
    #[command(flatten)]
    pick: PickArgs,
}

pub fn run(args: Args) -> Result<()> {
    let print = |schema: Schema| super::print(if args.json { schema.to_json() } else { schema.to_string() });
    if let Some(schema) = args.without_data()? {
        return print(schema);
    }
    args.read.run(args.options()?, |source, options| {
        let (schema, summary, report) = args.look(source, options, !args.json && std::io::stdout().is_terminal())?;
        summary.map_or_else(|| print(schema), super::print).map(|()| report)
    })
}

impl Args {
    /// The schema, if it comes from other schemas.
    pub fn without_data(&self) -> Result<Option<Schema>> {
        if let Some(avro) = &self.avro {
            return settings::load(avro, |text| Schema::from_avro(text, self.include_top_level)).map(Some);
        }
        let merge = |merged: Schema, saved: &Setting| settings::load(saved, |text| merged.merge(Schema::parse(text)?));
        (!self.merge.is_empty()).then(|| self.merge.iter().try_fold(Schema::default(), merge)).transpose()
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options { times: TimesName::times(self.times), ..self.pick.apply(self.read.options()?)? })
    }

    /// Infers the schema, with a summary if one was asked for or a person `is_looking`.
    pub fn look(
        &self,
        source: &dyn ByteSource,
        options: &Options,
        is_looking: bool,
    ) -> Result<(Schema, Option<String>, Report)> {
        if !(self.summary || self.depth.is_some() || is_looking) {
            return crate::infer_schema(source, options).map(|(schema, report)| (schema, None, report));
        }
        let (summary, report) = crate::summarize(source, options)?;
        let (schema, depth) = (summary.schema().clone(), self.depth.map_or(usize::MAX, NonZero::get));
        Ok((schema, Some(summary.folded(depth).to_string()), report))
    }
}

#[derive(clap::Args)]
pub struct TableArgs {
    /// A saved schema or an Avro schema that every record must fit. By default it is inferred from them all
    #[arg(long, value_name = "FILE", help_heading = "Parquet and Arrow")]
    pub schema: Option<Setting>,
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
        let schema = self.schema.as_ref().map(|path| settings::load(path, Schema::parse)).transpose()?;
        Ok(TableOptions { schema, compression, portable: self.portable, row_group_size: self.row_group_size })
    }
}
