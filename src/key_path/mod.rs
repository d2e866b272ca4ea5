//! The one syntax for paths, as `--records`, `--where` and hints use it: `a.b`, `"id.orig_h".x`, `list.?.name`, `a.*`.

mod coverage;
mod matcher;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

pub(crate) use coverage::{Coverage, Subject, Watch, fresh_paths, matched_nothing};
pub(crate) use matcher::{Matcher, PatternId, Progress, Strictness};

use crate::error::{Error, Result, printable};
use crate::tape::{PathId, Paths, ROOT, Tape, escape};

/// The keys that lead from a record or document to a value.
///
/// Keys are joined by dots. One that holds a dot, a comma, white space, an operator or a wildcard is written as a JSON
/// string. A leading dot is allowed, and `.` alone is the root.
///
/// ```
/// let path: tapemill::KeyPath = r#""id.orig_h".x"#.parse()?;
/// assert_eq!(path.keys(), ["id.orig_h", "x"]);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyPath(Vec<String>);

/// A path that may hold wildcards.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pattern(Vec<Segment>);

/// What stands between two dots in a [`Pattern`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Segment {
    Key(String),
    /// `?`: any one key or list element.
    One,
    /// `*`: everything below.
    Below,
    /// `**`: any number of steps, or none.
    AnyDepth,
}

/// One step of a path in the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    /// Any element of a list.
    Element,
    /// One element of a list that has been unfolded by position.
    Position(u32),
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

    /// Parses the path that `text` starts with, and gives the rest, from the first white space, comma or operator on.
    pub(crate) fn parse_start(text: &str) -> Result<(Self, &str)> {
        let (segments, rest) = leading_segments(text)?;
        let key = |segment| match segment {
            Segment::Key(key) => Ok(key),
            _ => Err(bad_path(text, "no wildcard is taken here; put a key that holds one in double quotes")),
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
        f.write_str(&join(self.0.iter().map(|key| spell(key))))
    }
}

impl Pattern {
    /// Parses the pattern that `text` starts with, and gives the rest, from the first white space, comma or operator on.
    pub fn parse_start(text: &str) -> Result<(Self, &str)> {
        leading_segments(text).map(|(segments, rest)| (Self(segments), rest))
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The segments that are no wildcards.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| if let Segment::Key(key) = segment { Some(key.as_str()) } else { None })
    }

    pub fn has_wildcard(&self) -> bool {
        self.keys().count() < self.0.len()
    }

    pub fn ends_in_key(&self) -> bool {
        matches!(self.0.last(), Some(Segment::Key(_)))
    }

    pub fn matches_root(&self) -> bool {
        self.0.iter().all(|segment| *segment == Segment::AnyDepth)
    }

    /// What the pattern means if its first key is JSONPath's `$`, unless that is the root.
    pub fn without_dollar(&self) -> Option<Self> {
        let rest = self.0.strip_prefix(&[Segment::Key("$".to_owned())])?;
        Some(Self(rest.to_vec())).filter(|rest| !rest.matches_root())
    }
}

impl FromIterator<Segment> for Pattern {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        whole(text, Self::parse_start(text)?)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |segment: &Segment| match segment {
            Segment::Key(key) => spell(key),
            Segment::One => "?".to_owned(),
            Segment::Below => "*".to_owned(),
            Segment::AnyDepth => "**".to_owned(),
        };
        f.write_str(&join(self.0.iter().map(text)))
    }
}

impl<'a> Step<'a> {
    /// The step that ends a path other than the root.
    pub fn last_of(path: PathId, paths: &'a Paths) -> Self {
        paths.name(path).map_or(Self::Element, Self::Key)
    }

    /// The steps of a path, last first.
    pub fn upward_from(path: PathId, paths: &'a Paths) -> impl Iterator<Item = Self> {
        let upward = std::iter::successors(Some(path), |&path| Some(paths.parent(path)));
        upward.take_while(|&path| path != ROOT).map(|path| Self::last_of(path, paths))
    }

    /// The key, or the digits of the position.
    pub fn name(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Key(key) => Some(key.into()),
            Self::Element => None,
            Self::Position(position) => Some(position.to_string().into()),
        }
    }
}

/// A pattern that names these steps, which come last first. It is cut to a length that suits a message.
pub(crate) fn describe<'a>(mut upward: impl Iterator<Item = Step<'a>>) -> String {
    const MOST_STEPS: usize = 12;
    const LONGEST_KEY: usize = 80;
    let text = |step| match step {
        Step::Key(key) => {
            key.char_indices().nth(LONGEST_KEY).map_or_else(|| spell(key), |(cut, _)| spell(&key[..cut]) + "…")
        }
        Step::Element | Step::Position(_) => "?".to_owned(),
    };
    let mut steps: Vec<_> = upward.by_ref().take(MOST_STEPS).map(text).collect();
    steps.extend(upward.next().map(|_| "…".to_owned()));
    join(steps.into_iter().rev())
}

fn join(segments: impl Iterator<Item = String>) -> String {
    let segments: Vec<_> = segments.collect();
    if segments.is_empty() { ".".to_owned() } else { segments.join(".") }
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
        Err(bad_path(text, "put a key with a space, a comma or an operator in double quotes"))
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
            return Err(bad_path(text, "`*` must come last; `?` is any one step, and `**` any number of them"));
        }
        let is_quoted = rest.starts_with('"');
        let len = if is_quoted { quoted_len(rest) } else { rest.find(ends_key) };
        let (word, after) = rest.split_at(len.unwrap_or(rest.len()));
        segments.push(match word {
            "" => return Err(bad_path(text, "a key is missing; write the empty key as \"\"")),
            "?" | "[?]" => Segment::One,
            "*" | "[*]" => Segment::Below,
            "**" => Segment::AnyDepth,
            _ if is_quoted => {
                let key = Tape::parse_one("", word.as_bytes()).ok();
                let key = key.as_ref().and_then(|tape| tape.values().next()?.as_str());
                Segment::Key(key.ok_or_else(|| bad_path(text, "a quoted key must be a JSON string"))?.to_owned())
            }
            _ if word.contains(needs_quotes) => {
                let cause =
                    "list positions are not supported, `?` is any element, and a key with a bracket or wildcard \
                             takes double quotes";
                return Err(bad_path(&text[..text.len() - after.len()], cause));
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
    c.is_whitespace() || matches!(c, '.' | ',' | '=' | '<' | '>' | '!')
}

fn needs_quotes(c: char) -> bool {
    matches!(c, '"' | '*' | '?' | '[' | ']')
}

fn bad_path(text: &str, cause: &str) -> Error {
    Error::Usage(format!("bad path `{}`: {cause}", printable(text)))
}
