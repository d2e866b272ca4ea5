//! The Eisel-Lemire algorithm: one wide multiplication rounds a decimal to a double, unless it is near a tie.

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

/// The bits of the double nearest to `digits * 10^power`, which must be a normal one, unless it is too close to call.
#[inline(always)]
pub(super) fn nearest(digits: u64, power: isize) -> Option<u64> {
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
