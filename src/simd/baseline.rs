//! A few operations on 128-bit vectors, which every x86-64 and 64-bit Arm CPU has. They need no [`Cpu`](super::Cpu), so
//! any reader of a tape can use them.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// The number that the last `count` of `bytes` spell. They are ASCII digits. Of more than 16, those count.
#[inline(always)]
pub(crate) fn last_digits(bytes: &[u8; 16], count: usize) -> u64 {
    eights([bytes, bytes], count, 16).0
}

/// The last `count` digits of `bytes`, or 16 of them, as two numbers of eight. A point before the last `places` is skipped.
#[inline(always)]
pub(crate) fn fraction_digits(bytes: &[u8; 17], count: usize, places: usize) -> [f64; 2] {
    let ([before @ .., _], [_, after @ ..]) = (bytes, bytes);
    eights([before, after], count, places).1
}

/// Takes the last `places` lanes from `after` and the others from `before`, and keeps the last `count`. Each step then
/// joins neighbours: digits to twos, those to fours, and those to eights, which it gives as one number and as two.
#[inline(always)]
fn eights([before, after]: [&[u8; 16]; 2], count: usize, places: usize) -> (u64, [f64; 2]) {
    let (counted, is_after) = (last_lanes(count), last_lanes(places));
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64, and each array fills a vector.
    return unsafe {
        let (before, after) = (_mm_loadu_si128(before.as_ptr().cast()), _mm_loadu_si128(after.as_ptr().cast()));
        let (counted, is_after) = (_mm_loadu_si128(counted.as_ptr().cast()), _mm_loadu_si128(is_after.as_ptr().cast()));
        let values =
            _mm_and_si128(_mm_xor_si128(before, _mm_and_si128(_mm_xor_si128(before, after), is_after)), counted);
        let twos = _mm_srli_epi16::<8>(_mm_mullo_epi16(values, _mm_set1_epi16(10 << 8 | 1)));
        let fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
        let eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10_000));
        let value = _mm_add_epi64(_mm_mul_epu32(eights, _mm_set1_epi64x(100_000_000)), _mm_srli_epi64::<32>(eights));
        (_mm_cvtsi128_si64(value) as u64, std::mem::transmute::<__m128d, [f64; 2]>(_mm_cvtepi32_pd(eights)))
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: NEON is part of 64-bit Arm, and each array fills a vector.
    let eights = unsafe {
        let (before, after) = (vld1q_u8(before.as_ptr()), vld1q_u8(after.as_ptr()));
        let (counted, is_after) = (vld1q_u8(counted.as_ptr()), vld1q_u8(is_after.as_ptr()));
        let values = vandq_u8(vbslq_u8(is_after, after, before), counted);
        let twos = vpaddlq_u8(vmulq_u8(values, vreinterpretq_u8_u16(vdupq_n_u16(1 << 8 | 10))));
        let fours = vpaddlq_u16(vmulq_u16(twos, vreinterpretq_u16_u32(vdupq_n_u32(1 << 16 | 100))));
        let eights = vpaddlq_u32(vmulq_u32(fours, vreinterpretq_u32_u64(vdupq_n_u64(1 << 32 | 10_000))));
        [vgetq_lane_u64::<0>(eights) as u32, vgetq_lane_u64::<1>(eights) as u32]
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let eights = [0..8, 8..16].map(|lanes| {
        lanes.fold(0, |eight, n| {
            eight * 10 + u32::from((after[n] & is_after[n] | before[n] & !is_after[n]) & counted[n])
        })
    });
    #[cfg(not(target_arch = "x86_64"))]
    (u64::from(eights[0]) * 100_000_000 + u64::from(eights[1]), eights.map(f64::from))
}

/// A mask for the values of the last `count` digits, which is 32 at most.
#[inline(always)]
fn last_lanes(count: usize) -> &'static [u8; 16] {
    const NIBBLES: &[[u8; 16]; 3] = &[[0; 16], [0x0F; 16], [0x0F; 16]];
    NIBBLES.as_flattened()[count..].first_chunk().expect("the count is small")
}

/// One bit for each of 16 or 32 `bytes` that is `wanted`, the first byte lowest.
#[inline(always)]
pub(crate) fn positions_of<const N: usize>(wanted: u8, bytes: &[u8; N]) -> u32 {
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
    bytes.as_chunks().0.iter().rev().fold(0, |bits, half| bits << 16 | in_half(half))
}
