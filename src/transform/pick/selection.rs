//! `--select`: the paths to keep.

use std::str::FromStr;

use crate::error::{Error, Result, printable};
use crate::key_path::Pattern;

/// Paths with commas between them. A record keeps the values at these paths and all below them, nested and in input
/// order. If it has none, it becomes `{}`, `[]` or, if it was a scalar, `null`.
///
/// ```
/// use tapemill::sink::Output;
/// use tapemill::{Format, Options};
///
/// let options = Options {
///     filters: vec![r#"type = "push""#.parse()?],
///     select: Some("user.id,commits.?.sha".parse()?),
///     limit: Some(1),
///     ..Options::default()
/// };
/// let json = br#"{"type": "fork"} {"type": "push", "user": {"id": 7, "name": "Ada"}, "commits": [{"sha": "f0"}]}"#;
/// let mut lines = Vec::new();
/// tapemill::convert(json, Output::memory(&mut lines), &Format::Ndjson { zstd: false }, &options)?;
/// assert_eq!(lines, b"{\"user\":{\"id\":7},\"commits\":[{\"sha\":\"f0\"}]}\n");
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Selection(pub(super) Vec<Pattern>);

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut patterns, mut rest) = (Vec::new(), text);
        loop {
            let (pattern, after) = Pattern::parse_start(rest.trim_start())?;
            patterns.push(pattern);
            if after.trim().is_empty() {
                return Ok(Self(patterns));
            }
            rest = after.trim_start().strip_prefix(',').ok_or_else(|| {
                let cause = "put commas between paths, and a key with a space or an operator in double quotes";
                Error::Usage(format!("bad selection `{}`: {cause}", printable(text)))
            })?;
        }
    }
}
