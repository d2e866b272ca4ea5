//! `tapemill convert`.

use std::path::Path;

use clap::ValueEnum;
use tapemill::ion::{Dialect, IonOptions};
use tapemill::{Error, Format, Result};

use crate::outputs::OutputArgs;
use crate::read_args::ReadArgs;
use crate::report::say;
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tapemill convert events.ndjson -o events.ion
  tapemill convert 'logs/**/*.json.gz' --cloudtrail -o day.parquet
  tapemill convert export.json --records data.items --format ndjson")]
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
    table: crate::schema::TableArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FormatName {
    Ion,
    #[value(alias = "jsonl")]
    Ndjson,
    Parquet,
    Arrow,
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    Standard,
    Sneller,
}

pub fn run(args: Args) -> Result<()> {
    let (format, extension) = args.format()?;
    let options = args.read.options()?;
    #[cfg(feature = "arrow")]
    let schema = args.table.schema.as_ref();
    #[cfg(not(feature = "arrow"))]
    let schema = None;
    args.read.run_into(options, |source, options| {
        let mut output = args.output.open(&extension, &args.read, schema, source)?;
        Ok((tapemill::convert_uncommitted(source, &mut output, &format, options)?, Some(output)))
    })
}

impl Args {
    /// The format, and the extension that its files have.
    fn format(&self) -> Result<(Format, String)> {
        let usage = |message: &str| Err(Error::Usage(message.to_owned()));
        let file_name = self.output.file_name().unwrap_or_default().to_ascii_lowercase();
        let (plain, zstd) = file_name.strip_suffix(".zst").map_or((&*file_name, false), |plain| (plain, true));
        let name = match (self.format, Path::new(plain).extension().and_then(|extension| extension.to_str())) {
            (_, Some("gz")) => return usage("gzip output is not supported; end the name with .zst for zstd"),
            (Some(name), _) => name,
            (None, Some("ndjson" | "jsonl")) => FormatName::Ndjson,
            (None, Some("parquet")) => FormatName::Parquet,
            (None, Some("arrow")) => FormatName::Arrow,
            (None, other) => {
                if let Some(other @ ("json" | "csv" | "txt")) = other {
                    say(format!("warning: OUT ends in .{other} but gets binary Ion; --format ndjson writes text"));
                }
                FormatName::Ion
            }
        };
        let is_table = matches!(name, FormatName::Parquet | FormatName::Arrow);
        if name != FormatName::Ion && (self.align.is_some() || self.dialect.is_some()) {
            return usage("--align and --dialect are for Ion output");
        }
        if is_table && zstd {
            return usage(".zst is for Ion and NDJSON; Parquet and Arrow take --compression");
        }
        #[cfg(feature = "arrow")]
        if !is_table && self.table.is_given() {
            return usage("--schema and --compression are for Parquet and Arrow output");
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
            #[cfg(feature = "arrow")]
            FormatName::Parquet => (Format::Parquet(self.table.options()?), "parquet"),
            #[cfg(feature = "arrow")]
            FormatName::Arrow => (Format::Arrow(self.table.options()?), "arrow"),
            #[cfg(not(feature = "arrow"))]
            _ => return usage("this build lacks the `arrow` feature"),
        };
        Ok((format, format!("{extension}{}", if zstd { ".zst" } else { "" })))
    }
}
