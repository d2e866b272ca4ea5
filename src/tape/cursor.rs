//! The fast path's place in the text, the bitmaps and the tape.
//!
//! # Safety
//!
//! One rule covers every unchecked access: [`Cursor::ensure`] runs before each step, and a step reads less than
//! [`MARGIN`](super::scanner::MARGIN) bytes ahead and writes at most one entry for each byte that it takes.

use super::buffer::{Entry, Tag};
use super::follower::{Follower, Shown};
use super::path_id::PathPlace;
use super::scanner::{STRIDE, View};
use super::shapes::{Choice, Shape, Shapes};
use crate::simd::{U8x64, cold_path, opaque, prefetch};

/// The bits that one unaligned load of a bitmap is sure to give.
pub(super) const REACH: usize = 56;
/// How far ahead memory is asked for, so that stage one finds the next slice in cache.
const PREFETCH_DISTANCE: usize = 20 * 1024;

/// The walk's state that lives in registers. Its address is never taken: it is parked in the walk for outlined code.
pub(super) struct Cursor<F: Follower> {
    pub pointer: *const u8,
    /// Where the walk has the view, which is needed too seldom for registers.
    pub view: *const View,
    pub out: *mut Entry,
    /// The path of the value that comes next, or that has just ended.
    pub place: PathPlace,
    pub shapes: *const Shape,
    pub pen: F::Pen,
}

impl<F: Follower> Cursor<F> {
    /// The shape of the cursor's path, which must not be used after a path is added.
    #[inline(always)]
    pub unsafe fn shape<'a>(&self) -> &'a Shape {
        // SAFETY: the path exists.
        unsafe { &*self.place.item(self.shapes.cast_mut()) }
    }

    #[inline(always)]
    pub fn at(&self) -> usize {
        // SAFETY: the walk outlives its cursor, and allows for this pointer.
        self.pointer.addr().wrapping_sub(unsafe { (*self.view).text }.addr())
    }

    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.pointer = self.pointer.wrapping_add(len);
    }

    /// Changes nothing. If the cursor is `len` after `start`, what follows need not wait for the work that put it there.
    #[inline(always)]
    pub fn expect_at(&mut self, start: *const u8, len: usize) {
        if self.pointer == start.wrapping_add(len) {
            self.pointer = start.wrapping_add(opaque(len));
        } else {
            cold_path();
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::<false>(self.pointer.wrapping_add(PREFETCH_DISTANCE));
    }

    #[inline(always)]
    pub unsafe fn bytes<const N: usize>(&self) -> [u8; N] {
        // SAFETY: within the margin.
        unsafe { self.pointer.cast::<[u8; N]>().read() }
    }

    #[inline(always)]
    pub unsafe fn byte(&self) -> u8 {
        // SAFETY: within the margin.
        unsafe { *self.pointer }
    }

    /// At least [`REACH`] bits from `skip` bytes on, which is 0 or 1, of the stops (0) or the structurals (1).
    #[inline(always)]
    unsafe fn bits(&self, bitmap: usize, skip: usize) -> u64 {
        // SAFETY: within the margin.
        let word = unsafe {
            (*self.view).bits.wrapping_add(bitmap * STRIDE + self.pointer.addr() / 8).cast::<u64>().read_unaligned()
        };
        word >> opaque(self.pointer.addr() % 8 + skip)
    }

    /// The distance to the next structural character, or 64 if none is within [`REACH`].
    #[inline(always)]
    pub unsafe fn next_structural(&self) -> usize {
        // SAFETY: within the margin.
        unsafe { self.bits(1, 0) }.trailing_zeros() as usize
    }

    /// The lesser of `to_structural` and the distance to white space, a control character or the zeros after the text.
    #[inline(always)]
    pub unsafe fn word_len<V: U8x64>(&self, to_structural: usize) -> usize {
        // SAFETY: within the margin.
        let to_space = unsafe { V::load(self.pointer).simd_le(V::splat(b' ')) }.trailing_zeros() as usize;
        if to_space < to_structural { opaque(to_space) } else { to_structural }
    }

    /// The distance from the next byte to a quote or escape, or 64 if none is within [`REACH`].
    #[inline(always)]
    pub unsafe fn stop_after_quote(&self) -> usize {
        // SAFETY: within the margin.
        unsafe { self.bits(0, 1) }.trailing_zeros() as usize
    }

    /// A bit for each quote or escape from here on, for one more than [`REACH`] bytes at least.
    #[inline(always)]
    pub unsafe fn stops(&self) -> u64 {
        // SAFETY: within the margin.
        unsafe { self.bits(0, 0) }
    }

    /// Goes to the next quote or escape and says so, or goes as far as it can see.
    #[inline(always)]
    pub unsafe fn go_to_stop(&mut self) -> bool {
        // SAFETY: within the margin.
        let stops = unsafe { self.stops() };
        self.advance(if stops == 0 { REACH } else { stops.trailing_zeros() as usize });
        stops != 0
    }

    /// Goes to the next quote and says so, unless an escape or `safe` comes first.
    #[inline(always)]
    pub unsafe fn go_to_quote(&mut self, safe: *const u8) -> bool {
        while self.pointer < safe {
            self.prefetch();
            // SAFETY: within the margin.
            if unsafe { self.go_to_stop() } {
                // SAFETY: likewise.
                return unsafe { self.byte() } == b'"';
            }
        }
        false
    }

    #[inline(always)]
    pub unsafe fn push(&mut self, tag: Tag, start: usize, len: usize, value: u64) -> Shown {
        let entry = Entry::new(tag, self.place.path(), start, len, value);
        // SAFETY: there is room for an entry for each byte up to the end of the margin.
        unsafe {
            // One store sets the tag, the flags and the padding.
            self.out.cast::<u32>().write(u32::from(tag as u8).to_le());
            (*self.out).path = entry.path;
            (*self.out).start = entry.start;
            (*self.out).len = entry.len;
            (*self.out).value = value;
            self.out = self.out.add(1);
        }
        Shown::new(entry, self.place)
    }

    /// Steps over some white space, of which there must be one byte at least.
    #[inline(always)]
    pub unsafe fn skip_some_space<V: U8x64>(&mut self, is_by_lines: bool) -> Option<()> {
        // SAFETY: within the margin.
        let len = unsafe {
            // Each white-space character is the entry for its low nibble.
            let (bytes, newline) = (V::load(self.pointer), V::splat(b'\n'));
            let spaces = V::table(b" \0\0\0\0\0\0\0\0\t\n\0\0\r\0\0").swizzle(bytes & V::splat(0x0F));
            let banned = if is_by_lines { bytes.simd_eq(newline) } else { 0 };
            (bytes.simd_eq(spaces) & !banned).trailing_ones() as usize
        };
        self.advance(len);
        (len > 0).then_some(())
    }

    /// Steps over a bracket or comma and then the lead of the path `choice`, if that is what follows.
    #[inline(always)]
    pub unsafe fn take_lead<V: U8x64>(&mut self, choice: Choice, shapes: &Shapes) -> bool {
        let choice = choice.place();
        // SAFETY: choices are existing paths. A plain read of the step would be taken from the vector, which is slower.
        unsafe {
            let shape = choice.item(self.shapes.cast_mut());
            let is_here = self.has_lead::<V>(shape, shapes);
            if is_here {
                self.advance((&raw const (*shape).step).read_volatile().into());
                self.place = choice;
            }
            is_here
        }
    }

    /// Steps from a list's bracket to its first element, at the path `element`, if the space between them is none or
    /// the same as after a comma.
    #[inline(always)]
    pub unsafe fn take_element<V: U8x64>(&mut self, element: PathPlace, shapes: &Shapes) -> bool {
        // SAFETY: the path exists, and a lead is within the margin.
        unsafe {
            let mut step = 1;
            if self.bytes::<2>()[1] <= b' ' {
                cold_path();
                let shape = element.item(self.shapes.cast_mut());
                step = (*shape).step.into();
                if !self.has_lead::<V>(shape, shapes) || matches!(*self.pointer.add(step), 0..=b' ' | b']') {
                    return false;
                }
            }
            self.advance(step);
        }
        self.place = element;
        true
    }

    #[inline(always)]
    unsafe fn has_lead<V: U8x64>(&self, shape: *const Shape, shapes: &Shapes) -> bool {
        // SAFETY: within the margin, and a shape starts with its separator and lead.
        unsafe {
            V::differences(self.pointer, shape.cast()) & (*shape).mask == 0 || {
                cold_path();
                let Some(lead) = shapes.long_lead(&*shape) else { return false };
                let (text, [head, tail]) = (self.pointer.add(1), lead);
                let (first, len) = (V::load(text).simd_eq(V::load(head.as_ptr())), u32::from((*shape).step) - 1);
                first.trailing_ones() >= len
                    || first == u64::MAX
                        && 64 + V::load(text.add(64)).simd_eq(V::load(tail.as_ptr())).trailing_ones() >= len
            }
        }
    }

    /// As [`Self::take_lead`], for any member of `object` that `shapes` remembers by its lead.
    #[inline(always)]
    pub unsafe fn recall<V: U8x64>(
        &mut self,
        shapes: &mut Shapes,
        object: PathPlace,
        previous: Option<PathPlace>,
    ) -> bool {
        // SAFETY: within the margin and the bytes that a view has before it, and `recall` gives an existing path.
        unsafe {
            let len = self.bits(1, 1).trailing_zeros() as usize;
            let hash = lead_hash(&*self.pointer.add(1 + len).sub(HASHED).cast(), len, object);
            let (start, choice) = (self.pointer, shapes.recall(object, hash));
            if !self.take_lead::<V>(choice, shapes) {
                return false;
            }
            // The next value need not wait for the two look-ups, unless there is space after the colon.
            self.expect_at(start.add(2), len);
            // A prediction that seldom changes suits the CPU's own, and still follows the data.
            if start.addr() & 0x1F8 == 0 {
                cold_path();
                shapes.predict(self.place, object, previous);
            }
        }
        true
    }
}

/// The bytes before a colon that its lead is known by.
pub(super) const HASHED: usize = 24;

/// A hash of a member of `object`, whose lead has `len` bytes before the colon and so ends as `last` does.
#[inline(always)]
pub(super) fn lead_hash(last: &[u8; HASHED], len: usize, object: PathPlace) -> u64 {
    const MASKS: &[[u8; HASHED]; 2] = &[[0; HASHED], [0xFF; HASHED]];
    let (words, masks) = (last.as_chunks().0, MASKS.as_flattened()[len.min(HASHED)..].as_chunks().0);
    let word = |n: usize| u64::from_le_bytes(words[n]) & u64::from_le_bytes(masks[n]);
    let product = u128::from(word(2) ^ word(1).rotate_left(29) ^ word(0).rotate_left(47)) * 0x9E37_79B9_7F4A_7C15;
    // The low bits spread keys such as `col_1`, `col_2` badly.
    (((product >> 64) as u64 ^ product as u64) >> 32).wrapping_add(u64::from(object.path()) * 0x9E37)
}

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    const SPACES: &[bool; 256] = &{
        let mut spaces = [false; 256];
        (spaces[0x20], spaces[0x09], spaces[0x0A], spaces[0x0D]) = (true, true, true, true);
        spaces
    };
    SPACES[usize::from(byte)]
}
