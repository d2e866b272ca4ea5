//! What the pipeline asks of a transform.

use crate::error::Fault;
use crate::key_path::Step;
use crate::tally::Tally;
use crate::tape::{LastKeyWins, PathId, Paths, TapeBuffer};

/// One worker's copy of a transform, such as Jolt, the flattener or the hints.
pub(crate) trait Stage {
    /// Starts on a window, or on the same one again.
    fn begin_window(&mut self) {}

    /// The warnings about this window have been thrown away, as it is about to be read again.
    fn discard_window(&mut self) {}

    /// Changes the records of a batch, whose input is `text`. Each keeps its `start` and `end`. One that fails is left
    /// out, with a fault at its `start` in `failed`.
    fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, warnings: &mut Tally, failed: &mut Vec<Fault>);

    /// The steps that it joined into this path of the latest batch, and their separator, if it keeps them.
    fn origin<'p>(&self, _path: PathId, _paths: &'p Paths) -> Option<(Vec<Step<'p>>, &str)> {
        None
    }
}

impl Stage for LastKeyWins {
    fn apply(&mut self, _: &[u8], tape: &mut TapeBuffer, warnings: &mut Tally, _: &mut Vec<Fault>) {
        warnings.add(Tally::REPEATED_KEYS, self.resolve(tape));
    }
}

/// Leaves out the records at whose starts these faults are. Both are in input order.
pub(super) fn drop_failed(tape: &mut TapeBuffer, faults: &[Fault]) {
    if !faults.is_empty() {
        let mut faults = faults.iter().peekable();
        tape.retain_records(|_, record| faults.next_if(|fault| fault.at == record.start as usize).is_none());
    }
}
