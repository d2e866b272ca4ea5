//! Parquet's delta encoding of 64-bit integers. For ids, times and small numbers it is smaller than what a codec
//! makes of plain values, and much quicker.

use super::hybrid::put_varint;

const MINIBLOCK: usize = 32;
const MINIBLOCKS: usize = 4;
const BLOCK: usize = MINIBLOCK * MINIBLOCKS;

/// Readers have had faults with the widest deltas, which would not save much anyway.
const WIDEST: u32 = 56;

/// Appends the cells in `data`, unless that would take over half their size. `out` is then as it was.
pub(super) fn put(data: &[u8], out: &mut Vec<u8>) -> bool {
    let start = out.len();
    let pays = put_blocks(data.as_chunks().0, out).is_some();
    if !pays {
        out.truncate(start);
    }
    pays
}

fn put_blocks(cells: &[[u8; 8]], out: &mut Vec<u8>) -> Option<()> {
    let (start, first) = (out.len(), i64::from_le_bytes(*cells.first()?));
    for number in [BLOCK as u64, MINIBLOCKS as u64, cells.len() as u64, zigzag(first)] {
        put_varint(number, out);
    }
    for (n, (block, before)) in cells[1..].chunks(BLOCK).zip(cells.chunks(BLOCK)).enumerate() {
        let mut deltas = [0; BLOCK];
        for (delta, (&cell, &before)) in deltas.iter_mut().zip(block.iter().zip(before)) {
            *delta = i64::from_le_bytes(cell).wrapping_sub(i64::from_le_bytes(before));
        }
        let least = *deltas[..block.len()].iter().min()?;
        deltas[..block.len()].iter_mut().for_each(|delta| *delta = delta.wrapping_sub(least));
        put_varint(zigzag(least), out);
        let miniblocks = deltas.as_chunks::<MINIBLOCK>().0;
        let width = |deltas: &[i64; MINIBLOCK]| 64 - deltas.iter().fold(0, |all, delta| all | delta).leading_zeros();
        let widths: [u32; MINIBLOCKS] = std::array::from_fn(|at| width(&miniblocks[at]));
        out.extend(widths.map(|width| width as u8));
        for (miniblock, width) in miniblocks.iter().zip(widths) {
            pack(miniblock, Some(width).filter(|&width| width <= WIDEST)?, out);
        }
        // Random values show it early.
        if out.len() - start > (n + 8) * BLOCK * 4 {
            return None;
        }
    }
    (out.len() - start <= size_of_val(cells) / 2).then_some(())
}

#[inline(always)]
fn pack(deltas: &[i64; MINIBLOCK], width: u32, out: &mut Vec<u8>) {
    let mut bytes = [0; MINIBLOCK * 8 + 8];
    let (mut bits, mut count, mut at) = (0, 0, 0);
    for &delta in deltas {
        bits |= (delta as u64) << count;
        count += width;
        bytes[at % (MINIBLOCK * 8)..][..8].copy_from_slice(&bits.to_le_bytes());
        at += count as usize / 8;
        bits >>= count & !7;
        count &= 7;
    }
    out.extend_from_slice(&bytes[..at]);
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}
