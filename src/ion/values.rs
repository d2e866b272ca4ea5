//! From tape entries to Ion values, noting symbols and index ranges on the way.
//!
//! # Safety
//!
//! Before each group of entries there is [`ROOM`] for all of them. A value that may take more than [`Out::STEP`] bytes
//! makes room for itself and a whole group. A string that points into the text lies inside its record.

use super::binary::{self, code};
use super::fields::{Field, Fields, Open};
use super::ranges::widen;
use super::run::{NO_SLOT, NOT_INDEXED};
use super::scalars::{Minute, Out, push_long_number};
use super::sneller;
use crate::error::{Fault, FaultKind};
use crate::simd::{cold_path, prefetch};
use crate::tape::number::Parts;
use crate::tape::{Entry, Forms, Record, Tag, TapeRef, Timestamp, flag};

/// Strings are copied this many bytes at a time.
const STRIDE: usize = 64;
const GROUP: usize = 1024;
const ROOM: usize = (GROUP + 1) * Out::STEP;
/// How far ahead of the output its memory is asked for.
const AHEAD: usize = 1024;

const STRING_HEADERS: &[u16; STRIDE + 1] = &{
    let mut headers = [0; STRIDE + 1];
    let mut len = 0;
    while len <= STRIDE {
        headers[len] = binary::short_header(code::STRING, len);
        len += 1;
    }
    headers
};

pub(super) struct Values {
    pub fields: Fields,
    pub sneller: sneller::State,
    minutes: [Minute; 256],
    /// The last address from which a group fits.
    room_end: usize,
    /// The address past which the current record is the last to be taken.
    pause_at: usize,
}

impl Default for Values {
    fn default() -> Self {
        let (fields, sneller) = Default::default();
        Self { fields, sneller, minutes: [Minute::NONE; 256], room_end: 0, pause_at: 0 }
    }
}

/// What the rare steps need besides [`Values`], kept out of the hot loop's registers.
struct Context<'a> {
    tape: TapeRef<'a>,
    fields: &'a mut [Field],
    fault: Option<Fault>,
}

impl Values {
    /// Writes records until the data reaches `block_end`, the table grows or the next has over `large` bytes of JSON.
    /// Gives how many it wrote, one at least, and where the last starts in the data.
    #[inline(always)]
    pub fn write<const SNELLER: bool>(
        &mut self,
        tape: TapeRef<'_>,
        records: &[Record],
        fields: &mut [Field],
        block_end: usize,
        large: usize,
    ) -> Result<(usize, usize), Fault> {
        let context = &mut Context { tape, fields, fault: None };
        let mut out = self.room(0);
        self.pause_at = self.fields.encoded.data.as_ptr().addr().saturating_add(block_end);
        let (mut count, mut rest) = (0, &tape.buffer.entries[records[0].entry as usize..]);
        // SAFETY: `out` always comes from `room`, with room for a group.
        unsafe {
            loop {
                let (record, start) = (&records[count], self.offset(out));
                if SNELLER && rest[0].tag != Tag::Object {
                    return Err(sneller::refusal(
                        FaultKind::Unfit,
                        record.start as usize,
                        "a record that is not an object",
                    ));
                }
                let short = if record.end as usize + STRIDE <= tape.text.len() { STRIDE + 1 } else { 0 };
                let mut left = rest[0].span();
                while left > 0 {
                    if out.0.addr() > self.room_end {
                        out = self.grow(out, 0);
                    }
                    let group;
                    (group, rest) = rest.split_at(left.min(GROUP));
                    left -= group.len();
                    out =
                        self.entries::<SNELLER>(context, group, short, out).ok_or_else(|| context.fault_in(record))?;
                }
                count += 1;
                if out.0.addr() >= self.pause_at
                    || records.get(count).is_none_or(|next| (next.end - next.start) as usize > large)
                {
                    self.commit(out);
                    return Ok((count, start));
                }
            }
        }
    }

    /// Writes some of a record's entries. Strings shorter than `short` may be read a whole stride at a time.
    #[inline(always)]
    unsafe fn entries<const SNELLER: bool>(
        &mut self,
        context: &mut Context<'_>,
        entries: &[Entry],
        short: usize,
        mut out: Out,
    ) -> Option<Out> {
        let text = context.tape.text.as_ptr();
        // SAFETY: see the module's rule. A tape has a field for each of its paths.
        unsafe {
            for entry in entries {
                debug_assert!((entry.path as usize) < context.fields.len());
                let mut field = context.fields.as_mut_ptr().add(entry.path as usize);
                if (*field).id_len < 0 {
                    field = self.first_sight(context, entry);
                }
                let before = out;
                if SNELLER && (*field).symbol != 0 && entry.tag != Tag::End {
                    self.sneller.fields.push(((*field).symbol, self.offset(out)));
                }
                out.put(field.cast::<[u8; 8]>().read(), (&raw const (*field).id_len).read_volatile() as usize);
                // Tested apart from the other tags, so that the commonest takes no indirect jump.
                if entry.tag as u8 | entry.flags == Tag::String as u8 {
                    let (from, len) = (text.wrapping_add(entry.start as usize), entry.len as usize);
                    if len < short {
                        debug_assert!(entry.start as usize + STRIDE <= context.tape.text.len());
                        prefetch::<true>(out.0.wrapping_add(AHEAD));
                        if Timestamp::is_plausible(std::slice::from_raw_parts(from, STRIDE)) {
                            cold_path();
                            if self.timestamp::<SNELLER>(
                                context,
                                entry,
                                std::slice::from_raw_parts(from, len),
                                &mut out,
                            ) {
                                continue;
                            }
                        }
                        out.put(STRING_HEADERS.get_unchecked(len).to_le_bytes(), 1 + usize::from(len >= 14));
                        out.put(from.cast::<[u8; STRIDE]>().read(), len);
                        continue;
                    }
                }
                match entry.tag {
                    Tag::Int => {
                        out.int(entry.value as i64);
                        if let Some(slot) = self.slot(context, (*field).slot, entry) {
                            widen(&mut self.fields.ranges(slot).ints, [entry.value as i64; 2]);
                        }
                    }
                    Tag::Float => {
                        self.float::<SNELLER>(context, (*field).slot, entry, f64::from_bits(entry.value), &mut out)
                    }
                    // These three are neighbours on the tape and in Ion.
                    Tag::Null | Tag::False | Tag::True => {
                        out.put([code::NULL + (entry.tag as u8 - Tag::Null as u8)], 1)
                    }
                    Tag::Object | Tag::List => {
                        if SNELLER && !self.sneller.enter() {
                            return context.fail(sneller::refusal(
                                FaultKind::Limit,
                                entry.start as usize,
                                "nesting deeper than 64",
                            ));
                        }
                        self.open::<SNELLER>(&mut *field, entry, &mut out);
                    }
                    Tag::End => out = self.close::<SNELLER>(&mut *field, before),
                    Tag::String | Tag::Escaped => out = self.string::<SNELLER>(context, entry, out)?,
                    Tag::BigInt | Tag::Decimal => out = self.long_number::<SNELLER>(context, entry, out)?,
                }
            }
        }
        Some(out)
    }

    #[cold]
    #[inline(never)]
    fn first_sight(&mut self, context: &mut Context<'_>, entry: &Entry) -> *mut Field {
        context.fields[entry.path as usize] =
            self.fields.first_sight(context.fields, &context.tape.buffer.paths, entry.path);
        self.pause_at = 0;
        &mut context.fields[entry.path as usize]
    }

    #[inline(always)]
    unsafe fn open<const SNELLER: bool>(&mut self, field: &mut Field, entry: &Entry, out: &mut Out) {
        let [two, three] = field.longer_header_from.map(u32::from);
        let (mut text_len, mut header_len) =
            (entry.len as u16, 1 + u8::from(entry.len >= two) + u8::from(entry.len >= three));
        if entry.len >= 24_000 {
            cold_path();
            // Ion is shorter than JSON, unless it is nearly all brackets.
            let likely_len = (entry.len as usize / 4 * 3).max(entry.value as usize * 2);
            (text_len, header_len) = (u16::MAX, binary::header(0, likely_len).1 as u8);
        }
        out.0 = out.0.wrapping_add(header_len.into());
        let code = if entry.tag == Tag::Object { code::STRUCT } else { code::LIST };
        let first_field = if SNELLER { self.sneller.fields.len() as u32 } else { field.open.first_field };
        field.open = Open { body: self.offset(*out), first_field, header_len, code, text_len };
    }

    #[inline(always)]
    unsafe fn close<const SNELLER: bool>(&mut self, field: &mut Field, mut out: Out) -> Out {
        let (data, Open { body, header_len, code, .. }) = (self.fields.encoded.data.as_mut_ptr(), field.open);
        // SAFETY: a length that passes the test puts `body` in the data, where `open` left room for the header.
        unsafe {
            if SNELLER {
                self.sneller.leave();
                if code == code::STRUCT {
                    let written = std::slice::from_raw_parts_mut(data, self.offset(out));
                    out.0 = data.add(self.sneller.sort(field.open.first_field as usize, written));
                }
            }
            let len = self.offset(out).wrapping_sub(body);
            if len >= 1 << 14 || header_len != 1 + u8::from(len >= 14) + u8::from(len >= 128) {
                return self.close_and_move(field, out);
            }
            // Where the header is shorter than three bytes, the later stores overwrite the earlier.
            let start = data.add(body - usize::from(header_len));
            start.add(usize::from(header_len / 2)).write((len >> 7) as u8);
            data.add(body - 1).write(len as u8 | 0x80);
            start.write(code | len.min(code::LONG.into()) as u8);
        }
        out
    }

    #[cold]
    #[inline(never)]
    unsafe fn close_and_move(&mut self, field: &mut Field, out: Out) -> Out {
        let Open { body, header_len, code, text_len, .. } = field.open;
        let len = self.offset(out).checked_sub(body).expect("a container's end has its path");
        let (header, needed) = binary::header(code, len);
        for (from, fits_below) in field.longer_header_from.iter_mut().zip([2, 3]) {
            *from = if needed >= fits_below { text_len.min(*from) } else { text_len.saturating_add(1).max(*from) };
        }
        // SAFETY: the body moves by less than a step.
        unsafe {
            let start = out.0.sub(len + usize::from(header_len));
            if needed != usize::from(header_len) {
                start.add(needed).copy_from(out.0.sub(len), len);
            }
            start.copy_from_nonoverlapping(header.to_le_bytes().as_ptr(), needed);
            Out(start.add(needed + len))
        }
    }

    /// Any string: a long one, a decoded one, or one near the end of the text.
    #[inline(always)]
    unsafe fn string<const SNELLER: bool>(
        &mut self,
        context: &mut Context<'_>,
        entry: &Entry,
        mut out: Out,
    ) -> Option<Out> {
        let content = context.tape.content(entry);
        // SAFETY: room is made for the content.
        unsafe {
            if Timestamp::is_plausible(content) && self.timestamp::<SNELLER>(context, entry, content, &mut out) {
                return Some(out);
            }
            if SNELLER && content.len() > sneller::MAX_STRING {
                return context.fail(sneller::refusal(
                    FaultKind::Limit,
                    entry.start as usize,
                    "a string of more than 4 MiB",
                ));
            }
            if out.0.addr() + content.len() > self.room_end {
                out = self.grow(out, content.len());
            }
            out.encoded(binary::header(code::STRING, content.len()));
            let home = if entry.tag == Tag::String { context.tape.text } else { &context.tape.buffer.side };
            if content.len() <= AHEAD && content.as_ptr_range().end.addr() + STRIDE <= home.as_ptr_range().end.addr() {
                let from = home.as_ptr().with_addr(content.as_ptr().addr());
                for at in (0..content.len()).step_by(STRIDE) {
                    prefetch::<true>(out.0.wrapping_add(at + AHEAD));
                    out.0.add(at).copy_from_nonoverlapping(from.add(at), STRIDE);
                }
            } else {
                out.0.copy_from_nonoverlapping(content.as_ptr(), content.len());
            }
            Some(Out(out.0.add(content.len())))
        }
    }

    /// Writes the string as a timestamp, if it is one.
    #[inline(always)]
    unsafe fn timestamp<const SNELLER: bool>(
        &mut self,
        context: &mut Context<'_>,
        entry: &Entry,
        text: &[u8],
        out: &mut Out,
    ) -> bool {
        let known_slot = context.fields[entry.path as usize].slot;
        let minute = &mut self.minutes[usize::from(known_slot)];
        let forms = if SNELLER { Forms::Sneller } else { Forms::Strict };
        let Some(mut seconds) = minute.follow(text, forms).filter(|_| entry.flags & flag::NEVER_TIME == 0) else {
            return false;
        };
        if SNELLER {
            seconds = self.sneller.microseconds(seconds);
        }
        // SAFETY: the caller has made room.
        unsafe { out.timestamp(minute, seconds, if SNELLER { 3 } else { 0 }) };
        let whole = minute.unix_seconds + i64::from(seconds.second);
        if let Some(slot) = self.slot(context, known_slot, entry) {
            let nanos = i128::from(whole) * 1_000_000_000 + i128::from(seconds.subsec_nanos());
            widen(&mut self.fields.ranges(slot).times, [nanos; 2]);
        }
        true
    }

    #[inline(always)]
    unsafe fn float<const SNELLER: bool>(
        &mut self,
        context: &mut Context<'_>,
        slot: u8,
        entry: &Entry,
        float: f64,
        out: &mut Out,
    ) {
        let int = if SNELLER { sneller::as_int(float) } else { None };
        // SAFETY: the caller has made room.
        unsafe {
            match int {
                Some(int) => out.int(int),
                None => out.float(float),
            }
        }
        match (self.slot(context, slot, entry), int) {
            (Some(slot), Some(int)) => widen(&mut self.fields.ranges(slot).ints, [int; 2]),
            (Some(slot), None) => widen(&mut self.fields.ranges(slot).floats, [float; 2]),
            (None, _) => {}
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn long_number<const SNELLER: bool>(
        &mut self,
        context: &mut Context<'_>,
        entry: &Entry,
        mut out: Out,
    ) -> Option<Out> {
        let (text, at, slot) =
            (context.tape.str(entry), entry.start as usize, context.fields[entry.path as usize].slot);
        let near = || text.parse().unwrap_or(f64::NAN);
        // SAFETY: the caller has made room, and its `out` came from `room`.
        unsafe {
            if SNELLER {
                let near = near();
                if entry.tag == Tag::BigInt || near.is_infinite() || near == 0.0 {
                    return context.fail(sneller::refusal(
                        FaultKind::Unfit,
                        at,
                        "a number beyond an int64 or a double",
                    ));
                }
                self.sneller.rounded += 1;
                self.float::<SNELLER>(context, slot, entry, near, &mut out);
                return Some(out);
            }
            self.commit(out);
        }
        if let Some(slot) = self.slot(context, slot, entry) {
            let near = near();
            widen(&mut self.fields.ranges(slot).floats, [near.next_down(), near.next_up()]);
        }
        let data = &mut self.fields.encoded.data;
        let before = data.as_ptr();
        if Parts::of(text.as_bytes())
            .and_then(|parts| push_long_number(parts, entry.tag == Tag::BigInt, data))
            .is_none()
        {
            return context.fail(Fault::new(FaultKind::Limit, at, "an exponent beyond 64 bits"));
        }
        Some(self.room_after(before, 0))
    }

    /// The path's index slot, unless it is not indexed.
    #[inline(always)]
    fn slot(&mut self, context: &mut Context<'_>, known: u8, entry: &Entry) -> Option<u8> {
        match known {
            NOT_INDEXED => None,
            NO_SLOT => Some(self.assign_slot(context, entry)),
            slot => Some(slot),
        }
    }

    #[cold]
    #[inline(never)]
    fn assign_slot(&mut self, context: &mut Context<'_>, entry: &Entry) -> u8 {
        self.fields.assign_slot(context.fields, &context.tape.buffer.paths, entry)
    }

    /// The end of the data, after making room for `len` bytes and a group.
    #[inline]
    fn room(&mut self, len: usize) -> Out {
        self.room_after(self.fields.encoded.data.as_ptr(), len)
    }

    /// As [`Self::room`], when the data was last seen at `before`.
    #[inline]
    fn room_after(&mut self, before: *const u8, len: usize) -> Out {
        let data = &mut self.fields.encoded.data;
        data.reserve(len + ROOM);
        if data.as_ptr() != before {
            self.pause_at = 0;
        }
        self.room_end = data.as_ptr().addr() + data.capacity() - ROOM;
        Out(data.as_mut_ptr().wrapping_add(data.len()))
    }

    #[cold]
    unsafe fn grow(&mut self, out: Out, len: usize) -> Out {
        // SAFETY: the caller's `out` came from `room`.
        unsafe { self.commit(out) };
        self.room(len)
    }

    #[inline(always)]
    fn offset(&self, out: Out) -> usize {
        out.0.addr() - self.fields.encoded.data.as_ptr().addr()
    }

    /// Keeps the bytes up to `out`. Headers of open containers are not yet written, and nothing reads them before.
    #[inline(always)]
    unsafe fn commit(&mut self, out: Out) {
        // SAFETY: `out` came from `room`.
        unsafe { self.fields.encoded.data.set_len(self.offset(out)) }
    }
}

impl Context<'_> {
    #[cold]
    fn fault_in(&mut self, record: &Record) -> Fault {
        let (fault, start) = (self.fault.take().expect("a failed step leaves its fault"), record.start as usize);
        // A transform may have made the value.
        let at = if (start..record.end as usize).contains(&fault.at) { fault.at } else { start };
        Fault { at, record_start: start, ..fault }
    }

    #[cold]
    fn fail(&mut self, fault: Fault) -> Option<Out> {
        self.fault = Some(fault);
        None
    }
}
