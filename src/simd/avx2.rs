//! 64 lanes in two AVX2 registers.
// Every block is an intrinsic under the one contract of `U8x64`.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::{Cpu, Kernel, Plain, U8x64, bitwise};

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
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Cpu::<Avx2>(PhantomData))
}

#[derive(Clone, Copy)]
pub(super) struct Avx2(pub __m256i, pub __m256i);

impl Avx2 {
    #[inline(always)]
    fn zip(self, other: Self, op: impl Fn(__m256i, __m256i) -> __m256i) -> Self {
        Self(op(self.0, other.0), op(self.1, other.1))
    }
}

bitwise!(Avx2, _mm256_and_si256, _mm256_or_si256, _mm256_xor_si256);

impl U8x64 for Avx2 {
    /// # Safety
    ///
    /// As the trait says.
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self(_mm256_loadu_si256(from.cast()), _mm256_loadu_si256(from.add(32).cast()))
    }

    /// # Safety
    ///
    /// As the trait says.
    #[inline(always)]
    unsafe fn table(table: &[u8; 16]) -> Self {
        let half = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
        Self(half, half)
    }

    #[inline(always)]
    fn simd_eq(self, other: Self) -> u64 {
        let equal = |a, b| u64::from(unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) } as u32);
        equal(self.0, other.0) | equal(self.1, other.1) << 32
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
        unsafe { Self(_mm256_srli_epi16::<4>(self.0), _mm256_srli_epi16::<4>(self.1)) & Self::table(&[0x0F; 16]) }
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
    fn differences(self, a: &[u8; 32], b: &[u8; 32]) -> u32 {
        unsafe {
            let (a, b) = (_mm256_loadu_si256(a.as_ptr().cast()), _mm256_loadu_si256(b.as_ptr().cast()));
            !_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) as u32
        }
    }

    #[inline(always)]
    fn non_digits(self, bytes: &[u8; 32]) -> u32 {
        unsafe {
            // Any value over 9 reaches the top bit.
            let values = _mm256_xor_si256(_mm256_loadu_si256(bytes.as_ptr().cast()), _mm256_set1_epi8(b'0' as i8));
            _mm256_movemask_epi8(_mm256_adds_epu8(values, _mm256_set1_epi8(0x76))) as u32
        }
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
