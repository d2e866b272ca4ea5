//! A small shim in the shape of `core::simd` over `std::arch`, so that each kernel is written once.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod sse;

use std::ops::{BitAnd, BitOr, BitXor};

/// 64 byte lanes. Comparisons give one bit a lane, the first lane lowest.
///
/// # Safety
///
/// Every unsafe function here needs a CPU that has the implementing type's instructions, which holds inside
/// [`Kernel::run`]. A value is therefore proof of support, and its methods are safe.
pub(crate) trait U8x64: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// `from` must have 64 readable bytes.
    unsafe fn load(from: *const u8) -> Self;
    unsafe fn splat(byte: u8) -> Self;
    /// `table` four times over, for [`Self::swizzle`].
    unsafe fn table(table: &[u8; 16]) -> Self;

    fn simd_eq(self, other: Self) -> u64;
    fn simd_le(self, other: Self) -> u64;
    fn saturating_sub(self, other: Self) -> Self;
    fn high_nibbles(self) -> Self;
    /// Looks each lane of `nibbles` up in this table. Lanes must be below 16.
    fn swizzle(self, nibbles: Self) -> Self;
    fn is_ascii(self) -> bool;
    fn is_zero(self) -> bool;

    /// One bit for each of the 32 readable bytes at `a` and `b` that differ.
    unsafe fn differences(a: *const u8, b: *const u8) -> u32;

    /// One bit for each of the 32 readable bytes at `from` that is not an ASCII digit, the first byte lowest.
    unsafe fn non_digits(from: *const u8) -> u32;

    /// The value of the `count` digits before `end`, 16 at most. The 16 bytes before `end` must be readable.
    unsafe fn int_digits(end: *const u8, count: usize) -> u64;

    /// The values of `count` digits that stop at `end`, 24 at most, in groups of eight with the highest first. A point
    /// before the last `places` of them is skipped. The 33 bytes before `end` must be readable.
    unsafe fn float_digits(end: *const u8, count: usize, places: usize) -> [f64; 3];

    /// Runs `work`, marked `#[inline(always)]`, as a function of its own, so that it takes no registers from its
    /// caller.
    unsafe fn outlined<T>(work: impl FnOnce() -> T) -> T;
}

/// A mask of 32 bytes that selects the last `n`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn last_lanes(n: usize) -> *const u8 {
    const LANES: &[[u8; 32]; 2] = &[[0; 32], [0xFF; 32]];
    LANES.as_ptr().cast::<u8>().wrapping_add(n)
}

/// A computation that is generic over the vector type.
pub(crate) trait Kernel {
    type Output;

    /// Implementations are `#[inline(always)]`, as is all that they call with `V`, so that they are compiled with
    /// the instructions of the shell that calls them.
    ///
    /// # Safety
    ///
    /// The CPU must have `V`'s instructions.
    unsafe fn run<V: U8x64>(self) -> Self::Output;
}

/// An instruction set that this CPU is known to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Isa(Level);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Isa {
    pub fn avx2() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if avx2::is_supported() {
            return Some(Self(Level::Avx2));
        }
        None
    }

    pub fn avx512() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if avx512::is_supported() {
            return Some(Self(Level::Avx512));
        }
        None
    }

    pub fn neon() -> Option<Self> {
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            return Some(Self(Level::Neon));
        }
        None
    }

    pub fn best() -> Option<Self> {
        Self::avx512().or_else(Self::avx2).or_else(Self::neon)
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: an `Isa` is only made after detecting the features that its shell enables.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => avx2::run(kernel),
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => avx512::run(kernel),
                #[cfg(target_arch = "aarch64")]
                Level::Neon => kernel.run::<neon::Neon>(),
            }
        }
    }
}

/// Code that has no use for the vector type.
struct Plain<F>(F);

impl<T, F: FnOnce() -> T> Kernel for Plain<F> {
    type Output = T;

    #[inline(always)]
    unsafe fn run<V: U8x64>(self) -> T {
        self.0()
    }
}

/// Runs plain code, marked `#[inline(always)]`, with the wider moves and bit instructions of `isa`.
#[inline]
pub(crate) fn with_isa<T>(isa: Option<Isa>, work: impl FnOnce() -> T) -> T {
    match isa {
        Some(isa) => isa.run(Plain(work)),
        None => work(),
    }
}

/// Asks for the cache line at `address`, which need not be valid: into the nearest cache, or else the one behind it.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<const NEAREST: bool>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAREST { _mm_prefetch::<_MM_HINT_T0>(address.cast()) } else { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

/// The bytes that [`copy_loosely`] may write after those that it was asked for.
pub(crate) const LOOSE: usize = 128;

/// Copies `len` bytes in steps of a fixed size, which cost less than branches on a length that varies.
///
/// # Safety
///
/// Both sides must have [`LOOSE`] bytes more than that, and not overlap.
#[inline(always)]
pub(crate) unsafe fn copy_loosely(from: *const u8, len: usize, to: *mut u8) {
    let mut at = 0;
    loop {
        for line in [at, at + 64] {
            prefetch::<true>(to.wrapping_add(line + 1024));
            // SAFETY: as the caller vouches.
            unsafe { to.add(line).copy_from_nonoverlapping(from.add(line), 64) };
        }
        // Otherwise this becomes a call.
        at = opaque(at + LOOSE);
        if at >= len {
            break;
        }
    }
}

/// As [`copy_loosely`], for the start of a slice that may have less to spare.
#[inline(always)]
pub(crate) unsafe fn copy_start(from: &[u8], len: usize, to: *mut u8) {
    // SAFETY: as the caller vouches.
    unsafe {
        if len > 16 * LOOSE || len + LOOSE > from.len() {
            cold_path();
            return to.copy_from_nonoverlapping(from[..len].as_ptr(), len);
        }
        copy_loosely(from.as_ptr(), len, to);
    }
}

/// Hides how `value` was made, so that the compiler cannot move part of that work into a longer chain of dependencies.
#[inline(always)]
pub(crate) fn opaque(mut value: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

/// Marks the branch that calls it as rare.
#[cold]
#[inline(always)]
pub(crate) fn cold_path() {}

/// Implements `&`, `|` and `^` for a vector type, given its `zip` method and the three intrinsics.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! bitwise {
    ($vector:ty, $and:ident, $or:ident, $xor:ident) => {
        bitwise!(@one $vector, BitAnd, bitand, $and);
        bitwise!(@one $vector, BitOr, bitor, $or);
        bitwise!(@one $vector, BitXor, bitxor, $xor);
    };
    (@one $vector:ty, $operator:ident, $method:ident, $intrinsic:ident) => {
        impl std::ops::$operator for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: `self` proves that the CPU has the instruction.
                self.zip(other, #[inline(always)] |a, b| unsafe { $intrinsic(a, b) })
            }
        }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use bitwise;
