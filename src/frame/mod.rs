//! Cuts the inputs into windows at record boundaries, and finds the records in each.
//!
//! There are three sizes. A *window* is what one worker takes at a time, 4 MiB as a rule. A *piece* is one input's
//! share of a window. A *batch* is the 64 KiB or so of a piece whose records share a tape.

mod boundaries;
mod envelope;
mod framer;
mod framing;
mod lines;
mod reader;
mod splitter;
mod windows;

pub(crate) use boundaries::Prescan;
pub(crate) use envelope::FirstDocument;
pub(crate) use framer::Framer;
pub use framing::Records;
pub(crate) use framing::{Framing, Place};
pub(crate) use lines::LineDetector;
pub(crate) use reader::{Consumer, Halt, Reader};
pub(crate) use splitter::WindowSplitter;
pub(crate) use windows::{Buffer, Ending, Input, Piece, Window, Windows};
