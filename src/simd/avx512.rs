//! 64 lanes in one AVX-512 register.
// Every block is an intrinsic under the one contract of `U8x64`.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::{Cpu, Kernel, Plain, U8x64, avx2, bitwise};

pub(super) fn is_supported() -> bool {
    avx2::is_supported()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx2,fma,bmi1,bmi2,lzcnt,popcnt,movbe")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Cpu::<Avx512>(PhantomData))
}

#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Avx512 {
    #[inline(always)]
    fn zip(self, other: Self, op: impl Fn(__m512i, __m512i) -> __m512i) -> Self {
        Self(op(self.0, other.0))
    }

    /// AVX-512 comes with AVX2.
    #[inline(always)]
    fn narrow(self) -> avx2::Avx2 {
        let half = unsafe { _mm512_castsi512_si256(self.0) };
        avx2::Avx2(half, half)
    }
}

bitwise!(Avx512, _mm512_and_si512, _mm512_or_si512, _mm512_xor_si512);

impl U8x64 for Avx512 {
    /// # Safety
    ///
    /// As the trait says.
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self(_mm512_loadu_si512(from.cast()))
    }

    /// # Safety
    ///
    /// As the trait says.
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
        unsafe { Self(_mm512_srli_epi16::<4>(self.0)) & Self::table(&[0x0F; 16]) }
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
    fn differences(self, a: &[u8; 32], b: &[u8; 32]) -> u32 {
        self.narrow().differences(a, b)
    }

    #[inline(always)]
    fn non_digits(self, bytes: &[u8; 32]) -> u32 {
        self.narrow().non_digits(bytes)
    }

    #[inline(always)]
    fn outlined<T>(self, work: impl FnOnce() -> T) -> T {
        // A function with target features can be inlined despite `inline(never)`, but not through one without them.
        #[inline(never)]
        fn barrier<T>(work: impl FnOnce() -> T) -> T {
            unsafe { run(Plain(work)) }
        }
        barrier(work)
    }
}
