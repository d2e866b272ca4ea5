//! Reads the Ion that tapemill wrote, as a source of tapes. Nothing in a file is trusted, even under a valid checksum.

pub(super) mod chunks;
mod decoder;
mod describe;
mod feed;
pub(super) mod head;
mod inspect;
pub(super) mod leaves;
mod prune;
pub(super) mod records;
mod stored;
mod tapes;
pub(super) mod value;

pub(crate) use decoder::Decoder;
pub use describe::{Detail, describe};
pub(crate) use feed::{Chunk, Feed, WindowChunks};
pub use inspect::{ChunkInfo, IndexEntry, inspect};
pub(crate) use tapes::{Failure, Locator, Tapes, Tools};
