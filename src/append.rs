//! The append buffer of hot loops. A `Vec` that is pushed to keeps its length in memory; this keeps it in a register.

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::simd::{cold_path, prefetch};

/// The items that one [`Appender::put`] may write.
const SPARE: usize = 128;
/// The bytes that a short copy moves, whatever its length: two vector moves. More would cost more than they save.
pub(crate) const SHORT: usize = 48;

/// Appends to a vector, which gets its new length when this is dropped.
///
/// Unless it `GROWS`, it panics when it runs out of room, so its user asks [`Self::has_room`] first. A loop then makes no
/// call, and the compiler keeps all its state in registers.
pub(crate) struct Appender<'a, T: Copy = u8, const GROWS: bool = true> {
    vec: &'a mut Vec<T>,
    /// The vector's allocation, and a place in it before which all is initialised.
    start: *mut T,
    end: *mut T,
    /// The last place that has [`SPARE`] items of the allocation after it.
    limit: *mut T,
}

impl<'a, T: Copy> Appender<'a, T> {
    #[inline(always)]
    pub fn new(vec: &'a mut Vec<T>) -> Self {
        Self::with_room(vec, 0)
    }

    /// Lets `change` use the vector in the usual way. Mark it `#[inline(never)]` if it is large.
    #[inline(always)]
    pub fn with_vec<R>(&mut self, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        self.set_len();
        // If `change` panics, the vector is dropped with it. The pointers then fit the empty one that is left, and show no room.
        let mut vec = std::mem::take(self.vec);
        (self.start, self.end, self.limit) = (self.vec.as_mut_ptr(), self.vec.as_mut_ptr(), std::ptr::null_mut());
        let result = change(&mut vec);
        reserve(&mut vec, SPARE);
        *self.vec = vec;
        self.point_into_vec();
        result
    }
}

impl<'a, T: Copy> Appender<'a, T, false> {
    /// Lends `work` one that does not grow, and has room for `count` items. A panic in `work` leaves the vector's length
    /// as it was, since cleaning up after one would keep the end out of its register.
    #[inline(always)]
    pub fn fixed<R>(vec: &'a mut Vec<T>, count: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let mut appender = std::mem::ManuallyDrop::new(Self::with_room(vec, count));
        let result = work(&mut appender);
        appender.set_len();
        result
    }
}

impl<'a, T: Copy, const GROWS: bool> Appender<'a, T, GROWS> {
    #[inline(always)]
    fn with_room(vec: &'a mut Vec<T>, count: usize) -> Self {
        reserve(vec, count.saturating_add(SPARE));
        let unset = std::ptr::null_mut();
        let mut appender = Self { vec, start: unset, end: unset, limit: unset };
        appender.point_into_vec();
        appender
    }

    /// The vector must have room for [`SPARE`] more items.
    #[inline(always)]
    fn point_into_vec(&mut self) {
        self.start = self.vec.as_mut_ptr();
        self.end = self.start.wrapping_add(self.vec.len());
        self.limit = self.start.wrapping_add(self.vec.capacity() - SPARE);
    }

    /// Whether a put after `count` more items would find room.
    #[inline(always)]
    pub fn has_room(&self, count: usize) -> bool {
        self.end.wrapping_add(count) <= self.limit
    }

    /// The vector's length.
    #[inline(always)]
    pub fn len(&self) -> usize {
        (self.end.addr() - self.start.addr()) / size_of::<T>()
    }

    /// The whole vector.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: all before `end` is initialised, and `self` stays borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len()) }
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

    /// The place for the next few items.
    #[inline(always)]
    pub fn make_room(&mut self) -> Room<'_, T> {
        if !self.has_room(0) {
            assert!(GROWS, "room is made before it is used");
            self.set_len();
            grow(self.vec, SPARE);
            self.point_into_vec();
        }
        Room { end: &mut self.end, used: 0 }
    }

    pub fn truncate(&mut self, len: usize) {
        self.end = self.start.wrapping_add(len.min(self.len()));
    }

    /// As [`Room::put`].
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, items: [T; N], len: usize) {
        self.make_room().put(items, len);
    }
}

/// Takes up to [`SPARE`] items with no further test for room, where the compiler can see that they are no more.
pub(crate) struct Room<'a, T = u8> {
    /// An appender's end, which had room for [`SPARE`] items before `used` were appended.
    end: &'a mut *mut T,
    used: usize,
}

impl<T: Copy> Room<'_, T> {
    /// Appends the first `len` of `items`. Writing them all and keeping some takes no branch on `len`.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, items: [T; N], len: usize) {
        assert!(len <= N && self.used + N <= SPARE);
        // SAFETY: as just asserted, they fit, and those that are kept have been written.
        unsafe {
            self.end.cast::<[T; N]>().write(items);
            *self.end = self.end.add(len);
        }
        self.used += len;
    }
}

impl Room<'_> {
    /// Asks for the memory that will be written soon.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::<true>(self.end.wrapping_add(1024));
    }

    #[inline(always)]
    pub fn put_snippet(&mut self, snippet: &Snippet) {
        // SAFETY: `Snippet::new` has checked this.
        unsafe { std::hint::assert_unchecked(snippet.len() < 8) };
        self.put(snippet.0.to_le_bytes(), snippet.len());
    }
}

/// Up to seven bytes, prepared so that they are appended without a test. The word's highest byte is their number.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Snippet(u64);

impl Snippet {
    /// The `len` low bytes of `word`, the lowest first. Its other bytes are zero.
    #[inline(always)]
    pub const fn new((word, len): (u64, usize)) -> Self {
        assert!(len < 8);
        Self(word << 8 >> 8 | (len as u64) << 56)
    }

    #[inline(always)]
    fn len(&self) -> usize {
        (self.0 >> 56) as usize
    }

    #[inline(always)]
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.0.to_le_bytes().into_iter().take(self.len())
    }

    /// These bytes, and then those of `word`, as [`Self::new`] takes them.
    #[inline(always)]
    pub fn then(&self, (word, len): (u64, usize)) -> Self {
        Self::new((self.0 | word << (8 * self.len()), self.len() + len))
    }
}

impl Appender<'_> {
    /// Appends `source[range]`. It is quickest when more bytes follow the range.
    #[inline(always)]
    pub fn copy(&mut self, source: &[u8], range: Range<usize>) {
        if can_copy_loosely(source, &range) {
            self.copy_loosely(source, range);
        } else {
            cold_path();
            self.extend(&source[range]);
        }
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        #[inline(never)]
        fn extend(vec: &mut Vec<u8>, bytes: &[u8]) {
            reserve(vec, bytes.len() + SPARE);
            vec.extend_from_slice(bytes);
        }
        self.set_len();
        extend(self.vec, bytes);
        self.point_into_vec();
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
}

impl<const GROWS: bool> Appender<'_, u8, GROWS> {
    /// Appends `source[range]` in steps of a fixed size, which cost less than branches on a length that varies.
    #[inline(always)]
    pub fn copy_loosely(&mut self, source: &[u8], Range { mut start, end }: Range<usize>) {
        const BEYOND: &str = "more bytes follow the range";
        if end - start <= SHORT {
            return self
                .make_room()
                .put(*source[start..start + SHORT].first_chunk::<SHORT>().expect(BEYOND), end - start);
        }
        cold_path();
        while start < end {
            let mut room = self.make_room();
            room.prefetch();
            room.put(*source[start..start + SPARE].first_chunk::<SPARE>().expect(BEYOND), SPARE.min(end - start));
            start += SPARE;
        }
    }

    /// Appends the `len` low bytes of `word`, the lowest first.
    #[inline(always)]
    pub fn put_word(&mut self, (word, len): (u64, usize)) {
        self.put(word.to_le_bytes(), len);
    }
}

impl<T: Copy, const GROWS: bool> Drop for Appender<'_, T, GROWS> {
    #[inline(always)]
    fn drop(&mut self) {
        self.set_len();
    }
}

/// Whether [`Appender::copy_loosely`] can take this range, and is the quickest way to.
#[inline(always)]
pub(crate) fn can_copy_loosely(source: &[u8], range: &Range<usize>) -> bool {
    range.end + SPARE <= source.len() && range.end.wrapping_sub(range.start) <= 16 * SPARE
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
#[inline(never)]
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
