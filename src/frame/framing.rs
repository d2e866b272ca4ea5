//! Which values are records, and what must be known at a boundary to go on reading from there.

use crate::key_path::KeyPath;
use crate::tape::grammar::Container;
use crate::tape::skip_space;

/// Which values are records.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Records {
    /// Each top-level value, but the elements of a top-level array that is empty or starts with an object.
    #[default]
    Default,
    /// Each top-level value as it is.
    None,
    /// The elements of the array at this path in each top-level document.
    Path(KeyPath),
    /// What the first document suggests: itself if it is an array, an array under `data`, its only array, or else each
    /// document as it is.
    Auto,
    /// Each input must be exactly one JSON text. The elements of an array are its records.
    Single,
}

/// [`Records`] with `auto` decided.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Framing {
    Default,
    None,
    Single,
    Path(KeyPath),
    /// Gives no records, and notes which members of the first document are arrays.
    Undecided,
}

impl Framing {
    pub fn of(records: &Records) -> Self {
        match records {
            Records::Default => Self::Default,
            Records::None => Self::None,
            Records::Single => Self::Single,
            Records::Path(path) => Self::Path(path.clone()),
            Records::Auto => Self::Undecided,
        }
    }

    /// The keys that lead to the records.
    pub fn keys(&self) -> &[String] {
        if let Self::Path(path) = self { path.keys() } else { &[] }
    }

    /// How many levels of a document are framing, in which a worker may stop after any comma. `document` is the text
    /// from its start, or `None` if it is known to have framing.
    #[inline]
    pub fn cut_depth(&self, document: Option<&[u8]>) -> usize {
        let next = |text: &[u8], at| Some(skip_space(text, at)).and_then(|at| Some((at, *text.get(at)?)));
        match (self, document) {
            (Self::None, _) => 0,
            (Self::Undecided, _) => 2,
            (Self::Path(path), _) => path.keys().len() + 1,
            (Self::Default | Self::Single, None) => 1,
            (Self::Default | Self::Single, Some(text)) => usize::from(next(text, 0).is_some_and(|(at, first)| {
                first == b'[' && (*self == Self::Single || matches!(next(text, at + 1), Some((_, b'{' | b']'))))
            })),
        }
    }

    /// The likeliest place at a boundary of this depth: among the records.
    pub fn guess(&self, depth: usize) -> Place {
        let open = (1..=depth).map(|level| if level == depth { Container::List } else { Container::Object }).collect();
        let on_path = if *self == Self::Undecided { 0 } else { depth };
        Place { open, on_path, has_records: on_path > 0, ..Place::default() }
    }
}

/// Where a reader stands in an input: between documents, or after a comma in their framing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Place {
    /// The open containers, outermost first.
    pub open: Vec<Container>,
    /// How many of them lead to the records.
    pub on_path: usize,
    /// Whether the open document's array of records has been found.
    pub has_records: bool,
    /// The input was cut off at its damage.
    pub is_abandoned: bool,
    pub seen: Seen,
}

/// What an input has held so far. A worker starts with none of it, and reads again if that turns out to matter.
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
    /// Whether a piece that was read from `guess`, and ended having `seen` so much, reads the same from here.
    pub fn bears_out(&self, guess: &Self, seen: Seen, framing: &Framing) -> bool {
        let is_second_text = *framing == Framing::Single && self.seen.document && seen.document;
        let would_fail = self.seen.or(seen).is_ambiguous() || is_second_text;
        self == guess || *self == Self { seen: self.seen, ..guess.clone() } && !would_fail
    }
}
