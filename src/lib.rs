//! Fast JSON on a structural index: a parser with serde, records on all cores, and conversion in bulk to Amazon Ion,
//! Parquet, Arrow or NDJSON.
//!
//! # Documents
//!
//! A [`Parser`] keeps its buffers, and learns which keys follow which, so use one for many documents. It checks all of a
//! text, and a [`Value`] then decodes only what it is asked for.
//!
//! ```
//! let mut parser = tapemill::Parser::new();
//! let order = parser.parse(r#"{"id": 7, "items": [{"name": "bolt", "price": 0.25}]}"#)?;
//! assert_eq!(order["items"][0]["price"].as_f64(), Some(0.25));
//! assert_eq!(order.pointer("/items/0/name").and_then(|name| name.as_str()), Some("bolt"));
//! assert_eq!(order["id"].byte_range(), Some(7..8));
//! # Ok::<(), tapemill::Error>(())
//! ```
//!
//! # Types
//!
//! `from_slice`, `from_str` and `Parser::deserialize` read types as serde_json does. Strings without escapes can be
//! borrowed. An [`Error`] gives the path, line and column.
//!
//! ```
//! # #[cfg(feature = "serde")] {
//! #[derive(Debug, serde::Deserialize)]
//! struct Item<'a> {
//!     name: &'a str,
//!     price: f64,
//! }
//!
//! let item: Item = tapemill::from_str(r#"{"name": "bolt", "price": 0.25, "notes": ["not decoded"]}"#)?;
//! assert_eq!((item.name, item.price), ("bolt", 0.25));
//!
//! let error = tapemill::from_str::<Vec<Item>>(r#"[{"price": null}]"#).unwrap_err();
//! assert_eq!(
//!     error.to_string(),
//!     "<memory>:1:12: expected f64, found null\n  at byte 11, in /0/price, near: [{\"price\": null}]"
//! );
//! # }
//! # Ok::<(), tapemill::Error>(())
//! ```
//!
//! # Records on all cores
//!
//! A [`RecordStreamer`] reads NDJSON or one huge array from any [source], plain or compressed, in bounded memory. The
//! results come in input order.
//!
//! ```
//! # #[cfg(feature = "serde")] {
//! #[derive(serde::Deserialize)]
//! struct Event {
//!     bytes: u64,
//! }
//!
//! let source = b"{\"bytes\": 10}\n{\"bytes\": 32}\n"; // or source::Location::new("logs/*.json.gz")
//! let mut total = 0;
//! for event in tapemill::RecordStreamer::default().deserialize::<Event>(source) {
//!     total += event?.bytes;
//! }
//! assert_eq!(total, 42);
//! # }
//! # Ok::<(), tapemill::Error>(())
//! ```
//!
//! # The index
//!
//! All of this stands on [`Bitmaps`], which say where the quotes, escapes and structural characters are. A
//! [`StreamIndexer`] makes them window after window, for a tool of your own.
//!
//! ```
//! let bitmaps = tapemill::Bitmaps::of(br#"["a,b",1]"#, tapemill::Backend::Auto)?;
//! assert!(bitmaps.structural_positions().eq([0, 6, 8]));
//! # Ok::<(), tapemill::Error>(())
//! ```
//!
//! # Conversion
//!
//! [`convert`] is the whole job of the command line, and [`ion`] reads its output back.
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
//!
//! # Features
//!
//! All are on by default. For everything on this page, `default-features = false, features = ["serde"]` is enough.
//!
//! | Feature | Adds |
//! |---|---|
//! | `serde` | `from_slice`, `from_str`, `from_reader`, each `deserialize`, and `RecordStreamer::map_typed` |
//! | `arrow` | Parquet and Arrow output, `RecordBatches`, `infer_schema` and the `arrow` module |
//! | `cloud` | S3 and HTTP |
//! | `gpu` | [`Backend::Gpu`] and the `gpu` module |
//! | `cli` | The `tapemill` command |

#![cfg_attr(docsrs, feature(doc_cfg))]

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

/// Runs the manual's Rust examples as tests.
#[cfg(all(doctest, feature = "serde"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct Manual;
