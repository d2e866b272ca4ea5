//! Takes each batch of a piece's records through the transforms to the writer.

use std::ops::Range;

use super::envelope::FirstDocument;
use super::framing::Place;
use super::reader::{Consumer, Halt};
use super::rejects::Rejects;
use crate::error::{Fault, Position};
use crate::key_path::KeyPath;
use crate::output::{Followed, Writer};
use crate::stage::{Stage, Tally};
use crate::tape::{Attempt, Record, Tag, TapeBuffer, TapeRef, Value};

/// What reading a piece came to.
#[derive(Default)]
pub(super) struct Outcome {
    pub end: Place,
    pub records: u64,
    pub rejects: Rejects,
    pub halt: Option<Halt>,
    pub first: Option<FirstDocument>,
    /// The path of an array that is most of the input's first record.
    pub likely_records: Option<KeyPath>,
    /// The piece's lines. Those of resident input are only counted when they are needed.
    pub extent: Option<Position>,
}

pub(super) struct Batches<'a, 'w> {
    pub text: &'a [u8],
    pub stages: &'a mut [Box<dyn Stage + 'w>],
    pub writer: &'a mut (dyn Writer + 'w),
    pub warnings: &'a mut Tally,
    pub outcome: &'a mut Outcome,
    pub recovers: bool,
    /// Records that are not objects are set aside.
    pub objects_only: bool,
    /// The next record is to be looked at for an array that fills it.
    pub is_first: bool,
    pub failed: Vec<Fault>,
    /// The batch's records before the transforms.
    pub sources: Vec<Record>,
}

impl Consumer for Batches<'_, '_> {
    fn follow(&mut self, attempt: &mut Attempt<'_>) -> Result<Followed, Fault> {
        if self.stages.is_empty() && !self.objects_only {
            self.writer.follow(attempt)
        } else {
            Ok(Followed::Not(attempt.within.start))
        }
    }

    fn set_aside(&mut self, fault: Fault, line: Range<usize>) -> Result<(), Fault> {
        if !self.recovers {
            return Err(fault);
        }
        self.outcome.rejects.push(fault, line);
        Ok(())
    }

    fn flush(&mut self, tape: &mut TapeBuffer, is_followed: bool) -> Result<(), Fault> {
        let Self { text, stages, writer, warnings, outcome, failed, sources, .. } = self;
        if std::mem::take(&mut self.is_first) {
            outcome.likely_records = TapeRef { text, buffer: tape }.values().next().and_then(dominant_array);
        }
        if is_followed {
            outcome.records += tape.records.len() as u64;
            writer.keep_followed(warnings);
            return Ok(());
        }
        if self.recovers && !stages.is_empty() {
            sources.clone_from(&tape.records);
        }
        let mut tape = tape;
        for stage in stages.iter_mut() {
            tape = stage.apply(text, tape, warnings, failed);
        }
        if self.objects_only {
            keep_objects(tape, &mut outcome.rejects);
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
fn keep_objects(tape: &mut TapeBuffer, rejects: &mut Rejects) {
    let TapeBuffer { entries, records, .. } = tape;
    let mut kept = 0;
    records.retain_mut(|record| {
        let (first, text) = (record.entry as usize, record.start as usize..record.end as usize);
        if entries[first].tag != Tag::Object {
            rejects.push(Fault::unfit(text.start, "this record is not an object, as the table's rows are"), text);
            return false;
        }
        let span = entries[first].span();
        if kept < first {
            entries.copy_within(first..first + span, kept);
        }
        record.entry = kept as u32;
        kept += span;
        true
    });
    entries.truncate(kept);
}

/// The path of an array that is more than half of an object, which is then probably an envelope. In a small object,
/// only an array of several objects counts.
fn dominant_array(record: Value<'_>) -> Option<KeyPath> {
    let size = record.entries[0].len;
    let (mut value, mut keys) = (record, Vec::new());
    while value.entries[0].tag == Tag::Object {
        value = value.children().find(|member| member.entries[0].len > size / 2)?;
        keys.push(value.key()?);
    }
    let is_telling =
        size >= 1024 || value.children().take(2).filter(|item| item.entries[0].tag == Tag::Object).count() == 2;
    (value.entries[0].tag == Tag::List && !keys.is_empty() && is_telling).then(|| KeyPath::new(keys))
}
