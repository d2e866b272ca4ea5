//! Keeps the text of all partitions in one temporary file.
//!
//! The file is a series of blocks. Each starts with the place of its partition's block before, so that memory holds
//! only the place of the last one, and the text that is still too short for a block.

use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::ops::Range;

use crate::source::ReadAt;

/// The least text in a block. A partition holds less than this in memory.
const BLOCK: usize = 8 << 10;
const HEADER: usize = 16;

#[derive(Default)]
pub(super) struct Spool {
    file: Option<File>,
    len: u64,
    chains: Vec<Chain>,
}

/// One partition's text.
#[derive(Default)]
struct Chain {
    /// The text of its last block in the file. Empty if there is none.
    last: Range<u64>,
    tail: Vec<u8>,
    len: u64,
}

impl Spool {
    /// Adds text to partitions, each of which stands once. They are numbered from 0.
    pub fn add<'t>(&mut self, texts: impl Iterator<Item = (usize, &'t [u8])>) -> io::Result<()> {
        let mut blocks = Vec::new();
        for (partition, text) in texts {
            self.chains.resize_with(self.chains.len().max(partition + 1), Chain::default);
            let chain = &mut self.chains[partition];
            chain.len += text.len() as u64;
            if chain.tail.len() + text.len() < BLOCK {
                chain.tail.reserve_exact(text.len());
                chain.tail.extend_from_slice(text);
                continue;
            }
            let start = self.len + HEADER as u64;
            self.len = start + (chain.tail.len() + text.len()) as u64;
            let before = std::mem::replace(&mut chain.last, start..self.len);
            blocks.push(([before.start, before.end].map(u64::to_le_bytes), std::mem::take(&mut chain.tail), text));
        }
        let pieces = blocks.iter().flat_map(|(header, tail, text)| [header.as_flattened(), tail, text]);
        self.write(&mut Vec::from_iter(pieces.map(IoSlice::new)))
    }

    fn write(&mut self, mut pieces: &mut [IoSlice<'_>]) -> io::Result<()> {
        while !pieces.is_empty() {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            match file.write_vectored(pieces) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(len) => IoSlice::advance_slices(&mut pieces, len),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn len_of(&self, partition: usize) -> u64 {
        self.chains[partition].len
    }

    pub fn read(&self, partition: usize) -> io::Result<impl Read + Send + '_> {
        let chain = &self.chains[partition];
        let (mut blocks, mut block) = (Vec::new(), chain.last.clone());
        while !block.is_empty() {
            let mut header = [[0; 8]; 2];
            let left = vec![Range { start: block.start - HEADER as u64, end: block.start }];
            Blocks { file: self.file.as_ref(), left }.read_exact(header.as_flattened_mut())?;
            let [start, end] = header.map(u64::from_le_bytes);
            blocks.push(std::mem::replace(&mut block, start..end));
        }
        Ok(Blocks { file: self.file.as_ref(), left: blocks }.chain(&chain.tail[..]))
    }
}

struct Blocks<'a> {
    file: Option<&'a File>,
    /// The next to read is the last.
    left: Vec<Range<u64>>,
}

impl Read for Blocks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(file), Some(block)) = (self.file, self.left.last_mut()) else { return Ok(0) };
        let wanted = (block.end - block.start).min(buffer.len() as u64) as usize;
        let len = file.read_at(&mut buffer[..wanted], block.start)?;
        if len == 0 && wanted > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        block.start += len as u64;
        self.left.pop_if(|block| block.is_empty());
        Ok(len)
    }
}
