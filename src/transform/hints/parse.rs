//! The `parse` hint: puts the value that a string holds in the string's place.

use crate::error::{Fault, FaultKind, Result};
use crate::index::{Backend, Engine};
use crate::option_names::RECORDS;
use crate::tally::Tally;
use crate::tape::{Entry, PathId, Paths, ROOT, Record, RecordParser, Rules, Successors, TapeBuffer, TapeRef};
use crate::tape::{Tag, flag, skip_space};
use crate::transform::path_counts::PathCounts;
use crate::transform::relocate::Relocator;

/// One worker's parser for strings. It writes to the batch's own tape, as if each string were a record, and the leaves
/// then move to their place.
pub(super) struct StringParser {
    parser: RecordParser,
    relocator: Relocator,
    /// The epoch of the paths that `relocator` knows.
    epoch: u64,
    /// The batch's leaves as they came.
    input: Vec<Entry>,
    /// The leaves that came out of a string and may hold JSON themselves, last first.
    pending: Vec<Entry>,
    content: Vec<u8>,
    misfits: PathCounts,
}

impl StringParser {
    pub fn new(backend: Backend, rules: Rules) -> Result<Self> {
        // A string is too short to be worth a trip to the GPU.
        let backend = if matches!(backend, Backend::Gpu { .. }) { Backend::Auto } else { backend };
        let (relocator, epoch, input, pending, content, misfits) = Default::default();
        let parser = RecordParser::new(&Engine::new(backend)?, rules)?;
        Ok(Self { parser, relocator, epoch, input, pending, content, misfits })
    }

    /// Parses the strings at each path that `has_hint`, which is also asked about the paths that this makes.
    pub fn apply(
        &mut self,
        text: &[u8],
        tape: &mut TapeBuffer,
        mut has_hint: impl FnMut(&Paths, PathId) -> bool,
        warnings: &mut Tally,
        failed: &mut Vec<Fault>,
    ) {
        if std::mem::replace(&mut self.epoch, tape.paths.epoch()) != tape.paths.epoch() {
            self.relocator.clear();
        }
        let input = std::mem::replace(&mut tape.entries, std::mem::take(&mut self.input));
        let mut records = std::mem::take(&mut tape.records);
        tape.entries.clear();
        records.retain_mut(|record| {
            let first = tape.entries.len();
            let mut leaves = input[record.entries()].iter();
            while let Some(leaf) = self.pending.pop().or_else(|| leaves.next().copied()) {
                if !leaf.tag().is_string() || !has_hint(&tape.paths, leaf.path) {
                    tape.entries.push(leaf);
                } else if tape.side.len() + leaf.range().len() > Rules::LARGEST_RECORD {
                    let cause =
                        format!("a record with too much JSON in its strings ({RECORDS} splits a large document)");
                    failed.push(Fault::new(FaultKind::Limit, record.start as usize, cause));
                    self.pending.clear();
                    tape.entries.truncate(first);
                    return false;
                } else {
                    self.replace(leaf, text, tape);
                }
            }
            *record = Record::new(first..tape.entries.len(), record.range());
            true
        });
        (self.input, tape.records) = (input, records);
        self.misfits.report(&tape.paths, warnings);
        warnings.add(Tally::REPLACED, std::mem::take(&mut self.parser.replaced));
    }

    /// Appends the value that `string` holds, or leaves it pending. A string that holds none is appended itself.
    fn replace(&mut self, string: Entry, text: &[u8], tape: &mut TapeBuffer) {
        let (mark, replaced) = (tape.mark(), self.parser.replaced);
        if self.parse(string, text, tape).is_none() {
            tape.rewind(mark);
            tape.entries.push(string);
            self.parser.replaced = replaced;
            return self.misfits.add(string.path, "that do not fit the hint parse");
        }
        tape.records.clear();
        let TapeBuffer { entries, side, paths, .. } = tape;
        let (depth, shift) = (paths.depth(string.path), side.len() as u32);
        side.extend_from_slice(&self.content);
        for leaf in &mut entries[mark.entries..] {
            if !leaf.has(flag::MADE) {
                (leaf.start, leaf.end) = (leaf.start + shift, leaf.end + shift);
            }
            let kept = if leaf.kept() == 0 { string.kept() } else { leaf.kept() + depth };
            let path = self.relocator.relocate(leaf.path, ROOT, string.path, paths);
            *leaf = leaf.with_kept(kept).with_path(path).with_flags(flag::MADE);
        }
        // A string that comes out at the same path is the value, and is not parsed again.
        if entries[mark.entries].path != string.path {
            self.pending.extend(entries.drain(mark.entries..).rev());
        }
    }

    /// Appends the string's content as a record, if it is exactly one value and is within the limits in its place.
    fn parse(&mut self, string: Entry, text: &[u8], tape: &mut TapeBuffer) -> Option<()> {
        let Self { parser, content, .. } = self;
        let source = TapeRef { text, buffer: tape };
        if string.tag() == Tag::Escaped {
            source.content(&string, content);
        } else {
            content.clear();
            content.extend_from_slice(source.spelling(&string));
        }
        let (first, start) = (tape.entries.len(), Some(skip_space(content, 0)).filter(|&at| at < content.len())?);
        parser.begin([].into_iter());
        let end = parser.parse(content, start..content.len(), Successors::NONE, tape).ok()?;
        let room = parser.rules.max_depth.saturating_sub(tape.paths.depth(string.path));
        let fits = |leaf: &Entry| tape.paths.depth(leaf.path) + usize::from(leaf.tag().is_empty_container()) <= room;
        (skip_space(content, end) == content.len() && tape.entries[first..].iter().all(fits)).then_some(())
    }
}
