//! Schema inference as a pass of the pipeline.

use std::sync::Mutex;

use super::Schema;
use super::evidence::{Dossier, Evidence};
use super::layout::Origin;
use super::repeats::Repeats;
use super::survey::Survey;
use crate::error::{Fault, Result};
use crate::output::Writer;
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// What the workers of an inference pass share.
pub(crate) struct Inference {
    most_windows: u64,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    dossier: Dossier,
    windows: u64,
    has_repeated_keys: bool,
    is_whole: bool,
}

pub(crate) struct Inferred {
    pub schema: Schema,
    /// `Guessed` if the pass stopped before the input's end.
    pub origin: Origin,
}

impl Inference {
    pub fn of_all() -> Self {
        Self::of_first(u64::MAX)
    }

    pub fn of_first(windows: u64) -> Self {
        Self { most_windows: windows, findings: Mutex::default() }
    }

    pub fn writer(&self) -> impl Writer {
        Surveyor {
            inference: self,
            repeats: Repeats::default(),
            survey: Survey::default(),
            window: Evidence::default(),
        }
    }

    pub fn finish(self) -> Inferred {
        let Findings { dossier, has_repeated_keys, is_whole, .. } = std::mem::take(&mut *lock(&self.findings));
        let origin = if is_whole { Origin::Inferred { has_repeated_keys } } else { Origin::Guessed };
        Inferred { schema: Schema::from_evidence(dossier.root), origin }
    }
}

struct Surveyor<'a> {
    inference: &'a Inference,
    repeats: Repeats,
    survey: Survey,
    window: Evidence,
}

impl Writer for Surveyor<'_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let tape = crate::legacy::TapeRef { text: tape.text, buffer: &crate::legacy::expand(tape) };
        self.survey.add(tape, self.repeats.resolve(tape, warnings));
        Ok(())
    }

    fn discard(&mut self) {
        self.survey.take();
    }

    fn seal(&mut self) {
        self.window = self.survey.take();
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let mut findings = lock(&self.inference.findings);
        (findings.windows, findings.is_whole) = (findings.windows + 1, last);
        findings.has_repeated_keys |= self.repeats.found;
        findings.dossier.append(std::mem::take(&mut self.window))
    }

    fn has_had_enough(&self) -> bool {
        let findings = lock(&self.inference.findings);
        findings.windows >= self.inference.most_windows && !findings.is_whole
    }
}
