//! What must be known at a record boundary to go on reading from there.
//!
//! A worker does not wait for the window before its own. It guesses the place, and reads again if the guess was wrong.

use super::framing::Framing;
use super::parents::ParentSet;
use crate::tape::grammar::Container;

/// Where a reader stands in an input: between documents, or after a comma in the containers around the records.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Place {
    /// The open containers, outermost first.
    pub open: Vec<Level>,
    /// How many of them lead to the records.
    pub on_path: usize,
    /// Whether the open document has had an array or object of records.
    pub has_holder: bool,
    /// The rest of the input is dropped, since `--recover` has cut it off at its damage.
    pub is_abandoned: bool,
    pub seen: Seen,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Level {
    pub container: Container,
    /// The `--parent` paths that lead through this container, to it, or to a value that it is part of.
    pub parents: ParentSet,
}

/// What an input has held so far. A guess has none of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Seen {
    pub document: bool,
    pub array_of_records: bool,
    pub array_as_record: bool,
}

impl Seen {
    pub fn or(self, other: Self) -> Self {
        Self {
            document: self.document | other.document,
            array_of_records: self.array_of_records | other.array_of_records,
            array_as_record: self.array_as_record | other.array_as_record,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        self.array_of_records && self.array_as_record
    }
}

impl Place {
    /// Whether a piece that was read from `guess`, and ended having `seen` so much, would read the same from here.
    pub fn confirms(&self, guess: &Self, seen: Seen, framing: &Framing) -> bool {
        let is_second_text = *framing == Framing::Single && self.seen.document && seen.document;
        let would_fail = self.seen.or(seen).is_ambiguous() || is_second_text;
        self == guess || *self == Self { seen: self.seen, ..guess.clone() } && !would_fail
    }
}
