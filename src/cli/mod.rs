//! The command line. It is in the library so that the Python package can share it, and is no part of the stable API.

mod added_args;
mod backends;
mod cat;
mod convert;
#[cfg(feature = "arrow")]
pub mod embedded;
mod file_name;
mod inputs;
mod inspect;
mod outputs;
mod parts;
mod pick_args;
mod read_args;
mod report;
#[cfg(feature = "arrow")]
mod schema;
mod settings;
mod signals;
mod splits;
mod transform_args;
mod validate;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use clap::{CommandFactory, Parser, Subcommand};

use crate::option_names::{SPELLING, Spelling, keyword};
use crate::sink::Output;
use crate::{Error, Result};

/// Converts JSON in bulk to Amazon Ion, Parquet, Arrow or NDJSON, without changing a value.
#[derive(Parser)]
#[command(name = "tapemill", version, after_help = "Exit status: 0 done, 1 bad data or I/O, 2 bad usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Convert JSON to Ion, NDJSON, Parquet or Arrow
    Convert(Box<convert::Args>),
    /// Print the records of Ion files as NDJSON
    Cat(cat::Args),
    /// Show an Ion file's chunks, record counts and index ranges
    Inspect(inspect::Args),
    /// Check that input is JSON
    Validate(Box<validate::Args>),
    /// Take a first look at JSON, or show its Arrow schema or that of an Avro schema
    #[cfg(feature = "arrow")]
    Schema(Box<schema::Args>),
    /// Plan pieces of the input for `convert --split`
    Splits(splits::Args),
    /// Begin or finish a folder of parts that several machines write
    Parts(parts::Args),
    /// List what runs here, and which backend `auto` takes
    Backends(backends::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command and gives its exit status. It takes over the process, signals and allocator settings included.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Cli::parse_from(arguments).command;
    SPELLING.get_or_init(|| Spelling::Flags);
    keep_freed_memory();
    signals::install();
    let result = match command {
        Command::Convert(args) => convert::run(*args),
        Command::Cat(args) => cat::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Validate(args) => validate::run(*args),
        #[cfg(feature = "arrow")]
        Command::Schema(args) => schema::run(*args),
        Command::Splits(args) => splits::run(args),
        Command::Parts(args) => parts::run(args),
        Command::Backends(args) => backends::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tapemill", &mut script);
            print(script)
        }
    };
    match result {
        Ok(()) => 0,
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            report::say(if error.data().is_some() { error.to_string() } else { format!("error: {error}") });
            if matches!(error, Error::Usage(_)) { 2 } else { 1 }
        }
    }
}

/// By default glibc returns each window's buffers to the kernel, and faulting them in again can double the time.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread allocates yet, and a refusal changes only the speed.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}

/// A usage error in our own words, which hold no text of the user's.
fn usage<T>(message: &str) -> Result<T> {
    Err(Error::Usage(if matches!(SPELLING.get(), Some(Spelling::Keywords)) {
        with_keywords(message)
    } else {
        message.to_owned()
    }))
}

/// Our own text about flags, for a caller who gives keywords.
fn with_keywords(text: &str) -> String {
    let word = |word: &str| {
        let (name, rest) =
            word.split_at(word.find(|c: char| !c.is_ascii_alphabetic() && c != '-').unwrap_or(word.len()));
        match name {
            "OUT" => format!("`output`{rest}"),
            flag if flag.starts_with("--") => format!("`{}`{rest}", keyword(flag)),
            _ => word.to_owned(),
        }
    };
    Vec::from_iter(text.split(' ').map(word)).join(" ")
}

/// Writes to standard output. Unlike `print!`, it does not panic when that fails.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut output = Output::stdout()?;
    output.write_all(text.as_ref()).map_err(|error| Error::io("<stdout>", error))?;
    output.commit()
}
