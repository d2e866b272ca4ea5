//! Schema inference as a pass of the pipeline.

use std::sync::Mutex;

use super::Schema;
use super::evidence::{Dossier, Evidence};
use super::repeats::Repeats;
use super::survey::Survey;
use crate::error::{Fault, Result};
use crate::output::Writer;
use crate::stage::{Tally, lock};
use crate::tape::TapeRef;

/// What the workers of an inference pass share.
#[derive(Default)]
pub(crate) struct Inference {
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    dossier: Dossier,
    has_repeats: bool,
}

impl Inference {
    pub fn writer(&self) -> impl Writer {
        Surveyor {
            inference: self,
            repeats: Repeats::default(),
            survey: Survey::default(),
            window: Evidence::default(),
        }
    }

    /// The schema, and whether any object had a repeated key.
    pub fn finish(self) -> (Schema, bool) {
        let Findings { dossier, has_repeats } = std::mem::take(&mut *lock(&self.findings));
        (Schema::from_evidence(dossier.root), has_repeats)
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
        self.survey.add(tape, self.repeats.resolve(tape, warnings));
        Ok(())
    }

    fn discard(&mut self) {
        self.survey.take();
    }

    fn seal(&mut self) {
        self.window = self.survey.take();
    }

    fn commit(&mut self, _last: bool) -> Result<()> {
        let mut findings = lock(&self.inference.findings);
        findings.has_repeats |= self.repeats.found;
        findings.dossier.append(std::mem::take(&mut self.window))
    }
}
