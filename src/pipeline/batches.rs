//! Takes each batch of a piece's records through the transforms to the writer.

use std::ops::Range;

use super::rejects::Rejects;
use crate::error::{Fault, Position};
use crate::frame::{Consumer, FirstDocument, Halt, Place};
use crate::key_path::KeyPath;
use crate::output::Writer;
use crate::tally::Tally;
use crate::tape::{DecodedStrings, Item, Record, TapeBuffer, TapeRef, Value};
use crate::transform::Stage;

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
    fn set_aside(&mut self, fault: Fault, line: Range<usize>) -> Result<(), Fault> {
        if !self.recovers {
            return Err(fault);
        }
        self.outcome.rejects.push(fault, line);
        Ok(())
    }

    fn flush(&mut self, tape: &mut TapeBuffer) -> Result<(), Fault> {
        let Self { text, stages, writer, warnings, outcome, failed, sources, .. } = self;
        if std::mem::take(&mut self.is_first) {
            outcome.likely_records = dominant_array(TapeRef { text, buffer: tape });
        }
        if self.recovers && !stages.is_empty() {
            sources.clone_from(&tape.records);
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

/// The path of an array that is more than half of the first record, which is then probably an envelope. In a small
/// record, only an array of several objects counts.
fn dominant_array(tape: TapeRef<'_>) -> Option<KeyPath> {
    const MOST_KEYS: usize = 8;
    let (strings, record) = (DecodedStrings::default(), tape.buffer.records.first()?);
    let (mut value, mut keys, size) = (strings.values(tape).next()?, Vec::new(), record.range().len());
    let len = |value: &Value<'_>| {
        let end = value.entries.last().map_or(0, |last| last.end as usize);
        end.saturating_sub(tape.offset_of(record, &value.entries[0], value.path)) + b"}]".len()
    };
    while let Item::Object(mut members) = value.item()
        && keys.len() < MOST_KEYS
    {
        value = members.find(|member| member.leaf().is_none() && len(member) > size / 2)?;
        keys.push(value.key()?);
    }
    let Item::List(items) = value.item() else { return None };
    let is_telling = size >= 1024 || items.take(2).filter(|item| matches!(item.item(), Item::Object(_))).count() == 2;
    (!keys.is_empty() && is_telling).then(|| KeyPath::new(keys))
}
