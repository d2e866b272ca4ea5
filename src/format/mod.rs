//! The output formats. Each is a [`Writer`] that reads finished tapes.

#[cfg(feature = "arrow")]
pub mod arrow;
pub(crate) mod ion;
mod ndjson;
mod partitioner;
mod writer;

pub(crate) use ndjson::NdjsonFile;
pub(crate) use partitioner::{Partition, Partitioner, Sorted};
pub(crate) use writer::Writer;
