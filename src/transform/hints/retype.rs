//! Applies casts and `no_index` to a tape, in place, and counts the values that do not fit.

use super::cast::{Cast, Caster, Length, may_be_time};
use super::verdicts::Verdicts;
use crate::error::{Fault, FaultKind};
use crate::key_path::{self, Step};
use crate::option_names::RECORDS;
use crate::tally::Tally;
use crate::tape::number::MAX_LEN;
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, TapeBuffer, flag};

/// Offsets into the side buffer have 32 bits, and no cast makes a longer text than a number may be.
const FULL_SIDE: usize = u32::MAX as usize - MAX_LEN;

#[derive(Default)]
pub(super) struct Retyper {
    plans: ByPath<Plan>,
    misfits: Misfits,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Plan {
    /// For each [`Length`], a bit for each tag that needs a closer look.
    due_tags: [u16; 3],
    cast: Option<Cast>,
    is_unindexed: bool,
    /// Whether a container here counts as a misfit.
    wants_scalar: bool,
    /// The innermost path around this one that wants a scalar.
    misfit_around: Option<PathId>,
}

/// The values in this batch that did not fit their hint.
#[derive(Default)]
struct Misfits {
    counts: ByPath<u64>,
    paths: Vec<PathId>,
}

impl Retyper {
    pub fn retype(
        &mut self,
        text: &[u8],
        tape: &mut TapeBuffer,
        verdicts: &Verdicts<'_>,
        warnings: &mut Tally,
        failed: &mut Vec<Fault>,
    ) {
        let Self { plans, misfits } = self;
        let TapeBuffer { entries, side, paths, hinted, .. } = tape;
        let plans = &*plans.update(paths, |earlier, path| Plan::new(earlier, paths, path, verdicts));
        misfits.counts.update(paths, |_, _| 0);
        let (mut caster, mut done) = (Caster::new(text, side), entries.len());
        for (at, entry) in entries.iter_mut().enumerate() {
            let plan = &plans[entry.path as usize];
            if plan.due_tags[Length::index_of(entry)] & 1 << entry.tag_number() == 0 {
                continue;
            }
            if plan.misfit_around.is_some() {
                misfits.count_opened(entry, plans, paths);
            }
            if let Some(cast) = plan.cast {
                if caster.side.len() > FULL_SIDE {
                    done = at;
                    break;
                }
                let (original, side_len) = (*entry, caster.side.len());
                if caster.cast(cast, entry).is_none() && (plan.wants_scalar || !entry.tag().is_empty_container()) {
                    misfits.count(entry.path);
                } else if caster.side.len() > side_len && cast != Cast::String {
                    hinted.replaced.push((entry.start, original));
                }
            }
            if plan.is_unindexed && (entry.tag().is_number() || entry.tag().is_string() && may_be_time(entry, text)) {
                *entry = entry.with_flags(flag::UNINDEXED);
            }
        }
        misfits.report(plans, paths, warnings);
        refuse_from(done, tape, failed);
    }
}

/// Leaves out the record that has the entry at `at`, if there is one, and those after it.
fn refuse_from(at: usize, tape: &mut TapeBuffer, failed: &mut Vec<Fault>) {
    let sound = tape.records.partition_point(|record| record.entries().end <= at);
    for record in tape.records.drain(sound..) {
        tape.entries.truncate(record.first as usize);
        let cause = format!("a record with too many values for hints ({RECORDS} splits a large document)");
        failed.push(Fault::new(FaultKind::Limit, record.start as usize, cause));
    }
}

impl Plan {
    fn new(earlier: &[Self], paths: &Paths, path: PathId, verdicts: &Verdicts<'_>) -> Self {
        let (verdict, parent) = (verdicts.of(path), paths.parent(path));
        let (cast, is_unindexed) = (verdict.effect.cast, verdict.effect.no_index);
        let around = |outer: &Self| if outer.wants_scalar { Some(parent) } else { outer.misfit_around };
        let misfit_around = if path == ROOT { None } else { around(&earlier[parent as usize]) };
        let due_tags = Length::ALL.map(|length| match cast {
            _ if is_unindexed || misfit_around.is_some() => u16::MAX,
            Some(cast) => cast.leaves_alone(length).iter().fold(u16::MAX, |tags, &tag| tags & !(1 << tag as u8)),
            None => 0,
        });
        Self { due_tags, cast, is_unindexed, wants_scalar: cast.is_some() && !verdict.passes_containers, misfit_around }
    }
}

impl Misfits {
    #[cold]
    fn count(&mut self, path: PathId) {
        self.paths.extend((self.counts[path as usize] == 0).then_some(path));
        self.counts[path as usize] += 1;
    }

    /// Counts the containers that open at this leaf where a scalar is wanted.
    #[cold]
    fn count_opened(&mut self, leaf: &Entry, plans: &[Plan], paths: &Paths) {
        let around = |path: &PathId| plans[*path as usize].misfit_around;
        let outward = std::iter::successors(around(&leaf.path), around);
        outward.take_while(|&path| paths.depth(path) >= leaf.kept()).for_each(|path| self.count(path));
    }

    fn report(&mut self, plans: &[Plan], paths: &Paths, warnings: &mut Tally) {
        for path in self.paths.drain(..) {
            let place = key_path::describe(Step::upward_from(path, paths));
            let hint = plans[path as usize].cast.map_or("", Cast::name);
            let count = std::mem::take(&mut self.counts[path as usize]);
            warnings.add(&format!("values at {place} that do not fit the hint {hint}"), count);
        }
    }
}
