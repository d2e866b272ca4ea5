//! Takes each batch of a piece's records through the transforms to the writer.

use std::ops::Range;

use super::rejects::Rejects;
use super::wrapper::WrapperSearch;
use crate::error::{Fault, FaultKind, Position};
use crate::format::Writer;
use crate::frame::{Consumer, FieldAdder, Findings, FirstDocument, Halt, ParentValues, Place};
use crate::tally::Tally;
use crate::tape::{DenseRecords, LastKeyWins, Mark, Record, TapeBuffer, TapeRef};
use crate::transform::{Picker, Stage};

/// What reading a piece came to.
#[derive(Default)]
pub(super) struct Outcome {
    pub end: Place,
    /// The records that were written, and those that were sound, before any test or limit.
    pub records: u64,
    pub sound_records: u64,
    /// The piece has given the last record that is wanted. The fault that then stopped its reader is none.
    pub is_at_limit: bool,
    pub rejects: Rejects,
    pub halt: Option<Halt>,
    pub first: Option<FirstDocument>,
    /// What the piece holds for `--parent`, in the pass that searches for that.
    pub findings: Findings,
    /// The flag that would take the piece's first record apart, if it looks like a wrapper.
    pub better_framing: Option<String>,
    /// The bytes and lines in the piece. For input that is in memory, they are only counted when a message needs them.
    pub extent: Option<Position>,
}

/// One worker's way from a tape to the output, in order.
pub(super) struct Steps<'w> {
    pub fields: Option<FieldAdder<'w>>,
    pub transforms: Vec<Box<dyn Stage + 'w>>,
    pub picker: Option<Picker<'w>>,
    pub last_stages: Vec<Box<dyn Stage + 'w>>,
    /// For a writer that needs it.
    pub last_key_wins: Option<LastKeyWins>,
    /// Records that are not objects are set aside.
    pub objects_only: bool,
    /// How many more records the limit allows.
    pub wanted: u64,
    pub writer: Box<dyn Writer + 'w>,
    pub warnings: Tally,
    pub recovers: bool,
    /// The writer may get a record that differs from its text in the input.
    pub changes_records: bool,
}

pub(super) struct Batches<'a, 'w> {
    text: &'a [u8],
    input_name: &'a str,
    steps: &'a mut Steps<'w>,
    outcome: &'a mut Outcome,
    /// Present while a record is looked at for [`Outcome::better_framing`].
    wrapper: Option<WrapperSearch>,
    failed: Vec<Fault>,
    /// The batch's records before the transforms.
    sources: Vec<Record>,
}

impl<'w> Steps<'w> {
    /// Whether the picker gets the records as they were read.
    pub fn are_unchanged(&self) -> bool {
        self.fields.is_none() && self.transforms.is_empty()
    }

    /// Transforms and filters look at a record as a whole.
    pub fn dense_records(&self) -> DenseRecords {
        let only_writes = self.are_unchanged() && self.picker.is_none() && self.last_stages.is_empty();
        match (only_writes && self.writer.takes_fragments(), &self.last_key_wins) {
            (false, _) => DenseRecords::Whole,
            (true, None) => DenseRecords::InFragments,
            (true, Some(_)) => DenseRecords::InFragmentsUnlessKeysRepeat,
        }
    }

    /// What takes the tapes over `text`.
    pub fn batches<'a>(
        &'a mut self,
        input_name: &'a str,
        text: &'a [u8],
        outcome: &'a mut Outcome,
        is_first: bool,
    ) -> Batches<'a, 'w> {
        let wrapper = is_first.then(WrapperSearch::default);
        Batches { text, input_name, steps: self, outcome, wrapper, failed: Vec::new(), sources: Vec::new() }
    }
}

impl Consumer for Batches<'_, '_> {
    fn set_aside(&mut self, fault: Fault, line: Range<usize>) -> Result<(), Fault> {
        if !self.steps.recovers {
            return Err(fault);
        }
        self.outcome.rejects.push(fault, line);
        Ok(())
    }

    fn batch_size(&self) -> usize {
        self.steps.writer.batch_size()
    }

    fn flush(&mut self, tape: &mut TapeBuffer, parents: &mut ParentValues<'_>) -> Result<(), Fault> {
        let Self { text, steps, outcome, failed, sources, .. } = self;
        let Steps {
            fields,
            transforms,
            picker,
            last_stages,
            last_key_wins,
            objects_only,
            wanted,
            writer,
            warnings,
            recovers,
            changes_records,
        } = steps;
        if let Some(search) = &mut self.wrapper {
            outcome.better_framing = search.add(TapeRef { text, buffer: tape });
            self.wrapper.take_if(|_| tape.stays_open == 0);
        }
        tape.is_verbatim &= !*changes_records;
        if tape.stays_open > 0 {
            // The record is counted, or set aside, with its last fragment.
            let tape = TapeRef { text, buffer: tape };
            let is_wanted = !*objects_only || tape.starts_object(&tape.buffer.entries[0]);
            return if is_wanted { writer.write(tape, warnings) } else { Ok(()) };
        }
        if *recovers && (fields.is_some() || !transforms.is_empty()) {
            sources.clone_from(&tape.records);
        }
        fields.iter_mut().for_each(|fields| fields.apply((self.input_name, parents), text, tape, failed));
        transforms.iter_mut().for_each(|stage| stage.apply(text, tape, warnings, failed));
        outcome.sound_records += tape.records.len() as u64;
        picker.iter_mut().for_each(|picker| picker.apply(text, tape, transforms, &mut warnings.coverage));
        if *objects_only {
            outcome.sound_records -= keep_objects(text, tape, &mut outcome.rejects);
        }
        if let Some(&last) = usize::try_from(*wanted - 1).ok().and_then(|last| tape.records.get(last)) {
            tape.rewind(Mark { entries: last.entries().end, records: *wanted as usize, ..tape.mark() });
            failed.retain(|fault| fault.at < last.end as usize);
            outcome.rejects.drop_from(last.end);
        }
        last_stages.iter_mut().for_each(|stage| stage.apply(text, tape, warnings, failed));
        if let Some(stage) = last_key_wins.as_mut().filter(|_| !tape.is_fragment()) {
            stage.apply(text, tape, warnings, failed);
        }
        outcome.records += tape.records.len() as u64;
        *wanted -= tape.records.len() as u64;
        if let Some(fault) = failed.iter().map(|fault| fault.at).min().filter(|_| !*recovers) {
            tape.retain_records(|_, record| record.start as usize <= fault);
        }
        let written = writer.write(TapeRef { text, buffer: tape }, warnings);
        if !*recovers {
            failed.drain(..).chain(written.clone().err()).min_by_key(|fault| fault.at).map_or(Ok(()), Err)?;
        }
        for fault in failed.drain(..) {
            let record = sources[sources.partition_point(|record| record.start as usize <= fault.at).saturating_sub(1)];
            outcome.rejects.push(fault, record.start as usize..record.end as usize);
        }
        written?;
        outcome.is_at_limit = *wanted == 0;
        if outcome.is_at_limit { Err(Fault::new(FaultKind::Limit, 0, "no more records are wanted")) } else { Ok(()) }
    }
}

/// Moves the records that are not objects from `tape` to `rejects`, and gives their number.
fn keep_objects(text: &[u8], tape: &mut TapeBuffer, rejects: &mut Rejects) -> u64 {
    let before = tape.records.len();
    tape.retain_records(|buffer, record| {
        let is_object = TapeRef { text, buffer }.starts_object(&buffer.entries[record.first as usize]);
        if !is_object {
            let cause = "this record is not an object, as the table's rows are";
            rejects.push(Fault::unfit(record.start as usize, cause), record.range());
        }
        is_object
    });
    (before - tape.records.len()) as u64
}
