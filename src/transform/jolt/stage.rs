//! Runs a chain on each record of a tape.

use super::Jolt;
use super::doc::{Arena, Doc};
use super::functions::Scratch;
use crate::error::Fault;
use crate::tally::Tally;
use crate::tape::{Entry, LastKeyWins, Record, TapeBuffer};
use crate::transform::Stage;
use crate::transform::reserve::{GROWTH, Reserve};

/// One worker's state. Results get their paths in the input tape's own table, so what stays in place keeps its paths.
pub(super) struct JoltStage<'a> {
    jolt: &'a Jolt,
    last_key_wins: LastKeyWins,
    arena: Option<Arena>,
    scratch: Scratch,
    results: Vec<Entry>,
    reserve: Reserve,
}

impl<'a> JoltStage<'a> {
    pub fn new(jolt: &'a Jolt) -> Self {
        let (last_key_wins, arena, scratch, results, reserve) = Default::default();
        Self { jolt, last_key_wins, arena, scratch, results, reserve }
    }
}

impl Stage for JoltStage<'_> {
    fn begin_window(&mut self) {
        self.reserve = Reserve::default();
    }

    fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, warnings: &mut Tally, failed: &mut Vec<Fault>) {
        let Self { jolt, last_key_wins, arena, scratch, results, reserve } = self;
        last_key_wins.apply(text, tape, warnings, failed);
        let mut records = std::mem::take(&mut tape.records);
        let mut doc = Doc::new(text, tape, arena.take().unwrap_or_default(), (&jolt.names, &jolt.pool), warnings);
        results.clear();
        records.retain_mut(|record| {
            let first = results.len();
            if let Err(fault) = doc.attempt(|doc| transform(jolt, doc, *record, scratch, reserve, results)) {
                failed.push(fault);
                results.truncate(first);
                return false;
            }
            *record = Record::new(first..results.len(), record.range());
            true
        });
        let (used, side) = doc.into_buffers();
        (*arena, tape.records, tape.side) = (Some(used), records, side);
        std::mem::swap(&mut tape.entries, results);
    }
}

#[inline]
fn transform(
    jolt: &Jolt,
    doc: &mut Doc<'_>,
    record: Record,
    scratch: &mut Scratch,
    reserve: &mut Reserve,
    results: &mut Vec<Entry>,
) -> Result<(), Fault> {
    let at = record.start as usize;
    let allowance = share(jolt, record) + reserve.headroom();
    let mut value = doc.begin(record, allowance);
    for (n, step) in jolt.steps.iter().enumerate() {
        value = step
            .run(doc, value, &jolt.context, scratch)
            .map_err(|failure| failure.into_fault(&format!("step {} ({})", n + 1, step.name), at))?;
    }
    let left = doc.left();
    doc.allow(allowance);
    doc.emit(value, results).map_err(|failure| failure.into_fault("result", at))?;
    reserve.settle(left.min(doc.left()));
    Ok(())
}

/// The bytes that the steps may take for a record, and the result again. A spec may apply in full to every value.
#[inline]
fn share(jolt: &Jolt, record: Record) -> u64 {
    const MOST_FOR_THE_SPEC: u64 = 512 << 20;
    // Keeps the arena's positions within 32 bits.
    const MOST: u64 = 16 << 30;
    let for_the_spec = u64::from(record.count).saturating_mul(16 * jolt.spec_len as u64).min(MOST_FOR_THE_SPEC);
    let given = u64::from(record.end - record.start) + jolt.context_len as u64;
    (GROWTH * given + for_the_spec).min(MOST)
}
