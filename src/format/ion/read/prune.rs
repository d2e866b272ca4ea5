//! Rules out, by its part of the sparse index, a chunk in which no record can pass `--where`.

use std::cmp::Ordering;

use super::head;
use crate::format::ion::chunk::Metadata;
use crate::format::ion::ranges::Ranges;
use crate::key_path::{Coverage, KeyPath, Watch};
use crate::transform::{Bound, Filter};

/// The tests that the index can speak for: of a number or time, at one to three keys.
pub(super) struct Pruner<'a> {
    filters: Vec<&'a Filter>,
    /// What they met in the index of chunks that are not read.
    watch: Watch,
    has_offered_paths: bool,
}

impl<'a> Pruner<'a> {
    /// `None` if the index is of no use to any of `filters`.
    pub fn new(filters: &'a [Filter]) -> Option<Self> {
        let is_indexed = |(_, filter): &(usize, &Filter)| {
            matches!(filter.bound, Bound::Number(_) | Bound::Time(_))
                && filter.passing_orders().is_some()
                && !filter.path.has_wildcard()
                && (1..=3).contains(&filter.path.segments().len())
        };
        let (subjects, filters): (Vec<_>, Vec<_>) =
            filters.iter().enumerate().filter(is_indexed).map(|(n, filter)| (filter.subject(n), filter)).unzip();
        let watch = Watch::new(subjects.iter().zip(filters.iter().map(|filter| &filter.path)));
        (!filters.is_empty()).then_some(Self { filters, watch, has_offered_paths: false })
    }

    pub fn rules_out(&mut self, metadata: &Metadata, found: &mut Coverage) -> bool {
        let ranges_of = |filter: &Filter| {
            metadata.index.iter().find(|(path, _)| head::keys(path).eq(filter.path.keys())).map(|(_, ranges)| ranges)
        };
        let fails = |filter: &&Filter| ranges_of(filter).map_or(metadata.index_is_complete, |at| !may_pass(filter, at));
        if !self.filters.iter().any(fails) {
            return false;
        }
        for (n, filter) in self.filters.iter().enumerate() {
            match ranges_of(filter).zip(filter.advice()) {
                Some((ranges, _)) if ranges.is_unknown || extremes(filter, ranges).next().is_some() => {
                    self.watch.note_match(n, None);
                }
                Some((_, advice)) => self.watch.note_other_kinds(n, advice),
                None => {}
            }
        }
        // One chunk's paths are enough to find a typo.
        if !std::mem::replace(&mut self.has_offered_paths, true) {
            for (path, _) in &metadata.index {
                let spell = || KeyPath::new(head::keys(path)).to_string();
                self.watch.note_path(
                    head::keys(path).last().unwrap_or_default(),
                    head::keys(path).count(),
                    false,
                    spell,
                );
            }
        }
        self.watch.report(found);
        found.has_gaps = true;
        true
    }
}

fn may_pass(filter: &Filter, ranges: &Ranges) -> bool {
    let reaches = |[least, greatest]: [Option<Ordering>; 2]| {
        filter
            .passing_orders()
            .is_none_or(|passing| least <= Some(*passing.end()) && greatest >= Some(*passing.start()))
    };
    ranges.is_unknown || extremes(filter, ranges).any(reaches)
}

/// For each range of the bound's kind, how its least and greatest value compare with the bound.
fn extremes(filter: &Filter, ranges: &Ranges) -> impl Iterator<Item = [Option<Ordering>; 2]> {
    let both = match &filter.bound {
        Bound::Number(bound) => [
            ranges.has_ints().then(|| ranges.ints.map(|int| bound.order_of_int(int))),
            ranges.has_floats().then(|| ranges.floats.map(|float| bound.order_of_float(float))),
        ],
        Bound::Time(bound) => [ranges.has_times().then(|| ranges.times.map(|time| Some(bound.order_of(time)))), None],
        _ => [None; 2],
    };
    both.into_iter().flatten()
}
