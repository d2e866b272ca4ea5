//! UTF-16 read as UTF-8.

use std::io::{self, Read};

/// Stands for a lone surrogate or an odd last byte. It is never valid UTF-8, so the parser refuses it at its line and
/// column, or replaces and counts it if asked to. A decoder's own U+FFFD would pass unnoticed.
const INVALID: u8 = 0xFF;

const STEP: usize = 64 << 10;

pub(super) struct Utf16<R> {
    reader: R,
    big_endian: bool,
    /// Read but not decoded: half a unit or half a pair, between steps.
    raw: Vec<u8>,
    units: Vec<u16>,
    text: Vec<u8>,
    given: usize,
    ended: bool,
}

impl<R: Read> Utf16<R> {
    pub fn new(reader: R, big_endian: bool) -> Self {
        Self { reader, big_endian, raw: Vec::new(), units: Vec::new(), text: Vec::new(), given: 0, ended: false }
    }

    fn step(&mut self) -> io::Result<()> {
        let kept = self.raw.len();
        self.raw.resize(kept + STEP, 0);
        let read = self.reader.read(&mut self.raw[kept..]);
        self.raw.truncate(kept + read.as_ref().map_or(0, |len| *len));
        self.ended = read? == 0;

        let pairs = self.raw.as_chunks::<2>().0.iter().copied();
        self.units.clear();
        if self.big_endian {
            self.units.extend(pairs.map(u16::from_be_bytes));
        } else {
            self.units.extend(pairs.map(u16::from_le_bytes));
        }
        self.units.pop_if(|last| !self.ended && is_high_surrogate(*last));
        self.raw.drain(..self.units.len() * 2);

        self.text.clear();
        self.given = 0;
        encode(&self.units, &mut self.text);
        if self.ended && !self.raw.is_empty() {
            self.text.push(INVALID);
        }
        Ok(())
    }
}

fn is_high_surrogate(unit: u16) -> bool {
    (0xD800..0xDC00).contains(&unit)
}

fn encode(mut units: &[u16], text: &mut Vec<u8>) {
    const BLOCK: usize = 32;
    while !units.is_empty() {
        let pair_at_edge = units.get(BLOCK - 1).copied().is_some_and(is_high_surrogate);
        let block;
        (block, units) = units.split_at(units.len().min(BLOCK - usize::from(pair_at_edge)));
        if block.iter().fold(0, |all, unit| all | unit) < 0x80 {
            text.extend(block.iter().map(|&unit| unit as u8));
            continue;
        }
        for decoded in char::decode_utf16(block.iter().copied()) {
            match decoded {
                Ok(c) if c.is_ascii() => text.push(c as u8),
                Ok(c) => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                Err(_) => text.push(INVALID),
            }
        }
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.text.len() && !self.ended {
            self.step()?;
        }
        let len = (&self.text[self.given..]).read(buffer)?;
        self.given += len;
        Ok(len)
    }
}
