//! Tables: schemas that are right for every record, Arrow record batches, and Parquet and Arrow files.
//
// Inference:  tape -> collect -> evidence (with sparse) -> schema
// Writing:    schema -> layout;  tape -> shred -> fill -> cells -> batch (-> ipc, stream, keep) or parquet

mod avro;
mod batch;
mod cells;
mod collect;
mod column;
mod convert;
mod distinct;
mod evidence;
mod fill;
mod folder_schema;
mod growth;
mod infer;
mod ipc;
#[cfg(feature = "cli")]
mod keep;
mod layout;
mod parquet;
mod parts;
mod portable;
mod restore;
mod saved;
mod scatter;
mod schema;
mod shred;
mod sparse;
mod stream;
mod summary;
mod times;
#[cfg(feature = "cli")]
pub(crate) mod views;
mod warnings;
mod wrappers;

pub use arrow_array;
pub use arrow_schema;
pub(crate) use folder_schema::FolderSchema;
pub(crate) use infer::{Inference, Inferred};
pub(crate) use ipc::IpcOutput;
#[cfg(feature = "cli")]
pub(crate) use keep::Keeper;
pub(crate) use layout::{Layout, Origin};
pub use schema::Schema;
pub(crate) use stream::BatchSender;
#[cfg(feature = "cli")]
pub(crate) use stream::SendBatch;
pub(crate) use summary::Profiling;
pub use summary::Summary;
pub use times::Times;

pub(crate) use self::parquet::ParquetOutput;

/// How a Parquet or Arrow file is compressed inside.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Compression {
    /// Zstandard.
    #[default]
    Zstd,
    /// Snappy, which only Parquet has.
    Snappy,
    /// No compression.
    None,
}

/// zstd's usual level of 3 makes tables up to a sixth smaller, and a whole conversion 30 to 90% slower.
const ZSTD_LEVEL: i32 = 1;
