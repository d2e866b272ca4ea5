//! Structs and lists. Ion puts a length before each, whose size is guessed. The body moves if that was wrong.

use super::binary::{self, code};
use super::fields::Field;
use crate::append::Appender;
use crate::simd::cold_path;
use crate::tape::PathId;

/// Longer headers are not guessed, so that no large body ever has to move back.
const LONGEST_GUESS: u8 = 3;

/// A container whose header is yet to be written.
#[derive(Clone, Copy, Default)]
pub(super) struct Container {
    /// Where its body starts in the output.
    pub body: usize,
    path: PathId,
    header_len: u8,
    code: u8,
}

impl Container {
    /// Leaves room for the header.
    #[inline(always)]
    pub fn open(path: PathId, field: &Field, is_object: bool, out: &mut Appender<'_>) -> Self {
        let (code, header_len) = (if is_object { code::STRUCT } else { code::LIST }, field.header_len % 4);
        out.put([code | code::LONG, 0, 0, 0], header_len.into());
        Self { body: out.len(), path, header_len, code }
    }
}

/// Writes the header of the last of `open`, which ends here. The others are around it.
#[inline(always)]
pub(super) fn close(open: &mut [Container], fields: &mut [Field], out: &mut Appender<'_>) {
    let Some(&Container { body, header_len, code, .. }) = open.last() else { return };
    let len = out.len() - body;
    match (header_len, len, &mut out.as_mut_slice()[..body]) {
        (2, 14..0x80, [.., last]) => *last = len as u8 | 0x80,
        (3, 0x80..0x4000, [.., high, low]) => [*high, *low] = [(len >> 7) as u8, len as u8 | 0x80],
        (1, ..14, [.., only]) => *only = code | len as u8,
        _ => {
            cold_path();
            out.with_vec(|out| close_with_move(open, fields, out));
        }
    }
}

#[inline(never)]
fn close_with_move(open: &mut [Container], fields: &mut [Field], out: &mut Vec<u8>) {
    let Some(&Container { body, header_len, code, path }) = open.last() else { return };
    let (len, header_len) = (out.len() - body, usize::from(header_len));
    let (header, needed) = binary::header(code, len);
    fields[path as usize].header_len = LONGEST_GUESS.min(needed as u8);
    if needed < header_len {
        out.drain(body - header_len + needed..body);
    } else if needed > header_len {
        widen_headers(open, needed as u8, out);
    }
    let start = out.len() - len - needed;
    out[start..start + needed].iter_mut().zip(header.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}

/// Makes the header of the last of `open` `needed` bytes long, and also those around it, which will be no shorter. One
/// move for them all keeps a large body from moving again at every level.
fn widen_headers(open: &mut [Container], needed: u8, out: &mut Vec<u8>) {
    let count = open.iter().rev().take_while(|container| container.header_len < needed).count();
    let growth = |container: &Container| usize::from(needed - container.header_len);
    let (mut shift, mut end) = (open.iter().rev().take(count).map(growth).sum::<usize>(), out.len());
    out.resize(end + shift, 0);
    for container in open.iter_mut().rev().take(count) {
        out.copy_within(container.body..end, container.body + shift);
        (end, container.body) = (container.body - usize::from(container.header_len), container.body + shift);
        (shift, container.header_len) = (shift - growth(container), needed);
        out[container.body - usize::from(needed)] = container.code | code::LONG;
    }
}
