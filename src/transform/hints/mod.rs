//! Hints: rules that drop values, change their type or keep them out of the index. `docs/hints.md` is the manual.

mod apply;
mod cast;
mod parse;
mod precedence;
pub(super) mod prune;
mod retype;
mod rule;
mod rule_cache;
mod verdicts;

use std::sync::Arc;

use apply::HintStage;
use parse::StringParser;
use precedence::RuleSet;

use crate::error::Result;
use crate::index::Backend;
use crate::tally::Tally;
use crate::tape::Rules;
use crate::transform::Stage;
use crate::transform::{Flatten, apply_to_text};

/// A list of rules, of which the first whose path matches a value is the one that applies to it. An `ignore`
/// errs toward dropping, and [`Report::warnings`](crate::Report::warnings) names each rule that had no effect.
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
pub struct Hints(Arc<RuleSet>);

impl Hints {
    /// Reads the text of a hints file: `[{"path": P, "hints": H}, ...]` or `{P: H, ...}`.
    pub fn parse(text: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(RuleSet::new(rule::parse_file(text)?))))
    }

    /// The stage also does the flattening, if there is any, since it must know where each flattened name came from.
    pub(crate) fn stage<'a>(
        &'a self,
        flatten: Option<&'a Flatten>,
        backend: Backend,
        limits: Rules,
    ) -> Result<Box<dyn Stage + 'a>> {
        let parses = self.0.rules.iter().any(|rule| rule.effect.parse);
        let parser = parses.then(|| StringParser::new(backend, limits)).transpose()?;
        Ok(Box::new(HintStage::new(&self.0, flatten, parser)))
    }

    /// The envelope without the values that an `ignore` rule names by their key. Other rules are only about records.
    pub(crate) fn hide_in_envelope(&self, envelope: String, limits: Rules, warnings: &mut Tally) -> Result<String> {
        let hiding = self.0.rules.iter().filter(|rule| rule.effect.ignore && rule.path.ends_in_key());
        let hiding = RuleSet::new(hiding.cloned().collect());
        if hiding.rules.is_empty() || envelope == "null" {
            return Ok(envelope);
        }
        // Each of its values has been held to the limits already.
        let limits = Rules { max_depth: usize::MAX, max_record_size: usize::MAX, ..limits };
        apply_to_text(&mut HintStage::new(&hiding, None, None), envelope.as_bytes(), limits, warnings)
    }
}
