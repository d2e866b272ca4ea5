//! The narrow operations that the AVX2 and AVX-512 vectors share.
//!
//! Callers vouch for AVX2, PCLMULQDQ and the readable bytes that [`super::U8x64`] names.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

use super::last_lanes;

#[inline(always)]
pub(super) unsafe fn prefix_xor(bits: u64) -> u64 {
    _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1))) as u64
}

#[inline(always)]
unsafe fn load(from: *const u8) -> __m256i {
    _mm256_loadu_si256(from.cast())
}

#[inline(always)]
pub(super) unsafe fn non_digits(end: *const u8) -> u32 {
    // Any value over 9 reaches the top bit.
    let values = _mm256_xor_si256(load(end.sub(32)), _mm256_set1_epi8(b'0' as i8));
    _mm256_movemask_epi8(_mm256_adds_epu8(values, _mm256_set1_epi8(0x76))) as u32
}

#[inline(always)]
pub(super) unsafe fn digit_groups(end: *const u8, count: usize, places: Option<usize>) -> [u64; 3] {
    let mut digits = load(end.sub(32));
    if let Some(places) = places {
        digits = _mm256_blendv_epi8(load(end.sub(33)), digits, load(last_lanes(places)));
    }
    let values = _mm256_and_si256(_mm256_xor_si256(digits, _mm256_set1_epi8(b'0' as i8)), load(last_lanes(count)));
    let twos = _mm256_maddubs_epi16(values, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
    let fours = _mm_packus_epi32(_mm256_extracti128_si256::<1>(fours), _mm256_castsi256_si128(fours));
    let eights = _mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10_000));
    let low = _mm_cvtsi128_si64(eights) as u64;
    [u64::from(_mm_extract_epi32::<3>(eights) as u32), low & 0xFFFF_FFFF, low >> 32]
}
