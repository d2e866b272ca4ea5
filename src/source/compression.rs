//! Decompression, with errors that tell a stream that is cut short from one that is damaged.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use lzma_rust2::{Action, Status, XzStream};

use super::Body;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Codec {
    /// The content of `body`, which has at most `size` bytes.
    pub fn inflate(self, body: Body<'_>, size: u64) -> io::Result<Body<'_>> {
        let name = match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        };
        Ok(Body::stream(Inflated(name, self.decoder(compressed(body, size))?)))
    }

    /// Reads any number of streams, one after another, as parallel compressors write them.
    pub fn decoder<'a>(self, stored: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(stored)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                // The most that `zstd --long` writes. Memory is taken only as the window fills.
                decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
                Box::new(decoder)
            }
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
            Self::Xz => Box::new(Xz { stored, decoder: XzStream::new(true) }),
        })
    }
}

/// What a decoder inside [`Inflated`] reads from. `body` has at most `size` bytes.
pub(super) fn compressed<'a>(body: Body<'a>, size: u64) -> impl BufRead + Send + 'a {
    BufReader::with_capacity(size.clamp(1, 128 << 10) as usize, Stored(body.into_reader()))
}

/// The crate's own reader drops what it has decoded when it reaches a cut, and `--recover` wants those bytes.
struct Xz<R> {
    stored: R,
    decoder: XzStream,
}

impl<R: BufRead> Read for Xz<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut action = Action::Run;
        loop {
            let step = self.decoder.process(self.stored.fill_buf()?, buffer, action)?;
            self.stored.consume(step.bytes_consumed);
            if step.bytes_produced > 0 || step.status == Status::StreamEnd || buffer.is_empty() {
                return Ok(step.bytes_produced);
            }
            if step.bytes_consumed == 0 && std::mem::replace(&mut action, Action::Finish) == Action::Finish {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
    }
}

/// The input ends inside a stream of this format. All that was decoded before is sound.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("the {0} stream is cut short")]
pub(crate) struct CutShort(pub &'static str);

impl CutShort {
    pub fn of(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl From<CutShort> for io::Error {
    fn from(cut: CutShort) -> Self {
        Self::new(ErrorKind::InvalidData, cut)
    }
}

/// The end of a text that was cut short.
impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err((*self).into())
    }
}

/// A failure below the decoder, which is not to be blamed on the compressed data.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct ReadFailed(io::Error);

struct Stored<R>(R);

impl<R: Read> Read for Stored<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::new(error.kind(), ReadFailed(error)))
    }
}

/// A decoder whose errors name its format.
pub(super) struct Inflated<R>(pub &'static str, pub R);

impl<R: Read> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(format, decoder) = self;
        decoder.read(buffer).map_err(|error| match error.downcast::<ReadFailed>() {
            Ok(ReadFailed(error)) => error,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => CutShort(format).into(),
            Err(error) => damaged(format, error),
        })
    }
}

pub(super) fn damaged(format: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the {format} stream is damaged: {cause}"))
}
