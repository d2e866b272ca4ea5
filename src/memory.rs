//! Growing large buffers without a page fault for every 4 KiB.

/// As `Vec::reserve`. Filling fresh memory can take longer than converting what goes into it, unless its pages are
/// huge.
#[inline(always)]
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, more: usize) {
    if buffer.capacity() - buffer.len() < more {
        grow(buffer, more);
    }
}

#[cold]
fn grow<T>(buffer: &mut Vec<T>, more: usize) {
    buffer.reserve(more);
    #[cfg(target_os = "linux")]
    if let len @ 0x40_0000.. = buffer.capacity() * size_of::<T>() {
        // SAFETY: the advice changes no byte. It covers whole pages, as a split mapping could not grow in place.
        unsafe {
            let before = buffer.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(buffer.as_mut_ptr().wrapping_byte_sub(before).cast(), before + len, libc::MADV_HUGEPAGE);
        }
    }
}
