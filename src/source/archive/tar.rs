//! The members of a tar archive, in one pass over a stream.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};

use ::tar::EntryType;

use super::Names;
use crate::error::{Error, Result};
use crate::sequencer::lock;
use crate::source::compression::damaged;
use crate::source::{Body, CutShort, Input};

const BLOCK: u64 = 512;
/// The most bytes in the headers of one member, with its long name and attributes, which are held in memory.
const LONGEST_HEADERS: u64 = 16 << 20;

/// Each member must be read before the next is asked for, as they share the stream.
pub(in crate::source) struct Tar<'a> {
    stream: Arc<Mutex<Stream<'a>>>,
    names: Names<'a>,
    /// The bytes between the last member's content and the next header.
    padding: u64,
}

struct Stream<'a> {
    reader: BufReader<Box<dyn Read + Send + 'a>>,
    /// What is left of the part of the archive that is being read.
    unread: u64,
    /// The archive has ended, or a read has failed and so been reported.
    is_over: bool,
}

impl<'a> Tar<'a> {
    pub fn new(body: Body<'a>, names: Names<'a>) -> Self {
        let stream =
            Stream { reader: BufReader::with_capacity(64 << 10, body.into_reader()), unread: 0, is_over: false };
        Self { stream: Arc::new(Mutex::new(stream)), names, padding: 0 }
    }

    /// Moves to the content of the next member to read, and gives its name.
    fn next_name(&mut self) -> io::Result<Option<String>> {
        let mut stream = lock(&self.stream);
        // A block of zeros ends an archive. What follows is read too: it may be another archive, and a checksum of the
        // compression around them comes last.
        let mut may_end = false;
        while !stream.is_over {
            stream.unread = stream.unread.saturating_add(std::mem::take(&mut self.padding));
            io::copy(&mut *stream, &mut io::sink())?;
            if may_end && stream.reader.fill_buf()?.is_empty() {
                stream.is_over = true;
                self.names.check_some_were_read()?;
                break;
            }
            let header = stream.header()?;
            may_end = header.is_none();
            let Some((path, kind, size)) = header else { continue };
            (stream.unread, self.padding) = (size, size.wrapping_neg() % BLOCK);
            let is_file = match kind {
                EntryType::Directory | EntryType::XGlobalHeader => continue,
                EntryType::GNUSparse => return Err(io::Error::other("sparse members of tar archives are not read")),
                EntryType::Link | EntryType::Symlink | EntryType::Char | EntryType::Block | EntryType::Fifo => false,
                _ if path.ends_with(b"/") => continue,
                _ => true,
            };
            if let Some(name) = self.names.admit(&path, is_file) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

impl<'a> Iterator for Tar<'a> {
    type Item = Result<Input<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let name = self.next_name().inspect_err(|_| lock(&self.stream).is_over = true);
        let name = name.map_err(|error| Error::io(&self.names.archive, error)).transpose()?;
        Some(name.map(|name| Input::reader(name, Member(self.stream.clone()))))
    }
}

impl Stream<'_> {
    /// The path, type and size of the next member, or `None` after a block of zeros.
    fn header(&mut self) -> io::Result<Option<(Vec<u8>, EntryType, u64)>> {
        self.unread = LONGEST_HEADERS;
        // The crate's entries borrow their archive, so it only reads the headers, and starts afresh at each member.
        let header = ::tar::Archive::new(&mut *self).entries()?.next().map(|entry| {
            entry.map(|entry| (entry.path_bytes().into_owned(), entry.header().entry_type(), entry.size()))
        });
        self.unread = 0;
        header.transpose().map_err(|error| if self.is_over { error } else { damaged("tar", error) })
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let read = match (&mut self.reader).take(self.unread).read(buffer) {
            Ok(0) => Err(CutShort("tar").into()),
            read => read.inspect(|&len| self.unread -= len as u64),
        };
        read.inspect_err(|error| self.is_over |= error.kind() != io::ErrorKind::Interrupted)
    }
}

struct Member<'a>(Arc<Mutex<Stream<'a>>>);

impl Read for Member<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        lock(&self.0).read(buffer)
    }
}
