//! Finds the last place in a window where one worker can stop and the next can start.
//!
//! Every boundary is exact if the text before it is valid. If it is not, the worker before the boundary finds the fault.

use super::framing::Framing;
use crate::error::Result;
use crate::index::scalar::{Class, Strings};
use crate::index::{Indexer, SECTION, Summary};
use crate::tape::{is_space, skip_space};

/// How far back, and at how many line ends, a top-level boundary is looked for before the window is summarised.
const LINE_SEARCH: (usize, usize) = (256 * 1024, 64);

/// What a worker can tell about its window without knowing what came before.
pub(crate) enum Prescan {
    /// The last top-level boundary, if the input is read by lines or has one at a late line end.
    Line(Option<usize>),
    /// Summaries of all from `start` on, which is known not to be escaped.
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

    /// Scans on to `end`, and gives the last top-level boundary and the last comma boundary no deeper than `deepest`.
    fn advance(&mut self, text: &[u8], end: usize, deepest: usize) -> (Option<usize>, Option<Boundary>) {
        let (mut top, mut comma) = (None, None);
        for (at, &byte) in (self.at + 1..).zip(&text[self.at..end]) {
            let class = self.strings.step(byte);
            if self.strings.inside {
                continue;
            }
            self.depth += i64::from(matches!(byte, b'{' | b'[')) - i64::from(matches!(byte, b'}' | b']'));
            if self.depth <= 0 && (class == Class::Quote || matches!(byte, b'}' | b']') || is_space(byte)) {
                top = Some(at);
            } else if byte == b',' && (1..=deepest as i64).contains(&self.depth) {
                comma = Some(Boundary { at, depth: self.depth as usize });
            }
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
        let reaching = |depth: usize| sections.iter().rev().filter(move |section| section.2 <= depth as i64).copied();
        let top = reaching(0).find_map(|(mut scan, end, _)| scan.advance(text, end, 0).0);
        let after = top.unwrap_or(0);
        let deepest = framing.cut_depth((top.is_some() || first_depth == 0).then(|| &text[after..]));
        let comma = reaching(deepest)
            .take_while(|&(_, end, _)| deepest > 0 && end > after)
            .find_map(|(mut scan, end, _)| scan.advance(text, end, deepest).1);
        comma.filter(|comma| comma.at > after).or(top.map(|at| Boundary { at, depth: 0 }))
    }
}
