//! An open input: bytes that are all in memory, or a stream.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use super::CutShort;

/// The bytes of one input.
pub(crate) enum Body<'a> {
    Resident(Arc<dyn Resident + 'a>),
    Stream(Box<dyn Read + Send + 'a>),
}

/// Bytes in memory or in a mapped file.
pub(crate) trait Resident: Send + Sync {
    fn bytes(&self) -> &[u8];

    /// These bytes are about to be read. A prefetch does nothing on a page that is not mapped yet.
    fn prepare(&self, _range: Range<usize>) {}

    /// These bytes are used, so their pages may be dropped. They stay readable.
    fn release(&self, _range: Range<usize>) {}

    /// Fails if what was read may not be what the file held when it was opened.
    fn check_unchanged(&self) -> io::Result<()> {
        Ok(())
    }

    /// False for bytes that were counted as progress when they were read ahead.
    fn counts_as_stored(&self) -> bool {
        true
    }
}

impl Resident for &[u8] {
    fn bytes(&self) -> &[u8] {
        self
    }
}

impl<'a> Body<'a> {
    pub fn stream(reader: impl Read + Send + 'a) -> Self {
        Self::Stream(Box::new(reader))
    }

    pub fn into_reader(self) -> Box<dyn Read + Send + 'a> {
        match self {
            Self::Resident(resident) => Box::new(ResidentReader { resident, at: 0, released: 0 }),
            Self::Stream(stream) => stream,
        }
    }

    /// The first `len` bytes, or all if there are fewer, and the body with nothing taken from it.
    pub fn peek(self, len: usize) -> io::Result<(Vec<u8>, Self)> {
        match self {
            Self::Resident(ref resident) => Ok((resident.bytes().iter().take(len).copied().collect(), self)),
            Self::Stream(mut stream) => {
                let mut head = Vec::with_capacity(len);
                let rest = match stream.by_ref().take(len as u64).read_to_end(&mut head) {
                    Ok(read) if read == len => stream,
                    // A terminal gives its end only once.
                    Ok(_) => Box::new(io::empty()),
                    Err(error) if head.is_empty() && CutShort::of(&error).is_none() => return Err(error),
                    Err(error) => Box::new(Failed(Some(error))),
                };
                Ok((head.clone(), Self::stream(Cursor::new(head).chain(rest))))
            }
        }
    }

    /// The body without its first `len` bytes, which a `peek` has shown to be there.
    pub fn skip(self, len: usize) -> io::Result<Self> {
        match self {
            Self::Resident(whole) => Ok(Self::Resident(Arc::new(Tail { whole, start: len }))),
            Self::Stream(mut stream) => stream.read_exact(&mut vec![0; len]).map(|()| Self::Stream(stream)),
        }
    }
}

struct Tail<'a> {
    whole: Arc<dyn Resident + 'a>,
    start: usize,
}

impl Resident for Tail<'_> {
    fn bytes(&self) -> &[u8] {
        &self.whole.bytes()[self.start..]
    }

    fn prepare(&self, range: Range<usize>) {
        self.whole.prepare(range.start + self.start..range.end + self.start);
    }

    fn release(&self, range: Range<usize>) {
        self.whole.release(range.start + self.start..range.end + self.start);
    }

    fn check_unchanged(&self) -> io::Result<()> {
        self.whole.check_unchanged()
    }
}

struct ResidentReader<'a> {
    resident: Arc<dyn Resident + 'a>,
    at: usize,
    released: usize,
}

impl Read for ResidentReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const RELEASE_EVERY: usize = 4 << 20;
        const LEAST_PREPARED: usize = 256 << 10;
        if buffer.len() >= LEAST_PREPARED {
            self.resident.prepare(self.at..self.at + buffer.len());
        }
        let len = (&self.resident.bytes()[self.at..]).read(buffer)?;
        self.at += len;
        if len == 0 || self.at - self.released >= RELEASE_EVERY {
            self.resident.check_unchanged()?;
            self.resident.release(self.released..self.at);
            self.released = self.at;
        }
        Ok(len)
    }
}

/// Holds an error back until the text before it is read, since that may have an earlier fault.
pub(super) struct Failed(pub Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.take().unwrap_or_else(|| io::Error::other("an earlier read failed")))
    }
}
