//! What the rules say about each path of a tape, and the values that did not fit them.

use super::cast::Cast;
use super::matcher::{Matcher, Progress, Verdict};
use crate::key_path;
use crate::stage::Tally;
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, TapeBuffer};

struct Known {
    progress: Progress,
    verdict: Verdict,
    /// The values in this batch that did not fit their hint.
    misfits: u64,
}

pub(super) struct Guide<'h> {
    pub matcher: &'h Matcher,
    known: ByPath<Known>,
    reached: Vec<usize>,
    misfit_paths: Vec<PathId>,
}

impl<'h> Guide<'h> {
    pub fn new(matcher: &'h Matcher) -> Self {
        let (known, reached, misfit_paths) = Default::default();
        Self { matcher, known, reached, misfit_paths }
    }

    #[inline]
    pub fn meet(&mut self, paths: &Paths) {
        self.known.update(paths, |known, path| {
            let (progress, verdict) = match path {
                ROOT => self.matcher.root(&mut self.reached),
                _ => {
                    self.matcher.step(&known[paths.parent(path) as usize].progress, paths.name(path), &mut self.reached)
                }
            };
            Known { progress, verdict, misfits: 0 }
        });
    }

    #[inline(always)]
    pub fn verdict(&self, path: PathId) -> &Verdict {
        &self.known[path as usize].verdict
    }

    /// The entry after its path's cast. One that does not fit is counted, and stays as it is.
    #[inline(always)]
    pub fn cast(&mut self, cast: Cast, entry: Entry, text: &[u8], tape: &mut TapeBuffer) -> Entry {
        cast.apply(entry, text, tape).unwrap_or_else(|| {
            let known = &mut self.known[entry.path as usize];
            if !(known.verdict.reaches_through && entry.is_container()) {
                self.misfit_paths.extend((known.misfits == 0).then_some(entry.path));
                known.misfits += 1;
            }
            entry
        })
    }

    pub fn report_misfits(&mut self, paths: &Paths, warnings: &mut Tally) {
        for &path in &self.misfit_paths {
            let Known { verdict, misfits, .. } = &self.known[path as usize];
            let (place, hint) = (spell(paths, path), verdict.effect.cast.map_or("", Cast::name));
            warnings.add(&format!("values at {place} that do not fit the hint {hint}"), *misfits);
        }
        self.forget_misfits();
    }

    /// Comes before `meet`, after which the paths may be others.
    pub fn forget_misfits(&mut self) {
        self.misfit_paths.drain(..).for_each(|path| self.known[path as usize].misfits = 0);
    }
}

/// The path as a rule would name it, cut to a length that suits a message.
fn spell(paths: &Paths, mut path: PathId) -> String {
    const MOST_STEPS: usize = 12;
    const LONGEST_KEY: usize = 80;
    let mut steps = Vec::new();
    while path != ROOT && steps.len() < MOST_STEPS {
        steps.push(match paths.name(path).map(|key| (key, key.char_indices().nth(LONGEST_KEY))) {
            Some((key, Some((cut, _)))) => key_path::spell(&key[..cut]) + "…",
            Some((key, None)) => key_path::spell(key),
            None => "?".to_owned(),
        });
        path = paths.parent(path);
    }
    steps.extend((path != ROOT).then(|| "…".to_owned()));
    steps.reverse();
    if steps.is_empty() { ".".to_owned() } else { steps.join(".") }
}
