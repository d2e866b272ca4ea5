//! Finds the last place in a window where one worker can stop and the next can start.
//!
//! Every boundary is exact if the text before it is valid. If it is not, the worker before the boundary finds the fault.

use super::framing::Framing;
use super::separators::RECORD_SEPARATOR;
use crate::error::Result;
use crate::index::scalar::Strings;
use crate::index::{Indexer, SECTION, Summary};
use crate::tape::{is_space, skip_space};

/// In how many bytes, and at how many newlines, a boundary is looked for before the whole window is summarised instead.
const LINE_SEARCH: (usize, usize) = (256 * 1024, 64);

/// The number of sections at the end of a window in which a shallow boundary is preferred to the last one.
const NEAR_THE_END: usize = 8;

/// What a worker can tell about its window without knowing what came before.
pub(crate) enum Prescan {
    /// The last top-level boundary, if the input is read by lines or a newline near the end is known to be one.
    Line(Option<usize>),
    /// Summaries of the text from `start` on, which is the first byte that no backslash before the window can escape.
    Depths { start: usize, summaries: Vec<Summary> },
}

impl Prescan {
    pub fn of(window: &[u8], by_lines: bool, indexer: &mut dyn Indexer) -> Result<Self> {
        if by_lines {
            return Ok(Self::Line(memchr::memrchr(b'\n', window).map(|at| at + 1)));
        }
        if let Some(boundary) = line_boundary(window) {
            return Ok(Self::Line(Some(boundary)));
        }
        let start = window.iter().position(|&byte| byte != b'\\').map_or(window.len(), |at| at + 1);
        let mut summaries = Vec::new();
        indexer.summarize(&window[start..], &mut summaries)?;
        Ok(Self::Depths { start, summaries })
    }
}

/// No string holds a raw newline, and inside a container two values never meet without a comma or colon between.
/// So a newline between the end of one value and the start of another is at the top level.
fn line_boundary(window: &[u8]) -> Option<usize> {
    let from = window.len().saturating_sub(LINE_SEARCH.0);
    let recent = &window[from..];
    let is_boundary = |&at: &usize| {
        let before = recent[..at].iter().rfind(|&&byte| !is_space(byte));
        let after = recent.get(skip_space(recent, at));
        before.is_some_and(|byte| !b"[{,:".contains(byte)) && after.is_some_and(|byte| !b"]},:".contains(byte))
    };
    memchr::memrchr_iter(b'\n', recent).take(LINE_SEARCH.1).find(is_boundary).map(|at| from + at + 1)
}

/// The state of a scan at some offset.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Scan {
    pub at: usize,
    strings: Strings,
    depth: i64,
}

/// An offset to cut at, and the nesting depth there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Boundary {
    pub at: usize,
    pub depth: usize,
}

impl Scan {
    /// The state at a top-level boundary.
    pub fn at(at: usize) -> Self {
        Self { at, ..Self::default() }
    }

    /// Scans on to `end`, and gives the last top-level boundary and the last one after a comma no deeper than `deepest`.
    ///
    /// A top-level boundary is at the start of a line or of a value. The end of a value would not do, as the comma that
    /// may follow it is only allowed there.
    fn advance(&mut self, text: &[u8], end: usize, deepest: usize) -> (Option<usize>, Option<Boundary>) {
        let (mut top, mut comma) = (None, None);
        for (at, &byte) in (self.at..).zip(&text[self.at..end]) {
            let is_in_string = self.strings.inside;
            self.strings.step(byte);
            if is_in_string {
                continue;
            }
            if self.depth <= 0 {
                let starts_word = || is_space(text[at - 1]) && !is_space(byte) && byte != b',';
                if byte == b'\n' {
                    top = Some(at + 1);
                } else if at > 0 && (matches!(byte, b'{' | b'[' | b'"' | RECORD_SEPARATOR) || starts_word()) {
                    top = Some(at);
                }
            } else if byte == b',' && self.depth <= deepest as i64 {
                comma = Some(Boundary { at: at + 1, depth: self.depth as usize });
            }
            self.depth += i64::from(matches!(byte, b'{' | b'[')) - i64::from(matches!(byte, b'}' | b']'));
        }
        self.at = end;
        (top, comma)
    }

    /// Scans to the end of `text`, whose bytes from `start` on are summarised, and gives its last boundary.
    /// `text` begins at a boundary of depth `first_depth`.
    pub fn last_boundary(
        &mut self,
        text: &[u8],
        first_depth: usize,
        (start, summaries): (usize, &[Summary]),
        framing: &Framing,
    ) -> Option<Boundary> {
        // For each section: the state at its start, its end, and the least depth in it.
        let mut sections = vec![(*self, start, 0)];
        self.advance(text, start, 0);
        for (section, summary) in text[start..].chunks(SECTION).zip(summaries) {
            let depth = summary.depth[usize::from(self.strings.inside)];
            sections.push((*self, self.at + section.len(), self.depth + i64::from(depth.least)));
            let backslashes = section.iter().rev().take_while(|&&byte| byte == b'\\').count();
            let escaped = (backslashes % 2 == 1) ^ (backslashes == section.len() && self.strings.escaped);
            let strings = Strings { inside: self.strings.inside ^ summary.odd_quotes, escaped };
            *self = Self { at: self.at + section.len(), strings, depth: self.depth + i64::from(depth.change) };
        }
        let top = (sections.iter().rev())
            .filter(|&&(.., least)| least <= 0)
            .find_map(|&(mut scan, end, _)| scan.advance(text, end, 0).0);
        let after = top.unwrap_or(0);
        let deepest = framing.depth((top.is_some() || first_depth == 0).then(|| &text[after..]));
        let last_comma = |deepest: usize, most_sections: usize| {
            (sections.iter().rev().take(most_sections))
                .take_while(|&&(_, end, _)| deepest > 0 && end > after)
                .filter(|&&(.., least)| least <= deepest as i64)
                .find_map(|&(mut scan, end, _)| scan.advance(text, end, deepest).1)
                .filter(|comma| comma.at > after)
        };
        // The next worker guesses that it starts on the way to the records. Under `?`, much of the text lies beside
        // that way, and a shallow comma is likelier to be on it.
        let shallower = if framing.nesting().path.first_wildcard().is_some() { 1..deepest } else { 0..0 };
        let comma = shallower.into_iter().find_map(|depth| last_comma(depth, NEAR_THE_END));
        comma.or_else(|| last_comma(deepest, usize::MAX)).or(top.map(|at| Boundary { at, depth: 0 }))
    }
}
