//! Appends short pieces to a vector, with its end kept in a register.

/// While it lives, the vector's length is stale. [`Pen::finish`] keeps what was written.
pub(super) struct Pen<'t> {
    text: &'t mut Vec<u8>,
    /// All bytes before `at` are written, and `end` is the end of the vector's capacity.
    at: *mut u8,
    end: *mut u8,
}

impl<'t> Pen<'t> {
    #[inline(always)]
    pub fn new(text: &'t mut Vec<u8>) -> Self {
        let (at, end) = spare(text);
        Self { text, at, end }
    }

    /// Appends the first `len` of `bytes`. Copying all of them needs no call, and no branch on `len`.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        self.reserve(N);
        // SAFETY: there is room for `N` bytes, and no more than those are kept.
        unsafe {
            self.at.cast::<[u8; N]>().write(*bytes);
            self.at = self.at.add(len.min(N));
        }
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.put(&[byte], 1);
    }

    /// Appends bytes that are usually few, such as a number, without a call.
    #[inline(always)]
    pub fn put_short(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        let (from, to, len) = (bytes.as_ptr(), self.at, bytes.len());
        // SAFETY: there is room, and each arm's moves lie within `len` bytes and cover them.
        unsafe {
            let copy = |starts: [usize; 3], size| {
                starts.into_iter().for_each(|start| to.add(start).copy_from_nonoverlapping(from.add(start), size));
            };
            match len {
                1..=3 => copy([0, len / 2, len - 1], 1),
                4..=7 => copy([0, 0, len - 4], 4),
                8..=24 => copy([0, len / 2 - 4, len - 8], 8),
                _ => to.copy_from_nonoverlapping(from, len),
            }
            self.at = to.add(len);
        }
    }

    /// Lends the vector out, for what is rare.
    #[inline(always)]
    pub fn with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        self.finish();
        let result = write(self.text);
        (self.at, self.end) = spare(self.text);
        result
    }

    #[inline(always)]
    pub fn finish(&mut self) {
        // SAFETY: `at` lies within the vector's capacity, and all bytes before it are written.
        unsafe { self.text.set_len(self.at.addr() - self.text.as_ptr().addr()) }
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) {
        if self.end.addr() - self.at.addr() < len {
            crate::simd::cold_path();
            self.with(
                #[inline(always)]
                |text| text.reserve(len),
            );
        }
    }
}

#[inline(always)]
fn spare(text: &mut Vec<u8>) -> (*mut u8, *mut u8) {
    let start = text.as_mut_ptr();
    (start.wrapping_add(text.len()), start.wrapping_add(text.capacity()))
}
