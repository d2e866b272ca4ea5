//! The narrow operations that the AVX2 and AVX-512 vectors share.
//!
//! Callers vouch for AVX2, PCLMULQDQ and the readable bytes that [`super::U8x64`] names.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

#[inline(always)]
pub(super) unsafe fn prefix_xor(bits: u64) -> u64 {
    _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1))) as u64
}

#[inline(always)]
pub(super) unsafe fn digit_mask(from: *const u8) -> u32 {
    // Moves the digits to the bottom of the signed range, where one comparison finds them.
    let shifted = _mm256_add_epi8(_mm256_loadu_si256(from.cast()), _mm256_set1_epi8((0x80 - b'0') as i8));
    _mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 10), shifted)) as u32
}

#[inline(always)]
pub(super) unsafe fn parse_digits(from: *const u8, count: usize) -> u64 {
    let values = _mm_and_si128(_mm_loadu_si128(from.cast()), _mm_set1_epi8(0x0F));
    let aligned = _mm_shuffle_epi8(values, _mm_loadu_si128(super::RIGHT_ALIGN.as_ptr().add(count).cast()));
    let twos = _mm_maddubs_epi16(aligned, _mm_set1_epi16(1 << 8 | 10));
    let fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    let eights = _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10_000));
    let halves = _mm_cvtsi128_si64(eights) as u64;
    (halves & 0xFFFF_FFFF) * 100_000_000 + (halves >> 32)
}
