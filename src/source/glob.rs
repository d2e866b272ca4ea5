//! Matches a glob one name at a time, so that folders and buckets follow the same rules.
//!
//! The `glob` crate matches the names. Its own walk panics on a name that is not UTF-8, and follows links in circles.

use std::io::{self, ErrorKind};

use glob::Pattern;

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) fn no_match() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "no file matches this pattern")
}

/// What is left to match below some folder.
#[derive(Clone)]
pub(super) struct Glob<'a> {
    segments: &'a [Pattern],
    /// The segments at which a match may go on. One past the last takes everything below, as a folder does.
    places: Vec<usize>,
}

pub(super) enum Step<'a> {
    Unmatched,
    /// The name would match, but starts with `.` or `_` and the pattern does not.
    Hidden,
    Into(Glob<'a>),
}

/// Splits `text` into the folder before its first wildcard, with its last slash, and a pattern for each name after.
pub(super) fn parse(text: &str) -> io::Result<(&str, Vec<Pattern>)> {
    let plain = &text[..text.find(WILDCARDS).unwrap_or(text.len())];
    let (folder, rest) = text.split_at(plain.rfind(std::path::is_separator).map_or(0, |at| at + 1));
    let names = rest.split(std::path::is_separator).filter(|name| !matches!(*name, "" | "."));
    let only_in_folders = rest.ends_with(std::path::is_separator).then_some("*");
    let segments = names.chain(only_in_folders).map(Pattern::new).collect::<Result<_, _>>();
    let invalid = |error: glob::PatternError| format!("no such file, and as a glob it is invalid: {}", error.msg);
    Ok((folder, segments.map_err(|error| io::Error::new(ErrorKind::NotFound, invalid(error)))?))
}

impl<'a> Glob<'a> {
    /// With no segments, this matches a whole folder.
    pub fn new(segments: &'a [Pattern]) -> Self {
        Self::at(segments, vec![0])
    }

    fn at(segments: &'a [Pattern], mut places: Vec<usize>) -> Self {
        for (place, segment) in segments.iter().enumerate() {
            if is_any_depth(segment) && places.contains(&place) {
                places.push(place + 1);
            }
        }
        places.sort_unstable();
        places.dedup();
        Self { segments, places }
    }

    pub fn has_wildcards(&self) -> bool {
        !self.segments.is_empty()
    }

    fn is_matched(&self) -> bool {
        self.places.contains(&self.segments.len())
    }

    /// Goes on past one name in the folder. `is_folder` is asked only if it matters.
    pub fn step(&self, name: &str, is_folder: impl FnOnce() -> bool) -> Step<'a> {
        let hidden_by = name.chars().next().filter(|first| matches!(first, '.' | '_'));
        let (mut shown, mut hidden) = (Vec::new(), Vec::new());
        for &place in &self.places {
            let (next, first) = match self.segments.get(place) {
                Some(segment) if !is_any_depth(segment) && !segment.matches(name) => continue,
                Some(segment) if !is_any_depth(segment) => (place + 1, segment.as_str().chars().next()),
                _ => (place, None),
            };
            if hidden_by.is_none() || hidden_by == first { &mut shown } else { &mut hidden }.push(next);
        }
        let (shown, hidden) = (Self::at(self.segments, shown), Self::at(self.segments, hidden));
        if shown.is_matched() {
            return Step::Into(shown);
        }
        let goes_deeper = !(shown.places.is_empty() && hidden.places.is_empty()) && is_folder();
        if goes_deeper && !shown.places.is_empty() {
            Step::Into(shown)
        } else if goes_deeper || hidden.is_matched() {
            Step::Hidden
        } else {
            Step::Unmatched
        }
    }
}

fn is_any_depth(segment: &Pattern) -> bool {
    segment.as_str() == "**"
}
