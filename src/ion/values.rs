//! From tape entries to Ion values, noting symbols and index ranges on the way.
//!
//! # Safety
//!
//! Before each [`GROUP`] of entries, or each view of the walker, there is [`ROOM`] for all of them. A value that may
//! take more than [`Out::STEP`] bytes makes room for itself and as much again. Each entry's path has been met.

use super::binary::{self, code};
use super::fields::{Field, Fields};
use super::minute::Minute;
use super::ranges::{Ranges, widen};
use super::scalars::{Out, STRIDE, push_long_number};
use super::sneller;
use crate::error::{Fault, FaultKind};
use crate::memory;
use crate::simd::{LOOSE, cold_path, copy_loosely, copy_start, prefetch};
use crate::tape::number::Parts;
use crate::tape::{Entry, Frame, PathId, Paths, ROOT, Shown, Tag, TapeRef, Timestamp, VIEW, flag};

/// The entries of a tape that are written between checks for room, and a bound on their strings.
pub(super) const GROUP: usize = 256;
pub(super) const LONGEST_QUICK: usize = 400;
/// A byte of text gives the most when it is a bracket, with the longest header.
const ROOM: usize = 8 * VIEW;
const _: () = assert!(ROOM > (GROUP + 1) * (Out::STEP + LONGEST_QUICK) + LOOSE);
/// The last timestamps are kept by path id, modulo this.
const MINUTES: usize = 128;
/// How far ahead of the output its memory is asked for.
const AHEAD: usize = 1024;

pub(super) struct Values {
    pub fields: Fields,
    pub sneller: sneller::State,
    minutes: [Minute; MINUTES],
    /// The last address from which there is [`ROOM`].
    room_end: usize,
    /// The length of data, and of tables, from which the current record is the last to be taken.
    pub pause_at: usize,
    pub most_tables: usize,
    /// Why the last step gave `None`.
    pub fault: Option<Fault>,
}

impl Default for Values {
    fn default() -> Self {
        let (fields, sneller, room_end, pause_at, most_tables, fault) = Default::default();
        Self { fields, sneller, minutes: [Minute::NONE; MINUTES], room_end, pause_at, most_tables, fault }
    }
}

/// What the rarer steps need. Without it they give `None`, having changed nothing that counts.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub tape: TapeRef<'a>,
    /// The containers around a scalar, outermost first.
    pub around: &'a [Frame],
}

impl Values {
    #[inline(always)]
    pub fn pick_up(&mut self) -> Out {
        let data = &mut self.fields.encoded.data;
        Out(data.as_mut_ptr().wrapping_add(data.len()))
    }

    /// Keeps the bytes up to the pen. Headers of open containers are not yet written, and nothing reads them before.
    #[inline(always)]
    pub unsafe fn put_down(&mut self, pen: Out) {
        // SAFETY: the pen has stayed within the room.
        unsafe { self.fields.encoded.data.set_len(self.offset(pen)) }
    }

    /// Makes room for `len` bytes and [`ROOM`], while the pen is down.
    #[inline]
    pub fn make_room(&mut self, len: usize) {
        let data = &mut self.fields.encoded.data;
        memory::reserve(data, len + ROOM);
        self.room_end = data.as_ptr().addr() + data.capacity() - ROOM;
    }

    /// As [`Self::make_room`], with the pen in hand.
    #[inline(always)]
    pub unsafe fn keep_room(&mut self, pen: &mut Out, len: usize) {
        if pen.0.addr() + len > self.room_end {
            cold_path();
            // SAFETY: the caller's pen is the last that was picked up.
            unsafe { self.put_down(*pen) };
            self.make_room(len);
            *pen = self.pick_up();
        }
    }

    /// Writes one entry. `None` is a fault if there are surroundings, and otherwise asks for them.
    #[inline(always)]
    pub unsafe fn entry<const SNELLER: bool>(
        &mut self,
        pen: &mut Out,
        field: *mut Field,
        shown: &mut Shown,
        rare: Option<Surroundings<'_>>,
    ) -> Option<()> {
        let entry = shown.entry;
        debug_assert!((entry.path as usize) < self.fields.by_path.len());
        // SAFETY: see the module's rule.
        unsafe {
            if entry.tag == Tag::End {
                *pen = self.close::<SNELLER>(field, shown.note, *pen, rare.is_some())?;
                return Some(());
            }
            let mut id_len = Field::id_len(field);
            if id_len < 0 {
                cold_path();
                self.first_sight(&rare?.tape.buffer.paths, entry.path);
                id_len = Field::id_len(field);
            }
            if SNELLER && entry.path == ROOT && entry.tag != Tag::Object {
                return self.refuse(rare, FaultKind::Unfit, None, "a record that is not an object");
            }
            let (start, mut out) = (if SNELLER { self.offset(*pen) } else { 0 }, *pen);
            if SNELLER {
                self.sneller.make_room(rare.is_some())?;
            }
            out.put((*field).id.to_ne_bytes(), id_len as usize);
            match (entry.tag, shown.content) {
                (_, Some(from)) => {
                    let len = entry.len as usize;
                    prefetch::<true>(out.0.wrapping_add(AHEAD));
                    let is_time =
                        len < STRIDE && Timestamp::is_plausible(std::slice::from_raw_parts(from, STRIDE)) && {
                            cold_path();
                            self.timestamp::<SNELLER>(field, entry, &*from.cast(), len, &mut out, rare)?
                        };
                    if !is_time && entry.flags & flag::TIME != 0 {
                        rare?;
                    }
                    if len >= STRIDE {
                        out.encoded(binary::header(code::STRING, len));
                        copy_loosely(from, len, out.0);
                        out.0 = out.0.add(len);
                    } else if !is_time {
                        out.short_header(code::STRING, len);
                        out.put(from.cast::<[u8; STRIDE]>().read(), len);
                    }
                }
                (Tag::Int, _) => {
                    out.int(entry.value as i64);
                    if let Some(ranges) = self.ranges(field, entry, rare)? {
                        widen(&mut ranges.ints, [entry.value as i64; 2]);
                    }
                }
                (Tag::Float, _) => self.float::<SNELLER>(field, entry, f64::from_bits(entry.value), &mut out, rare)?,
                // These three are neighbours on the tape and in Ion.
                (Tag::Null | Tag::False | Tag::True, _) => {
                    out.put([code::NULL + (entry.tag as u8 - Tag::Null as u8)], 1)
                }
                (Tag::Object | Tag::List, _) => {
                    if SNELLER && self.sneller.is_deepest() {
                        return self.refuse(rare, FaultKind::Limit, Some(entry.start), "nesting deeper than 64");
                    }
                    shown.note = self.open(field, entry, &mut out);
                }
                (Tag::String | Tag::Escaped, _) => {
                    self.string::<SNELLER>(field, entry, &mut out, rare?)?;
                }
                (Tag::BigInt | Tag::Decimal, _) => {
                    let rare = rare?;
                    self.put_down(out);
                    let written = self.long_number::<SNELLER>(field, entry, rare);
                    // The data may have moved, even if that failed.
                    (*pen, out) = (self.pick_up(), self.pick_up());
                    written?;
                }
                (Tag::End, _) => {}
            }
            if SNELLER {
                self.sneller.note((*field).symbol, start, entry.is_container() && entry.value != 1);
            }
            *pen = out;
        }
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn first_sight(&mut self, paths: &Paths, path: PathId) {
        self.fields.first_sight(paths, path);
        if self.fields.encoded.tables.len() >= self.most_tables {
            self.pause_at = 0;
        }
    }

    /// Any string: a long one, a decoded one, or one near the end of the text.
    #[inline(always)]
    unsafe fn string<const SNELLER: bool>(
        &mut self,
        field: *mut Field,
        entry: Entry,
        pen: &mut Out,
        rare: Surroundings<'_>,
    ) -> Option<()> {
        let (rest, len) = rare.tape.content_and_more(&entry);
        // SAFETY: room is made for the content.
        unsafe {
            if len < STRIDE && Timestamp::is_plausible(&rest[..len]) {
                let mut copy = [0; STRIDE];
                let text = rest.first_chunk().unwrap_or_else(|| {
                    copy[..len].copy_from_slice(&rest[..len]);
                    &copy
                });
                if self.timestamp::<SNELLER>(field, entry, text, len, pen, Some(rare))? {
                    return Some(());
                }
            }
            if SNELLER && len > sneller::MAX_STRING {
                return self.refuse(Some(rare), FaultKind::Limit, Some(entry.start), "a string of more than 4 MiB");
            }
            self.keep_room(pen, len);
            pen.encoded(binary::header(code::STRING, len));
            copy_start(rest, len, pen.0);
            pen.0 = pen.0.add(len);
        }
        Some(())
    }

    /// Writes the first `len` bytes of `text` as a timestamp if they are one, and tells whether they are.
    #[inline(always)]
    unsafe fn timestamp<const SNELLER: bool>(
        &mut self,
        field: *mut Field,
        entry: Entry,
        text: &[u8; STRIDE],
        len: usize,
        out: &mut Out,
        rare: Option<Surroundings<'_>>,
    ) -> Option<bool> {
        if entry.flags & flag::NEVER_TIME != 0 {
            return Some(false);
        }
        // SAFETY: the field exists, and the caller has made room.
        unsafe {
            let minutes = &raw mut self.minutes;
            let minute = &mut (*minutes)[entry.path as usize % MINUTES];
            if !minute.has_form_of(text, len) {
                cold_path();
                // Times with no offset are common, and are turned away without a call.
                if !SNELLER && !Timestamp::may_have_offset(text.get_unchecked(..len)) {
                    return Some(false);
                }
                rare?;
                if minute.take_form(&text[..len], SNELLER).is_none() {
                    return Some(false);
                }
            }
            if !minute.go_to(text, rare.is_some())? {
                return Some(false);
            }
            let ranges = self.ranges(field, entry, rare)?;
            let (nanos, has_lost_digits) = minute.write::<SNELLER>(text, out);
            if let Some(ranges) = ranges {
                widen(&mut ranges.times, [nanos; 2]);
            }
            if SNELLER {
                self.sneller.counts.lost_digits += u64::from(has_lost_digits);
            }
        }
        Some(true)
    }

    #[inline(always)]
    unsafe fn float<const SNELLER: bool>(
        &mut self,
        field: *mut Field,
        entry: Entry,
        float: f64,
        out: &mut Out,
        rare: Option<Surroundings<'_>>,
    ) -> Option<()> {
        let int = if SNELLER { sneller::as_int(float) } else { None };
        // SAFETY: the field exists, and the caller has made room.
        unsafe {
            match int {
                Some(int) => out.int(int),
                None => out.float(float),
            }
            match (self.ranges(field, entry, rare)?, int) {
                (Some(ranges), Some(int)) => widen(&mut ranges.ints, [int; 2]),
                (Some(ranges), None) => widen(&mut ranges.floats, [float; 2]),
                (None, _) => {}
            }
        }
        Some(())
    }

    /// Runs while the pen is down.
    #[cold]
    #[inline(never)]
    unsafe fn long_number<const SNELLER: bool>(
        &mut self,
        field: *mut Field,
        entry: Entry,
        rare: Surroundings<'_>,
    ) -> Option<()> {
        let near = || rare.tape.str(&entry).parse().unwrap_or(f64::NAN);
        // SAFETY: the field exists, and the caller has made room.
        unsafe {
            if SNELLER {
                let (near, mut pen) = (near(), self.pick_up());
                if entry.tag == Tag::BigInt || near.is_infinite() || near == 0.0 {
                    return self.refuse(
                        Some(rare),
                        FaultKind::Unfit,
                        Some(entry.start),
                        "a number beyond an int64 or a double",
                    );
                }
                self.sneller.counts.rounded += 1;
                self.float::<SNELLER>(field, entry, near, &mut pen, Some(rare))?;
                self.put_down(pen);
                return Some(());
            }
            if let Some(ranges) = self.ranges(field, entry, Some(rare))? {
                let near = near();
                widen(&mut ranges.floats, [near.next_down(), near.next_up()]);
            }
        }
        let (data, is_int) = (&mut self.fields.encoded.data, entry.tag == Tag::BigInt);
        let pushed = Parts::of(rare.tape.content(&entry)).and_then(|parts| push_long_number(parts, is_int, data));
        if pushed.is_none() {
            self.fault = Some(Fault::new(FaultKind::Limit, entry.start as usize, "an exponent beyond 64 bits"));
        }
        self.make_room(0);
        pushed
    }

    /// The open block's ranges for the path, unless it is not indexed.
    #[inline(always)]
    unsafe fn ranges(
        &mut self,
        field: *mut Field,
        entry: Entry,
        rare: Option<Surroundings<'_>>,
    ) -> Option<Option<&mut Ranges>> {
        // SAFETY: the field exists, and has an offset from `assign_slot`.
        unsafe {
            let mut offset = isize::from((*field).ranges);
            if offset < 0 {
                cold_path();
                offset = self.assign_slot(rare?, entry.path, entry.flags).into();
            }
            Some((offset != 0).then(|| self.fields.ranges(offset)))
        }
    }

    #[inline(never)]
    fn assign_slot(&mut self, rare: Surroundings<'_>, path: PathId, flags: u8) -> i16 {
        let around = rare.around.iter().skip(1).rev().map(|frame| frame.place.path());
        self.fields.assign_slot(&rare.tape.buffer.paths, path, around, flags)
    }

    /// How much data there is before `out`.
    #[inline(always)]
    pub fn offset(&self, out: Out) -> usize {
        out.0.addr() - self.fields.encoded.data.as_ptr().addr()
    }

    /// Without a place, the fault is at the record's start.
    #[inline(always)]
    fn refuse(&mut self, rare: Option<Surroundings<'_>>, kind: FaultKind, at: Option<u32>, what: &str) -> Option<()> {
        rare?;
        self.fault = Some(sneller::refusal(kind, at.unwrap_or(u32::MAX) as usize, what));
        None
    }
}
