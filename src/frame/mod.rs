//! Cuts the inputs into windows at record boundaries, and finds the records in each.
//!
//! There are three sizes. A *window* is what one worker takes at a time, 4 MiB as a rule. A *piece* is one input's
//! share of a window. A *batch* is the 64 KiB or so of a piece whose records share a tape.

mod boundaries;
mod document_path;
mod envelope;
mod fields;
mod framer;
mod framing;
mod lines;
mod members;
mod nearest;
mod parents;
mod place;
mod reader;
mod separators;
mod splitter;
mod windows;

pub(crate) use boundaries::Prescan;
pub use document_path::DocumentPath;
pub(crate) use envelope::FirstDocument;
pub use fields::AddedField;
pub(crate) use fields::FieldAdder;
pub(crate) use framer::Framer;
pub(crate) use framing::Framing;
pub use framing::Records;
pub(crate) use lines::LineDetector;
pub(crate) use nearest::NearestPaths;
pub(crate) use parents::{Findings, ParentSearch, ParentTable, ParentValues};
pub(crate) use place::Place;
pub(crate) use reader::{Consumer, Halt, Reader};
pub(crate) use splitter::WindowSplitter;
pub(crate) use windows::{Buffer, Ending, Input, Piece, Window, Windows};
