//! A small shim in the shape of `core::simd` over `std::arch`, so that each kernel is written once.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod baseline;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, BitXor, Range};

pub(crate) use baseline::{fraction_digits, last_digits, positions_of};

/// 64 byte lanes. Comparisons give one bit a lane, the first lane lowest.
///
/// Only a [`Cpu`] makes one, so a value is proof that its instructions are there, and its methods are safe.
pub(crate) trait U8x64: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {
    /// # Safety
    ///
    /// The CPU must have the type's instructions, and `from` must have 64 readable bytes.
    unsafe fn load(from: *const u8) -> Self;

    /// # Safety
    ///
    /// The CPU must have the type's instructions.
    unsafe fn table(table: &[u8; 16]) -> Self;

    fn simd_eq(self, other: Self) -> u64;
    fn simd_le(self, other: Self) -> u64;
    fn saturating_sub(self, other: Self) -> Self;
    fn high_nibbles(self) -> Self;
    /// Looks each lane of `nibbles` up in this table. Lanes must be below 16.
    fn swizzle(self, nibbles: Self) -> Self;
    fn is_ascii(self) -> bool;
    fn is_zero(self) -> bool;

    /// These serve the methods of [`Cpu`] that have their names, and use `self` only as proof.
    fn differences(self, a: &[u8; 32], b: &[u8; 32]) -> u32;
    fn non_digits(self, bytes: &[u8; 32]) -> u32;
    fn outlined<T>(self, work: impl FnOnce() -> T) -> T;
}

/// Proof that this CPU has the instructions of `V`, and the safe way to make one.
#[derive(Clone, Copy)]
pub(crate) struct Cpu<V>(PhantomData<V>);

impl<V: U8x64> Cpu<V> {
    /// The 64 bytes from `at` on.
    #[inline(always)]
    pub fn load_at(self, bytes: &[u8], at: usize) -> V {
        // SAFETY: `self` is the proof, and the slice has 64 bytes.
        unsafe { V::load(bytes[at..at + 64].as_ptr()) }
    }

    #[inline(always)]
    pub fn splat(self, byte: u8) -> V {
        // SAFETY: `self` is the proof.
        unsafe { V::table(&[byte; 16]) }
    }

    /// `table` four times over, for [`U8x64::swizzle`].
    #[inline(always)]
    pub fn table(self, table: &[u8; 16]) -> V {
        // SAFETY: `self` is the proof.
        unsafe { V::table(table) }
    }

    /// One bit for each byte that differs, the first byte lowest.
    #[inline(always)]
    pub fn differences(self, a: &[u8; 32], b: &[u8; 32]) -> u32 {
        self.splat(0).differences(a, b)
    }

    /// One bit for each byte that is not an ASCII digit.
    #[inline(always)]
    pub fn non_digits(self, bytes: &[u8; 32]) -> u32 {
        self.splat(0).non_digits(bytes)
    }

    /// Runs `work`, marked `#[inline(always)]`, as a function of its own, so that it has all registers to itself.
    #[inline(always)]
    pub fn outlined<T>(self, work: impl FnOnce() -> T) -> T {
        self.splat(0).outlined(work)
    }
}

/// A computation that is generic over the vector type.
pub(crate) trait Kernel {
    type Output;

    /// Implementations are `#[inline(always)]`, as is all that they call with `V`, so that they are compiled with
    /// the instructions of the shell that calls them.
    fn run<V: U8x64>(self, cpu: Cpu<V>) -> Self::Output;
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

    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_unsafe))]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: an `Isa` is only made after detecting the features that its shell enables.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => avx2::run(kernel),
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => avx512::run(kernel),
                #[cfg(target_arch = "aarch64")]
                Level::Neon => kernel.run(Cpu::<neon::Neon>(PhantomData)),
            }
        }
    }
}

/// Code that has no use for the vector type.
struct Plain<F>(F);

impl<T, F: FnOnce() -> T> Kernel for Plain<F> {
    type Output = T;

    #[inline(always)]
    fn run<V: U8x64>(self, _: Cpu<V>) -> T {
        self.0()
    }
}

/// Runs plain code, marked `#[inline(always)]`, with the wider moves and bit instructions of `isa`.
#[inline(always)]
pub(crate) fn with_isa<T>(isa: Option<Isa>, work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn without<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    match isa {
        Some(isa) => isa.run(Plain(work)),
        None => without(work),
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

/// Hides how `value` was made, so that the compiler cannot move part of that work into a longer chain of dependencies.
#[inline(always)]
pub(crate) fn opaque(mut value: usize) -> usize {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

/// `N` bytes to load as vectors, which start as `source[range]` does. At the end of `source` they are a copy.
#[inline(always)]
pub(crate) fn padded<'a, const N: usize>(
    source: &'a [u8],
    range: Range<usize>,
    copy: &'a mut Option<[u8; N]>,
) -> &'a [u8; N] {
    if let Some(bytes) = source.get(range.start..range.start + N).and_then(<[u8]>::first_chunk) {
        return bytes;
    }
    cold_path();
    let copy = copy.insert([0; N]);
    copy[..range.len()].copy_from_slice(&source[range]);
    copy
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
