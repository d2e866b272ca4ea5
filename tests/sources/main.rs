//! Inputs and outputs on the local machine: folders, compression, encodings, splits, atomic files and parts.

mod appending;
mod archives;
mod decoding;
#[cfg(all(unix, feature = "cli"))]
mod files;
mod listing;
#[cfg(feature = "cli")]
mod nothing;
mod partitions;
mod parts;
mod splits;
mod support;
