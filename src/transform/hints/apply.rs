//! Runs the hints on each batch: judges its paths, parses strings, drops what is ignored, and then changes types.

use super::parse::StringParser;
use super::precedence::RuleSet;
use super::prune::Pruner;
use super::retype::Retyper;
use super::verdicts::Verdicts;
use crate::error::Fault;
use crate::key_path::Step;
use crate::tally::Tally;
use crate::tape::{PathId, Paths, TapeBuffer};
use crate::transform::Stage;
use crate::transform::flatten::{Flatten, Flattener};

/// One worker's hints. A pass that no rule needs is left out.
pub(super) struct HintStage<'h> {
    flattener: Option<Flattener<'h>>,
    verdicts: Verdicts<'h>,
    parser: Option<StringParser>,
    pruner: Option<Pruner>,
    retyper: Option<Retyper>,
}

impl<'h> HintStage<'h> {
    pub fn new(rules: &'h RuleSet, flatten: Option<&'h Flatten>, parser: Option<StringParser>) -> Self {
        let effects = || rules.rules.iter().map(|rule| rule.effect);
        Self {
            flattener: flatten.map(Flattener::keeping_origins),
            verdicts: Verdicts::new(rules),
            parser,
            pruner: effects().any(|effect| effect.ignore).then(Pruner::default),
            retyper: effects().any(|effect| effect.no_index || effect.cast.is_some()).then(Retyper::default),
        }
    }
}

impl Stage for HintStage<'_> {
    fn begin_window(&mut self) {
        self.flattener.iter_mut().for_each(Stage::begin_window);
    }

    fn discard_window(&mut self) {
        self.verdicts.watch_again();
    }

    fn origin<'p>(&self, path: PathId, paths: &'p Paths) -> Option<(Vec<Step<'p>>, &str)> {
        self.flattener.as_ref()?.origin(path, paths)
    }

    fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, warnings: &mut Tally, failed: &mut Vec<Fault>) {
        let Self { flattener, verdicts, parser, pruner, retyper } = self;
        if let Some(flattener) = flattener {
            flattener.apply(text, tape, warnings, failed);
        }
        if let Some(parser) = parser {
            let has_hint = |paths: &Paths, path| {
                verdicts.update(paths, flattener.as_ref());
                verdicts.of(path).effect.parse
            };
            parser.apply(text, tape, has_hint, warnings, failed);
        }
        verdicts.update(&tape.paths, flattener.as_ref());
        verdicts.watch(&tape.entries, &tape.paths, flattener.as_ref(), warnings);
        if let Some(pruner) = pruner {
            pruner.prune(tape, |path| verdicts.of(path).dropping());
        }
        if let Some(retyper) = retyper {
            retyper.retype(text, tape, verdicts, warnings, failed);
        }
        tape.hinted.columns.update(&tape.paths, |_, path| verdicts.of(path).effect.column());
    }
}
