//! Converts JSON in bulk to Amazon Ion, Parquet, Arrow or NDJSON, without changing a value.

#[cfg(feature = "arrow")]
pub mod arrow;
mod error;
pub mod hints;
mod index;
pub mod ion;
mod json;
mod key_path;
mod output;
mod pipeline;
mod simd;
pub mod sink;
pub mod source;
mod stage;
mod tape;
pub mod transform;
mod turns;

pub use error::{DataError, Error, Result};
pub use index::{Backend, Bitmaps};
pub use key_path::KeyPath;
pub use pipeline::*;
pub use tape::{Item, Rules, Tape, Value, Values};

/// The GPU backend's adapters.
#[cfg(feature = "gpu")]
pub mod gpu {
    pub use crate::index::gpu::*;
}
