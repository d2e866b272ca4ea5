//! Takes each batch of a piece's records through the transforms to the writer.

use std::ops::Range;

use super::advice;
use super::rejects::Rejects;
use crate::error::{Fault, Position};
use crate::frame::{Consumer, FieldAdder, Findings, FirstDocument, Halt, ParentValues, Place};
use crate::output::Writer;
use crate::tally::Tally;
use crate::tape::{Record, TapeBuffer, TapeRef};
use crate::transform::Stage;

/// What reading a piece came to.
#[derive(Default)]
pub(super) struct Outcome {
    pub end: Place,
    pub records: u64,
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

pub(super) struct Batches<'a, 'w> {
    pub text: &'a [u8],
    pub input_name: &'a str,
    pub fields: Option<&'a mut FieldAdder<'w>>,
    pub stages: &'a mut [Box<dyn Stage + 'w>],
    pub writer: &'a mut (dyn Writer + 'w),
    pub warnings: &'a mut Tally,
    pub outcome: &'a mut Outcome,
    pub recovers: bool,
    /// Records that are not objects are set aside.
    pub objects_only: bool,
    /// The next record is to be looked at for [`Outcome::better_framing`].
    pub is_first: bool,
    pub failed: Vec<Fault>,
    /// The batch's records before the transforms.
    pub sources: Vec<Record>,
}

impl Consumer for Batches<'_, '_> {
    fn set_aside(&mut self, fault: Fault, line: Range<usize>) -> Result<(), Fault> {
        if !self.recovers {
            return Err(fault);
        }
        self.outcome.rejects.push(fault, line);
        Ok(())
    }

    fn flush(&mut self, tape: &mut TapeBuffer, parents: &mut ParentValues<'_>) -> Result<(), Fault> {
        let Self { text, fields, stages, writer, warnings, outcome, failed, sources, .. } = self;
        if std::mem::take(&mut self.is_first) {
            outcome.better_framing = advice::better_framing(TapeRef { text, buffer: tape });
        }
        if self.recovers && (fields.is_some() || !stages.is_empty()) {
            sources.clone_from(&tape.records);
        }
        if let Some(fields) = fields {
            fields.apply((self.input_name, parents), text, tape, failed);
        }
        for stage in stages.iter_mut() {
            stage.apply(text, tape, warnings, failed);
        }
        if self.objects_only {
            keep_objects(text, tape, &mut outcome.rejects);
        }
        outcome.records += tape.records.len() as u64;
        let written = writer.write(TapeRef { text, buffer: tape }, warnings);
        if !self.recovers {
            return failed.drain(..).chain(written.err()).min_by_key(|fault| fault.at).map_or(Ok(()), Err);
        }
        for fault in failed.drain(..) {
            let record = sources[sources.partition_point(|record| record.start as usize <= fault.at).saturating_sub(1)];
            outcome.rejects.push(fault, record.start as usize..record.end as usize);
        }
        written
    }
}

/// Moves the records that are not objects from `tape` to `rejects`.
fn keep_objects(text: &[u8], tape: &mut TapeBuffer, rejects: &mut Rejects) {
    tape.retain_records(|buffer, record| {
        let is_object = TapeRef { text, buffer }.starts_object(&buffer.entries[record.first as usize]);
        if !is_object {
            let cause = "this record is not an object, as the table's rows are";
            rejects.push(Fault::unfit(record.start as usize, cause), record.range());
        }
        is_object
    });
}
