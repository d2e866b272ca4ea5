//! Parquet's mix of run lengths and bit packing, for levels and for dictionary ids.

use crate::arrow::runs::Runs;

/// Values are packed in groups of this many.
const GROUP: usize = 8;

/// The bits that the numbers up to `most` need.
pub(super) fn bit_width(most: usize) -> u32 {
    usize::BITS - most.leading_zeros()
}

/// Appends levels up to `most` as a data page has them: after their length, or not at all if there is only one.
pub(super) fn put_levels(runs: &Runs, most: u8, out: &mut Vec<u8>) {
    if most == 0 {
        return;
    }
    let width = bit_width(most.into());
    crate::arrow::cell::push_with(out, |out| {
        let mut loose = Vec::new();
        for run in &runs.0 {
            let (level, len) = (u16::from(run.level), run.len as usize);
            if len < 3 * GROUP {
                let end = loose.len() + len;
                loose.extend_from_slice(&[level; 3 * GROUP]);
                loose.truncate(end);
                continue;
            }
            let filling = loose.len().wrapping_neg() % GROUP;
            loose.resize(loose.len() + filling, level);
            put_packed(&loose, width, out);
            loose.clear();
            put_run(level, len - filling, width, out);
        }
        put_packed(&loose, width, out);
    });
}

/// Appends ids of `width` bits.
pub(super) fn put_ids(ids: &[u16], width: u32, out: &mut Vec<u8>) {
    let (groups, rest) = ids.as_chunks::<GROUP>();
    // A shorter run would save less than its header and the next one cost.
    let shortest_run = if width < 4 { 3 } else { 1 };
    let (mut loose, mut at) = (0, 0);
    while let Some(&[id, ..]) = groups.get(at) {
        let len = groups[at..].iter().take_while(|&&group| group == [id; GROUP]).count();
        if len >= shortest_run {
            put_packed(&ids[loose * GROUP..at * GROUP], width, out);
            put_run(id, len * GROUP, width, out);
            loose = at + len;
        }
        at += len.max(1);
    }
    put_packed(&ids[loose * GROUP..groups.len() * GROUP + rest.len()], width, out);
}

fn put_run(value: u16, len: usize, width: u32, out: &mut Vec<u8>) {
    put_varint((len as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// Only the last values of a page may leave a group unfilled.
fn put_packed(values: &[u16], width: u32, out: &mut Vec<u8>) {
    if values.is_empty() {
        return;
    }
    let count = values.len().div_ceil(GROUP);
    put_varint((count as u64) << 1 | 1, out);
    let (groups, rest) = values.as_chunks::<GROUP>();
    let mut last = [0; GROUP];
    last[..rest.len()].copy_from_slice(rest);
    let (start, step) = (out.len(), width as usize);
    out.resize(start + count * step + size_of::<u128>(), 0);
    let half = |values: &[u16]| values.iter().rev().fold(0, |bits, &value| bits << width | u64::from(value));
    let mut put = |at: usize, group: &[u16; GROUP]| {
        let bits = u128::from(half(&group[..4])) | u128::from(half(&group[4..])) << (4 * width);
        out[start + at * step..][..size_of::<u128>()].copy_from_slice(&bits.to_le_bytes());
    };
    groups.iter().enumerate().for_each(|(at, group)| put(at, group));
    put(groups.len(), &last);
    out.truncate(start + count * step);
}

pub(super) fn put_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
