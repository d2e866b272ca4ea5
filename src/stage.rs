//! What the pipeline asks of a step between the tape and the writer, and how any step reports a warning.

use std::collections::BTreeMap;

use crate::error::Fault;
use crate::key_path::Coverage;
use crate::tape::{LastKeyWins, TapeBuffer};

/// One worker's copy of a transform: Jolt, the flattener or the hints.
pub(crate) trait Stage {
    /// Starts on a window, or on the same one again.
    fn begin_window(&mut self) {}

    /// The warnings about this window have been thrown away, as it is about to be read again.
    fn discard_window(&mut self) {}

    /// Changes `tape` in place, or fills a tape of its own over the same `text`, and gives whichever holds the result.
    /// Each record keeps its `start` and `end`. One that fails is left out, with a fault at its `start` in `failed`.
    fn apply<'a>(
        &'a mut self,
        text: &[u8],
        tape: &'a mut TapeBuffer,
        warnings: &mut Tally,
        failed: &mut Vec<Fault>,
    ) -> &'a mut TapeBuffer;
}

impl Stage for LastKeyWins {
    fn apply<'a>(
        &'a mut self,
        _: &[u8],
        tape: &'a mut TapeBuffer,
        warnings: &mut Tally,
        _: &mut Vec<Fault>,
    ) -> &'a mut TapeBuffer {
        warnings.add(Tally::REPEATED_KEYS, self.resolve(tape));
        tape
    }
}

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
