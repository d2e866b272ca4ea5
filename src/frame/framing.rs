//! Which values are records. The *framing* is the containers around them, which the framer steps through and in which a
//! window may end after any comma.

use super::document_path::DocumentPath;
use super::fields::AddedField;
use super::parents::ParentSet;
use super::place::{Level, Place};
use crate::error::{Error, Result, printable};
use crate::key_path::KeyPath;
use crate::option_names::{MEMBERS, PARENT, RECORDS};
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
    /// As [`Self::Path`], for each array that a path with `?` leads to.
    Arrays(DocumentPath),
    /// The members of the object at a path in each top-level document. An object gets its key as a first field, and any
    /// other value becomes `{"key":…,"value":…}`.
    Members {
        /// Where the object is, or several if it has `?`.
        path: DocumentPath,
        /// The name of the field that holds the key.
        key_name: String,
    },
    /// What the first document suggests: itself if it is an array, an array under `data`, its only array, or else each
    /// document as it is.
    Auto,
    /// Each input must be exactly one JSON text. The elements of an array are its records.
    Single,
}

/// [`Records`] as the framer needs it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Framing {
    Default,
    None,
    Single,
    Path(Nesting),
    /// `auto` before its choice: gives no records, and notes which members of the first document are arrays.
    Undecided,
}

/// Where in each document the records are.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Nesting {
    /// Leads to the *holder*, which is the array or object whose items are the records.
    pub path: DocumentPath,
    /// Set if the holder is an object.
    pub key_name: Option<String>,
    /// The values beside the records that are copied into them.
    pub parents: Vec<DocumentPath>,
}

impl Framing {
    pub fn new(records: &Records, added: &[AddedField]) -> Result<Self> {
        let parent = |field: &AddedField| if let AddedField::Parent(path) = field { Some(path.clone()) } else { None };
        let parents: Vec<_> = added.iter().filter_map(parent).collect();
        let (path, key_name) = match records {
            Records::Path(path) => (path.clone().into(), None),
            Records::Arrays(path) => (path.clone(), None),
            Records::Members { path, key_name } => (path.clone(), Some(key_name.clone())),
            Records::Auto => return Ok(Self::Undecided),
            _ if !parents.is_empty() => {
                let (records, members) = (RECORDS.with("PATH"), MEMBERS.with("PATH"));
                return Err(Error::Usage(format!(
                    "{PARENT} needs a document around the records; say where they are with {records} or {members}"
                )));
            }
            Records::Default => return Ok(Self::Default),
            Records::None => return Ok(Self::None),
            Records::Single => return Ok(Self::Single),
        };
        let nesting = Nesting { path, key_name, parents };
        nesting.check_parents().map(|()| Self::Path(nesting))
    }

    #[inline]
    pub(super) fn nesting(&self) -> &Nesting {
        static TOP_LEVEL_ARRAY: std::sync::LazyLock<Nesting> = std::sync::LazyLock::new(Nesting::default);
        if let Self::Path(nesting) = self { nesting } else { &TOP_LEVEL_ARRAY }
    }

    pub fn parents(&self) -> &[DocumentPath] {
        &self.nesting().parents
    }

    /// How many levels of a document are framing. `document` is the text from its start, or `None` if it is known to
    /// have framing.
    #[inline]
    pub fn depth(&self, document: Option<&[u8]>) -> usize {
        let next = |text: &[u8], at| Some(skip_space(text, at)).and_then(|at| Some((at, *text.get(at)?)));
        match (self, document) {
            (Self::None, _) => 0,
            (Self::Undecided, _) => 2,
            (Self::Path(nesting), _) => nesting.path.steps().len() + 1,
            (Self::Default | Self::Single, None) => 1,
            (Self::Default | Self::Single, Some(text)) => usize::from(next(text, 0).is_some_and(|(at, first)| {
                first == b'[' && (*self == Self::Single || matches!(next(text, at + 1), Some((_, b'{' | b']'))))
            })),
        }
    }

    /// Whether the items of the innermost open container are records.
    #[inline]
    pub fn is_in_holder(&self, place: &Place) -> bool {
        place.on_path == place.open.len() && place.on_path == self.depth(None) && place.on_path > 0
    }

    /// The likeliest place at a boundary of this depth: on the way to the records. Where `?` leaves the sort of a
    /// container open, it is as in `earlier`.
    pub fn guess(&self, depth: usize, earlier: &Place) -> Place {
        let nesting = self.nesting();
        let mut parents = nesting.all_parents();
        let level = |index: usize| {
            let seen = earlier.open.get(index).map(|level| level.container);
            let level = Level { container: nesting.container_at(index).or(seen).unwrap_or(Container::List), parents };
            parents = nesting.parents_below(parents, index, nesting.path.steps().get(index).and_then(Option::as_deref));
            level
        };
        let mut open: Vec<_> = (0..depth).map(level).collect();
        if *self == Self::Undecided {
            open.iter_mut().rev().skip(1).for_each(|level| level.container = Container::Object);
            return Place { open, ..Place::default() };
        }
        Place { open, on_path: depth, has_holder: depth > 0, ..Place::default() }
    }
}

impl Nesting {
    /// What a value must be that is `depth` steps along the path, or `None` if it may be either container.
    pub(super) fn container_at(&self, depth: usize) -> Option<Container> {
        match self.path.steps().get(depth) {
            Some(step) => step.as_ref().map(|_| Container::Object),
            None => Some(if self.key_name.is_some() { Container::Object } else { Container::List }),
        }
    }

    pub(super) fn all_parents(&self) -> ParentSet {
        (0..self.parents.len()).collect()
    }

    /// Those of `parents` whose step `index` takes the member `key`, or an element.
    pub(super) fn parents_below(&self, parents: ParentSet, index: usize, key: Option<&str>) -> ParentSet {
        parents.iter().filter(|&parent| self.parents[parent].allows(index, key)).collect()
    }

    fn check_parents(&self) -> Result<()> {
        if self.parents.len() > ParentSet::MOST {
            return Err(Error::Usage(format!("{PARENT} may be given {} times at most", ParentSet::MOST)));
        }
        let records = self.path.steps();
        for parent in &self.parents {
            let cause = match parent.steps() {
                steps if records.starts_with(steps) => "holds",
                steps if steps.starts_with(records) => "leads into",
                steps if !records.starts_with(&steps[..parent.wildcards_end()]) => {
                    "has a `?` that is not on the way to"
                }
                _ => continue,
            };
            let message = format!("{} {cause} the records, which are at {}", PARENT.with(parent), self.path);
            return Err(Error::Usage(printable(&message)));
        }
        Ok(())
    }
}
