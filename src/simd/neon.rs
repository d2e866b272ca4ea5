//! 64 lanes in four NEON registers.
// Every block is an intrinsic under the one contract of `U8x64`.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::arch::aarch64::*;

use super::{U8x64, bitwise, last_lanes};

#[derive(Clone, Copy)]
pub(super) struct Neon([uint8x16_t; 4]);

impl Neon {
    #[inline(always)]
    fn zip(self, other: Self, op: impl Fn(uint8x16_t, uint8x16_t) -> uint8x16_t) -> Self {
        let (Self(a), Self(b)) = (self, other);
        Self([op(a[0], b[0]), op(a[1], b[1]), op(a[2], b[2]), op(a[3], b[3])])
    }

    /// One bit for each lane, where lanes are all ones or all zeros.
    #[inline(always)]
    fn to_bitmask(self) -> u64 {
        unsafe {
            let Self([a, b, c, d]) = self & Self::table(&[1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);
            let quarters = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(quarters, quarters)))
        }
    }

    #[inline(always)]
    fn reduce_max(self) -> u8 {
        let Self([a, b, c, d]) = self;
        unsafe { vmaxvq_u8(vmaxq_u8(vmaxq_u8(a, b), vmaxq_u8(c, d))) }
    }
}

/// The values of each half of the ASCII digits that the 16 bytes at `mask` select.
#[inline(always)]
unsafe fn eights(digits: uint8x16_t, mask: *const u8) -> uint64x2_t {
    let values = vandq_u8(veorq_u8(digits, vdupq_n_u8(b'0')), vld1q_u8(mask));
    let twos = vpaddlq_u8(vmulq_u8(values, vreinterpretq_u8_u16(vdupq_n_u16(1 << 8 | 10))));
    let fours = vpaddlq_u16(vmulq_u16(twos, vreinterpretq_u16_u32(vdupq_n_u32(1 << 16 | 100))));
    vpaddlq_u32(vmulq_u32(fours, vreinterpretq_u32_u64(vdupq_n_u64(1 << 32 | 10_000))))
}

bitwise!(Neon, vandq_u8, vorrq_u8, veorq_u8);

impl U8x64 for Neon {
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self([vld1q_u8(from), vld1q_u8(from.add(16)), vld1q_u8(from.add(32)), vld1q_u8(from.add(48))])
    }

    #[inline(always)]
    unsafe fn splat(byte: u8) -> Self {
        Self([vdupq_n_u8(byte); 4])
    }

    #[inline(always)]
    unsafe fn table(table: &[u8; 16]) -> Self {
        Self([vld1q_u8(table.as_ptr()); 4])
    }

    #[inline(always)]
    fn simd_eq(self, other: Self) -> u64 {
        self.zip(other, |a, b| unsafe { vceqq_u8(a, b) }).to_bitmask()
    }

    #[inline(always)]
    fn simd_le(self, other: Self) -> u64 {
        self.zip(other, |a, b| unsafe { vcleq_u8(a, b) }).to_bitmask()
    }

    #[inline(always)]
    fn saturating_sub(self, other: Self) -> Self {
        self.zip(other, |a, b| unsafe { vqsubq_u8(a, b) })
    }

    #[inline(always)]
    fn high_nibbles(self) -> Self {
        self.zip(self, |a, _| unsafe { vshrq_n_u8::<4>(a) })
    }

    #[inline(always)]
    fn swizzle(self, nibbles: Self) -> Self {
        self.zip(nibbles, |table, nibbles| unsafe { vqtbl1q_u8(table, nibbles) })
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        self.reduce_max() < 0x80
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.reduce_max() == 0
    }

    #[inline(always)]
    unsafe fn differences(a: *const u8, b: *const u8) -> u32 {
        let same = |at| vceqq_u8(vld1q_u8(a.add(at)), vld1q_u8(b.add(at)));
        !Self([same(0), same(16), vdupq_n_u8(0), vdupq_n_u8(0)]).to_bitmask() as u32
    }

    #[inline(always)]
    unsafe fn non_digits(from: *const u8) -> u32 {
        let others = |at| vcgtq_u8(veorq_u8(vld1q_u8(from.add(at)), vdupq_n_u8(b'0')), vdupq_n_u8(9));
        Self([others(0), others(16), vdupq_n_u8(0), vdupq_n_u8(0)]).to_bitmask() as u32
    }

    #[inline(always)]
    unsafe fn int_digits(end: *const u8, count: usize) -> u64 {
        let groups = eights(vld1q_u8(end.sub(16)), last_lanes(count + 16));
        vgetq_lane_u64::<0>(groups) * 100_000_000 + vgetq_lane_u64::<1>(groups)
    }

    #[inline(always)]
    unsafe fn float_digits(end: *const u8, count: usize, places: usize) -> [f64; 3] {
        let groups = |half: usize| {
            let (before, after) = (vld1q_u8(end.sub(33 - half)), vld1q_u8(end.sub(32 - half)));
            let digits = vbslq_u8(vld1q_u8(last_lanes(places + half)), after, before);
            vcvtq_f64_u64(eights(digits, last_lanes(count + half)))
        };
        let (high, low) = (groups(0), groups(16));
        [vgetq_lane_f64::<1>(high), vgetq_lane_f64::<0>(low), vgetq_lane_f64::<1>(low)]
    }

    #[inline(never)]
    unsafe fn outlined<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}
