//! Stage two on the fast path: walks the bitmaps into a tape, predicting each key from the ones seen before.
//!
//! It only says yes or no. Where it says no, the reference finds out why. [`super::cursor`] has the rule that makes
//! its unchecked accesses safe.
//!
//! Its time follows its count of instructions. Nothing but the walk's address is alive across any call, since
//! otherwise the compiler keeps the cursor on the stack. The macros give each tag a copy of the follower's code.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::buffer::Tag;
use super::cursor::{Cursor, REACH};
use super::follower::{Follower, Shown};
use super::number::{self, Short};
use super::path_id::PathPlace;
use super::shapes::Choice;
use super::walk::Walk;
use super::wide_number;
use crate::simd::{Kernel, U8x64, cold_path, opaque};

/// The last four bytes of `true` and of `false`.
const BOOLEANS: &[[u8; 4]; 2] = &[*b"true", *b"alse"];

impl<F: Follower> Kernel for &mut Walk<'_, F> {
    /// The end of the last record, or how far the walk got in one that it declined, which left no trace on the tape.
    type Output = Result<usize, Range<usize>>;

    #[inline(always)]
    unsafe fn run<V: U8x64>(self) -> Self::Output {
        // SAFETY: the caller vouches for the CPU.
        let end = unsafe { self.records::<V>() };
        self.finish(end)
    }
}

impl<F: Follower> Walk<'_, F> {
    #[inline(always)]
    unsafe fn records<V: U8x64>(&mut self) -> Option<usize> {
        self.refresh()?;
        let cursor = &mut Cursor::resume(self);
        // SAFETY: see the cursor's rule. A member or element has the frame of its container.
        unsafe {
            macro_rules! outlined {
                ($method:ident $(::<$vector:ty>)? ($($argument:expr),*)) => {{
                    cold_path();
                    cursor.park(self);
                    let walk = &mut *self;
                    let result = V::outlined(
                        #[inline(always)]
                        move || {
                            let mut cursor = Cursor::resume(walk);
                            let result = walk.$method$(::<$vector>)?(&mut cursor, $($argument),*);
                            cursor.park(walk);
                            result
                        },
                    )?;
                    *cursor = Cursor::resume(self);
                    result
                }};
            }
            macro_rules! show {
                ($shown:expr) => {
                    if self.follower.take(&mut cursor.pen, &mut $shown, None).is_none() {
                        outlined!(show_again());
                    }
                };
            }
            macro_rules! scalar {
                ($tag:expr, $len:expr, $value:expr) => {{
                    let mut shown = cursor.push($tag, cursor.at(), $len, $value);
                    cursor.advance($len);
                    show!(shown);
                }};
            }
            macro_rules! string {
                ($content:expr, $start:expr, $len:expr) => {{
                    let mut shown = Shown { content: Some($content), ..cursor.push(Tag::String, $start, $len, 0) };
                    cursor.pointer = $content.add(1).map_addr(opaque).add($len);
                    show!(shown);
                }};
            }
            'value: loop {
                let byte = cursor.byte();
                cursor.prefetch();
                if byte == b'"' {
                    let (content, start, len) = (cursor.pointer.add(1), cursor.at() + 1, cursor.stop_after_quote());
                    if len < 64 && *content.add(len) == b'"' {
                        string!(content, start, len);
                    } else {
                        cold_path();
                        cursor.advance(1 + if len < 64 { len } else { REACH });
                        if cursor.go_to_quote(self.safe) {
                            let len = cursor.pointer.offset_from_unsigned(content);
                            string!(content, start, len);
                        } else {
                            outlined!(string(start));
                        }
                    }
                } else if byte.wrapping_sub(b'-') <= b'9' - b'-' {
                    let len = cursor.next_structural();
                    match number::parse_short::<V>(cursor.pointer, byte, len) {
                        Some(Short::Natural(value)) => scalar!(Tag::Int, len, value),
                        Some(Short::Negative(value)) => scalar!(Tag::Int, len, value as u64),
                        Some(Short::Float(bits)) => scalar!(Tag::Float, len, bits),
                        None => {
                            cold_path();
                            let len = cursor.word_len::<V>(len);
                            match wide_number::parse::<V>(cursor.pointer, len) {
                                Some((Tag::Int, value)) => scalar!(Tag::Int, len, value),
                                Some((_, bits)) => scalar!(Tag::Float, len, bits),
                                None => outlined!(word()),
                            }
                        }
                    }
                    // In a list of numbers there is no lead to compare.
                    if cursor.shape().step == 1 && cursor.pointer < self.safe && cursor.byte() == b',' {
                        cursor.advance(1);
                        continue;
                    }
                } else if byte | 0x20 == b'{' {
                    if cursor.pointer >= self.safe {
                        cursor.ensure(self)?;
                        continue;
                    }
                    if self.top == self.last_top {
                        outlined!(deepen());
                        continue;
                    }
                    macro_rules! open {
                        ($tag:expr) => {{
                            let (frame, entry) = (self.top, self.offset_of(cursor.out));
                            let mut shown = cursor.push($tag, cursor.at(), 0, 0);
                            (self.top, (*frame).entry, (*frame).place) = (frame.add(1), entry, cursor.place);
                            match self.follower.take(&mut cursor.pen, &mut shown, None) {
                                // Nobody reads the notes of a follower that has no state.
                                Some(()) if size_of::<F>() == 0 => {}
                                Some(()) => (*frame).note = shown.note,
                                None => outlined!(show_again()),
                            }
                        }};
                    }
                    if cursor.bytes::<2>()[1] == byte + 2 {
                        scalar!(if byte == b'{' { Tag::Object } else { Tag::List }, 2, 1);
                        cursor.push(Tag::End, 0, 0, 0);
                    } else {
                        if byte == b'{' {
                            open!(Tag::Object);
                            let first = self.tape.paths.shapes.inside(cursor.place).first;
                            if cursor.take_lead::<V>(first, &self.tape.paths.shapes) {
                                continue;
                            }
                            cold_path();
                            if first != Choice::NONE
                                && cursor.recall::<V>(&mut self.tape.paths.shapes, cursor.place, None)
                            {
                                continue;
                            }
                        } else {
                            open!(Tag::List);
                            let element = PathPlace::of(self.tape.paths.shapes.inside(cursor.place).element);
                            if element != PathPlace::ROOT && cursor.take_element::<V>(element, &self.tape.paths.shapes)
                            {
                                continue;
                            }
                        }
                        if outlined!(first_child::<V>()) {
                            continue;
                        }
                    }
                } else if u32::from_ne_bytes(cursor.bytes()) == u32::from_ne_bytes(*b"null") {
                    scalar!(Tag::Null, 4, 0);
                } else if let is_false = opaque(usize::from(byte == b'f'))
                    && cursor.pointer.add(is_false).cast::<[u8; 4]>().read() == BOOLEANS[is_false & 1]
                {
                    // Which of the two it is takes no branch.
                    scalar!(select_unpredictable(is_false == 0, Tag::True, Tag::False), 4 + is_false, 0);
                } else if byte <= b' ' {
                    cursor.skip_some_space::<V>(self.tape.paths.shapes.is_by_lines)?;
                    cursor.ensure(self)?;
                    continue;
                } else {
                    outlined!(word());
                }

                loop {
                    cursor.ensure(self)?;
                    let (byte, shape) = (cursor.byte(), cursor.shape());
                    if byte == b',' {
                        if cursor.take_lead::<V>(shape.next, &self.tape.paths.shapes) {
                            continue 'value;
                        }
                        cold_path();
                        if cursor.place != PathPlace::ROOT {
                            let (object, previous) = ((*self.top.sub(1)).place, Some(cursor.place));
                            // After a member with no lead, the keys are probably ids.
                            if shape.step == 0
                                || shape.closer == b']'
                                || !cursor.recall::<V>(&mut self.tape.paths.shapes, object, previous)
                            {
                                outlined!(next_child::<V>());
                            }
                            continue 'value;
                        }
                    } else if byte == shape.closer && cursor.place != PathPlace::ROOT {
                        let mut end = self.close(cursor);
                        show!(end);
                        if cursor.place != PathPlace::ROOT {
                            continue;
                        }
                    } else if cursor.place != PathPlace::ROOT {
                        let (start, len) = (cursor.pointer, cursor.next_structural());
                        cursor.skip_some_space::<V>(self.tape.paths.shapes.is_by_lines)?;
                        cursor.expect_at(start, len);
                        continue;
                    }
                    if self.end_record(cursor)? {
                        continue 'value;
                    }
                    return Some(self.parked.at);
                }
            }
        }
    }

    /// Keeps the record that ends here, and tells whether the cursor has gone on to the next of the run.
    #[inline(always)]
    unsafe fn end_record(&mut self, cursor: &mut Cursor<F>) -> Option<bool> {
        let end = cursor.at();
        self.is_within_limits(end).then_some(())?;
        // SAFETY: the position is `safe` at most.
        let goes_on = self.run.goes_on(end, unsafe { cursor.bytes() }) && !self.follower.is_full(&cursor.pen);
        if !goes_on {
            cold_path();
            cursor.park(self);
            return self.end_last_record().map(|()| false);
        }
        self.keep_record(end, cursor.out);
        cursor.advance(self.run.gap_len);
        self.record.start = cursor.at();
        Some(true)
    }
}
