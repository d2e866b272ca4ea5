//! Schemas, record batches, and Parquet and Arrow files, read back by the arrow and parquet crates.

mod avro;
#[cfg(feature = "cli")]
mod cli;
mod files;
mod generate;
mod guess;
mod inference;
mod pinned;
mod portable;
mod pruning;
mod round_trip;
mod sparse;
mod support;
mod types;
