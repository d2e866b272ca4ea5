//! From stored bytes to UTF-8: compression and encoding are known by the first bytes.

use std::io::{self, ErrorKind};

use super::Body;
use super::compression::Codec;
use super::utf16::Utf16;

/// Enough for every signature below.
pub(super) const HEAD: usize = TAR_MAGIC + 8;
/// Where a tar header names its format.
const TAR_MAGIC: usize = 257;

/// What the first bytes say about the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrapping {
    None,
    Utf8Mark,
    Utf16 { big_endian: bool },
    Compressed(Codec),
    Archive(Archive),
    Ion,
    Unread(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Archive {
    Tar,
    Zip,
}

/// What [`decode`] has made of a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Decoded {
    /// UTF-8, without the byte-order mark of this length.
    Text {
        mark_len: u64,
    },
    /// Binary Ion, from any program.
    Ion,
    Archive(Archive),
    /// A zip archive that is not compressed as a whole, and so can be read at any position where it is stored.
    StoredZip,
}

impl Wrapping {
    pub fn of(head: &[u8]) -> Self {
        match head {
            // A tar archive starts with a member's name, which could look like anything below.
            _ if matches!(head.get(TAR_MAGIC..HEAD), Some(b"ustar\x0000" | b"ustar  \0")) => {
                Self::Archive(Archive::Tar)
            }
            [0x1F, 0x8B, ..] => Self::Compressed(Codec::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Compressed(Codec::Zstd),
            [0xEF, 0xBB, 0xBF, ..] => Self::Utf8Mark,
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Self::Unread("UTF-32"),
            [0xFF, 0xFE, ..] => Self::Utf16 { big_endian: false },
            [0xFE, 0xFF, ..] => Self::Utf16 { big_endian: true },
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Compressed(Codec::Bzip2),
            [0xFD, b'7', b'z', b'X', ..] => Self::Compressed(Codec::Xz),
            [0x04, 0x22, 0x4D, 0x18, ..] => Self::Unread("LZ4"),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Archive(Archive::Zip),
            [0xE0, 1, 0, 0xEA, ..] => Self::Ion,
            [b'P', b'A', b'R', b'1', ..] => Self::Unread("Parquet"),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] => Self::Unread("an Arrow file"),
            _ => Self::None,
        }
    }

    /// For an input of no bytes. Even empty text has some when it is compressed, so such a file is cut short.
    fn of_name(name: &str) -> Self {
        match name.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase().as_str() {
            "gz" | "gzip" | "tgz" => Self::Compressed(Codec::Gzip),
            "zst" | "zstd" => Self::Compressed(Codec::Zstd),
            "bz2" | "tbz2" => Self::Compressed(Codec::Bzip2),
            "xz" | "txz" => Self::Compressed(Codec::Xz),
            "tar" => Self::Archive(Archive::Tar),
            "zip" => Self::Archive(Archive::Zip),
            "lz4" => Self::Unread("a compressed file of no bytes"),
            _ => Self::None,
        }
    }
}

/// Undoes compression. Any other body comes back as it was.
pub(crate) fn decompress(body: Body<'_>) -> io::Result<Body<'_>> {
    let (head, body) = body.peek(HEAD)?;
    if let Wrapping::Compressed(codec) = Wrapping::of(&head) { codec.inflate(body, u64::MAX) } else { Ok(body) }
}

/// Gives UTF-8 text, or an archive that is no longer compressed.
/// `as_stream` makes the reader for a body that cannot be used where it lies. `size` is at least that of the body.
pub(super) fn decode<'a>(
    name: &str,
    body: Body<'a>,
    size: u64,
    as_stream: impl FnOnce(Body<'a>) -> Body<'a>,
) -> io::Result<(Body<'a>, Decoded)> {
    let (head, mut body) = body.peek(HEAD)?;
    let mut wrapping = if head.is_empty() { Wrapping::of_name(name) } else { Wrapping::of(&head) };
    if wrapping == Wrapping::Archive(Archive::Zip) {
        return Ok((as_stream(body), Decoded::StoredZip));
    }
    if matches!(body, Body::Stream(_)) || !matches!(wrapping, Wrapping::None | Wrapping::Utf8Mark | Wrapping::Ion) {
        body = as_stream(body);
    }
    if let Wrapping::Compressed(codec) = wrapping {
        let (head, text) = codec.inflate(body, size)?.peek(HEAD)?;
        (wrapping, body) = (Wrapping::of(&head), text);
    }
    let refuse = |what: &str| {
        let advice = "only JSON in UTF-8 or UTF-16 and tapemill's Ion are read: plain, in one layer of gzip, zstd, bzip2 or \
                      xz, or in zip or tar";
        Err(io::Error::new(ErrorKind::InvalidData, format!("this is {what}; {advice}")))
    };
    let text = |body, mark_len| Ok((body, Decoded::Text { mark_len }));
    match wrapping {
        Wrapping::None => text(body, 0),
        Wrapping::Utf8Mark => text(body.skip(3)?, 3),
        Wrapping::Utf16 { big_endian } => text(Body::stream(Utf16::new(body.skip(2)?.into_reader(), big_endian)), 0),
        Wrapping::Archive(archive) => Ok((body, Decoded::Archive(archive))),
        Wrapping::Compressed(_) => refuse("compressed twice"),
        Wrapping::Ion => Ok((body, Decoded::Ion)),
        Wrapping::Unread(what) => refuse(what),
    }
}
