//! From a tape back to JSON text.

mod printer;
mod writer;

pub(crate) use printer::Printer;
#[cfg(feature = "arrow")]
pub(crate) use printer::write_leaf;
pub(crate) use writer::NdjsonFile;
