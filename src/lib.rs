//! Converts JSON in bulk to Amazon Ion, Parquet, Arrow or NDJSON, without changing a value.
//!
//! [`convert`] is the whole job. Its stages are open too: [`Bitmaps`] is stage one, [`Tape`] is stage two, and
//! [`RecordStreamer`] visits the records of input of any size. [`ion`] reads the output back.
//!
//! ```
//! use tapemill::sink::Output;
//! use tapemill::{Format, Options};
//!
//! let json = br#"{"at": "2030-01-01T00:00:00Z", "price": 19.99}"#;
//! let mut ion = Vec::new();
//! let report = tapemill::convert(json, Output::memory(&mut ion), &Format::default(), &Options::default())?;
//! assert_eq!(report.records, 1);
//! assert!(ion.starts_with(&[0xE0, 0x01, 0x00, 0xEA]));
//! # Ok::<(), tapemill::Error>(())
//! ```

mod append;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod clock;
mod error;
mod format;
mod frame;
mod index;
mod key_path;
mod option_names;
mod partition;
mod pipeline;
mod sequencer;
mod simd;
pub mod sink;
pub mod source;
mod tally;
mod tape;
pub mod transform;

pub use error::{DataError, Error, Result};
#[cfg(feature = "arrow")]
#[doc(inline)]
pub use format::arrow;
pub use index::{Backend, Bitmaps, Positions, StreamIndexer};
pub use key_path::KeyPath;
pub use pipeline::*;
pub use tape::document::Parser;
pub use tape::{Index, Item, Rules, Tape, Value, Values};
#[cfg(feature = "serde")]
pub use tape::{from_reader, from_slice, from_str};
#[doc(inline)]
pub use transform::hints;

/// Aligned Amazon Ion with a sparse index: writing it, and reading it back. `docs/ion-format.md` specifies the files.
pub mod ion {
    pub use crate::format::ion::*;
    pub use crate::pipeline::cat::{CatOptions, CatReport, cat};
    pub use crate::transform::Filter;
}

/// The GPU backend's adapters.
#[cfg(feature = "gpu")]
pub mod gpu {
    pub use crate::index::gpu::*;
}
