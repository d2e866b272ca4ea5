//! Hints: rules that drop values, change their type or keep them out of the index. `docs/hints.md` is the manual.

mod apply;
mod cast;
mod guide;
mod matcher;
mod rule;
mod sieve;
mod step;

use std::sync::Arc;

pub(crate) use apply::HintStage;
use matcher::Matcher;

use crate::error::Result;

/// A list of rules, of which the first whose path matches a value is the one that applies to it.
///
/// ```
/// use tapemill::hints::Hints;
/// use tapemill::sink::Output;
/// use tapemill::{Format, Options};
///
/// let hints = Hints::parse(br#"{"id": "int", "user.name": "default", "*": "ignore"}"#)?;
/// let options = Options { hints: Some(hints), ..Options::default() };
/// let json = br#"{"id": "7", "user": {"name": "Ada", "token": "x"}, "debug": [1, 2]}"#.to_vec();
/// let mut lines = Vec::new();
/// tapemill::convert(&json, Output::memory(&mut lines), &Format::Ndjson { zstd: false }, &options)?;
/// assert_eq!(lines, b"{\"id\":7,\"user\":{\"name\":\"Ada\"}}\n");
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Hints(Arc<Matcher>);

impl Hints {
    /// Reads the text of a hints file: `[{"path": P, "hints": H}, ...]` or `{P: H, ...}`.
    pub fn parse(text: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(Matcher::new(rule::parse_file(text)?))))
    }

    pub(crate) fn stage(&self) -> HintStage<'_> {
        HintStage::new(&self.0)
    }
}
