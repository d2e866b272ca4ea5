//! Two operations on 128-bit vectors, which every x86-64 and 64-bit Arm CPU has. They need no [`Cpu`](super::Cpu), so
//! any reader of a tape can use them.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// The number that the last `count` of `bytes` spell. They are ASCII digits, 16 at most.
#[inline(always)]
pub(crate) fn last_digits(bytes: &[u8; 16], count: usize) -> u64 {
    const MASKS: &[[u8; 16]; 2] = &[[0; 16], [0x0F; 16]];
    let mask: &[u8; 16] = MASKS.as_flattened()[count..].first_chunk().expect("there are 16 digits at most");
    // Each step joins neighbours: digits to twos, those to fours, and those to eights.
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64, and both arrays fill a vector.
    let (high, low) = unsafe {
        let values = _mm_and_si128(_mm_loadu_si128(bytes.as_ptr().cast()), _mm_loadu_si128(mask.as_ptr().cast()));
        let twos = _mm_srli_epi16::<8>(_mm_mullo_epi16(values, _mm_set1_epi16(10 << 8 | 1)));
        let fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
        let eights = _mm_cvtsi128_si64(_mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10_000)));
        (u64::from(eights as u32), eights as u64 >> 32)
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: NEON is part of 64-bit Arm, and both arrays fill a vector.
    let (high, low) = unsafe {
        let values = vandq_u8(vld1q_u8(bytes.as_ptr()), vld1q_u8(mask.as_ptr()));
        let twos = vpaddlq_u8(vmulq_u8(values, vreinterpretq_u8_u16(vdupq_n_u16(1 << 8 | 10))));
        let fours = vpaddlq_u16(vmulq_u16(twos, vreinterpretq_u16_u32(vdupq_n_u32(1 << 16 | 100))));
        let eights = vpaddlq_u32(vmulq_u32(fours, vreinterpretq_u32_u64(vdupq_n_u64(1 << 32 | 10_000))));
        (vgetq_lane_u64::<0>(eights), vgetq_lane_u64::<1>(eights))
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let (high, low) = (0, bytes.iter().zip(mask).fold(0, |value, (byte, mask)| value * 10 + u64::from(byte & mask)));
    high * 100_000_000 + low
}

/// One bit for each of `bytes` that is `wanted`, the first byte lowest.
#[inline(always)]
pub(crate) fn positions_of(wanted: u8, bytes: &[u8; 32]) -> u32 {
    let in_half = |half: &[u8; 16]| {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE2 is part of x86-64, and the array fills a vector.
        return unsafe {
            _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(half.as_ptr().cast()), _mm_set1_epi8(wanted as i8))) as u32
        };
        #[cfg(target_arch = "aarch64")]
        // SAFETY: NEON is part of 64-bit Arm, and the array fills a vector.
        return unsafe {
            let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
            let bits = vandq_u8(vceqq_u8(vld1q_u8(half.as_ptr()), vdupq_n_u8(wanted)), weights);
            u32::from(vaddv_u8(vget_low_u8(bits))) | u32::from(vaddv_u8(vget_high_u8(bits))) << 8
        };
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        half.iter().rev().fold(0, |bits, &byte| bits << 1 | u32::from(byte == wanted))
    };
    let halves = bytes.as_chunks().0;
    in_half(&halves[0]) | in_half(&halves[1]) << 16
}
