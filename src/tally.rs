//! How any part of a job reports a warning.

use std::collections::BTreeMap;

use crate::key_path::Coverage;

/// Counts of things worth a warning, by message. Each is printed as `message: count`.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    counts: BTreeMap<String, u64>,
    /// Which of the user's paths have matched.
    pub coverage: Coverage,
}

impl Tally {
    /// Messages may name paths, and paths may be ids.
    const MOST_MESSAGES: usize = 100;

    /// For formats and transforms that keep one value for a key.
    pub const REPEATED_KEYS: &str = "repeated keys, of which the last value was kept";

    /// For `--replace-invalid`.
    pub const REPLACED: &str = "invalid characters that were replaced by U+FFFD";

    pub fn add(&mut self, message: &str, count: u64) {
        if let Some(total) = self.counts.get_mut(message) {
            *total += count;
        } else if count > 0 {
            let message = if self.counts.len() < Self::MOST_MESSAGES { message } else { "warnings of further kinds" };
            *self.counts.entry(message.to_owned()).or_default() += count;
        }
    }

    /// Moves all of `other`'s counts here.
    pub fn absorb(&mut self, other: &mut Self) {
        for (message, count) in std::mem::take(&mut other.counts) {
            self.add(&message, count);
        }
        self.coverage.absorb(&mut other.coverage);
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let counts =
            self.counts.iter().map(|(message, count)| format!("{}: {count}", crate::error::printable(message)));
        self.coverage.warnings().chain(counts)
    }
}
