//! The reference for stage one: a byte at a time, and the definition of right.

use super::{Indexer, SECTION, Summary, Words};
use crate::error::Result;

/// What one byte is to stage one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Quote,
    Escape,
    Structural,
    Other,
}

/// Where a scan stands among strings and escapes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Strings {
    pub inside: bool,
    pub escaped: bool,
}

impl Strings {
    #[inline]
    pub fn step(&mut self, byte: u8) -> Class {
        let escaped = std::mem::take(&mut self.escaped);
        match byte {
            b'\\' if !escaped => {
                self.escaped = true;
                Class::Escape
            }
            b'"' if !escaped => {
                self.inside = !self.inside;
                Class::Quote
            }
            b'{' | b'}' | b'[' | b']' | b':' | b',' if !self.inside => Class::Structural,
            _ => Class::Other,
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Scalar {
    strings: Strings,
    /// The continuation bytes still owed, and the range of the next one.
    owed: u8,
    next: (u8, u8),
}

impl Scalar {
    /// Classifies the next byte, or gives `None` if it is bad.
    #[inline]
    pub fn step(&mut self, byte: u8) -> Option<Class> {
        if self.owed > 0 {
            if !(self.next.0..=self.next.1).contains(&byte) {
                return None;
            }
            (self.owed, self.next) = (self.owed - 1, (0x80, 0xBF));
        } else if byte >= 0x80 {
            (self.owed, self.next) = match byte {
                0x80..=0xBF => return None,
                0xC2..=0xDF => (1, (0x80, 0xBF)),
                0xE0 => (2, (0xA0, 0xBF)),
                0xED => (2, (0x80, 0x9F)),
                0xE1..=0xEF => (2, (0x80, 0xBF)),
                0xF0 => (3, (0x90, 0xBF)),
                0xF1..=0xF3 => (3, (0x80, 0xBF)),
                0xF4 => (3, (0x80, 0x8F)),
                // No byte can follow 0xC0, 0xC1 or 0xF5 and up.
                _ => (1, (0xFF, 0x00)),
            };
        } else if byte < 0x20 && self.strings.inside {
            return None;
        }
        Some(self.strings.step(byte))
    }
}

impl Indexer for Scalar {
    fn reset(&mut self) {
        *self = Self::default();
    }

    fn index(&mut self, rest: &[u8], out: Words<'_>) -> Result<Option<usize>> {
        for (word, block) in rest.chunks(64).take(out.quotes.len()).enumerate() {
            (out.quotes[word], out.escapes[word], out.structurals[word]) = (0, 0, 0);
            for (bit, &byte) in block.iter().enumerate() {
                match self.step(byte) {
                    Some(Class::Quote) => out.quotes[word] |= 1 << bit,
                    Some(Class::Escape) => out.escapes[word] |= 1 << bit,
                    Some(Class::Structural) => out.structurals[word] |= 1 << bit,
                    Some(Class::Other) => {}
                    None => return Ok(Some(word * 64 + bit)),
                }
            }
        }
        Ok(None)
    }

    fn summarize(&mut self, text: &[u8], out: &mut Vec<Summary>) -> Result<()> {
        let mut strings = Strings::default();
        for section in text.chunks(SECTION) {
            let mut summary = Summary::default();
            strings.inside = false;
            for &byte in section {
                strings.step(byte);
                // A bracket inside a string here is outside one if the section starts the other way.
                let depth = &mut summary.depth[usize::from(strings.inside)];
                depth.change += i32::from(matches!(byte, b'{' | b'[')) - i32::from(matches!(byte, b'}' | b']'));
                depth.least = depth.least.min(depth.change);
            }
            out.push(Summary { odd_quotes: strings.inside, ..summary });
        }
        Ok(())
    }
}
