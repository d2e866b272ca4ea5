//! The state of one walk over a run of records, and the steps of it that are too rare or long for the hot loop.

use std::marker::PhantomPinned;
use std::ops::Range;

use super::buffer::{Entry, Record, Tag, TapeBuffer};
use super::cursor::{Cursor, is_space};
use super::follower::{Context, Follower, Frame, Shown};
use super::number;
use super::path_id::PathPlace;
use super::rules::Rules;
use super::run::Run;
use super::scanner::{MARGIN, Scanner, View};
use crate::memory;
use crate::simd::{U8x64, cold_path};

pub(super) struct Walk<'a, F> {
    pub text: &'a [u8],
    pub run: Run,
    rules: &'a Rules,
    scanner: &'a mut Scanner,
    pub tape: &'a mut TapeBuffer,
    pub follower: F,
    pub record: OpenRecord,
    /// No record may end after this.
    limit: usize,
    /// The open containers are those before `top`, which may go as far as `last_top`.
    frames: &'a mut Vec<Frame>,
    pub top: *mut Frame,
    pub last_top: *mut Frame,
    pub parked: Parked,
    /// The first position at which the cursor needs a new view.
    pub safe: *const u8,
    /// The cursor points into `parked`, so a reference to the walk must not count as the only one.
    _is_pointed_into: PhantomPinned,
}

/// Where the current record starts in the text, on the tape (in bytes) and in the side buffer.
pub(super) struct OpenRecord {
    pub start: usize,
    pub entry: usize,
    pub side: usize,
}

#[inline(always)]
fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

impl<'a, F: Follower> Walk<'a, F> {
    #[inline]
    pub fn new(
        (text, within): (&'a [u8], Range<usize>),
        mut run: Run,
        rules: &'a Rules,
        (scanner, frames): (&'a mut Scanner, &'a mut Vec<Frame>),
        tape: &'a mut TapeBuffer,
        mut follower: F,
    ) -> Self {
        follower.meet(&tape.paths);
        run.largest = run.largest.min(rules.max_record_size);
        let record = OpenRecord { start: within.start, entry: size_of_val(&tape.entries[..]), side: tape.side.len() };
        let parked = Parked::unready(within.start, tape.entries.as_mut_ptr().wrapping_byte_add(record.entry));
        let top = frames.as_mut_ptr();
        let last_top = top.wrapping_add(frames.len());
        Self {
            text,
            run,
            rules,
            scanner,
            tape,
            follower,
            record,
            limit: within.end,
            frames,
            top,
            last_top,
            parked,
            safe: std::ptr::null(),
            _is_pointed_into: PhantomPinned,
        }
    }

    /// Leaves the finished records on the tape. Without an `end`, it tells how far the walk got in the last.
    #[inline]
    pub fn finish(&mut self, end: Option<usize>) -> Result<usize, Range<usize>> {
        let OpenRecord { start, entry, side } = self.record;
        // SAFETY: the entries of finished records have been written.
        unsafe { self.tape.entries.set_len(entry / size_of::<Entry>()) };
        self.tape.side.truncate(side);
        // A broken character starts up to three bytes before stage one can tell, which at the end it never can.
        let sound = self.scanner.bad.min(self.text.len()).saturating_sub(3);
        end.ok_or_else(|| start..self.parked.at.min(sound).max(start))
    }

    #[inline(always)]
    pub fn is_within_limits(&self, at: usize) -> bool {
        at <= self.limit && at - self.record.start <= self.run.largest
    }

    /// Gives the parked cursor a new view, and room on the tape for all of it.
    #[inline(never)]
    pub fn refresh(&mut self) -> Option<()> {
        let (at, entries) = (self.parked.at, self.offset_of(self.parked.out) / size_of::<Entry>());
        let (view, safe) = self.scanner.view(self.text, at).filter(|_| self.is_within_limits(at))?;
        // SAFETY: the cursor has written this many entries.
        unsafe { self.tape.entries.set_len(entries) };
        memory::reserve(&mut self.tape.entries, safe - at + MARGIN);
        self.tape.records.reserve((safe - at + MARGIN) / 2);
        self.follower.make_room();
        (self.safe, self.limit) = (view.text.wrapping_add(safe), self.limit.min(self.scanner.bad));
        (self.parked.view, self.parked.out) = (view, self.tape.entries.as_mut_ptr().wrapping_add(entries));
        Some(())
    }

    #[inline(always)]
    pub fn offset_of(&self, entry: *mut Entry) -> usize {
        entry.addr() - self.tape.entries.as_ptr().addr()
    }

    #[inline(always)]
    fn depth(&self) -> usize {
        (self.top.addr() - self.frames.as_ptr().addr()) / size_of::<Frame>()
    }

    /// Makes room for one more open container, unless that is too deep.
    #[inline(always)]
    pub fn deepen(&mut self, _: &mut Cursor<F>) -> Option<()> {
        let depth = Some(self.depth()).filter(|&depth| depth < self.rules.max_depth)?;
        self.frames.resize((2 * depth + 16).min(self.rules.max_depth), Frame::default());
        let bottom = self.frames.as_mut_ptr();
        (self.top, self.last_top) = (bottom.wrapping_add(depth), bottom.wrapping_add(self.frames.len()));
        Some(())
    }

    /// Steps over the closing bracket of the innermost container, of which there must be one, and gives its `End`.
    #[inline(always)]
    pub unsafe fn close(&mut self, cursor: &mut Cursor<F>) -> Shown {
        // SAFETY: a frame's entry has been written, and see the cursor's rule.
        unsafe {
            self.top = self.top.sub(1);
            let Frame { entry, place, note } = *self.top;
            cursor.advance(1);
            cursor.place = place;
            let container = self.tape.entries.as_mut_ptr().byte_add(entry);
            (*container).len = cursor.at() as u32 - (*container).start;
            (*container).value = cursor.out.offset_from_unsigned(container) as u64;
            Shown { note, ..cursor.push(Tag::End, 0, 0, 0) }
        }
    }

    #[inline(always)]
    pub unsafe fn show(&mut self, cursor: &mut Cursor<F>, shown: &mut Shown) -> Option<()> {
        // SAFETY: the frames before `top` are open, and see the cursor's rule.
        unsafe {
            let around = std::slice::from_raw_parts(self.frames.as_ptr(), self.depth());
            self.follower.take(&mut cursor.pen, shown, Some(Context { text: self.text, tape: self.tape, around }))
        }
    }

    /// Shows the follower the last entry again, with a context.
    #[inline(always)]
    pub unsafe fn show_again(&mut self, cursor: &mut Cursor<F>) -> Option<()> {
        // SAFETY: an entry has just been pushed. If it opens or ends a container, its frame has been pushed or popped.
        unsafe {
            let entry = cursor.out.sub(1).read();
            let note = if entry.tag == Tag::End { (*self.top).note } else { Default::default() };
            let shown = &mut Shown { note, ..Shown::new(entry, cursor.place) };
            self.show(cursor, shown)?;
            if entry.is_container() && entry.value == 0 {
                (*self.top.sub(1)).note = shown.note;
            }
        }
        Some(())
    }

    #[inline(always)]
    pub unsafe fn emit(&mut self, cursor: &mut Cursor<F>, tag: Tag, text: Range<usize>, value: u64) -> Option<()> {
        // SAFETY: see the cursor's rule.
        unsafe {
            let shown = &mut cursor.push(tag, text.start, text.end - text.start, value);
            self.show(cursor, shown)
        }
    }

    /// Takes a string whose content begins at `start`, and has no quote or escape before the cursor.
    #[inline(always)]
    pub unsafe fn string(&mut self, cursor: &mut Cursor<F>, start: usize) -> Option<()> {
        // SAFETY: see the cursor's rule.
        unsafe {
            cursor.ensure(self)?;
            while !cursor.go_to_stop() {
                cursor.ensure(self)?;
                cursor.prefetch();
            }
            if cursor.byte() == b'"' {
                self.emit(cursor, Tag::String, start..cursor.at(), 0)?;
            } else {
                let value = self.unescape(cursor, start)?;
                self.emit(cursor, Tag::Escaped, start..cursor.at(), value)?;
            }
        }
        cursor.advance(1);
        Some(())
    }

    /// Takes a number or literal that the quick tests passed over.
    #[inline(always)]
    pub unsafe fn word(&mut self, cursor: &mut Cursor<F>) -> Option<()> {
        let rest = self.text.get(cursor.at()..)?;
        let len = rest.iter().take(number::MAX_LEN + 1).take_while(|&&byte| is_word(byte)).count();
        let (tag, value) = match &rest[..len] {
            b"NaN" if self.rules.allow_nan => (Tag::Float, f64::NAN.to_bits()),
            b"Infinity" if self.rules.allow_nan => (Tag::Float, f64::INFINITY.to_bits()),
            b"-Infinity" if self.rules.allow_nan => (Tag::Float, f64::NEG_INFINITY.to_bits()),
            word => number::parse(word)?,
        };
        let start = cursor.at();
        cursor.advance(len);
        // SAFETY: a word takes at least one byte.
        unsafe { self.emit(cursor, tag, start..start + len, value) }
    }

    /// Keeps the record that ends at `end`, before the entry `out`.
    #[inline(always)]
    pub fn keep_record(&mut self, end: usize, out: *mut Entry) {
        let (entry, start) = ((self.record.entry / size_of::<Entry>()) as u32, self.record.start as u32);
        let records = &mut self.tape.records;
        // SAFETY: there is room for a record for each two bytes of the view, and only the first may be shorter.
        unsafe {
            records.as_mut_ptr().add(records.len()).write(Record { entry, start, end: end as u32 });
            records.set_len(records.len() + 1);
        }
        (self.record.entry, self.record.side) = (self.offset_of(out), self.tape.side.len());
    }

    /// Keeps the record that ends at the parked cursor, if what follows allows it.
    #[inline(never)]
    pub fn end_last_record(&mut self) -> Option<()> {
        let mut after = self.text.get(self.parked.at..)?.iter().copied();
        let is_apart = if self.run.fills_lines {
            after.find(|&byte| byte == b'\n' || !is_space(byte)).is_none_or(|byte| byte == b'\n')
        } else {
            // Otherwise `truefalse` would be two records.
            matches!(self.text[self.record.start], b'"' | b'{' | b'[') || !after.next().is_some_and(is_word)
        };
        is_apart.then(|| self.keep_record(self.parked.at, self.parked.out))
    }
}

/// What a cursor leaves in the walk.
pub(super) struct Parked {
    pub at: usize,
    pub view: View,
    pub out: *mut Entry,
    place: PathPlace,
}

impl Parked {
    /// For a cursor that must be ensured before its first step.
    fn unready(at: usize, out: *mut Entry) -> Self {
        Self { at, view: View { text: std::ptr::null(), bits: std::ptr::null() }, out, place: PathPlace::ROOT }
    }
}

/// The cursor's steps that may need the walk.
impl<F: Follower> Cursor<F> {
    /// Makes it safe to take a step from here.
    #[inline(always)]
    pub fn ensure(&mut self, walk: &mut Walk<'_, F>) -> Option<()> {
        if self.pointer >= walk.safe {
            cold_path();
            self.park(walk);
            walk.refresh()?;
            *self = Self::resume(walk);
        }
        Some(())
    }

    #[inline(always)]
    pub fn park(&self, walk: &mut Walk<'_, F>) {
        (walk.parked.at, walk.parked.out, walk.parked.place) = (self.at(), self.out, self.place);
        // SAFETY: a walk has one cursor at a time.
        unsafe { walk.follower.put_down(self.pen) }
    }

    #[inline(always)]
    pub fn resume(walk: &mut Walk<'_, F>) -> Self {
        let (Parked { at, out, place, .. }, view) = (&walk.parked, &raw const walk.parked.view);
        let (shapes, pen) = (walk.tape.paths.shapes.as_ptr(), walk.follower.pick_up());
        // SAFETY: all are parts of the walk. Plain reads would be merged, and the fields then kept in vector registers.
        unsafe {
            use std::ptr::read_volatile as read;
            Self { pointer: (*view).text.wrapping_add(read(at)), view, out: read(out), place: read(place), shapes, pen }
        }
    }

    /// Shows the follower any new paths.
    #[inline(always)]
    pub fn meet_paths(&mut self, walk: &mut Walk<'_, F>) {
        walk.follower.meet(&walk.tape.paths);
        self.shapes = walk.tape.paths.shapes.as_ptr();
    }

    /// Steps over any white space, and leaves the cursor ensured.
    #[inline(always)]
    pub unsafe fn skip_space<V: U8x64>(&mut self, walk: &mut Walk<'_, F>) -> Option<()> {
        // SAFETY: each step is ensured.
        unsafe {
            self.ensure(walk)?;
            while self.byte() <= b' ' {
                self.skip_some_space::<V>(walk.tape.paths.shapes.is_by_lines)?;
                self.ensure(walk)?;
            }
        }
        Some(())
    }

    /// Steps over any white space and then `wanted`. The cursor need not have been ensured.
    #[inline(always)]
    pub unsafe fn skip_to<V: U8x64>(&mut self, wanted: u8, walk: &mut Walk<'_, F>) -> Option<()> {
        self.ensure(walk)?;
        // SAFETY: just ensured, and `skip_space` does so again.
        unsafe {
            if self.byte() != wanted {
                self.skip_space::<V>(walk)?;
                (self.byte() == wanted).then_some(())?;
            }
        }
        self.advance(1);
        Some(())
    }
}
