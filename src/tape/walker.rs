//! Stage two on the fast path: walks the bitmaps into a tape, predicting each key from the ones seen before.
//!
//! It only says yes or no. Where it says no, the reference finds out why. [`super::cursor`] has the rule that makes
//! its unchecked accesses safe.

use std::ops::Range;

use super::buffer::{Entry, Record, Tag, TapeBuffer};
use super::cursor::{Cursor, REACH, is_space};
use super::keys::Spelling;
use super::number::{self, LOOK_BACK};
use super::paths::{PathId, ROOT};
use super::rules::Rules;
use super::scanner::{MARGIN, Scanner};
use super::unescape;
use crate::simd::{Kernel, U8x64, cold_path, opaque};

/// Stands for the closing bracket when no container is open. No byte equals it.
const NO_CLOSER: u32 = 256;

/// The last four bytes of `true` and of `false`.
const BOOLEANS: &[[u8; 4]; 2] = &[*b"true", *b"alse"];

/// Records that may be taken in one go: objects that each follow `separator` directly and start before `stop`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Run {
    pub separator: u8,
    pub stop: usize,
}

impl Run {
    pub const ONE: Self = Self { separator: 0, stop: 0 };
}

pub(super) struct Walk<'a> {
    pub text: &'a [u8],
    /// Where the current record starts.
    pub start: usize,
    /// No record may end after this.
    pub limit: usize,
    pub run: Run,
    pub rules: &'a Rules,
    pub scanner: &'a mut Scanner,
    pub tape: &'a mut TapeBuffer,
    open: Open,
    pub parked: Cursor,
    /// The first position at which the cursor needs a new view.
    pub safe: usize,
}

/// The innermost open container. While one is open, its entry holds the enclosing one's `closer` in `len` and that
/// one's `offset` in `value`, so the tape is also the stack.
struct Open {
    closer: u32,
    /// Of its entry, in bytes.
    offset: usize,
    depth_left: usize,
    /// The record's first entry, and the size of the side buffer before it.
    first_entry: usize,
    side: usize,
}

impl Kernel for &mut Walk<'_> {
    /// The end of the last record, or how far the walk got in one that it declined, which left no trace on the tape.
    type Output = Result<usize, Range<usize>>;

    #[inline(always)]
    unsafe fn run<V: U8x64>(self) -> Self::Output {
        // SAFETY: the caller vouches for the CPU.
        let end = unsafe { self.records::<V>() };
        // SAFETY: the entries of finished records have been written.
        unsafe { self.tape.entries.set_len(self.open.first_entry) };
        self.tape.side.truncate(self.open.side);
        // A broken character starts up to three bytes before stage one can tell.
        end.ok_or_else(|| self.start..self.parked.at.min(self.scanner.bad.saturating_sub(3)).max(self.start))
    }
}

#[inline(always)]
fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

impl<'a> Walk<'a> {
    #[inline]
    pub fn new(
        text: &'a [u8],
        within: Range<usize>,
        run: Run,
        rules: &'a Rules,
        scanner: &'a mut Scanner,
        tape: &'a mut TapeBuffer,
    ) -> Self {
        let (first_entry, side) = (tape.entries.len(), tape.side.len());
        let open = Open { closer: NO_CLOSER, offset: 0, depth_left: rules.max_depth, first_entry, side };
        let parked = Cursor::unready(within.start, tape.entries.as_mut_ptr().wrapping_add(first_entry));
        Self { text, start: within.start, limit: within.end, run, rules, scanner, tape, open, parked, safe: 0 }
    }

    #[inline(always)]
    fn is_within_limits(&self, at: usize) -> bool {
        at <= self.limit && at - self.start <= self.rules.max_record_size
    }

    /// Gives the parked cursor a new view, and room on the tape for all of it.
    #[inline(never)]
    pub fn refresh(&mut self) -> Option<()> {
        let (at, entries) = (self.parked.at, self.offset_of(self.parked.out) / size_of::<Entry>());
        let (view, safe) = self.scanner.view(self.text, at).filter(|_| self.is_within_limits(at))?;
        // SAFETY: the cursor has written this many entries.
        unsafe { self.tape.entries.set_len(entries) };
        self.tape.entries.reserve(safe - at + MARGIN);
        self.safe = safe;
        self.parked = Cursor { at, view, out: self.tape.entries.as_mut_ptr().wrapping_add(entries) };
        Some(())
    }

    #[inline(always)]
    fn offset_of(&self, entry: *mut Entry) -> usize {
        entry.addr() - self.tape.entries.as_ptr().addr()
    }

    /// The hot loop. All that is rare or long is outlined, which keeps its state in registers.
    #[inline(always)]
    unsafe fn records<V: U8x64>(&mut self) -> Option<usize> {
        self.refresh()?;
        let cursor = &mut Cursor::resume(self);
        let mut shapes = self.tape.paths.shapes.as_ptr();
        let mut path = ROOT as usize;
        // SAFETY: see the cursor's rule. `shapes` is read again after anything that may add a path.
        unsafe {
            macro_rules! outlined {
                ($method:ident($($argument:expr),*)) => {{
                    cursor.park(self);
                    let walk = &mut *self;
                    let result = V::outlined(
                        #[inline(always)]
                        move || {
                            let mut cursor = Cursor::resume(walk);
                            let result = walk.$method::<V>(&mut cursor, $($argument),*);
                            cursor.park(walk);
                            result
                        },
                    );
                    *cursor = Cursor::resume(self);
                    result?
                }};
            }
            'value: loop {
                let (start, byte) = (cursor.at, cursor.byte());
                cursor.prefetch();
                if byte == b'"' {
                    let len = cursor.stop_after_quote();
                    if len < 64 && *cursor.pointer().add(1 + len) == b'"' {
                        cursor.push(Tag::String, path, start + 1, len, 0);
                        cursor.at = opaque(start + 2) + len;
                    } else {
                        cold_path();
                        cursor.at += 1 + if len < 64 { len } else { REACH };
                        cursor.ensure(self)?;
                        while !cursor.go_to_stop() {
                            cursor.ensure(self)?;
                            cursor.prefetch();
                        }
                        let content = start + 1;
                        let (tag, value) = if cursor.byte() == b'"' {
                            (Tag::String, 0)
                        } else {
                            (Tag::Escaped, outlined!(escaped_string(content)))
                        };
                        cursor.push(tag, path, content, cursor.at - content, value);
                        cursor.at += 1;
                    }
                } else if byte.wrapping_sub(b'-') <= b'9' - b'-' {
                    let len = cursor.next_structural();
                    if let Some((tag, value)) = number::parse_short::<V>(cursor.pointer(), len) {
                        cursor.push(tag, path, start, len, value);
                        cursor.at += len;
                        // In a list of numbers there is no lead to compare.
                        if self.open.closer == u32::from(b']') && cursor.at < self.safe && cursor.byte() == b',' {
                            cursor.at += 1;
                            continue;
                        }
                    } else {
                        cold_path();
                        outlined!(word(path));
                    }
                } else if byte | 0x20 == b'{' {
                    self.open.depth_left = self.open.depth_left.checked_sub(1)?;
                    let offset = self.offset_of(cursor.out);
                    let tag = if byte == b'{' { Tag::Object } else { Tag::List };
                    cursor.push(tag, path, start, self.open.closer as usize, self.open.offset as u64);
                    (self.open.offset, self.open.closer) = (offset, u32::from(byte) + 2);
                    cursor.ensure(self)?;
                    let (shape, [_, next]) = (&*shapes.add(path), cursor.bytes());
                    if next == byte + 2 {
                        cursor.at += 1;
                    } else if byte == b'[' && shape.element != ROOT && next > b' ' {
                        (cursor.at, path) = (start + 1, shape.element as usize);
                        continue;
                    } else if byte == b'{' && cursor.take_lead::<V>(shapes, shape.first[0].into()) {
                        path = shape.first[0].into();
                        continue;
                    } else {
                        cold_path();
                        let first = outlined!(first_child(path));
                        shapes = self.tape.paths.shapes.as_ptr();
                        if let Some(first) = first {
                            path = first;
                            continue;
                        }
                    }
                } else if u32::from_ne_bytes(cursor.bytes()) == u32::from_ne_bytes(*b"null") {
                    cursor.push(Tag::Null, path, start, 4, 0);
                    cursor.at += 4;
                } else if let is_false = (byte == b'f')
                    && cursor.pointer().add(is_false.into()).cast::<[u8; 4]>().read() == BOOLEANS[usize::from(is_false)]
                {
                    // Which of the two it is takes no branch.
                    let len = 4 + usize::from(is_false);
                    cursor.push(if is_false { Tag::False } else { Tag::True }, path, start, len, 0);
                    cursor.at += len;
                } else if is_space(byte) {
                    cursor.skip_space(self)?;
                    continue;
                } else {
                    cold_path();
                    outlined!(word(path));
                }

                loop {
                    cursor.ensure(self)?;
                    let byte = cursor.byte();
                    if byte == b',' {
                        let choice = usize::from((*shapes.add(path)).next[0]);
                        if cursor.take_lead::<V>(shapes, choice) {
                            path = choice;
                            continue 'value;
                        }
                        cold_path();
                        let choice = usize::from((*shapes.add(path)).next[1]);
                        if cursor.take_lead::<V>(shapes, choice) {
                            path = choice;
                            continue 'value;
                        }
                        if self.open.closer != NO_CLOSER {
                            path = outlined!(next_child(path));
                            shapes = self.tape.paths.shapes.as_ptr();
                            continue 'value;
                        }
                    } else if u32::from(byte) == self.open.closer {
                        cursor.at += 1;
                        let container = self.tape.entries.as_mut_ptr().byte_add(self.open.offset);
                        path = (*container).path as usize;
                        (self.open.closer, self.open.offset) = ((*container).len, (*container).value as usize);
                        (*container).len = cursor.at as u32 - (*container).start;
                        (*container).value = cursor.out.offset_from_unsigned(container) as u64;
                        cursor.push(Tag::End, path, 0, 0, 0);
                        self.open.depth_left += 1;
                        if path != ROOT as usize {
                            continue;
                        }
                    } else if self.open.closer != NO_CLOSER {
                        is_space(byte).then_some(())?;
                        cursor.skip_space(self)?;
                        continue;
                    } else if self.text[self.start] != b'"' && is_word(byte) {
                        // Otherwise `truefalse` would be two records.
                        return None;
                    }
                    if self.end_record(cursor)? { continue 'value } else { return Some(cursor.at) }
                }
            }
        }
    }

    /// Keeps the record that ends here, and tells whether the cursor has gone on to the next of the run.
    #[inline(always)]
    unsafe fn end_record(&mut self, cursor: &mut Cursor) -> Option<bool> {
        let end = cursor.at;
        (self.is_within_limits(end) && end <= self.scanner.bad).then_some(())?;
        self.tape.records.push(Record {
            entry: self.open.first_entry as u32,
            start: self.start as u32,
            end: end as u32,
        });
        (self.open.first_entry, self.open.side) =
            (self.offset_of(cursor.out) / size_of::<Entry>(), self.tape.side.len());
        // SAFETY: the position is below `safe`.
        let goes_on = end + 1 < self.run.stop.min(self.safe) && unsafe { cursor.bytes() } == [self.run.separator, b'{'];
        if goes_on {
            cursor.at += 1;
            self.start = cursor.at;
        }
        Some(goes_on)
    }

    #[inline(always)]
    unsafe fn escaped_string<V: U8x64>(&mut self, cursor: &mut Cursor, start: usize) -> Option<u64> {
        // SAFETY: the caller's cursor is on an escape.
        unsafe { unescape::rest_of_string(self, cursor, start) }
    }

    /// Goes from the bracket to the first value of a container that was not as predicted, and gives its path unless there is none.
    #[inline(always)]
    unsafe fn first_child<V: U8x64>(&mut self, cursor: &mut Cursor, container: usize) -> Option<Option<usize>> {
        let (lead, is_object) = (cursor.at + 1, self.open.closer == u32::from(b'}'));
        let choice = usize::from(self.tape.paths.shapes[container].first[1]);
        // SAFETY: see the cursor's rule.
        unsafe {
            if is_object && cursor.take_lead::<V>(self.tape.paths.shapes.as_ptr(), choice) {
                return Some(Some(choice));
            }
            cursor.at = lead;
            cursor.skip_space(self)?;
            if u32::from(cursor.byte()) == self.open.closer {
                Some(None)
            } else if is_object {
                self.learn(cursor, lead, container as PathId, None).map(Some)
            } else {
                Some(Some(self.tape.paths.element(container as PathId) as usize))
            }
        }
    }

    /// Goes from a comma to a value that was not as predicted, and gives its path.
    #[inline(always)]
    unsafe fn next_child<V: U8x64>(&mut self, cursor: &mut Cursor, previous: usize) -> Option<usize> {
        cursor.at += 1;
        if self.open.closer != u32::from(b'}') {
            return Some(previous);
        }
        // SAFETY: `offset` is that of an entry that has been written, and see the cursor's rule.
        unsafe {
            let object = (*self.tape.entries.as_ptr().byte_add(self.open.offset)).path;
            self.learn(cursor, cursor.at, object, Some(previous as PathId))
        }
    }

    /// Reads a key, and expects it from now on: after `previous`, or else first in `object`.
    #[inline(always)]
    unsafe fn learn(
        &mut self,
        cursor: &mut Cursor,
        lead: usize,
        object: PathId,
        previous: Option<PathId>,
    ) -> Option<usize> {
        // SAFETY: see the cursor's rule.
        unsafe {
            cursor.skip_to(b'"', self)?;
            let (start, side) = (cursor.at, self.tape.side.len());
            while !cursor.go_to_stop() {
                cursor.ensure(self)?;
            }
            if cursor.byte() != b'"' {
                cold_path();
                unescape::rest_of_string(self, cursor, start)?;
            }
            let spelling =
                Spelling::new(self.text.get(start..).filter(|_| cursor.at <= self.text.len())?, cursor.at - start);
            cursor.at += 1;
            cursor.skip_to(b':', self)?;
            cursor.skip_space(self)?;
            let TapeBuffer { paths, side: decoded, .. } = &mut *self.tape;
            let name = || if decoded.len() > side { str::from_utf8(&decoded[side..]).ok() } else { spelling.as_name() };
            let path = paths.member_by(object, &spelling, name)?;
            decoded.truncate(side);
            paths.expect(path, object, previous, self.text.get(lead..)?, cursor.at - lead);
            Some(path as usize)
        }
    }

    /// Takes a number or literal that the quick tests passed over.
    #[inline(always)]
    unsafe fn word<V: U8x64>(&mut self, cursor: &mut Cursor, path: usize) -> Option<()> {
        let rest = self.text.get(cursor.at..)?;
        let len = rest.iter().take(number::MAX_LEN + 1).take_while(|&&byte| is_word(byte)).count();
        // White space after a number hides its length from the structurals.
        let is_spaced = cursor.at >= LOOK_BACK && rest.len() > 32 && rest.get(len).is_some_and(|&byte| is_space(byte));
        // SAFETY: the caller vouches for the CPU, and the bytes on both sides have just been checked.
        let short = is_spaced
            .then(
                #[inline(always)]
                || unsafe { number::parse_short::<V>(rest.as_ptr(), len) },
            )
            .flatten();
        let (tag, value) = match (short, &rest[..len]) {
            (Some(number), _) => number,
            (_, b"NaN") if self.rules.allow_nan => (Tag::Float, f64::NAN.to_bits()),
            (_, b"Infinity") if self.rules.allow_nan => (Tag::Float, f64::INFINITY.to_bits()),
            (_, b"-Infinity") if self.rules.allow_nan => (Tag::Float, f64::NEG_INFINITY.to_bits()),
            (_, word) => number::parse(word)?,
        };
        // SAFETY: a word takes at least one byte.
        unsafe { cursor.push(tag, path, cursor.at, len, value) };
        cursor.at += len;
        Some(())
    }
}
