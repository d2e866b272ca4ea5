//! Aligned Amazon Ion with a sparse index: writing it, and reading it back. `docs/ion-format.md` specifies the files.

mod assembly;
mod binary;
mod check;
mod chunk;
mod containers;
mod encoder;
mod fields;
mod packer;
mod ranges;
mod read;
mod run;
mod scalars;
mod sneller;
mod streams;
mod times;
mod values;
mod writer;

pub(crate) use binary::VERSION_MARKER;
pub use read::*;
pub use streams::{ChunkStream, MultiWriter, SimpleWriter};
pub(crate) use writer::{IonFile, Target};

use crate::error::{Error, Result};
use crate::option_names::ALIGN;

/// How Ion is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IonOptions {
    /// The size of a chunk, from 1 KiB to 1 GiB. The default is 1 MiB.
    pub align: usize,
    /// The subset of Ion to write.
    pub dialect: Dialect,
    /// Compress each chunk as a zstd frame.
    pub zstd: bool,
}

/// A subset of Ion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Standard Ion 1.0, which holds every JSON value exactly.
    #[default]
    Standard,
    /// What Sneller's query engine reads: structs with sorted fields, no decimals, and UTC times to the microsecond.
    Sneller,
}

impl Default for IonOptions {
    fn default() -> Self {
        Self { align: 1 << 20, dialect: Dialect::Standard, zstd: false }
    }
}

impl IonOptions {
    fn check(&self) -> Result<()> {
        if (1 << 10..=1 << 30).contains(&self.align) {
            return Ok(());
        }
        Err(Error::Usage(format!("{ALIGN} must be from 1KiB to 1GiB, not {}", self.align)))
    }

    pub(crate) fn warning(&self) -> Option<String> {
        (self.dialect == Dialect::Sneller && self.align > 1 << 20)
            .then(|| format!("Sneller's engine fails on chunks over 1 MiB; lower {ALIGN} if it is to read this"))
    }

    /// The bytes of JSON in a window, if the usual size does not suit. The Sneller dialect pads each one's last chunk.
    pub(crate) fn window(&self) -> Option<usize> {
        (self.dialect == Dialect::Sneller).then(|| self.align.saturating_mul(16).clamp(4 << 20, 64 << 20))
    }
}
