//! The append buffer of hot loops. A `Vec` that is pushed to keeps its length in memory; this keeps it in a register.

use std::ops::Range;

/// The items that one [`Appender::put`] may write.
const SPARE: usize = 128;

/// Appends to a vector, which gets its new length when this is dropped.
pub(crate) struct Appender<'a, T: Copy = u8> {
    vec: &'a mut Vec<T>,
    /// Inside the vector's allocation. All before it is initialised.
    end: *mut T,
    /// The last place that has [`SPARE`] items of the allocation after it.
    limit: *mut T,
}

impl<'a, T: Copy> Appender<'a, T> {
    #[inline(always)]
    pub fn new(vec: &'a mut Vec<T>) -> Self {
        reserve(vec, SPARE);
        let (end, limit) = bounds(vec);
        Self { vec, end, limit }
    }

    /// The vector's length.
    #[inline(always)]
    pub fn len(&self) -> usize {
        (self.end.addr() - self.vec.as_ptr().addr()) / size_of::<T>()
    }

    /// Where the next item will be, for a prefetch.
    #[inline(always)]
    pub fn end(&self) -> *const T {
        self.end
    }

    /// The whole vector.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: all before `end` is initialised, and `self` stays borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.vec.as_mut_ptr(), self.len()) }
    }

    /// Lets `change` use the vector in the usual way. Mark it `#[inline(never)]` if it is large.
    #[inline(always)]
    pub fn with_vec<R>(&mut self, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        self.set_len();
        // If `change` panics, the vector is dropped with it, and `end` stays true to the empty one that is left.
        let mut vec = std::mem::take(self.vec);
        self.end = self.vec.as_mut_ptr();
        let result = change(&mut vec);
        reserve(&mut vec, SPARE);
        *self.vec = vec;
        (self.end, self.limit) = bounds(self.vec);
        result
    }

    #[inline(always)]
    fn set_len(&mut self) {
        // SAFETY: `end` is inside the allocation, and all before it is initialised.
        unsafe { self.vec.set_len(self.len()) }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.put([item], 1);
    }

    /// Appends the first `len` of `items`. Writing them all and keeping some takes no branch on `len`.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, items: [T; N], len: usize) {
        const { assert!(N <= SPARE) };
        assert!(len <= N);
        if self.end > self.limit {
            self.set_len();
            (self.end, self.limit) = make_room(self.vec);
        }
        // SAFETY: `end` is not past `limit`, so there is room for `N` items.
        unsafe {
            self.end.cast::<[T; N]>().write(items);
            self.end = self.end.add(len);
        }
    }
}

impl Appender<'_> {
    /// The bytes that a short [`Self::copy`] moves, whatever its length: two vector moves, and no call.
    pub const SHORT: usize = 64;

    /// Appends `source[range]`. It is quickest when more bytes follow the range.
    #[inline(always)]
    pub fn copy(&mut self, source: &[u8], Range { mut start, end }: Range<usize>) {
        if end + SPARE > source.len() || end.wrapping_sub(start) > 16 * SPARE {
            crate::simd::cold_path();
            return self.extend(&source[start..end]);
        }
        let chunk = |at: usize| &source[at..at + SPARE];
        if end - start <= Self::SHORT {
            return self
                .put(*chunk(start).first_chunk::<{ Appender::SHORT }>().expect("a chunk is longer"), end - start);
        }
        while start < end {
            self.put(*chunk(start).first_chunk::<SPARE>().expect("that is its size"), SPARE.min(end - start));
            start += SPARE;
        }
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        #[inline(never)]
        fn extend(vec: &mut Vec<u8>, bytes: &[u8]) -> (*mut u8, *mut u8) {
            reserve(vec, bytes.len() + SPARE);
            vec.extend_from_slice(bytes);
            bounds(vec)
        }
        self.set_len();
        (self.end, self.limit) = extend(self.vec, bytes);
    }

    /// As [`Self::extend`], but without a call for up to 24 bytes, such as a number's text.
    #[inline(always)]
    pub fn extend_short(&mut self, bytes: &[u8]) {
        let len = bytes.len();
        let word = |at: usize| *bytes[at..].first_chunk::<8>().expect("a word from here is in range");
        match (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
            _ if (8..=24).contains(&len) => {
                let middle = (len - 8) / 2;
                self.put(word(0), middle);
                self.put(word(middle), len - 8 - middle);
                self.put(word(len - 8), 8);
            }
            (Some(first), Some(last)) if len < 8 => {
                self.put(*first, len - 4);
                self.put(*last, 4);
            }
            _ if (1..4).contains(&len) => self.put([bytes[0], bytes[len / 2], bytes[len - 1]], len),
            _ => self.extend(bytes),
        }
    }

    /// Appends the `len` low bytes of `word`, the lowest first.
    #[inline(always)]
    pub fn put_word(&mut self, (word, len): (u64, usize)) {
        self.put(word.to_le_bytes(), len);
    }
}

impl<T: Copy> Drop for Appender<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.set_len();
    }
}

/// `end` and `limit` for a vector that has room for [`SPARE`] more items.
#[inline(always)]
fn bounds<T>(vec: &mut Vec<T>) -> (*mut T, *mut T) {
    (vec.as_mut_ptr().wrapping_add(vec.len()), vec.as_mut_ptr().wrapping_add(vec.capacity() - SPARE))
}

#[cold]
#[inline(never)]
fn make_room<T>(vec: &mut Vec<T>) -> (*mut T, *mut T) {
    reserve(vec, SPARE);
    bounds(vec)
}

/// As `Vec::reserve`. Filling fresh memory can take longer than converting what goes into it, unless its pages are
/// huge.
#[inline(always)]
pub(crate) fn reserve<T>(vec: &mut Vec<T>, more: usize) {
    if vec.capacity() - vec.len() < more {
        grow(vec, more);
    }
}

#[cold]
fn grow<T>(vec: &mut Vec<T>, more: usize) {
    vec.reserve(more);
    #[cfg(all(target_os = "linux", not(miri)))]
    if let len @ 0x40_0000.. = vec.capacity() * size_of::<T>() {
        // SAFETY: the advice changes no byte. It covers whole pages, as a split mapping could not grow in place.
        unsafe {
            let before = vec.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(vec.as_mut_ptr().wrapping_byte_sub(before).cast(), before + len, libc::MADV_HUGEPAGE);
        }
    }
}
