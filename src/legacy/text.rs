//! Appends to a buffer through a pointer that stays in a register, with one test for room for each value.

use crate::tape::escape;

/// Bytes that a short copy moves, whatever its length: one or two vector moves, and no call.
pub(super) const SHORT: usize = 32;

/// The room that [`Text::make_room`] leaves: two short copies, and a few signs around them.
const ROOM: usize = 2 * SHORT + 16;

/// The end of a buffer. The buffer gets its new length from [`Text::finish`].
pub(super) struct Text<'a> {
    buffer: &'a mut Vec<u8>,
    /// All before it is initialised.
    end: *mut u8,
    /// Up to here, `end` has [`ROOM`] after it.
    limit: *mut u8,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn new(buffer: &'a mut Vec<u8>) -> Self {
        let (end, limit) = reserve(buffer);
        Self { buffer, end, limit }
    }

    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.end > self.limit {
            self.through_buffer(|_| {});
        }
    }

    /// Lets `write` append in the usual way, and then makes room.
    #[inline(always)]
    pub fn through_buffer(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        #[inline(never)]
        fn apart(buffer: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> (*mut u8, *mut u8) {
            write(buffer);
            reserve(buffer)
        }
        self.set_len();
        (self.end, self.limit) = apart(self.buffer, write);
    }

    #[inline(always)]
    fn set_len(&mut self) {
        // SAFETY: `end` is inside the allocation, and all before it has been written.
        unsafe { self.buffer.set_len(self.end.addr() - self.buffer.as_ptr().addr()) }
    }

    #[inline(always)]
    pub fn finish(mut self) {
        self.set_len();
    }

    /// Appends the first `len` of `bytes`, and scribbles the rest after them.
    ///
    /// # Safety
    ///
    /// `len` is at most `N`, and with what has been appended since room was made, `N` is at most [`ROOM`].
    #[inline(always)]
    pub unsafe fn put<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        // SAFETY: the caller vouches for the room.
        unsafe {
            self.end.cast::<[u8; N]>().write(*bytes);
            self.end = self.end.add(len);
        }
    }

    /// Appends `len` bytes of `from`, starting at `start`.
    ///
    /// # Safety
    ///
    /// As for a [`Self::put`] of [`SHORT`] bytes.
    #[inline(always)]
    pub unsafe fn copy(&mut self, from: &[u8], start: usize, len: usize) {
        match from.get(start..start + SHORT).and_then(<[u8]>::first_chunk::<SHORT>) {
            // SAFETY: the caller vouches for the room.
            Some(bytes) if len <= SHORT => unsafe { self.put(bytes, len) },
            _ if self.end.addr() + len <= self.limit.addr() => {
                // SAFETY: the bytes end before `limit`, and `from` is not the buffer, which is borrowed.
                unsafe {
                    self.end.copy_from_nonoverlapping(from[start..start + len].as_ptr(), len);
                    self.end = self.end.add(len);
                }
            }
            _ => self.through_buffer(move |buffer| buffer.extend_from_slice(&from[start..start + len])),
        }
    }

    /// As [`Self::copy`], for the content of a string, which may need escapes.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    #[inline(always)]
    pub unsafe fn escape(&mut self, from: &[u8], start: usize, len: usize) {
        match from.get(start..start + SHORT).and_then(<[u8]>::first_chunk::<SHORT>) {
            // SAFETY: the caller vouches for the room.
            Some(bytes) if len <= SHORT && is_plain(bytes, len) => unsafe { self.put(bytes, len) },
            _ => self.through_buffer(move |buffer| escape::write(&from[start..start + len], buffer)),
        }
    }

    /// Takes back the last byte.
    ///
    /// # Safety
    ///
    /// One has been appended.
    #[inline(always)]
    pub unsafe fn pop(&mut self) {
        // SAFETY: that byte is in the allocation.
        self.end = unsafe { self.end.sub(1) };
    }
}

#[inline(always)]
fn reserve(buffer: &mut Vec<u8>) -> (*mut u8, *mut u8) {
    buffer.reserve(2 * ROOM);
    let start = buffer.as_mut_ptr();
    (start.wrapping_add(buffer.len()), start.wrapping_add(buffer.capacity() - ROOM))
}

/// Whether none of the first `len` bytes needs an escape. It has no branch, and compiles to vector code.
#[inline(always)]
fn is_plain(bytes: &[u8; SHORT], len: usize) -> bool {
    const MASKS: [[u8; SHORT]; 2] = [[u8::MAX; SHORT], [0; SHORT]];
    let counted = &MASKS.as_flattened()[SHORT - len..][..SHORT];
    let special = |byte: u8| 0u8.wrapping_sub(u8::from((byte < 0x20) | (byte == b'"') | (byte == b'\\')));
    bytes.iter().zip(counted).fold(0, |found, (&byte, counts)| found | special(byte) & counts) == 0
}
