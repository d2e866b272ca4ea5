//! Reads glue and leaves a token at a time. The walker turns to it for what it has not seen before.
//!
//! Like the walker it says only yes or no.

use std::ops::Range;

use super::entry::Tag;
use super::grammar::{self, Container, Next, skip_space};
use super::leaf::{self, StringSearch};
use super::paths::{PathId, Paths, ROOT};
use super::rules::Rules;
use super::scanner::Scanner;
use super::transitions::OUTSIDE;
use super::{number, unescape};
use crate::append::Appender;

pub(super) struct Tokenizer<'a> {
    pub text: &'a [u8],
    pub at: usize,
    pub rules: &'a Rules,
    pub scanner: &'a mut Scanner,
    /// Is set at the first white space outside a string.
    pub has_met_loose_text: &'a mut bool,
}

impl Tokenizer<'_> {
    /// Reads the glue after a leaf at `last`. Gives how many containers stay open, and the next leaf's path. Either path
    /// is [`OUTSIDE`] at a record's edge.
    #[inline(always)]
    pub fn glue(&mut self, mut last: PathId, paths: &mut Paths) -> Option<(usize, PathId)> {
        let (mut kept, mut path) = (0, ROOT);
        while last != OUTSIDE {
            if last == ROOT {
                return Some((0, OUTSIDE));
            }
            let container = if paths.is_member(last) { Container::Object } else { Container::List };
            match container.next(self.text, self.at).ok()? {
                Next::Closer(at) => {
                    self.pass_punctuation(at + 1);
                    last = paths.parent(last);
                }
                Next::Item(at) => {
                    (kept, path) = (paths.depth(last), self.item(at, container, paths.parent(last), paths)?);
                    break;
                }
            }
        }
        while let Some(container) = Container::opened_by(*self.text.get(self.at)?) {
            (paths.depth(path) < self.rules.max_depth).then_some(())?;
            let Next::Item(at) = container.first(self.text, self.at + 1) else { break };
            path = self.item(at, container, path, paths)?;
        }
        Some((kept, path))
    }

    /// Goes to the value of the member or element that starts at `at`, and gives its path.
    #[inline(always)]
    fn item(&mut self, at: usize, container: Container, parent: PathId, paths: &mut Paths) -> Option<PathId> {
        if container == Container::List {
            self.pass_punctuation(skip_space(self.text, at));
            return Some(paths.element(parent));
        }
        self.pass_punctuation(grammar::key_start(self.text, at).ok()?);
        let (tag, key) = self.string()?;
        self.pass_punctuation(grammar::value_start(self.text, self.at).ok()?);
        match tag {
            Tag::String => paths.plain_member(parent, &self.text[key]),
            _ => escaped_member(self.text, key, parent, paths),
        }
    }

    /// Goes past one character and any white space around it, which end at `end`.
    #[inline(always)]
    fn pass_punctuation(&mut self, end: usize) {
        *self.has_met_loose_text |= end != self.at + 1;
        self.at = end;
    }

    /// Reads a leaf, and gives its tag and its entry's range.
    #[inline(always)]
    pub fn leaf(&mut self) -> Option<(Tag, Range<usize>)> {
        let (start, rest) = (self.at, self.text.get(self.at..)?);
        if rest.first() == Some(&b'"') {
            return self.string();
        }
        let view = self.scanner.view(self.text, start)?;
        let literal = leaf::literal(view.spot(start - view.origin)?.bytes(0));
        let usual = if literal.is_some() { literal } else { number::scan(rest) };
        let (tag, len) = if usual.is_some() { usual } else { self.rare_leaf(rest) }?;
        self.at += len;
        Some((tag, start..self.at))
    }

    #[cold]
    fn rare_leaf(&mut self, text: &[u8]) -> Option<(Tag, usize)> {
        if let Some(container) = Container::opened_by(*text.first()?) {
            let Next::Closer(at) = container.first(text, 1) else { return None };
            *self.has_met_loose_text |= at > 1;
            return Some((if container == Container::Object { Tag::EmptyObject } else { Tag::EmptyList }, at + 1));
        }
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| text.starts_with(word.as_bytes()))?;
        self.rules.allow_nan.then_some((Tag::Scientific, word.len()))
    }

    /// Reads the string whose opening quote is here.
    #[inline(always)]
    fn string(&mut self) -> Option<(Tag, Range<usize>)> {
        let (start, mut is_escaped) = (self.at + 1, false);
        loop {
            let view = self.scanner.view(self.text, self.at)?;
            let StringSearch { at, is_found, tag } = leaf::string_end(view, self.at - view.origin);
            (self.at, is_escaped) = (view.origin + at, is_escaped || tag == Tag::Escaped);
            if is_found {
                let end = self.at;
                self.at += 1;
                let is_sound = end < view.sound_until.min(self.text.len());
                return is_sound.then_some((if is_escaped { Tag::Escaped } else { Tag::String }, start..end));
            }
            (self.at - start <= self.rules.surely_too_large()).then_some(())?;
        }
    }
}

#[cold]
fn escaped_member(text: &[u8], key: Range<usize>, object: PathId, paths: &mut Paths) -> Option<PathId> {
    let mut name = Vec::new();
    unescape::append(text, key.clone(), &mut Appender::new(&mut name));
    Some(paths.spelled_member(object, &text[key], str::from_utf8(&name).ok()?))
}
