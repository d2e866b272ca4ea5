//! The one syntax for paths, as `--records`, `--where` and hints use it: `a.b`, `"id.orig_h".x`, `list.?.name`, `a.*`.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, printable};
use crate::tape::{Tape, escape};

/// The keys that lead from a record or document to a value.
///
/// Keys are joined by dots. One that holds a dot, white space, an operator or a wildcard is written as a JSON string.
/// A leading dot is allowed, and `.` alone is the root.
///
/// ```
/// let path: tapemill::KeyPath = r#""id.orig_h".x"#.parse()?;
/// assert_eq!(path.keys(), ["id.orig_h", "x"]);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyPath(Vec<String>);

/// One step of a path that may hold wildcards.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Segment {
    Key(String),
    /// `?`: any one key or list element.
    One,
    /// `*`: everything below.
    Below,
}

impl KeyPath {
    /// The path through these keys, which are taken as they are.
    pub fn new(keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(keys.into_iter().map(Into::into).collect())
    }

    /// The keys, outermost first.
    pub fn keys(&self) -> &[String] {
        &self.0
    }

    /// Parses the path that `text` starts with, and gives the rest, from the first white space or operator on.
    pub(crate) fn parse_start(text: &str) -> Result<(Self, &str)> {
        let (segments, rest) = leading_segments(text)?;
        let key = |segment| match segment {
            Segment::Key(key) => Ok(key),
            _ => Err(bad_path(text, "wildcards are only for hints; put a key that holds one in double quotes")),
        };
        Ok((Self(segments.into_iter().map(key).collect::<Result<_>>()?), rest))
    }
}

impl FromStr for KeyPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        whole(text, Self::parse_start(text)?)
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.0.iter().map(|key| spell(key)).collect();
        f.write_str(if keys.is_empty() { "." } else { "" })?;
        f.write_str(&keys.join("."))
    }
}

/// Parses a path that may hold wildcards.
pub(crate) fn segments(text: &str) -> Result<Vec<Segment>> {
    whole(text, leading_segments(text)?)
}

/// A key as it is written in a path.
pub(crate) fn spell(key: &str) -> String {
    if !key.is_empty() && !key.contains(|c: char| ends_key(c) || needs_quotes(c) || c.is_control()) {
        return key.to_owned();
    }
    escape::quoted(key)
}

fn whole<T>(text: &str, (path, rest): (T, &str)) -> Result<T> {
    if rest.is_empty() {
        Ok(path)
    } else {
        Err(bad_path(text, "put a key with a space or an operator in double quotes"))
    }
}

fn leading_segments(text: &str) -> Result<(Vec<Segment>, &str)> {
    let mut rest = text.strip_prefix('.').unwrap_or(text);
    let mut segments = Vec::new();
    if rest.len() < text.len() && rest.chars().next().is_none_or(|c| c != '.' && ends_key(c)) {
        return Ok((segments, rest));
    }
    loop {
        if segments.last() == Some(&Segment::Below) {
            return Err(bad_path(text, "`*` must come last"));
        }
        let is_quoted = rest.starts_with('"');
        let len = if is_quoted { quoted_len(rest) } else { rest.find(ends_key) };
        let (word, after) = rest.split_at(len.unwrap_or(rest.len()));
        segments.push(match word {
            "" => return Err(bad_path(text, "a key is missing; write the empty key as \"\"")),
            "?" | "[?]" => Segment::One,
            "*" | "[*]" => Segment::Below,
            _ if is_quoted => {
                let key = Tape::parse_one("", word.as_bytes()).ok();
                let key = key.as_ref().and_then(|tape| tape.values().next()?.as_str());
                Segment::Key(key.ok_or_else(|| bad_path(text, "a quoted key must be a JSON string"))?.to_owned())
            }
            _ if word.contains(needs_quotes) => {
                let cause =
                    "list positions are not supported, and a key with a bracket or wildcard takes double quotes";
                return Err(bad_path(text, cause));
            }
            _ => Segment::Key(word.to_owned()),
        });
        match after.strip_prefix('.') {
            Some(next) => rest = next,
            None => return Ok((segments, after)),
        }
    }
}

fn quoted_len(text: &str) -> Option<usize> {
    let mut strings = crate::index::scalar::Strings::default();
    let closes = |byte| {
        strings.step(byte);
        !strings.inside
    };
    Some(text.bytes().position(closes)? + 1)
}

fn ends_key(c: char) -> bool {
    c.is_whitespace() || matches!(c, '.' | '=' | '<' | '>' | '!')
}

fn needs_quotes(c: char) -> bool {
    matches!(c, '"' | '*' | '?' | '[' | ']')
}

fn bad_path(text: &str, cause: &str) -> Error {
    Error::Usage(format!("bad path `{}`: {cause}", printable(text)))
}
