//! Moves the ends of each window to record boundaries. The *tail*, which is the unfinished record at a window's end, is
//! handed on to the next window, so this runs in input order.

use super::boundaries::{Boundary, Prescan, Scan};
use super::framing::Framing;
use super::windows::{Bytes, Ending, Piece};

/// A broken record, such as one with an unclosed bracket, may seem to go on for ever. So a tail is parsed on trial when it
/// reaches this size, and again each time that it has grown fourfold.
const FIRST_PROBE: usize = 8 << 20;
/// White space and keys before a record do not count toward its size, so a tail may be this much longer.
const SLACK: usize = 256 << 10;

pub(crate) struct WindowSplitter<'a> {
    framing: &'a Framing,
    max_record_size: usize,
    tail: Option<Tail>,
    /// The ordinal of an input that is known to be broken, so that the rest of it is dropped.
    abandoned: Option<u64>,
    /// The last window ended in an overlong line, whose rest is passed over.
    is_skipping: bool,
}

/// The bytes after the last boundary.
struct Tail {
    len: usize,
    /// Empty if the whole input is in memory, where the bytes stay in place.
    bytes: Vec<u8>,
    depth: usize,
    scan: Scan,
    next_probe: usize,
}

impl<'a> WindowSplitter<'a> {
    pub fn new(framing: &'a Framing, max_record_size: usize) -> Self {
        Self { framing, max_record_size, tail: None, abandoned: None, is_skipping: false }
    }

    /// Puts the last window's tail before the first piece. If the last piece's input goes on, `prescan` describes that
    /// piece, and a new tail is taken off it.
    /// `is_broken` tells whether a piece that is still unfinished has a fault already.
    pub fn cut(
        &mut self,
        pieces: &mut Vec<Piece<'_>>,
        buffer: &mut [u8],
        prescan: Option<Prescan>,
        is_broken: impl FnOnce(&Piece<'_>, &[u8]) -> bool,
    ) {
        // The last piece of an abandoned input stays, since it tells the merge state how much was dropped.
        if pieces
            .first()
            .is_some_and(|piece| Some(piece.input.ordinal) == self.abandoned && piece.ending == Ending::Open)
        {
            pieces.remove(0).release();
        }
        if let Some(first) = pieces.first_mut().filter(|_| self.is_skipping) {
            let line_end = memchr::memchr(b'\n', first.text(buffer));
            first.skip = line_end.unwrap_or(first.stop);
            self.is_skipping = line_end.is_none() && first.ending == Ending::Open;
            if self.is_skipping {
                return;
            }
        }
        let (mut tail_len, mut scan, mut next_probe) = (0, Scan::default(), FIRST_PROBE);
        if let (Some(tail), Some(first)) = (self.tail.take(), pieces.first_mut()) {
            if first.ending == Ending::Open {
                (tail_len, scan, next_probe) = (tail.len, tail.scan, tail.next_probe);
            }
            prepend(tail, first, buffer);
        }
        let (Some(prescan), Some(piece)) = (prescan, pieces.last_mut()) else { return };
        let text = piece.text(buffer);
        let boundary = match prescan {
            Prescan::Line(at) => {
                at.map(|at| Boundary { at: tail_len + at, depth: 0 }).inspect(|boundary| scan = Scan::at(boundary.at))
            }
            Prescan::Depths { start, summaries } => {
                scan.last_boundary(text, piece.depth, (tail_len + start, &summaries), self.framing)
            }
        };
        if let Some(Boundary { at, depth }) = boundary {
            let bytes = if piece.input.resident.is_some() { Vec::new() } else { text[at..].to_vec() };
            scan.at -= at;
            self.tail = Some(Tail { len: text.len() - at, bytes, depth, scan, next_probe: FIRST_PROBE });
            piece.stop = at;
            return;
        }
        // No boundary, so the whole piece is a tail.
        let is_overlong = text.len() > self.max_record_size + SLACK;
        let is_due = !piece.input.by_lines && (is_overlong || text.len() >= next_probe);
        let is_broken = is_due && is_broken(piece, text);
        if is_broken || is_overlong {
            piece.ending = if is_broken { Ending::Final } else { Ending::Overlong };
            self.is_skipping = piece.input.by_lines;
            self.abandoned = Some(piece.input.ordinal).filter(|_| !self.is_skipping);
            return;
        }
        let (len, depth) = (text.len(), piece.depth);
        let bytes = match &mut piece.bytes {
            Bytes::Resident(_) => Vec::new(),
            Bytes::Buffered(range) => buffer[range.clone()].to_vec(),
            Bytes::Owned(bytes) => std::mem::take(bytes),
        };
        self.tail =
            Some(Tail { len, bytes, depth, scan, next_probe: if is_due { len.saturating_mul(4) } else { next_probe } });
        pieces.pop();
    }
}

fn prepend(mut tail: Tail, piece: &mut Piece<'_>, buffer: &mut [u8]) {
    piece.offset -= tail.len as u64;
    piece.stop += tail.len;
    piece.depth = tail.depth;
    match &mut piece.bytes {
        Bytes::Resident(range) => range.start -= tail.len,
        Bytes::Buffered(range) if tail.len <= range.start => {
            range.start -= tail.len;
            buffer[range.start..][..tail.len].copy_from_slice(&tail.bytes);
        }
        Bytes::Buffered(_) | Bytes::Owned(_) => {
            tail.bytes.extend_from_slice(piece.text(buffer));
            piece.bytes = Bytes::Owned(tail.bytes);
        }
    }
}
