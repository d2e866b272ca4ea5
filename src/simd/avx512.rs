//! 64 lanes in one AVX-512 register.
// Every block is an intrinsic under the one contract of `U8x64`.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::arch::x86_64::*;

use super::{Kernel, Plain, U8x64, avx2, bitwise, sse};

pub(super) fn is_supported() -> bool {
    avx2::is_supported()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx2,fma,bmi1,bmi2,lzcnt,popcnt,movbe")]
pub(super) unsafe fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Avx512 {
    #[inline(always)]
    fn zip(self, other: Self, op: impl Fn(__m512i, __m512i) -> __m512i) -> Self {
        Self(op(self.0, other.0))
    }
}

bitwise!(Avx512, _mm512_and_si512, _mm512_or_si512, _mm512_xor_si512);

impl U8x64 for Avx512 {
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self(_mm512_loadu_si512(from.cast()))
    }

    #[inline(always)]
    unsafe fn splat(byte: u8) -> Self {
        Self(_mm512_set1_epi8(byte as i8))
    }

    #[inline(always)]
    unsafe fn table(table: &[u8; 16]) -> Self {
        Self(_mm512_broadcast_i32x4(_mm_loadu_si128(table.as_ptr().cast())))
    }

    #[inline(always)]
    fn simd_eq(self, other: Self) -> u64 {
        unsafe { _mm512_cmpeq_epi8_mask(self.0, other.0) }
    }

    #[inline(always)]
    fn simd_le(self, other: Self) -> u64 {
        unsafe { _mm512_cmple_epu8_mask(self.0, other.0) }
    }

    #[inline(always)]
    fn saturating_sub(self, other: Self) -> Self {
        Self(unsafe { _mm512_subs_epu8(self.0, other.0) })
    }

    #[inline(always)]
    fn high_nibbles(self) -> Self {
        unsafe { Self(_mm512_srli_epi16::<4>(self.0)) & Self::splat(0x0F) }
    }

    #[inline(always)]
    fn swizzle(self, nibbles: Self) -> Self {
        Self(unsafe { _mm512_shuffle_epi8(self.0, nibbles.0) })
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        unsafe { _mm512_movepi8_mask(self.0) == 0 }
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        unsafe { _mm512_test_epi64_mask(self.0, self.0) == 0 }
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
