//! Schema inference as a pass of the pipeline.

use std::sync::Mutex;

use super::Schema;
use super::collect::Collector;
use super::evidence::{Evidence, MergedEvidence};
use super::layout::Origin;
use super::times::Times;
use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// The windows from which a schema is guessed.
const SAMPLE_WINDOWS: u64 = 2;

/// What the workers of an inference pass share.
pub(crate) struct Inference {
    times: Times,
    most_windows: u64,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    evidence: MergedEvidence,
    windows: u64,
    sample_paths: usize,
    is_whole: bool,
}

pub(crate) struct Inferred {
    pub schema: Schema,
    /// `Guessed` if the pass stopped before the input's end.
    pub origin: Origin,
    /// The paths in the first records, which is the same whether or not the pass stopped after them.
    pub sample_paths: usize,
}

impl Inference {
    pub fn of_all(times: Times) -> Self {
        Self { times, most_windows: u64::MAX, findings: Mutex::default() }
    }

    pub fn of_sample(times: Times) -> Self {
        Self { most_windows: SAMPLE_WINDOWS, ..Self::of_all(times) }
    }

    pub fn writer(&self) -> impl Writer {
        InferenceWriter { inference: self, collector: Collector::new(self.times), window: Evidence::default() }
    }

    pub fn finish(self) -> Inferred {
        let Findings { evidence, sample_paths, is_whole, .. } = std::mem::take(&mut *lock(&self.findings));
        let origin = if is_whole { Origin::Inferred } else { Origin::Guessed };
        Inferred { schema: Schema::from_evidence(evidence.root), origin, sample_paths }
    }
}

struct InferenceWriter<'a> {
    inference: &'a Inference,
    collector: Collector,
    window: Evidence,
}

impl Writer for InferenceWriter<'_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.collector.add(tape);
        Ok(())
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn takes_fragments(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.collector.take();
    }

    fn seal(&mut self) {
        self.window = self.collector.take();
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let findings = &mut *lock(&self.inference.findings);
        (findings.windows, findings.is_whole) = (findings.windows + 1, last);
        findings.evidence.append(std::mem::take(&mut self.window))?;
        if findings.windows <= SAMPLE_WINDOWS {
            findings.sample_paths = findings.evidence.root.count_paths();
        }
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        let findings = lock(&self.inference.findings);
        findings.windows >= self.inference.most_windows && !findings.is_whole
    }
}
