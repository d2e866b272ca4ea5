//! Structs and lists. Ion puts a length before each, whose size is guessed. The body moves if that was wrong.

use super::binary::{self, code};
use crate::append::Appender;
use crate::tape::{PathId, ROOT};

/// What is expected of a container that starts with a child at some path: its type, and the size of its header.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct HeaderGuess {
    /// The lengths of body that take a header of this size, if that is two or three bytes.
    least: u32,
    span: u32,
    /// The last two bytes of such a header, without the length.
    template: u16,
    len: u8,
    code: u8,
    pub child: PathId,
}

impl HeaderGuess {
    /// Longer headers are not guessed, so that no large body ever has to move back.
    const LONGEST: usize = 3;

    #[inline(always)]
    pub fn new(child: PathId, code: u8, len: usize) -> Self {
        let (first, least, end) = match len {
            2 => (code | code::LONG, 14, 0x80),
            3 => (0, 0x80, 0x4000),
            _ => (0, 0, 0),
        };
        Self { least, span: end - least, template: u16::from_le_bytes([first, 0x80]), len: len as u8, code, child }
    }

    fn with_len(self, len: usize) -> Self {
        Self::new(self.child, self.code, len)
    }

    /// What stands in for the header while the container is open.
    #[inline(always)]
    pub fn placeholder(self) -> (u64, usize) {
        ((self.code | code::LONG).into(), self.len.into())
    }
}

/// A container whose header is yet to be written.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenContainer {
    /// Where its body starts in the output.
    pub body: usize,
    pub guess: HeaderGuess,
}

impl OpenContainer {
    /// Starts a string whose length is not known yet, but is about `len`.
    #[inline(always)]
    pub fn open_string(len: usize, out: &mut Appender<'_>) -> Self {
        let guess = HeaderGuess::new(ROOT, code::STRING, binary::header(0, len).1);
        out.put_word(guess.placeholder());
        Self { body: out.len(), guess }
    }

    /// Writes the header of a container that ends with `out`, if its size was guessed right or its body fits a register.
    #[inline(always)]
    pub fn close_quickly<const GROWS: bool>(&self, out: &mut Appender<'_, u8, GROWS>) -> Option<()> {
        let (len, guess) = (out.len().wrapping_sub(self.body), &self.guess);
        if len.wrapping_sub(guess.least as usize) < guess.span as usize {
            let header = out.as_mut_slice().get_mut(..self.body)?.last_chunk_mut()?;
            *header = (guess.template | (len >> 7 | len << 8 & 0x7F00) as u16).to_le_bytes();
            return Some(());
        }
        (len < 14).then_some(())?;
        if guess.len == 1 {
            *out.as_mut_slice().get_mut(..self.body)?.last_mut()? = guess.code | len as u8;
            return Some(());
        }
        // Now and then the guess is corrected instead, in case all these bodies are short.
        (out.has_room(0) && !self.body.is_multiple_of(61)).then_some(())?;
        let with_byte_before = u128::from_le_bytes(*out.as_mut_slice().last_chunk()?) >> (8 * (15 - len));
        out.truncate(self.body - usize::from(guess.len));
        out.put((with_byte_before & !0xFF | u128::from(guess.code | len as u8)).to_le_bytes(), 1 + len);
        Some(())
    }
}

/// Writes the header of the last of `open`, which ends with `out`. The others are around it. Gives the guess for the next
/// such container.
pub(super) fn close(open: &mut [OpenContainer], out: &mut Vec<u8>) -> HeaderGuess {
    let Some(&OpenContainer { body, guess, .. }) = open.last() else { return HeaderGuess::default() };
    let (len, guessed) = (out.len() - body, usize::from(guess.len));
    let (header, needed) = binary::header(guess.code, len);
    if needed < guessed {
        out.copy_within(body.., body - guessed + needed);
        out.truncate(body - guessed + needed + len);
    } else if needed > guessed {
        widen_headers(open, needed, out);
    }
    let start = out.len() - len - needed;
    out[start..start + needed].iter_mut().zip(header.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    guess.with_len(needed.min(HeaderGuess::LONGEST))
}

/// Makes the header of the last of `open` `needed` bytes long, and also those around it, which will be no shorter. One
/// move for them all keeps a large body from moving again at every level.
fn widen_headers(open: &mut [OpenContainer], needed: usize, out: &mut Vec<u8>) {
    let growth = |container: &OpenContainer| needed.saturating_sub(container.guess.len.into());
    let mut shift: usize = open.iter().rev().map(growth).take_while(|&growth| growth > 0).sum();
    let mut end = out.len();
    out.resize(end + shift, 0);
    for container in open.iter_mut().rev().take_while(|container| growth(container) > 0) {
        out.copy_within(container.body..end, container.body + shift);
        (end, container.body) = (container.body - usize::from(container.guess.len), container.body + shift);
        (shift, container.guess) = (shift - growth(container), container.guess.with_len(needed));
        out[container.body - needed] = container.guess.code | code::LONG;
    }
}
