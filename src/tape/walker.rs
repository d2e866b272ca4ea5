//! Stage two on the fast path. Text is glue, leaf, glue, leaf, and the glue is nearly always a transition that was seen
//! before. One comparison then checks its syntax and gives the leaf's path, so the walker keeps no stack.
//!
//! It only says yes or no. Where it says no, the reference finds out why.

use std::ops::Range;

use super::buffer::{Record, TapeBuffer};
use super::capacity::Capacity;
use super::entry::{Entry, EntryStart, Tag};
use super::grammar::is_space;
use super::leaf::{self, StringSearch};
use super::parser::Reach;
use super::scanner::{Bitmap, REACH, Spot, View};
use super::successors::Successors;
use super::tokenizer::Tokenizer;
use super::transitions::{GlueHash, OUTSIDE, RECORD_START, Table, TransitionId, Transitions};
use crate::append::{self, Appender};
use crate::simd::{Cpu, Kernel, U8x64, cold_path, opaque};

/// New paths are read for this many bytes at a time.
const NEW_PATHS_STRETCH: usize = 16 << 10;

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
    pub capacity: Capacity,
    /// The number of paths before the walk.
    pub known_paths: usize,
}

pub(super) enum Walk {
    /// A record that was declined has left no trace on the tape.
    Stopped(Reach),
    /// From the start of a dense record to the end of its last leaf on the tape.
    Full(Range<usize>),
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
    /// The view, or the room for entries, has ended.
    EndOfView,
    /// No known transition fits.
    Glue,
    /// The last transition leads to a leaf that is rare, wrong or longer than the view.
    Leaf,
    /// The record has ended, and has no successor or is past a limit.
    Record,
}

impl Kernel for Walker<'_> {
    type Output = Walk;

    #[inline(always)]
    fn run<V: U8x64>(mut self, cpu: Cpu<V>) -> Self::Output {
        self.records(cpu).unwrap_or_else(|| {
            self.tape.entries.truncate(self.record.first_entry);
            Walk::Stopped(Reach::Declined(self.record.start..self.tokenizer.at))
        })
    }
}

impl Walker<'_> {
    #[inline(always)]
    fn records<V: U8x64>(&mut self, cpu: Cpu<V>) -> Option<Walk> {
        loop {
            let view = self.tokenizer.scanner.view(self.tokenizer.text, self.tokenizer.at)?;
            let (entries, records) = (&mut self.tape.entries, &mut self.tape.records);
            let (table, record, place) = (self.transitions.table(), &mut self.record, (self.tokenizer.at, self.last));
            let stop;
            (stop, self.tokenizer.at, self.last) = cpu.outlined(
                #[inline(always)]
                || {
                    Appender::fixed(
                        records,
                        1,
                        #[inline(always)]
                        |records| {
                            Appender::fixed(
                                entries,
                                1,
                                #[inline(always)]
                                |entries| predict(cpu, view, table, place, record, (entries, records)),
                            )
                        },
                    )
                },
            );
            let has_ended = match stop {
                Stop::EndOfView => false,
                Stop::Glue => self.tokenize()?,
                Stop::Leaf => {
                    let leaf = self.transitions.table().get(self.last).leaf;
                    self.push_leaf(leaf).map(|()| false)?
                }
                Stop::Record => true,
            };
            let (&Tokenizer { text, at: end, rules, ref scanner, .. }, record) = (&self.tokenizer, &mut self.record);
            (end - record.start <= rules.surely_too_large()).then_some(())?;
            if has_ended {
                let (entries, sound_until) = (self.tape.entries.len(), scanner.sound_until());
                let next =
                    text.get(end..).and_then(<[u8]>::first_chunk).and_then(|after| record.successors.start(end, after));
                (record.is_whole(end, sound_until) && (next.is_some() || record.stands_apart(text, end)))
                    .then_some(())?;
                self.tape.records.push(record.finish(end, entries, next.unwrap_or(end)));
                let Some(next) = next else { return Some(Walk::Stopped(Reach::Ended(end))) };
                (self.tokenizer.at, self.last) = (next, RECORD_START);
            } else if self.is_full() {
                return Some(Walk::Full(self.record.start..end));
            }
        }
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        let (entries, paths) = (&self.tape.entries[self.record.first_entry..], &self.tape.paths);
        let text_len = self.tokenizer.at - self.record.start;
        self.capacity.is_filled_by(entries, paths.count() - self.known_paths, text_len, paths)
    }

    /// Reads glue that is not known, with its leaf, and tells whether the record has ended instead.
    #[inline(always)]
    fn tokenize(&mut self) -> Option<bool> {
        let view = self.tokenizer.scanner.view(self.tokenizer.text, self.tokenizer.at)?;
        let mut hash = view.spot(self.tokenizer.at - view.origin).map(hash_glue);
        let until = self.tokenizer.at + NEW_PATHS_STRETCH;
        let mut last_path = self.transitions.table().get(self.last).leaf.path;
        loop {
            let (start, paths) = (self.tokenizer.at, &mut self.tape.paths);
            let known_paths = paths.count();
            let (kept, path) = self.tokenizer.glue(last_path, paths)?;
            let glue = &self.tokenizer.text[start..self.tokenizer.at];
            if self.by_lines && *self.tokenizer.has_met_loose_text && glue.contains(&b'\n') {
                return None;
            }
            // A new path may never come again, as when keys are ids, and nothing is known of what follows it.
            let is_new = paths.count() > known_paths;
            // The hot loop would take an empty container for any other leaf, though it is one level deeper.
            let is_deepest = path != OUTSIDE && paths.depth(path) == self.tokenizer.rules.max_depth;
            self.last = match hash.take().filter(|_| !is_new && !is_deepest) {
                Some(hash) => self.transitions.learn(self.last, (glue, hash), (kept, path), paths),
                None => self.transitions.unlearned(path, paths),
            };
            if path == OUTSIDE {
                return Some(true);
            }
            self.push_leaf(EntryStart::new(kept, path))?;
            if !is_new || self.tokenizer.at > until {
                return Some(false);
            }
            last_path = path;
        }
    }

    #[inline(always)]
    fn push_leaf(&mut self, leaf: EntryStart) -> Option<()> {
        let (tag, text) = self.tokenizer.leaf()?;
        let is_empty = matches!(tag, Tag::EmptyObject | Tag::EmptyList);
        if self.by_lines && is_empty && self.tokenizer.text[text.clone()].contains(&b'\n') {
            return None;
        }
        append::reserve(&mut self.tape.entries, 1);
        self.tape.entries.push(leaf.complete(tag, text));
        Some(())
    }
}

/// The hot loop: from `at`, after the transition `last`, takes leaves and records for as long as their glue is known. Gives
/// why it stopped, and the new `at` and `last`.
#[inline(always)]
fn predict<V: U8x64>(
    cpu: Cpu<V>,
    view: View<'_>,
    table: Table<'_>,
    (at, last): (usize, TransitionId),
    record: &mut OpenRecord,
    (entries, records): (&mut Appender<'_, Entry, false>, &mut Appender<'_, Record, false>),
) -> (Stop, usize, TransitionId) {
    let (mut at, mut last) = (at - view.origin, table.get(last));
    let mut next = table.predicted_after(last);
    let mut glue_len = next.len;
    let stop = 'walk: loop {
        // Leaves whose glue is predicted.
        let (spot, ends_record) = loop {
            let (Some(spot), true) = (view.spot(at), entries.has_room(0)) else { break 'walk Stop::EndOfView };
            if !next.starts(cpu, spot.bytes(0)) {
                break (spot, false);
            } else if !next.is_simple {
                cold_path();
                if !table.tail_matches(cpu, next, |offset| spot.bytes(offset)) {
                    break (spot, false);
                } else if next.ends_record() {
                    break (spot, true);
                }
            }
            spot.prefetch();
            let (start, [first]) = (at + usize::from(glue_len), *spot.bytes(glue_len));
            let origin = view.origin + start;
            let mut push =
                |tag, text: Range<usize>| entries.push(next.leaf.complete(tag, origin + text.start..origin + text.end));
            if first == b'"' {
                if let Some(len) = leaf::short_string(spot, glue_len) {
                    push(Tag::String, 1..1 + len);
                    // The next leaf waits for this sum. `opaque` keeps the compiler from adding the 2 last.
                    at = opaque(start + 2) + len;
                } else {
                    cold_path();
                    let StringSearch { at: end, is_found: true, tag } = leaf::string_end(view, start) else {
                        (at, last) = (start, next);
                        break 'walk Stop::Leaf;
                    };
                    push(tag, 1..end - start);
                    at = end + 1;
                }
            } else if leaf::starts_number(first) {
                let Some((tag, len)) = leaf::short_number(cpu, spot, glue_len) else {
                    (at, last) = (start, next);
                    break 'walk Stop::Leaf;
                };
                push(tag, 0..len);
                at = start + len;
            } else {
                let Some((tag, len)) = leaf::literal(spot.bytes(glue_len)) else {
                    if leaf::starts_scalar(first) {
                        (at, last) = (start, next);
                        break 'walk Stop::Leaf;
                    }
                    break (spot, false);
                };
                push(tag, 0..len);
                at = start + len;
            }
            (last, next) = (next, table.predicted_after(next));
            glue_len = next.len;
        };
        if ends_record {
            at += usize::from(next.len);
            let end = view.origin + at;
            let successor = record.successors.start(end, spot.bytes(next.len));
            let (Some(successor), true) = (successor, record.is_whole(end, view.sound_until) && records.has_room(0))
            else {
                break Stop::Record;
            };
            records.push(record.finish(end, entries.len(), successor));
            (at, last) = (successor - view.origin, table.get(RECORD_START));
            next = table.predicted_after(last);
            glue_len = next.len;
            continue;
        }
        let mut hashed = 0;
        let found = table.recall(
            last,
            // A cheap chance of one in 16.
            at % 16 == 0,
            #[inline(always)]
            |candidate| {
                candidate.starts(cpu, spot.bytes(0))
                    && (candidate.is_simple || table.tail_matches(cpu, candidate, |offset| spot.bytes(offset)))
                    && (leaf::starts_leaf(spot.bytes(candidate.len)) || candidate.ends_record())
            },
            #[inline(always)]
            || {
                let hash = hash_glue(spot);
                hashed = hash.len;
                hash.value
            },
        );
        let Some(found) = found else { break Stop::Glue };
        (next, glue_len) = (found, found.len);
        // The same length, but known sooner: the CPU can read the leaf while it still looks for the transition.
        if opaque(hashed + 1) == usize::from(found.len) {
            glue_len = hashed as u8 + 1;
        } else {
            cold_path();
        }
    };
    (stop, view.origin + at, last.id)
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
    let len = usize::from(len);
    let mask = u64::MAX >> (8 * 8usize.saturating_sub(len) % 64);
    let word = |back: usize| u64::from_le_bytes(*spot.bytes(opaque(len.saturating_sub(back)) as u8)) & mask;
    let first = u64::from_le_bytes(*spot.bytes(0)) & mask;
    let value = word(8) ^ word(16).rotate_left(21) ^ first.rotate_left(43);
    GlueHash { value: value ^ value >> 29, len }
}

impl OpenRecord {
    /// Ends the record before the entry `entries`, and opens the one at `next`.
    #[inline(always)]
    fn finish(&mut self, end: usize, entries: usize, next: usize) -> Record {
        let record = Record::new(self.first_entry..entries, self.start..end);
        (self.start, self.first_entry) = (next, entries);
        record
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
}
