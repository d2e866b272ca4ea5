//! From stored bytes to UTF-8: compression and encoding are known by the first bytes.

use std::io::{self, BufReader, ErrorKind, Read};

use super::Body;
use super::utf16::Utf16;
use crate::ion::{ION_HEAD, is_ours};

/// Enough for every signature below.
pub(super) const HEAD: usize = 4;

/// What the first bytes say about the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrapping {
    None,
    Utf8Mark,
    Utf16 { big_endian: bool },
    Gzip,
    Zstd,
    Ion,
    Unread(&'static str),
}

impl Wrapping {
    pub fn of(head: &[u8]) -> Self {
        match head {
            [0x1F, 0x8B, ..] => Self::Gzip,
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [0xEF, 0xBB, 0xBF, ..] => Self::Utf8Mark,
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Self::Unread("UTF-32"),
            [0xFF, 0xFE, ..] => Self::Utf16 { big_endian: false },
            [0xFE, 0xFF, ..] => Self::Utf16 { big_endian: true },
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Unread("bzip2"),
            [0xFD, b'7', b'z', b'X', ..] => Self::Unread("xz"),
            [0x04, 0x22, 0x4D, 0x18, ..] => Self::Unread("LZ4"),
            [b'P', b'K', 3, 4, ..] => Self::Unread("a zip archive"),
            [0xE0, 1, 0, 0xEA, ..] => Self::Ion,
            [b'P', b'A', b'R', b'1', ..] => Self::Unread("Parquet"),
            _ => Self::None,
        }
    }

    /// For an input of no bytes. Even empty text has some when it is compressed, so such a file is cut short.
    fn of_name(name: &str) -> Self {
        match name.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase().as_str() {
            "gz" | "gzip" | "tgz" => Self::Gzip,
            "zst" | "zstd" => Self::Zstd,
            "bz2" | "xz" | "lz4" | "zip" => Self::Unread("a compressed file of no bytes"),
            _ => Self::None,
        }
    }
}

/// Undoes gzip or zstd. Any other body comes back as it was.
pub(crate) fn decompress(body: Body<'_>) -> io::Result<Body<'_>> {
    let (head, body) = body.peek(HEAD)?;
    inflate(Wrapping::of(&head), body, u64::MAX)
}

/// Gives UTF-8 text, and the length of a byte-order mark that was dropped from it.
/// `as_stream` makes the reader for a body that cannot be used where it lies. `size` is at least that of the body.
pub(super) fn decode<'a>(
    name: &str,
    body: Body<'a>,
    size: u64,
    as_stream: impl FnOnce(Body<'a>) -> Body<'a>,
) -> io::Result<(Body<'a>, u64)> {
    let (head, mut body) = body.peek(HEAD)?;
    let mut wrapping = if head.is_empty() { Wrapping::of_name(name) } else { Wrapping::of(&head) };
    if matches!(body, Body::Stream(_)) || !matches!(wrapping, Wrapping::None | Wrapping::Utf8Mark) {
        body = as_stream(body);
    }
    if matches!(wrapping, Wrapping::Gzip | Wrapping::Zstd) {
        let (head, text) = inflate(wrapping, body, size)?.peek(HEAD)?;
        (wrapping, body) = (Wrapping::of(&head), text);
    }
    let refuse = |what: &str| {
        let advice = "only UTF-8 and UTF-16 are read, plain or in one layer of gzip or zstd";
        Err(io::Error::new(ErrorKind::InvalidData, format!("this is {what}; {advice}")))
    };
    match wrapping {
        Wrapping::None => Ok((body, 0)),
        Wrapping::Utf8Mark => Ok((body.skip(3)?, 3)),
        Wrapping::Utf16 { big_endian } => Ok((Body::stream(Utf16::new(body.skip(2)?.into_reader(), big_endian)), 0)),
        Wrapping::Gzip | Wrapping::Zstd => refuse("compressed twice"),
        Wrapping::Ion if is_ours(&body.peek(ION_HEAD)?.0) => refuse("binary Ion, which `tapemill cat` reads"),
        Wrapping::Ion => refuse("Ion from another program, which tapemill does not read"),
        Wrapping::Unread(what) => refuse(what),
    }
}

fn inflate(wrapping: Wrapping, body: Body<'_>, size: u64) -> io::Result<Body<'_>> {
    let buffered = |body| BufReader::with_capacity(size.min(128 << 10) as usize, Stored(Body::into_reader(body)));
    Ok(match wrapping {
        Wrapping::Gzip => Body::stream(Inflated("gzip", flate2::bufread::MultiGzDecoder::new(buffered(body)))),
        Wrapping::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(buffered(body))?;
            // The most that `zstd --long` writes. Memory is taken only as the window fills.
            decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
            Body::stream(Inflated("zstd", decoder))
        }
        _ => body,
    })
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
struct Inflated<R>(&'static str, R);

impl<R: Read> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(format, decoder) = self;
        decoder.read(buffer).map_err(|error| match error.downcast::<ReadFailed>() {
            Ok(ReadFailed(error)) => error,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => CutShort(format).into(),
            Err(error) => io::Error::new(ErrorKind::InvalidData, format!("the {format} stream is damaged: {error}")),
        })
    }
}
