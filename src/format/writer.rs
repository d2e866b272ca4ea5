//! What the pipeline asks of an output format.

use crate::error::{Fault, Result};
use crate::tally::Tally;
use crate::tape::{BATCH, TapeRef};

/// One worker's share of an output format. State that spans windows lives behind a lock that the workers share.
///
/// For each window the pipeline calls `write` any number of times, then each later step once, in the order
/// below. What a window gives must depend on its records alone, never on which windows this worker saw before.
pub(crate) trait Writer {
    /// Takes the window's next records. Runs in parallel.
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault>;

    /// The bytes of JSON that `write` should get at a time.
    fn batch_size(&self) -> usize {
        BATCH
    }

    /// Whether it can hold only one value for a key. It then gets tapes on which the last has won.
    fn needs_unique_keys(&self) -> bool {
        false
    }

    /// Whether `write` can take a record over several tapes: see `TapeBuffer::is_fragment`.
    fn takes_fragments(&self) -> bool {
        false
    }

    /// Forgets all that `write` took for this window, which is about to be read again.
    fn discard(&mut self);

    /// The window has no more records. Runs in parallel, and may be followed by `discard`.
    fn seal(&mut self) {}

    /// Asked in input order, before `arrange`. True has the window read again, so that `write` can refuse the record
    /// that does not go with those of earlier windows.
    fn clashes_with_earlier_windows(&mut self) -> bool {
        false
    }

    /// Runs for one window at a time, in input order, so it must be cheap. Even empty input has a `last` window.
    fn arrange(&mut self, _last: bool) -> Result<()> {
        Ok(())
    }

    /// Heavy work on what `arrange` decided, such as compression. Runs in parallel.
    fn pack(&mut self) -> Result<()> {
        Ok(())
    }

    /// Writes to the destination, or places bytes in it. Runs for one window at a time, in input order.
    fn commit(&mut self, last: bool) -> Result<()>;

    /// Whether a window that fails the run still gets `arrange`, `pack` and `commit`, for what precedes its fault.
    fn takes_records_before_a_fault(&self) -> bool {
        false
    }

    /// Asked after each `commit`: true ends the run early, without an error.
    fn has_had_enough(&self) -> bool {
        false
    }

    /// Fills in what `commit` has placed. Runs in parallel. After the last window it may use all the job's `threads`.
    fn fill(&mut self, _threads: usize) -> Result<()> {
        Ok(())
    }
}
