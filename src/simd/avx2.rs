//! 64 lanes in two AVX2 registers.
// Every block is an intrinsic under the one contract of `U8x64`.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::arch::x86_64::*;

use super::{Kernel, Plain, U8x64, bitwise, sse};

pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
        && is_x86_feature_detected!("movbe")
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,movbe")]
pub(super) unsafe fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[derive(Clone, Copy)]
struct Avx2(__m256i, __m256i);

impl Avx2 {
    #[inline(always)]
    fn zip(self, other: Self, op: impl Fn(__m256i, __m256i) -> __m256i) -> Self {
        Self(op(self.0, other.0), op(self.1, other.1))
    }
}

#[inline(always)]
unsafe fn equal(a: __m256i, b: __m256i) -> u32 {
    _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) as u32
}

bitwise!(Avx2, _mm256_and_si256, _mm256_or_si256, _mm256_xor_si256);

impl U8x64 for Avx2 {
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self(_mm256_loadu_si256(from.cast()), _mm256_loadu_si256(from.add(32).cast()))
    }

    #[inline(always)]
    unsafe fn splat(byte: u8) -> Self {
        let half = _mm256_set1_epi8(byte as i8);
        Self(half, half)
    }

    #[inline(always)]
    unsafe fn table(table: &[u8; 16]) -> Self {
        let half = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
        Self(half, half)
    }

    #[inline(always)]
    fn simd_eq(self, other: Self) -> u64 {
        unsafe { u64::from(equal(self.0, other.0)) | u64::from(equal(self.1, other.1)) << 32 }
    }

    #[inline(always)]
    fn simd_le(self, other: Self) -> u64 {
        unsafe { Self(_mm256_min_epu8(self.0, other.0), _mm256_min_epu8(self.1, other.1)) }.simd_eq(self)
    }

    #[inline(always)]
    fn saturating_sub(self, other: Self) -> Self {
        unsafe { Self(_mm256_subs_epu8(self.0, other.0), _mm256_subs_epu8(self.1, other.1)) }
    }

    #[inline(always)]
    fn high_nibbles(self) -> Self {
        unsafe { Self(_mm256_srli_epi16::<4>(self.0), _mm256_srli_epi16::<4>(self.1)) & Self::splat(0x0F) }
    }

    #[inline(always)]
    fn swizzle(self, nibbles: Self) -> Self {
        unsafe { Self(_mm256_shuffle_epi8(self.0, nibbles.0), _mm256_shuffle_epi8(self.1, nibbles.1)) }
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        unsafe { _mm256_movemask_epi8(_mm256_or_si256(self.0, self.1)) == 0 }
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        unsafe {
            let any = _mm256_or_si256(self.0, self.1);
            _mm256_testz_si256(any, any) != 0
        }
    }

    #[inline(always)]
    unsafe fn differences(a: *const u8, b: *const u8) -> u32 {
        sse::differences(a, b)
    }

    #[inline(always)]
    unsafe fn non_digits(from: *const u8) -> u32 {
        sse::non_digits(from)
    }

    #[inline(always)]
    unsafe fn int_digits(end: *const u8, count: usize) -> u64 {
        sse::int_digits(end, count)
    }

    #[inline(always)]
    unsafe fn float_digits(end: *const u8, count: usize, places: usize) -> [f64; 3] {
        sse::float_digits(end, count, places)
    }

    #[inline(always)]
    unsafe fn outlined<T>(work: impl FnOnce() -> T) -> T {
        // A function with target features can be inlined despite `inline(never)`, but not through one without them.
        #[inline(never)]
        unsafe fn barrier<T>(work: impl FnOnce() -> T) -> T {
            run(Plain(work))
        }
        barrier(work)
    }
}
