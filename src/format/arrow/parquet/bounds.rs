//! The least and greatest value of a page or a column chunk, for the statistics.

use std::cmp::Ordering;
use std::ops::Range;

use parquet::basic::Type;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::Leaf;
use crate::format::arrow::column::Kind;
use crate::format::arrow::distinct::{Distinct, PREFIX};

/// Longer strings are cut short in statistics.
const LONGEST: usize = 64;

/// Values as they are stored. Of a string, one character more than [`LONGEST`] bytes is kept, which shows that it was cut.
#[derive(Debug, Clone, Default)]
pub(super) struct Bounds {
    range: Option<(Vec<u8>, Vec<u8>)>,
    has_nan: bool,
}

impl Bounds {
    /// The bounds of the values in `data`. If they vary in width, `ranges` says where each is.
    pub fn of(leaf: &Leaf, data: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Self {
        let range = match (leaf.kind, leaf.width) {
            (Kind::Json | Kind::Duration | Kind::Null, _) => None,
            (Kind::Fixed(size), _) if size as usize > LONGEST => None,
            (Kind::UInt64, _) => numbers(data, u64::from_le_bytes, u64::to_le_bytes),
            (Kind::Float64, _) => {
                numbers(data, |cell| float_order(i64::from_le_bytes(cell)), |key| float_order(key).to_le_bytes())
            }
            (_, Some(8)) if leaf.physical == Type::INT64 => numbers(data, i64::from_le_bytes, i64::to_le_bytes),
            (Kind::Bool, _) => numbers(data, u8::from_le_bytes, u8::to_le_bytes),
            (_, Some(width)) => extremes(data.chunks_exact(width), |a, b| compare(leaf, a, b)),
            (_, None) => strings(data, ranges),
        };
        // In the total order, a NaN is at one end or the other.
        let is_nan = |cell: &[u8]| match leaf.kind {
            Kind::Float64 => f64::from_le_bytes(array(cell)).is_nan(),
            Kind::Float32 => f32::from_le_bytes(array(cell)).is_nan(),
            _ => false,
        };
        Self { has_nan: range.as_ref().is_some_and(|(min, max)| is_nan(min) || is_nan(max)), range }
    }

    pub fn of_distinct(leaf: &Leaf, values: &Distinct) -> Self {
        Self::of(
            leaf,
            values.plain(),
            (0..values.len()).map(|id| values.range(id)).map(|cell| cell.start + PREFIX..cell.end),
        )
    }

    pub fn merge(&mut self, leaf: &Leaf, other: Self) {
        self.has_nan |= other.has_nan;
        let order = |a: &Vec<u8>, b: &Vec<u8>| compare(leaf, a, b);
        self.range = match (self.range.take(), other.range) {
            (Some(a), Some(b)) => Some((std::cmp::min_by(a.0, b.0, order), std::cmp::max_by(a.1, b.1, order))),
            (a, b) => a.or(b),
        };
    }

    /// The range as a file has it. Beside a NaN there is none, as readers disagree on what it would mean.
    pub fn stored(self, leaf: &Leaf) -> Option<(Vec<u8>, Vec<u8>)> {
        let (mut min, mut max) = self.range.filter(|_| !self.has_nan)?;
        match leaf.physical {
            Type::FLOAT | Type::DOUBLE => {
                // Parquet asks that a range which ends at one zero take in the other too.
                set_sign_of_zero(&mut min, 0x80);
                set_sign_of_zero(&mut max, 0);
            }
            Type::BYTE_ARRAY => (min, max) = (below(min), above(max)?),
            _ => {}
        }
        Some((min, max))
    }

    pub fn statistics(self, leaf: &Leaf, nulls: u64) -> Statistics {
        fn typed<T>(range: Option<(Vec<u8>, Vec<u8>)>, nulls: u64, read: impl Fn(&[u8]) -> T) -> ValueStatistics<T> {
            let (min, max) = range.map(|(min, max)| (read(&min), read(&max))).unzip();
            ValueStatistics::new(min, max, None, Some(nulls), false)
        }
        let is_exact = self.range.as_ref().map(|(min, max)| (min.len() <= LONGEST, max.len() <= LONGEST));
        let (nans, range) = ((!self.has_nan).then_some(0), self.stored(leaf));
        let bytes = |cell: &[u8]| ByteArray::from(cell.to_vec());
        match leaf.physical {
            Type::BOOLEAN => typed(range, nulls, |cell| cell[0] != 0).into(),
            Type::INT32 => typed(range, nulls, |cell| i32::from_le_bytes(array(cell))).into(),
            Type::INT64 => typed(range, nulls, |cell| i64::from_le_bytes(array(cell))).into(),
            Type::FLOAT => typed(range, nulls, |cell| f32::from_le_bytes(array(cell))).with_nan_count(nans).into(),
            Type::DOUBLE => typed(range, nulls, |cell| f64::from_le_bytes(array(cell))).with_nan_count(nans).into(),
            Type::BYTE_ARRAY => {
                let (min_is_exact, max_is_exact) = is_exact.filter(|_| range.is_some()).unwrap_or_default();
                typed(range, nulls, bytes).with_min_is_exact(min_is_exact).with_max_is_exact(max_is_exact).into()
            }
            _ => typed(range, nulls, |cell| FixedLenByteArray::from(bytes(cell))).into(),
        }
    }
}

fn set_sign_of_zero(float: &mut [u8], sign: u8) {
    if let [rest @ .., top @ (0 | 0x80)] = float
        && rest.iter().all(|&byte| byte == 0)
    {
        *top = sign;
    }
}

fn compare(leaf: &Leaf, a: &[u8], b: &[u8]) -> Ordering {
    match (leaf.physical, leaf.kind) {
        (_, Kind::UInt64) => u64::from_le_bytes(array(a)).cmp(&u64::from_le_bytes(array(b))),
        (Type::INT32, _) => i32::from_le_bytes(array(a)).cmp(&i32::from_le_bytes(array(b))),
        (Type::INT64, _) => i64::from_le_bytes(array(a)).cmp(&i64::from_le_bytes(array(b))),
        (Type::FLOAT, _) => f32::from_le_bytes(array(a)).total_cmp(&f32::from_le_bytes(array(b))),
        (Type::DOUBLE, _) => f64::from_le_bytes(array(a)).total_cmp(&f64::from_le_bytes(array(b))),
        (_, Kind::Decimal { .. }) => (a[0] as i8, &a[1..]).cmp(&(b[0] as i8, &b[1..])),
        _ => a.cmp(b),
    }
}

fn array<const N: usize>(cell: &[u8]) -> [u8; N] {
    cell.first_chunk().copied().unwrap_or([0; N])
}

/// Maps a double's bits to an integer that sorts the same way, and back.
fn float_order(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn numbers<const N: usize, T: Ord + Copy>(
    data: &[u8],
    read: impl Fn([u8; N]) -> T,
    write: impl Fn(T) -> [u8; N],
) -> Option<(Vec<u8>, Vec<u8>)> {
    let mut keys = data.as_chunks().0.iter().map(|&cell| read(cell));
    let first = keys.next()?;
    let (min, max) = keys.fold((first, first), |(min, max), key| (min.min(key), max.max(key)));
    Some((write(min).to_vec(), write(max).to_vec()))
}

fn strings(data: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Option<(Vec<u8>, Vec<u8>)> {
    let (mut least, mut greatest) = (u128::MAX, 0);
    // Sixteen bytes, with zeros after a shorter string, rule out nearly all.
    let candidates = ranges.filter(|range| {
        let Some(&first) = data[range.start..].first_chunk() else { return true };
        let key = u128::from_be_bytes(first) & !u128::MAX.unbounded_shr(8 * range.len().min(16) as u32);
        (least, greatest) = (least.min(key), greatest.max(key));
        key == least || key == greatest
    });
    extremes(candidates.map(|range| &data[range.start..range.end.min(range.start + LONGEST + 4)]), <[u8]>::cmp)
}

fn extremes<'a>(
    mut cells: impl Iterator<Item = &'a [u8]>,
    order: impl Fn(&[u8], &[u8]) -> Ordering,
) -> Option<(Vec<u8>, Vec<u8>)> {
    let mut min = cells.next()?;
    let mut max = min;
    for cell in cells {
        if order(cell, max).is_gt() {
            max = cell;
        } else if order(cell, min).is_lt() {
            min = cell;
        }
    }
    Some((min.to_vec(), max.to_vec()))
}

/// The whole characters among the first [`LONGEST`] bytes, up to the first that is not UTF-8.
fn head(cell: &[u8]) -> &str {
    cell[..LONGEST].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// A short bound that is at most `min`.
fn below(min: Vec<u8>) -> Vec<u8> {
    if min.len() <= LONGEST { min } else { head(&min).into() }
}

/// A short bound that is at least any string that starts like `max`.
fn above(max: Vec<u8>) -> Option<Vec<u8>> {
    if max.len() <= LONGEST {
        return Some(max);
    }
    let head = head(&max);
    let (at, next) = head.char_indices().rev().find_map(|(at, c)| Some((at, (c..=char::MAX).nth(1)?)))?;
    Some(format!("{}{next}", &head[..at]).into_bytes())
}
