//! Reads the Ion that tapemill wrote. Nothing in a file is trusted, even under a valid checksum.

mod cat;
pub(super) mod chunks;
mod describe;
pub(super) mod exact;
mod filter;
pub(super) mod head;
mod inspect;
mod pen;
pub(super) mod printer;
pub(super) mod records;
mod stored;
pub(super) mod value;

pub use cat::{CatOptions, CatReport, cat};
pub use describe::{Detail, describe};
pub use filter::Filter;
pub(crate) use head::{LEAD as ION_HEAD, is_ours};
pub use inspect::{ChunkInfo, IndexEntry, inspect};
