//! Keys with stars.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use super::{Parsed, java_len, java_order, refuse};

/// What a dot does not match in Java's regular expressions.
pub(crate) const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Debug, Clone)]
pub(crate) struct StarPattern {
    pub text: String,
    /// What stands before, between and after the stars.
    parts: Vec<String>,
}

impl StarPattern {
    /// `text` has at least one star.
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), parts: text.split('*').map(str::to_owned).collect() }
    }

    /// As [`Self::new`], for the operations that refuse `**`.
    pub fn parse(text: &str) -> Parsed<Self> {
        if text == "**" { refuse("`**` is not a pattern; `*` matches every key") } else { Ok(Self::new(text)) }
    }

    /// Whether this is `*` alone.
    #[inline]
    pub fn is_any(&self) -> bool {
        self.text.len() == 1
    }

    /// The order in which patterns are tried: by more stars, up to three, then the longer, then by text.
    pub fn priority(&self, other: &Self) -> Ordering {
        let rank = |pattern: &Self| Reverse((pattern.parts.len().min(4), java_len(pattern.text.as_bytes())));
        rank(self).cmp(&rank(other)).then_with(|| java_order(self.text.as_bytes(), other.text.as_bytes()))
    }

    #[inline]
    pub fn matches(&self, key: &str) -> bool {
        self.is_any() || self.each_star(key, |_| {}).is_some()
    }

    /// What the star with this number, from 1, takes of a key that matches.
    pub fn capture(&self, key: &str, star: usize) -> Option<Range<usize>> {
        let (mut count, mut found) = (0, None);
        self.each_star(key, |taken| {
            count += 1;
            found = found.take().or((count == star).then_some(taken));
        })?;
        found.filter(|_| !self.is_any())
    }

    /// Each star takes at least one character, and as few as it can.
    fn each_star(&self, key: &str, mut take: impl FnMut(Range<usize>)) -> Option<()> {
        let [prefix, between @ .., suffix] = &self.parts[..] else { return None };
        let end = prefix.len() + key.strip_prefix(prefix.as_str())?.strip_suffix(suffix.as_str())?.len();
        let mut star = |taken: Range<usize>| {
            let crosses_a_line = || key[taken.clone()].contains(LINE_ENDS);
            (!taken.is_empty() && (between.len() < 2 || !crosses_a_line())).then(|| take(taken))
        };
        let mut at = prefix.len();
        for part in between {
            let from = at + key[at..end].chars().next()?.len_utf8();
            let found = from + key[from..end].find(part.as_str())?;
            star(at..found)?;
            at = found + part.len();
        }
        star(at..end)
    }
}
