//! Numbers of up to 17 digits with an exponent, many places or white space after them, on the fast path. One wide
//! multiplication rounds all but near ties.

use std::hint::select_unpredictable;

use super::buffer::Tag;
use crate::simd::U8x64;

/// The powers of ten in the table. With 1 to 17 digits, each gives a normal double.
const LEAST_POWER: isize = -307;
const POWER_COUNT: usize = 307 + 292;

/// For each power of ten: its highest 64 bits, less than 1.001 too low, and the power of two of the first of them.
static POWERS: [(u64, i16); POWER_COUNT] = {
    let mut powers = [(0, 0); POWER_COUNT];
    let one = -LEAST_POWER as usize;
    // Each step loses less than `2^-118` of a value that is kept between `2^122` and `2^123`.
    let (mut up, mut down, mut n) = ((1u128 << 122, 0), (1u128 << 122, 0), 0);
    while n <= one {
        if one + n < POWER_COUNT {
            powers[one + n] = ((up.0 >> 59) as u64, up.1);
        }
        powers[one - n] = ((down.0 >> 59) as u64, down.1);
        (up, down, n) = (normalized(up.0 * 10, up.1), normalized((down.0 << 4) / 10, down.1 - 4), n + 1);
    }
    powers
};

const fn normalized(value: u128, exponent: i16) -> (u128, i16) {
    let excess = 5 - value.leading_zeros();
    (value >> excess, exponent + excess as i16)
}

/// The tag and value of the `len` bytes at `from`, if they are an `Int` or a `Float` of up to 17 digits.
/// `None` only means that [`super::number::parse`] has to look.
///
/// # Safety
///
/// The CPU must have `V`, and `from` must have [`super::number::LOOK_BACK`] readable bytes before it and 40 after.
#[inline(always)]
pub(super) unsafe fn parse<V: U8x64>(from: *const u8, len: usize) -> Option<(Tag, u64)> {
    (len < 32).then_some(())?;
    // SAFETY: no position is over 33, and each count is checked before it is used.
    unsafe {
        let negative = usize::from(*from == b'-');
        let mut others = V::non_digits(from) ^ negative as u32;
        let whole = others.trailing_zeros() as usize;
        let point = usize::from(*from.add(whole) == b'.');
        others &= others.wrapping_sub(point as u32);
        let end = others.trailing_zeros() as usize;
        let (places, count) = (end.wrapping_sub(whole + point), end - point - negative);
        // A zero stands alone before the point, and there are digits on both sides of that.
        let starts_well = *from.add(negative) >= b'0' + u8::from(whole - negative > 1);
        (starts_well & (whole > negative) & (places >= point) & (count <= 24)).then_some(())?;
        let exponent =
            if end == len { 0 } else { exponent(from.add(end), len.wrapping_sub(end), others >> (end % 32))? };

        // Without a point, the byte after the digits is skipped in its place.
        let [high, middle, low] = V::float_digits(from.add(end + 1 - point), count, places);
        // The highest group holds the 17th digit from the right, and any further ones.
        (high < 10.0).then_some(())?;
        let digits = high.mul_add(1e8, middle).to_int_unchecked::<i64>() * 100_000_000 + low.to_int_unchecked::<i64>();
        // `-0` is a float.
        if whole == len && digits >= negative as i64 {
            return Some((Tag::Int, if negative == 1 { -digits } else { digits } as u64));
        }
        Some((Tag::Float, nearest(digits as u64, exponent - places as isize)? | (negative as u64) << 63))
    }
}

/// The value of the `len` bytes at `from` as an exponent with its letter. `others` has a bit for each non-digit.
#[inline(always)]
unsafe fn exponent(from: *const u8, len: usize, others: u32) -> Option<isize> {
    // SAFETY: the caller vouches for six bytes.
    let [letter, sign] = unsafe { from.cast::<[u8; 2]>().read() };
    let start = 1 + usize::from(sign.wrapping_sub(b'+') & !2 == 0);
    let count = len.wrapping_sub(start);
    ((letter | 0x20 == b'e') & (1..=3).contains(&count) & ((others >> start).trailing_zeros() as usize == count))
        .then_some(())?;
    // SAFETY: likewise.
    let text = u32::from_le_bytes(unsafe { from.add(start).cast::<[u8; 4]>().read() });
    let twos = ((text & 0x0F0F_0F0F) << (8 * (4 - count))).wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF;
    let value = (twos.wrapping_mul(100 << 16 | 1) >> 16) as isize;
    Some(select_unpredictable(sign == b'-', -value, value))
}

/// The bits of the double nearest to `digits * 10^power`, for up to 17 digits, unless that is too close to call.
#[inline(always)]
fn nearest(digits: u64, power: isize) -> Option<u64> {
    let &(factor, exponent) = POWERS.get((power - LEAST_POWER) as usize)?;
    if digits == 0 {
        return Some(0);
    }
    let shift = digits.leading_zeros();
    let product = ((u128::from(digits << shift) * u128::from(factor)) >> 64) as u64;
    let spare = product.leading_zeros();
    // The true value is less than five above this, so only one that is just under halfway can round the other way.
    let value = product << spare;
    ((value & 0x7FF).wrapping_sub(0x400 - 5) > 5).then_some(())?;
    let biased = 1023 + i64::from(exponent) + 64 - i64::from(shift + spare);
    // The mantissa's first bit adds one to the exponent, as does a carry out of it.
    Some((((biased - 1) as u64) << 52) + (value >> 10).div_ceil(2))
}
