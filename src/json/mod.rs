//! From a tape back to JSON text.

mod printer;
mod writer;

pub(crate) use printer::Printer;
pub(crate) use writer::NdjsonFile;
