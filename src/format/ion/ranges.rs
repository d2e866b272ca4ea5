//! The least and greatest values at a path, as the sparse index keeps them.

use std::hint::select_unpredictable;

/// Each pair is the least and the greatest, and the other way round while there are none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Ranges {
    /// Integers that fit 64 signed bits.
    pub ints: [i64; 2],
    /// Floats, but for NaN. Larger integers and decimals lie between the doubles on either side of them.
    pub floats: [f64; 2],
    /// Timestamps, in nanoseconds since 1970.
    pub times: [i128; 2],
    /// Some values were kept out of the index, so the path may hold anything.
    pub is_unknown: bool,
}

impl Ranges {
    pub const EMPTY: Self = Self {
        ints: [i64::MAX, i64::MIN],
        floats: [f64::INFINITY, f64::NEG_INFINITY],
        times: [i128::MAX, i128::MIN],
        is_unknown: false,
    };

    pub const UNKNOWN: Self = Self { is_unknown: true, ..Self::EMPTY };

    pub fn has_ints(&self) -> bool {
        self.ints[0] <= self.ints[1]
    }

    pub fn has_floats(&self) -> bool {
        self.floats[0] <= self.floats[1]
    }

    pub fn has_times(&self) -> bool {
        self.times[0] <= self.times[1]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !(self.has_ints() || self.has_floats() || self.has_times())
    }

    /// Takes in a number that is no double, by the one that is nearest.
    #[inline(always)]
    pub fn widen_around(&mut self, nearest: f64) {
        widen(&mut self.floats, [nearest.next_down(), nearest.next_up()]);
    }

    #[inline]
    pub fn merged(mut self, other: &Self) -> Self {
        widen(&mut self.ints, other.ints);
        widen(&mut self.floats, other.floats);
        widen(&mut self.times, other.times);
        Self { is_unknown: self.is_unknown | other.is_unknown, ..self }
    }
}

/// As [`widen`]. Without the fence, the two stores become a masked one, which some CPUs are very slow at.
#[inline(always)]
pub(super) fn widen_floats(range: &mut [f64; 2], float: f64) {
    let [low, high] = *range;
    range[0] = if float < low { float } else { low };
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    range[1] = if float > high { float } else { high };
}

/// Makes `range` cover `other`. A NaN changes nothing.
#[inline(always)]
pub(super) fn widen<T: Copy + PartialOrd>(range: &mut [T; 2], [least, greatest]: [T; 2]) {
    let [low, high] = *range;
    *range = [select_unpredictable(least < low, least, low), select_unpredictable(greatest > high, greatest, high)];
}
