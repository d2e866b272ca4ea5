//! 64 lanes in four NEON registers.
// Every block is an intrinsic under the one contract of `U8x64`.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::arch::aarch64::*;

use super::{U8x64, bitwise};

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

bitwise!(Neon, vandq_u8, vorrq_u8, veorq_u8);

impl U8x64 for Neon {
    /// # Safety
    ///
    /// As the trait says.
    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self([vld1q_u8(from), vld1q_u8(from.add(16)), vld1q_u8(from.add(32)), vld1q_u8(from.add(48))])
    }

    /// # Safety
    ///
    /// As the trait says.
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
    fn differences(self, a: &[u8; 32], b: &[u8; 32]) -> u32 {
        let same = |at: usize| unsafe { vceqq_u8(vld1q_u8(a[at..].as_ptr()), vld1q_u8(b[at..].as_ptr())) };
        !Self([same(0), same(16), self.0[0], self.0[0]]).to_bitmask() as u32
    }

    #[inline(always)]
    fn non_digits(self, bytes: &[u8; 32]) -> u32 {
        let others =
            |at: usize| unsafe { vcgtq_u8(veorq_u8(vld1q_u8(bytes[at..].as_ptr()), vdupq_n_u8(b'0')), vdupq_n_u8(9)) };
        Self([others(0), others(16), self.0[0], self.0[0]]).to_bitmask() as u32
    }

    #[inline(never)]
    fn outlined<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}
