//! Stage two on the fast path. Text is glue, leaf, glue, leaf, and the glue is nearly always a transition that was seen
//! before. One comparison then checks its syntax and gives the leaf's path, so the walker keeps no stack.
//!
//! It only says yes or no. Where it says no, the reference finds out why.

use std::ops::Range;

use super::buffer::{Record, TapeBuffer};
use super::entry::{Entry, Tag};
use super::grammar::is_space;
use super::leaf::{self, StringSearch};
use super::paths::PathId;
use super::scanner::{Bitmap, REACH, Spot};
use super::successors::Successors;
use super::tokenizer::Tokenizer;
use super::transitions::{GlueHash, OUTSIDE, RECORD_START, Transition, TransitionId, Transitions};
use crate::append::{self, Appender};
use crate::simd::{Cpu, Kernel, U8x64, cold_path};

pub(super) struct Walker<'a> {
    /// Has the text and the position in it.
    pub tokenizer: Tokenizer<'a>,
    pub transitions: &'a mut Transitions,
    pub tape: &'a mut TapeBuffer,
    pub record: OpenRecord,
    /// The transition before the last leaf.
    pub last: TransitionId,
    /// No record may hold a newline.
    pub by_lines: bool,
}

/// The record that is being read.
pub(super) struct OpenRecord {
    pub start: usize,
    pub first_entry: usize,
    /// It may not end after `limit`, or have more than `most` bytes.
    pub limit: usize,
    pub most: usize,
    pub successors: Successors,
}

/// Why predictions stopped.
enum Stop {
    EndOfView,
    /// No known transition fits.
    Glue(GlueHash),
    /// The last transition leads to a leaf that is rare, wrong or longer than the view.
    Leaf,
    /// The record has ended, and has no successor or is past a limit.
    Record,
}

impl Kernel for Walker<'_> {
    /// The end of the last record, or how far the walk got in one that it declined, which left no trace on the tape.
    type Output = Result<usize, Range<usize>>;

    #[inline(always)]
    fn run<V: U8x64>(mut self, cpu: Cpu<V>) -> Self::Output {
        self.records(cpu).ok_or_else(|| {
            self.tape.entries.truncate(self.record.first_entry);
            self.record.start..self.tokenizer.at
        })
    }
}

impl Walker<'_> {
    #[inline(always)]
    fn records<V: U8x64>(&mut self, cpu: Cpu<V>) -> Option<usize> {
        loop {
            let has_ended = match cpu.outlined(
                #[inline(always)]
                || self.predict(cpu),
            )? {
                Stop::EndOfView => false,
                Stop::Glue(hash) => self.tokenize(hash)?,
                Stop::Leaf => {
                    let Transition { kept, path, .. } = self.transitions.all()[self.last as usize];
                    self.push_leaf(kept as usize, path).map(|()| false)?
                }
                Stop::Record => true,
            };
            let (&Tokenizer { text, at: end, rules, ref scanner }, record) = (&self.tokenizer, &mut self.record);
            (end - record.start <= rules.surely_too_large()).then_some(())?;
            if has_ended {
                let (entries, records) = (self.tape.entries.len(), &mut self.tape.records);
                let Some(next) = record.pass_on(text, end, scanner.sound_until(), entries, records) else {
                    let is_last = record.is_whole(end, scanner.sound_until()) && record.stands_apart(text, end);
                    return is_last.then(|| record.keep(end, entries, records)).map(|()| end);
                };
                (self.tokenizer.at, self.last) = (next, RECORD_START);
            }
        }
    }

    /// The hot loop: takes leaves and records for as long as their glue is known.
    #[inline(always)]
    fn predict<V: U8x64>(&mut self, cpu: Cpu<V>) -> Option<Stop> {
        let Self { tokenizer, transitions, tape, record, .. } = self;
        let view = tokenizer.scanner.view(tokenizer.text, tokenizer.at)?;
        let mut entries = Appender::new(&mut tape.entries);
        let (mut at, mut last) = (tokenizer.at - view.origin, self.last);
        let mut next = transitions.all()[last as usize].next;
        let stop = loop {
            let Some(spot) = view.spot(at) else { break Stop::EndOfView };
            let transition = &transitions.all()[next as usize];
            if matches(cpu, transitions, transition, spot) {
                let (offset, start) = (transition.len, at + usize::from(transition.len));
                let mut push = |tag, start, end| {
                    let text = view.origin + start..view.origin + end;
                    entries.push(Entry::new(tag, transition.kept as usize, transition.path, text));
                };
                spot.prefetch();
                let [byte] = *spot.bytes(offset);
                if transition.ends_record() {
                    let (end, records) = (view.origin + start, &mut tape.records);
                    let Some(start) = record.pass_on(tokenizer.text, end, view.sound_until, entries.len(), records)
                    else {
                        at = start;
                        break Stop::Record;
                    };
                    (at, last, next) =
                        (start - view.origin, RECORD_START, transitions.all()[RECORD_START as usize].next);
                    continue;
                } else if byte == b'"' {
                    let StringSearch { at: end, is_found: true, tag } = leaf::string_end(view, spot, offset) else {
                        (at, last) = (start, next);
                        break Stop::Leaf;
                    };
                    push(tag, start + 1, end);
                    (at, last, next) = (end + 1, next, transition.next);
                    continue;
                } else if leaf::starts_number(byte) {
                    let Some((tag, len)) = leaf::short_number(cpu, spot, offset) else {
                        (at, last) = (start, next);
                        break Stop::Leaf;
                    };
                    push(tag, start, start + len);
                    (at, last, next) = (start + len, next, transition.next);
                    continue;
                } else if let Some((tag, len)) = leaf::literal(spot.bytes(offset)) {
                    push(tag, start, start + len);
                    (at, last, next) = (start + len, next, transition.next);
                    continue;
                }
            }
            cold_path();
            match transitions.recall(
                last,
                &tape.paths,
                at % 16 == 0,
                #[inline(always)]
                |transitions, candidate| {
                    matches(cpu, transitions, candidate, spot)
                        && (candidate.ends_record() || leaf::starts_leaf(spot.bytes(candidate.len)))
                },
                #[inline(always)]
                || hash_glue(spot),
            ) {
                Ok(found) => next = found,
                Err(hash) => break Stop::Glue(hash),
            }
        };
        (tokenizer.at, self.last) = (view.origin + at, last);
        Some(stop)
    }

    /// Reads glue that is not known, with its leaf, and tells whether the record has ended instead.
    #[inline(always)]
    fn tokenize(&mut self, hash: GlueHash) -> Option<bool> {
        let (mut hash, mut last_path) = (Some(hash), self.transitions.all()[self.last as usize].path);
        loop {
            let (start, paths) = (self.tokenizer.at, &mut self.tape.paths);
            let known_paths = paths.count();
            let (kept, path) = self.tokenizer.glue(last_path, paths)?;
            let glue = &self.tokenizer.text[start..self.tokenizer.at];
            if self.by_lines && glue.contains(&b'\n') {
                return None;
            }
            // A new path may never come again, as when keys are ids, and nothing is known of what follows it.
            let is_new = paths.count() > known_paths;
            // The hot loop would take an empty container for any other leaf, though it is one level deeper.
            let is_deepest = path != OUTSIDE && paths.depth(path) == self.tokenizer.rules.max_depth;
            self.last = match hash.take().filter(|_| !is_new && !is_deepest) {
                Some(hash) => self.transitions.learn(self.last, (glue, hash), (kept, path), paths),
                None => self.transitions.unlearned(path),
            };
            if path == OUTSIDE {
                return Some(true);
            }
            self.push_leaf(kept, path)?;
            if !is_new || self.tokenizer.at - self.record.start > self.record.most {
                return Some(false);
            }
            last_path = path;
        }
    }

    #[inline(always)]
    fn push_leaf(&mut self, kept: usize, path: PathId) -> Option<()> {
        let (tag, text) = self.tokenizer.leaf()?;
        let is_empty = matches!(tag, Tag::EmptyObject | Tag::EmptyList);
        if self.by_lines && is_empty && self.tokenizer.text[text.clone()].contains(&b'\n') {
            return None;
        }
        append::reserve(&mut self.tape.entries, 1);
        self.tape.entries.push(Entry::new(tag, kept, path, text));
        Some(())
    }
}

/// Whether the text at `spot` starts with the transition's glue.
#[inline(always)]
fn matches<V: U8x64>(cpu: Cpu<V>, transitions: &Transitions, transition: &Transition, spot: Spot<'_>) -> bool {
    transition.starts(cpu, spot.bytes(0))
        && (transition.is_simple || transitions.tail_matches(cpu, transition, |offset| spot.bytes(offset)))
}

/// Guesses which colon the next leaf follows, and hashes the bytes up to there. A wrong guess only costs time.
#[inline(always)]
fn hash_glue(spot: Spot<'_>) -> GlueHash {
    let mut len = 0;
    loop {
        let first = |bits: u64| (bits | 1 << REACH).trailing_zeros();
        let quotes = spot.bits::<0>(Bitmap::Quotes, len);
        let after_quote = spot.bits::<0>(Bitmap::Structurals, len) & (quotes | quotes.wrapping_neg());
        len += first(after_quote) as u8;
        let opens_object = match *spot.bytes(len + 1) {
            [b' ', b'{', next, _] | [b'{', next, _, _] | [b'[', b'{', next, _] => next != b'}',
            _ => false,
        };
        if !opens_object || len >= 3 * REACH as u8 {
            break;
        }
    }
    let mask = u64::MAX >> (8 * 8u8.saturating_sub(len) % 64);
    let word = |end: u8| u64::from_le_bytes(*spot.bytes(end.saturating_sub(8))) & mask;
    let value = word(len) ^ word(len.saturating_sub(8)).rotate_left(21) ^ word(0).rotate_left(43);
    GlueHash { value: value ^ value >> 29, len: len.into() }
}

impl OpenRecord {
    /// If the record, which ends at `end`, is whole and has a successor: keeps it, and gives the start of that.
    #[inline(always)]
    fn pass_on(
        &mut self,
        text: &[u8],
        end: usize,
        sound_until: usize,
        entries: usize,
        records: &mut Vec<Record>,
    ) -> Option<usize> {
        let next = self.successors.after(text, end).filter(|_| self.is_whole(end, sound_until))?;
        self.keep(end, entries, records);
        (self.start, self.first_entry) = (next, entries);
        Some(next)
    }

    #[inline(always)]
    fn is_whole(&self, end: usize, sound_until: usize) -> bool {
        end <= self.limit.min(sound_until) && end - self.start <= self.most
    }

    /// Whether what follows `end` may follow a record.
    fn stands_apart(&self, text: &[u8], end: usize) -> bool {
        let mut after = text[end..].iter().copied();
        if self.successors.fill_lines {
            return after.find(|&byte| byte == b'\n' || !is_space(byte)).is_none_or(|byte| byte == b'\n');
        }
        // Otherwise `truefalse` would be two records.
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
        matches!(text[self.start], b'"' | b'{' | b'[') || !after.next().is_some_and(is_word)
    }

    #[inline(always)]
    fn keep(&self, end: usize, entries: usize, records: &mut Vec<Record>) {
        records.push(Record::new(self.first_entry..entries, self.start..end));
    }
}
