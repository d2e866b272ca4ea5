//! Stage two on the fast path: walks the bitmaps into a tape, predicting each key from the ones seen before.
//!
//! It only says yes or no. Where it says no, the reference finds out why.
//!
//! # Safety
//!
//! One rule covers every unchecked access: [`Cursor::ensure`] runs before each step, and a step reads less than
//! [`MARGIN`](super::scanner::MARGIN) bytes ahead and writes at most one entry for each byte that it takes.

use std::ops::Range;

use super::buffer::{Entry, Record, Tag, TapeBuffer};
use super::number;
use super::paths::{LEAD, PathId, ROOT, Shape};
use super::rules::Rules;
use super::scanner::{MARGIN, STRIDE, Scanner, View};
use super::unescape;
use crate::simd::{Kernel, U8x64, cold_path, prefetch};

/// The bits that one unaligned load of a bitmap is sure to give.
const REACH: usize = 56;
/// How far ahead memory is asked for, so that stage one finds the next slice in cache.
const PREFETCH_DISTANCE: usize = 20 * 1024;
/// Stands for the closing bracket when no container is open. No byte equals it.
const NO_CLOSER: u32 = 256;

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
    pub start: usize,
    /// No record may end after this.
    pub limit: usize,
    pub run: Run,
    pub rules: &'a Rules,
    pub scanner: &'a mut Scanner,
    pub tape: &'a mut TapeBuffer,
}

impl Kernel for Walk<'_> {
    /// The end of the last record, or how far the walk got in one that it declined, which left no trace on the tape.
    type Output = Result<usize, Range<usize>>;

    #[inline(always)]
    unsafe fn run<V: U8x64>(mut self) -> Self::Output {
        let mut mark = self.tape.mark();
        let limit = self.limit;
        self.limit = limit.min(self.start + self.rules.max_record_size);
        let Some(mut cursor) = self.cursor(self.start, mark.entries) else { return Err(self.start..self.start) };
        loop {
            // SAFETY: the caller vouches for the CPU, and the cursor is fresh or has just been ensured.
            let is_whole = unsafe { self.record::<V>(&mut cursor) }.is_some();
            let end = cursor.at;
            if !is_whole || end > self.limit.min(self.scanner.bad) {
                self.tape.rewind(mark);
                return Err(self.start..end.min(self.scanner.bad));
            }
            // SAFETY: the cursor has written every entry below its own.
            unsafe { self.tape.entries.set_len(cursor.entry_index(self.tape)) };
            self.tape.records.push(Record { entry: mark.entries as u32, start: self.start as u32, end: end as u32 });
            let goes_on = end + 1 < self.run.stop.min(cursor.view.safe);
            // SAFETY: the position is below `safe`.
            if !goes_on || unsafe { cursor.bytes() } != [self.run.separator, b'{'] {
                return Ok(end);
            }
            cursor.at += 1;
            mark = self.tape.mark();
            (self.start, self.limit) = (cursor.at, limit.min(cursor.at + self.rules.max_record_size));
        }
    }
}

/// The walk's state that lives in registers. It is passed by value to cold code, so its address is never taken.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub at: usize,
    pub view: View,
    out: *mut Entry,
}

impl Cursor {
    /// Makes it safe to take a step from here.
    #[inline(always)]
    pub fn ensure(&mut self, walk: &mut Walk<'_>) -> Option<()> {
        if self.at >= self.view.safe {
            cold_path();
            *self = walk.next_cursor(self.at, self.out)?;
        }
        Some(())
    }

    #[inline(always)]
    pub fn pointer(&self) -> *const u8 {
        self.view.text.wrapping_add(self.at)
    }

    #[inline(always)]
    pub unsafe fn bytes<const N: usize>(&self) -> [u8; N] {
        // SAFETY: within the margin.
        unsafe { self.pointer().cast::<[u8; N]>().read() }
    }

    #[inline(always)]
    unsafe fn byte(&self) -> u8 {
        // SAFETY: within the margin.
        unsafe { *self.pointer() }
    }

    /// At least [`REACH`] bits from here on, of the quotes (0), escapes (1) or structurals (2).
    #[inline(always)]
    unsafe fn bits(&self, bitmap: usize) -> u64 {
        // SAFETY: within the margin.
        let word = unsafe { self.view.bits.wrapping_add(bitmap * STRIDE + self.at / 8).cast::<u64>().read_unaligned() };
        word >> (self.at % 8)
    }

    /// The distance to the next quote or escape, or `None` if none is within [`REACH`].
    #[inline(always)]
    pub unsafe fn next_stop(&self) -> Option<usize> {
        // SAFETY: within the margin.
        let stops = unsafe { self.bits(0) | self.bits(1) };
        (stops != 0).then_some(stops.trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn skip_reach(&mut self) {
        self.at += REACH;
    }

    #[inline(always)]
    unsafe fn push(&mut self, entry: Entry) {
        // SAFETY: there is room for an entry for each byte up to the end of the margin.
        unsafe {
            // One store sets the tag, the flags and the padding.
            self.out.cast::<u32>().write(u32::from(entry.tag as u8).to_le());
            (*self.out).path = entry.path;
            (*self.out).start = entry.start;
            (*self.out).len = entry.len;
            (*self.out).value = entry.value;
            self.out = self.out.add(1);
        }
    }

    #[inline(always)]
    fn entry_index(&self, tape: &TapeBuffer) -> usize {
        (self.out.addr() - tape.entries.as_ptr().addr()) / size_of::<Entry>()
    }

    #[inline(always)]
    unsafe fn skip_space(&mut self, walk: &mut Walk<'_>) -> Option<()> {
        loop {
            self.ensure(walk)?;
            // SAFETY: just ensured.
            let word = u64::from_le_bytes(unsafe { self.bytes() });
            if !is_space(word as u8) {
                return Some(());
            }
            // One white-space character of any sort, and the indent after it.
            self.at += ((word ^ u64::from_le_bytes([b' '; 8])) & !0xFF).trailing_zeros() as usize / 8;
        }
    }

    /// Steps over the lead of whichever of `choices` is here.
    #[inline(always)]
    unsafe fn predict<V: U8x64>(&mut self, shapes: *const Shape, choices: *const [u16; 2]) -> Option<PathId> {
        for choice in 0..2 {
            // SAFETY: choices are ids of existing paths, and a shape is 64 bytes.
            unsafe {
                let path = (*choices)[choice];
                let shape = shapes.add(usize::from(path));
                let len = usize::from((*shape).lead_len);
                if V::same_start(self.pointer(), shape.cast(), len) {
                    self.at += len;
                    return Some(path.into());
                }
            }
        }
        None
    }
}

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

#[inline(always)]
fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

impl Walk<'_> {
    #[inline(always)]
    fn cursor(&mut self, at: usize, entries: usize) -> Option<Cursor> {
        let view = self.scanner.view(self.text, at).filter(|_| at <= self.limit)?;
        // SAFETY: the caller has written this many entries.
        unsafe { self.tape.entries.set_len(entries) };
        self.tape.entries.reserve(view.safe - at + MARGIN);
        Some(Cursor { at, view, out: self.tape.entries.as_mut_ptr().wrapping_add(entries) })
    }

    #[inline(never)]
    fn next_cursor(&mut self, at: usize, out: *mut Entry) -> Option<Cursor> {
        self.cursor(at, (out.addr() - self.tape.entries.as_ptr().addr()) / size_of::<Entry>())
    }

    /// Walks one record. While a container is open, its entry holds the enclosing one's closer in `len` and that one's
    /// byte offset on the tape in `value`, so the tape is also the stack.
    #[inline(always)]
    unsafe fn record<V: U8x64>(&mut self, cursor: &mut Cursor) -> Option<()> {
        let mut shapes = self.tape.paths.shapes.as_ptr();
        let (mut path, mut closer, mut open, mut depth_left) = (ROOT, NO_CLOSER, 0, self.rules.max_depth);
        // SAFETY: see the module's rule. `shapes` is read again after anything that may add a path.
        unsafe {
            'value: loop {
                let start = cursor.at;
                let byte = cursor.byte();
                prefetch(cursor.pointer().wrapping_add(PREFETCH_DISTANCE));
                if byte == b'"' {
                    let (tag, value) = self.string(cursor)?;
                    cursor.push(Entry::new(tag, path, start + 1, cursor.at - start - 2, value));
                } else if byte.wrapping_sub(b'-') <= b'9' - b'-' {
                    let len = cursor.bits(2).trailing_zeros() as usize;
                    let (tag, value, len) = match number::parse_short::<V>(cursor.pointer(), len) {
                        Some((tag, value)) => (tag, value, len),
                        None => self.word::<V>(start)?,
                    };
                    cursor.at += len;
                    cursor.push(Entry::new(tag, path, start, len, value));
                } else if byte | 0x20 == b'{' {
                    depth_left = depth_left.checked_sub(1)?;
                    let offset = cursor.out.addr() - self.tape.entries.as_ptr().addr();
                    let tag = if byte == b'{' { Tag::Object } else { Tag::List };
                    cursor.push(Entry::new(tag, path, start, closer as usize, open as u64));
                    (open, closer) = (offset, u32::from(byte) + 2);
                    cursor.at += 1;
                    cursor.ensure(self)?;
                    let shape = shapes.add(path as usize);
                    if byte == b'{'
                        && let Some(member) = cursor.predict::<V>(shapes, &raw const (*shape).first)
                    {
                        path = member;
                        continue;
                    }
                    let lead = cursor.at;
                    cursor.skip_space(self)?;
                    if u32::from(cursor.byte()) != closer {
                        if byte == b'{' {
                            (*cursor, path) = self.learn::<V>(*cursor, lead, path, None)?;
                        } else if (*shape).element != ROOT {
                            path = (*shape).element;
                            continue;
                        } else {
                            cold_path();
                            path = self.tape.paths.element(path);
                        }
                        shapes = self.tape.paths.shapes.as_ptr();
                        continue;
                    }
                } else if let word @ (b"null" | b"true") = &cursor.bytes() {
                    cursor.at += 4;
                    cursor.push(Entry::new(if word == b"null" { Tag::Null } else { Tag::True }, path, start, 4, 0));
                } else if &cursor.bytes() == b"fals" && *cursor.pointer().add(4) == b'e' {
                    cursor.at += 5;
                    cursor.push(Entry::new(Tag::False, path, start, 5, 0));
                } else if is_space(byte) {
                    cursor.skip_space(self)?;
                    continue;
                } else {
                    cold_path();
                    let (tag, value, len) = self.word::<V>(start)?;
                    cursor.at += len;
                    cursor.push(Entry::new(tag, path, start, len, value));
                }

                loop {
                    cursor.ensure(self)?;
                    let byte = cursor.byte();
                    if byte == b',' && closer == u32::from(b'}') {
                        cursor.at += 1;
                        if let Some(member) = cursor.predict::<V>(shapes, &raw const (*shapes.add(path as usize)).next)
                        {
                            path = member;
                        } else {
                            let object = (*self.tape.entries.as_ptr().byte_add(open)).path;
                            (*cursor, path) = self.learn::<V>(*cursor, cursor.at, object, Some(path))?;
                            shapes = self.tape.paths.shapes.as_ptr();
                        }
                        continue 'value;
                    } else if u32::from(byte) == closer {
                        cursor.at += 1;
                        let container = self.tape.entries.as_mut_ptr().byte_add(open);
                        (path, closer, open) = ((*container).path, (*container).len, (*container).value as usize);
                        (*container).len = cursor.at as u32 - (*container).start;
                        (*container).value = cursor.out.offset_from_unsigned(container) as u64;
                        cursor.push(Entry::new(Tag::End, path, 0, 0, 0));
                        depth_left += 1;
                        if closer == NO_CLOSER {
                            return Some(());
                        }
                    } else if closer == NO_CLOSER {
                        // Without this test, `truefalse` would be two records.
                        return (self.text[self.start] == b'"' || !is_word(byte)).then_some(());
                    } else if byte == b',' {
                        cursor.at += 1;
                        continue 'value;
                    } else if is_space(byte) {
                        cursor.skip_space(self)?;
                    } else {
                        return None;
                    }
                }
            }
        }
    }

    /// Steps over the string that opens here, and gives its entry's tag and value.
    #[inline(always)]
    unsafe fn string(&mut self, cursor: &mut Cursor) -> Option<(Tag, u64)> {
        cursor.at += 1;
        let start = cursor.at;
        // SAFETY: see the module's rule. A stop is at most 63 bytes on, so its byte is within the margin too.
        unsafe {
            loop {
                if let Some(distance) = cursor.next_stop() {
                    cursor.at += distance;
                    break;
                }
                cursor.skip_reach();
                cursor.ensure(self)?;
                prefetch(cursor.pointer().wrapping_add(PREFETCH_DISTANCE));
            }
            if cursor.byte() == b'"' {
                cursor.at += 1;
                return Some((Tag::String, 0));
            }
            cold_path();
            Some((Tag::Escaped, unescape::rest_of_string(self, cursor, start)?))
        }
    }

    /// Reads a key that was not predicted, and expects it from now on: after `previous`, or else first in `object`.
    #[inline(always)]
    unsafe fn learn<V: U8x64>(
        &mut self,
        mut cursor: Cursor,
        lead: usize,
        object: PathId,
        previous: Option<PathId>,
    ) -> Option<(Cursor, PathId)> {
        cold_path();
        // SAFETY: see the module's rule.
        unsafe {
            cursor.skip_space(self)?;
            let (start, side) = (cursor.at + 1, self.tape.side.len());
            if cursor.byte() != b'"' {
                return None;
            }
            self.string(&mut cursor)?;
            let spelling = self.text.get(start..cursor.at - 1)?;
            cursor.skip_space(self)?;
            if cursor.byte() != b':' {
                return None;
            }
            cursor.at += 1;
            cursor.skip_space(self)?;
            let path = remember(self.tape, object, previous, spelling, side, self.text.get(lead..cursor.at)?)?;
            Some((cursor, path))
        }
    }

    /// A number or literal that the quick tests passed over: its tag, value and length.
    #[inline(always)]
    unsafe fn word<V: U8x64>(&self, start: usize) -> Option<(Tag, u64, usize)> {
        cold_path();
        let rest = self.text.get(start..)?;
        let len = rest.iter().take(number::MAX_LEN + 1).take_while(|&&byte| is_word(byte)).count();
        // White space after a number hides its length from the structurals.
        if rest.len() > 64 && rest.get(len).is_some_and(|&byte| is_space(byte)) {
            // SAFETY: the caller vouches for the CPU, and the length has just been checked.
            if let Some((tag, value)) = unsafe { number::parse_short::<V>(rest.as_ptr(), len) } {
                return Some((tag, value, len));
            }
        }
        let (tag, value) = match &rest[..len] {
            b"NaN" if self.rules.allow_nan => (Tag::Float, f64::NAN.to_bits()),
            b"Infinity" if self.rules.allow_nan => (Tag::Float, f64::INFINITY.to_bits()),
            b"-Infinity" if self.rules.allow_nan => (Tag::Float, f64::NEG_INFINITY.to_bits()),
            word => number::parse(word)?,
        };
        Some((tag, value, len))
    }
}

/// Finds a member's path and links it into the predictions. An escaped key's name is in the side buffer from `side` on.
#[inline(never)]
fn remember(
    tape: &mut TapeBuffer,
    object: PathId,
    previous: Option<PathId>,
    spelling: &[u8],
    side: usize,
    lead: &[u8],
) -> Option<PathId> {
    let path = match tape.paths.find_member(object, spelling) {
        Ok(path) => path,
        Err(hash) => {
            let name = if tape.side.len() > side { &tape.side[side..] } else { spelling };
            tape.paths.add_member(object, spelling, std::str::from_utf8(name).ok()?, hash)
        }
    };
    tape.side.truncate(side);
    if let Ok(id) = u16::try_from(path)
        && lead.len() <= LEAD
    {
        let shapes = &mut tape.paths.shapes;
        shapes[path as usize].lead[..lead.len()].copy_from_slice(lead);
        shapes[path as usize].lead_len = lead.len() as u8;
        let choices = match previous {
            Some(previous) => &mut shapes[previous as usize].next,
            None => &mut shapes[object as usize].first,
        };
        if choices[0] != id {
            *choices = [id, choices[0]];
        }
    }
    Some(path)
}
