//! Runs of equal levels, which say how far down a column's path each position is defined.

use super::shred::Gap;

#[derive(Debug, Clone, Copy)]
pub(super) struct Run {
    pub level: u8,
    pub len: u32,
}

/// No run is empty, and neighbours differ.
#[derive(Debug, Clone, Default)]
pub(super) struct Runs(pub Vec<Run>);

impl Runs {
    pub fn of(level: u8, len: u32) -> Self {
        let mut runs = Self::default();
        runs.push(level, len);
        runs
    }

    #[inline(always)]
    pub fn push(&mut self, level: u8, len: u32) {
        match self.0.last_mut() {
            Some(last) if last.level == level => last.len += len,
            _ if len > 0 => self.0.push(Run { level, len }),
            _ => {}
        }
    }

    pub fn total(&self) -> usize {
        self.0.iter().map(|run| run.len as usize).sum()
    }

    /// The positions at `level` are a column's slots, from `slot` on. Raises those that have a value by one.
    pub fn refine(&self, level: u8, gaps: &[Gap], mut slot: u32) -> Self {
        let mut gaps = &gaps[gaps.partition_point(|gap| gap.end <= slot)..];
        let mut refined = Self(Vec::with_capacity(self.0.len()));
        for run in &self.0 {
            if run.level != level {
                refined.push(run.level, run.len);
                continue;
            }
            let end = slot + run.len;
            while let Some(gap) = gaps.first().filter(|gap| gap.start < end) {
                let start = gap.start.max(slot);
                refined.push(level + 1, start - slot);
                slot = gap.end.min(end);
                refined.push(level, slot - start);
                if gap.end > end {
                    break;
                }
                gaps = &gaps[1..];
            }
            refined.push(level + 1, end - slot);
            slot = end;
        }
        refined
    }
}
