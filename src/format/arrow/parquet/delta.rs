//! Parquet's delta encoding, for 64-bit integers and the lengths of strings. For ids, times and small numbers it is
//! smaller than what a codec makes of plain values, and much quicker.

use super::hybrid::put_varint;
use crate::append::Appender;

const MINIBLOCK: usize = 32;
const MINIBLOCKS: usize = 4;
const BLOCK: usize = MINIBLOCK * MINIBLOCKS;

/// Readers have had faults with the widest deltas, which would not save much anyway.
const WIDEST: u32 = 56;

/// Appends the integers in `data`, unless that would take over half their size. `out` is then as it was.
pub(super) fn put_integers(data: &[u8], out: &mut Vec<u8>) -> bool {
    let (start, integers) = (out.len(), data.as_chunks().0.iter().map(|&cell| i64::from_le_bytes(cell)));
    let pays = put(integers, 4, &mut Appender::new(out)) && out.len() - start <= data.len() / 2;
    if !pays {
        out.truncate(start);
    }
    pays
}

/// Appends the lengths of the strings with these offsets, of which there is one at least.
pub(super) fn put_lengths(offsets: &[u32], out: &mut Vec<u8>) {
    put(offsets.windows(2).map(|ends| i64::from(ends[1] - ends[0])), 8, &mut Appender::new(out));
}

/// Gives up once the integers take more than `most_bytes` each, which random ones show early.
#[inline(always)]
fn put(mut integers: impl ExactSizeIterator<Item = i64>, most_bytes: usize, out: &mut Appender<'_>) -> bool {
    let (start, count) = (out.len(), integers.len());
    let Some(mut before) = integers.next() else { return false };
    for number in [BLOCK as u64, MINIBLOCKS as u64, count as u64, zigzag(before)] {
        put_varint(number, out);
    }
    for block in 0..integers.len().div_ceil(BLOCK) {
        let (mut deltas, len, mut least) = ([0; BLOCK], integers.len().min(BLOCK), i64::MAX);
        for (delta, integer) in deltas.iter_mut().zip(&mut integers) {
            (*delta, before) = (integer.wrapping_sub(before), integer);
            least = least.min(*delta);
        }
        deltas[..len].iter_mut().for_each(|delta| *delta = delta.wrapping_sub(least));
        put_varint(zigzag(least), out);
        let miniblocks = deltas.as_chunks::<MINIBLOCK>().0;
        let width = |deltas: &[i64; MINIBLOCK]| 64 - deltas.iter().fold(0, |all, delta| all | delta).leading_zeros();
        let widths: [u32; MINIBLOCKS] = std::array::from_fn(|at| width(&miniblocks[at]));
        if widths.iter().any(|&width| width > WIDEST) || out.len() - start > (block + 8) * BLOCK * most_bytes {
            return false;
        }
        out.put(widths.map(|width| width as u8), MINIBLOCKS);
        for (miniblock, width) in miniblocks.iter().zip(widths).filter(|&(_, width)| width > 0) {
            pack(miniblock, width, out);
        }
    }
    true
}

#[inline(always)]
fn pack(deltas: &[i64; MINIBLOCK], width: u32, out: &mut Appender<'_>) {
    let (mut bits, mut count) = (0, 0);
    for &delta in deltas {
        bits |= (delta as u64) << count;
        count += width;
        out.put_word((bits, count as usize / 8));
        bits >>= count & !7;
        count &= 7;
    }
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}
