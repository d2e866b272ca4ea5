//! Parquet's mix of run lengths and bit packing, for levels and for dictionary ids.

use crate::append::Appender;
use crate::format::arrow::cells::Filled;

/// Values are packed in groups of this many.
const GROUP: usize = 8;

/// Levels are tested for a run this many at a time.
const STRIDE: usize = 4 * GROUP;

/// The bits that the numbers up to `most` need.
pub(super) fn bit_width(most: usize) -> u32 {
    usize::BITS - most.leading_zeros()
}

/// Appends levels up to `most` as a data page has them: after their length, or not at all if there is only one.
/// `busy`, if given, has all levels that are not zero. It only saves time.
pub(super) fn put_levels(levels: &[u8], most: u8, busy: Option<&[Filled]>, out: &mut Vec<u8>) {
    // The usual widths get code of their own, with constant shifts.
    match bit_width(most.into()) {
        0 => {}
        1 => put_levels_of(1, levels, busy, out),
        2 => put_levels_of(2, levels, busy, out),
        3 => put_levels_of(3, levels, busy, out),
        width => put_levels_of(width, levels, busy, out),
    }
}

#[inline(always)]
fn put_levels_of(width: u32, levels: &[u8], mut busy: Option<&[Filled]>, out: &mut Vec<u8>) {
    let (start, strides) = (out.len() + size_of::<u32>(), levels.as_chunks::<STRIDE>().0);
    let pack = |group: &[u8; GROUP]| {
        squeeze(squeeze(squeeze(u64::from_le_bytes(*group), 8, width), 16, 2 * width), 32, 4 * width)
    };
    let pack = |group: &[u8; GROUP]| pack(group).to_le_bytes();
    let mut bytes = Appender::new(out);
    bytes.put([0; size_of::<u32>()], size_of::<u32>());
    let (mut loose, mut at) = (0, 0);
    while let Some(stride @ &[level, ..]) = strides.get(at) {
        let first = at;
        at += 1;
        if *stride != [level; STRIDE] {
            continue;
        }
        if let Some(busy) = busy.as_mut().filter(|_| level == 0) {
            while busy.first().is_some_and(|filled| filled.end as usize <= at * STRIDE) {
                *busy = &busy[1..];
            }
            at = busy.first().map_or(strides.len(), |filled| at.max(filled.start as usize / STRIDE));
        }
        at += strides[at..].iter().take_while(|&next| next == stride).count();
        put_packed(&levels[loose..first * STRIDE], width, pack, &mut bytes);
        let goes_to_end = at == strides.len() && levels[at * STRIDE..].iter().all(|&last| last == level);
        loose = if goes_to_end { levels.len() } else { at * STRIDE };
        put_run(level.into(), loose - first * STRIDE, width, &mut bytes);
    }
    put_packed(&levels[loose..], width, pack, &mut bytes);
    let len = (bytes.len() - start) as u32;
    bytes.as_mut_slice()[start - size_of::<u32>()..start].copy_from_slice(&len.to_le_bytes());
}

/// Reads `count` levels that [`put_levels`] wrote from the start of `page`.
pub(super) fn take_levels(page: &mut &[u8], most: u8, count: usize) -> Vec<u8> {
    let (mut levels, width) = (Vec::with_capacity(count), bit_width(most.into()) as usize);
    let mut take = |len: usize| page.split_off(..len).unwrap_or_default();
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let len = if most == 0 { 0 } else { word(take(size_of::<u32>())) as usize };
    let mut rest = take(len);
    while let Some(header) = rest.iter().position(|&byte| byte < 0x80).and_then(|last| rest.split_off(..=last)) {
        let header = header.iter().rev().fold(0, |number, &byte| number << 7 | usize::from(byte & 0x7F));
        if header & 1 == 0 {
            levels.resize(levels.len() + header / 2, rest.split_off_first().copied().unwrap_or(0));
            continue;
        }
        for group in rest.split_off(..header / 2 * width).unwrap_or_default().chunks(width).map(word) {
            levels.extend((0..GROUP).map(|at| (group >> (at * width) & ((1 << width) - 1)) as u8));
        }
    }
    levels.resize(count, 0);
    levels
}

/// Appends ids of `width` bits.
pub(super) fn put_ids(ids: &[u16], width: u32, out: &mut Vec<u8>) {
    let half = |ids: &[u16]| {
        let lanes = ids.iter().rev().fold(0, |lanes, &id| lanes << 16 | u64::from(id));
        u128::from(squeeze(squeeze(lanes, 16, width), 32, 2 * width))
    };
    let pack = |group: &[u16; GROUP]| (half(&group[..4]) | half(&group[4..]) << (4 * width)).to_le_bytes();
    let (groups, mut bytes) = (ids.as_chunks::<GROUP>().0, Appender::new(out));
    // A shorter run would save less than its header and the next one cost.
    let shortest_run = if width < 4 { 3 } else { 1 };
    let (mut loose, mut at) = (0, 0);
    while let Some(&[id, ..]) = groups.get(at) {
        let len = groups[at..].iter().take_while(|&&group| group == [id; GROUP]).count();
        if len >= shortest_run {
            put_packed(&ids[loose * GROUP..at * GROUP], width, pack, &mut bytes);
            put_run(id, len * GROUP, width, &mut bytes);
            loose = at + len;
        }
        at += len.max(1);
    }
    put_packed(&ids[loose * GROUP..], width, pack, &mut bytes);
}

/// Joins each pair of lanes of `lane` bits, of which the low `used` count, into the low bits of one (SWAR).
#[inline(always)]
fn squeeze(lanes: u64, lane: u32, used: u32) -> u64 {
    let even = u64::MAX / ((1 << lane) + 1);
    lanes & even | (lanes & !even) >> (lane - used)
}

#[inline(always)]
fn put_run(value: u16, len: usize, width: u32, out: &mut Appender<'_>) {
    put_varint((len as u64) << 1, out);
    out.put(value.to_le_bytes(), width.div_ceil(8) as usize);
}

/// Only the last values of a page may leave a group unfilled.
#[inline(always)]
fn put_packed<T: Copy + Default, const N: usize>(
    values: &[T],
    width: u32,
    pack: impl Fn(&[T; GROUP]) -> [u8; N],
    out: &mut Appender<'_>,
) {
    if values.is_empty() {
        return;
    }
    put_varint((values.len().div_ceil(GROUP) as u64) << 1 | 1, out);
    let (groups, rest) = values.as_chunks();
    for group in groups {
        out.put(pack(group), width as usize);
    }
    if !rest.is_empty() {
        out.put(pack(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default())), width as usize);
    }
}

#[inline(always)]
pub(super) fn put_varint(mut number: u64, out: &mut Appender<'_>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
