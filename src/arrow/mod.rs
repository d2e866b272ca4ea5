//! Tables: schemas that are right for every record, Arrow record batches, and Parquet and Arrow files.

mod avro;
mod batch;
mod cell;
mod column;
mod digits;
mod evidence;
mod infer;
mod ipc;
mod layout;
mod parquet;
mod parts;
mod repeats;
mod runs;
mod saved;
mod schema;
mod shred;
mod sparse;
mod stream;
mod survey;
mod warnings;

pub use arrow_array;
pub use arrow_schema;
pub(crate) use infer::{Inference, Inferred};
pub(crate) use ipc::IpcOutput;
pub(crate) use layout::{Layout, Origin};
pub use schema::Schema;
pub(crate) use stream::BatchSender;

pub(crate) use self::parquet::ParquetOutput;

/// How a Parquet or Arrow file is compressed inside.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Compression {
    /// Zstandard at level 1.
    #[default]
    Zstd,
    /// Snappy, which only Parquet has.
    Snappy,
    /// No compression.
    None,
}

/// Columns take little more than half the time of zstd's usual level of 3, and come out about a tenth larger.
const ZSTD_LEVEL: i32 = 1;
