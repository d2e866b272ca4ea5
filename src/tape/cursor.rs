//! The fast path's place in the text, the bitmaps and the tape.
//!
//! # Safety
//!
//! One rule covers every unchecked access: [`Cursor::ensure`] runs before each step, and a step reads less than
//! [`MARGIN`](super::scanner::MARGIN) bytes ahead and writes at most one entry for each byte that it takes.

use super::buffer::{Entry, Tag};
use super::paths::{PathId, Shape};
use super::scanner::{STRIDE, View};
use super::walker::Walk;
use crate::simd::{U8x64, cold_path, opaque, prefetch};

/// The bits that one unaligned load of a bitmap is sure to give.
pub(super) const REACH: usize = 56;
/// How far ahead memory is asked for, so that stage one finds the next slice in cache.
const PREFETCH_DISTANCE: usize = 20 * 1024;

/// The walk's state that lives in registers. Its address is never taken: it is parked in the walk for outlined code.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub at: usize,
    pub view: View,
    pub out: *mut Entry,
}

impl Cursor {
    /// A cursor that must be ensured before its first step.
    pub fn unready(at: usize, out: *mut Entry) -> Self {
        Self { at, view: View { text: std::ptr::null(), bits: std::ptr::null() }, out }
    }

    /// Makes it safe to take a step from here.
    #[inline(always)]
    pub fn ensure(&mut self, walk: &mut Walk<'_>) -> Option<()> {
        if self.at >= walk.safe {
            cold_path();
            self.park(walk);
            let is_ready = walk.refresh();
            *self = Self::resume(walk);
            is_ready?;
        }
        Some(())
    }

    #[inline(always)]
    pub fn park(&self, walk: &mut Walk<'_>) {
        (walk.parked.at, walk.parked.out) = (self.at, self.out);
    }

    #[inline(always)]
    pub fn resume(walk: &Walk<'_>) -> Self {
        let Self { at, view: View { text, bits }, out } = &walk.parked;
        // SAFETY: these are references. Plain reads would be merged, and the fields then kept in vector registers.
        unsafe {
            use std::ptr::read_volatile as read;
            Self { at: read(at), view: View { text: read(text), bits: read(bits) }, out: read(out) }
        }
    }

    #[inline(always)]
    pub fn pointer(&self) -> *const u8 {
        self.view.text.wrapping_add(self.at)
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::<false>(self.pointer().wrapping_add(PREFETCH_DISTANCE));
    }

    #[inline(always)]
    pub unsafe fn bytes<const N: usize>(&self) -> [u8; N] {
        // SAFETY: within the margin.
        unsafe { self.pointer().cast::<[u8; N]>().read() }
    }

    #[inline(always)]
    pub unsafe fn byte(&self) -> u8 {
        // SAFETY: within the margin.
        unsafe { *self.pointer() }
    }

    /// At least [`REACH`] bits from `skip` bytes on, which is 0 or 1, of the stops (0) or the structurals (1).
    #[inline(always)]
    unsafe fn bits(&self, bitmap: usize, skip: usize) -> u64 {
        // SAFETY: within the margin.
        let word = unsafe { self.view.bits.wrapping_add(bitmap * STRIDE + self.at / 8).cast::<u64>().read_unaligned() };
        word >> opaque(self.at % 8 + skip)
    }

    /// The distance to the next structural character, or 64 if none is within [`REACH`].
    #[inline(always)]
    pub unsafe fn next_structural(&self) -> usize {
        // SAFETY: within the margin.
        unsafe { self.bits(1, 0) }.trailing_zeros() as usize
    }

    /// The distance from the next byte to a quote or escape, or 64 if none is within [`REACH`].
    #[inline(always)]
    pub unsafe fn stop_after_quote(&self) -> usize {
        // SAFETY: within the margin.
        unsafe { self.bits(0, 1) }.trailing_zeros() as usize
    }

    /// Goes to the next quote or escape and says so, or goes as far as it can see.
    #[inline(always)]
    pub unsafe fn go_to_stop(&mut self) -> bool {
        // SAFETY: within the margin.
        let stops = unsafe { self.bits(0, 0) };
        self.at += if stops == 0 { REACH } else { stops.trailing_zeros() as usize };
        stops != 0
    }

    #[inline(always)]
    pub unsafe fn push(&mut self, tag: Tag, path: usize, start: usize, len: usize, value: u64) {
        // SAFETY: there is room for an entry for each byte up to the end of the margin.
        unsafe {
            // One store sets the tag, the flags and the padding.
            self.out.cast::<u32>().write(u32::from(tag as u8).to_le());
            (*self.out).path = path as PathId;
            (*self.out).start = start as u32;
            (*self.out).len = len as u32;
            (*self.out).value = value;
            self.out = self.out.add(1);
        }
    }

    #[inline(always)]
    pub unsafe fn skip_space(&mut self, walk: &mut Walk<'_>) -> Option<()> {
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

    /// Steps over any white space and then `wanted`. The cursor need not have been ensured.
    #[inline(always)]
    pub unsafe fn skip_to(&mut self, wanted: u8, walk: &mut Walk<'_>) -> Option<()> {
        self.ensure(walk)?;
        // SAFETY: just ensured, and `skip_space` does so again.
        unsafe {
            if self.byte() != wanted {
                self.skip_space(walk)?;
                (self.byte() == wanted).then_some(())?;
            }
        }
        self.at += 1;
        Some(())
    }

    /// Steps over a bracket or comma and then the lead of the path `choice`, if that is what follows.
    #[inline(always)]
    pub unsafe fn take_lead<V: U8x64>(&mut self, shapes: *const Shape, choice: usize) -> bool {
        // SAFETY: choices are ids of existing paths, and a shape is 64 bytes.
        unsafe {
            let shape = shapes.add(choice);
            let step = usize::from((*shape).step);
            let is_here = V::same_start(self.pointer().add(1), shape.cast(), step);
            if is_here {
                self.at += step;
            }
            is_here
        }
    }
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
