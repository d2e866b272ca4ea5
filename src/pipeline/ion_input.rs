//! A worker's pass over a window of Ion chunks, whose tapes take the same way as those of JSON.

use super::Verify;
use super::batches::Outcome;
use super::worker::Worker;
use crate::error::Result;
use crate::format::ion::{Chunk, Failure, Tapes, Tools};
use crate::frame::{Consumer, Halt, ParentValues};

/// The bytes at the start of each chunk whose records a writer cross-checks by default.
const SAMPLE: usize = 256;

/// How far a window has been read. Keys can make its output any number of times larger than its Ion, so it is read and
/// written in rounds of a bounded size. One is the rule.
pub(super) struct Rounds<'c> {
    chunks: &'c [Chunk<'c>],
    /// Those of the first of `chunks`, if it has been begun.
    tapes: Option<Tapes<'c>>,
    has_begun: bool,
    /// The bytes of JSON that end a round.
    size: usize,
}

/// What a round came to in each chunk, and whether the file was sound that far.
pub(super) type Round<'c> = (Vec<(&'c Chunk<'c>, Outcome)>, Result<()>);

impl<'c> Rounds<'c> {
    /// `window` is the bytes of JSON in a window.
    pub fn new(chunks: &'c [Chunk<'c>], window: usize) -> Self {
        Self { chunks, tapes: None, has_begun: false, size: 4 * window }
    }

    pub fn have_begun(&self) -> bool {
        self.has_begun
    }

    pub fn are_done(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Reads the next round into the worker's writer, but no more than `wanted` records.
    pub fn read(&mut self, worker: &mut Worker<'_>, wanted: u64) -> Round<'c> {
        worker.begin(wanted);
        self.has_begun = true;
        let (mut outcomes, mut room, mut sound) = (Vec::<(_, Outcome)>::new(), self.size, Ok(()));
        while let Some(chunk) = self.chunks.first()
            && (room > 0 && sound.is_ok() && worker.steps.wanted > 0)
            && outcomes.last().is_none_or(|(_, last)| last.halt.is_none())
        {
            let mut outcome = Outcome::default();
            sound = self.read_chunk(chunk, worker, &mut room, &mut outcome);
            outcomes.push((chunk, outcome));
        }
        worker.steps.writer.seal();
        (outcomes, sound)
    }

    fn read_chunk(
        &mut self,
        chunk: &'c Chunk<'c>,
        Worker { options, decoder, tape, steps, .. }: &mut Worker<'_>,
        room: &mut usize,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (mut is_first, are_unchanged) = (self.tapes.is_none(), steps.are_unchanged());
        let tapes = match &mut self.tapes {
            Some(tapes) => tapes,
            none => none.insert(Tapes::new(chunk)?),
        };
        while *room > 0 && outcome.halt.is_none() && steps.wanted > 0 {
            let picker = steps.picker.as_mut().filter(|_| are_unchanged);
            match tapes.next(Tools { decoder, tape, picker, coverage: &mut steps.warnings.coverage }) {
                Ok(Some(size)) => *room = room.saturating_sub(size),
                Ok(None) => {
                    (self.chunks, self.tapes) = (&self.chunks[1..], None);
                    break;
                }
                Err(Failure::File(error)) => return Err(error),
                Err(Failure::Record(fault)) => {
                    outcome.halt = Some(Halt::Fatal(fault));
                    break;
                }
            }
            let Some(start) = tape.records.first().map(|first| first.start as usize) else { continue };
            match options.verify {
                Verify::Full => tape.samples.push(start..usize::MAX),
                Verify::Sample if std::mem::take(&mut is_first) => tape.samples.push(start..start + SAMPLE),
                _ => {}
            }
            let flushed =
                steps.batches(&chunk.name, chunk.bytes(), outcome, false).flush(tape, &mut ParentValues::default());
            outcome.halt = flushed.err().filter(|_| !outcome.is_at_limit).map(Halt::Fatal);
            tape.clear();
        }
        Ok(())
    }
}
