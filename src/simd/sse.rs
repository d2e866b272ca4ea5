//! The narrow operations that the AVX2 and AVX-512 vectors share.
//!
//! Callers vouch for AVX2 and the readable bytes that [`super::U8x64`] names.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

use super::last_lanes;

#[inline(always)]
unsafe fn load(from: *const u8) -> __m256i {
    _mm256_loadu_si256(from.cast())
}

#[inline(always)]
pub(super) unsafe fn differences(a: *const u8, b: *const u8) -> u32 {
    !_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(a), load(b))) as u32
}

#[inline(always)]
pub(super) unsafe fn non_digits(from: *const u8) -> u32 {
    // Any value over 9 reaches the top bit.
    let values = _mm256_xor_si256(load(from), _mm256_set1_epi8(b'0' as i8));
    _mm256_movemask_epi8(_mm256_adds_epu8(values, _mm256_set1_epi8(0x76))) as u32
}

/// From four-digit values, as in two vectors' 32-bit lanes, to eight-digit ones.
#[inline(always)]
unsafe fn eights(first: __m128i, second: __m128i) -> __m128i {
    _mm_madd_epi16(_mm_packus_epi32(first, second), _mm_set1_epi32(1 << 16 | 10_000))
}

#[inline(always)]
pub(super) unsafe fn int_digits(end: *const u8, count: usize) -> u64 {
    let values = _mm_xor_si128(_mm_loadu_si128(end.sub(16).cast()), _mm_set1_epi8(b'0' as i8));
    let values = _mm_and_si128(values, _mm_loadu_si128(last_lanes(count + 16).cast()));
    let fours = _mm_madd_epi16(_mm_maddubs_epi16(values, _mm_set1_epi16(1 << 8 | 10)), _mm_set1_epi32(1 << 16 | 100));
    let eights = eights(fours, fours);
    _mm_cvtsi128_si64(_mm_add_epi64(_mm_mul_epu32(eights, _mm_set1_epi64x(100_000_000)), _mm_srli_epi64::<32>(eights)))
        as u64
}

#[inline(always)]
pub(super) unsafe fn float_digits(end: *const u8, count: usize, places: usize) -> [f64; 3] {
    let digits = _mm256_blendv_epi8(load(end.sub(33)), load(end.sub(32)), load(last_lanes(places)));
    let values = _mm256_and_si256(_mm256_xor_si256(digits, _mm256_set1_epi8(b'0' as i8)), load(last_lanes(count)));
    let twos = _mm256_maddubs_epi16(values, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
    let groups = _mm256_cvtepi32_pd(eights(_mm256_extracti128_si256::<1>(fours), _mm256_castsi256_si128(fours)));
    let [middle, low, _, high] = std::mem::transmute::<__m256d, [f64; 4]>(groups);
    [high, middle, low]
}
