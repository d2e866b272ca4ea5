//! Paths in the documents around the records.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, printable};
use crate::key_path::{KeyPath, Pattern, Segment};

/// A path from the top of a document, in which `?` is any one key or list element. Keys are written as in a
/// [`KeyPath`].
///
/// ```
/// let path: tapemill::DocumentPath = "hosts.?.samples".parse()?;
/// assert_eq!(path.to_string(), "hosts.?.samples");
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DocumentPath(Vec<Option<String>>);

impl DocumentPath {
    /// Each key, or `None` for `?`.
    #[inline]
    pub(super) fn steps(&self) -> &[Option<String>] {
        &self.0
    }

    /// Whether step `index` takes the member `key`, or an element if that is `None`. Past the path's end, all do.
    pub(super) fn allows(&self, index: usize, key: Option<&str>) -> bool {
        self.0.get(index).and_then(Option::as_deref).is_none_or(|wanted| key == Some(wanted))
    }

    pub(super) fn first_wildcard(&self) -> Option<usize> {
        self.0.iter().position(Option::is_none)
    }

    /// The number of steps up to and including the last `?`.
    pub(super) fn wildcards_end(&self) -> usize {
        self.0.iter().rposition(Option::is_none).map_or(0, |index| index + 1)
    }

    pub(super) fn to_pattern(&self) -> Pattern {
        self.0.iter().map(|step| step.clone().map_or(Segment::One, Segment::Key)).collect()
    }

    pub(super) fn last_key(&self) -> Option<&str> {
        self.0.last()?.as_deref()
    }
}

impl From<KeyPath> for DocumentPath {
    fn from(path: KeyPath) -> Self {
        Self(path.keys().iter().cloned().map(Some).collect())
    }
}

impl FromStr for DocumentPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => Ok(Some(key.clone())),
            Segment::One => Ok(None),
            _ => Err(Error::Usage(format!(
                "bad path `{}`: the only wildcard here is `?`, which is any one key or list element",
                printable(text)
            ))),
        };
        text.parse::<Pattern>()?.segments().iter().map(step).collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for DocumentPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_pattern().fmt(f)
    }
}
