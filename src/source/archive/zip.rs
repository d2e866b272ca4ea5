//! The members of a zip archive, found through the directory at its end and decompressed as they are read.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use rawzip::{CompressionMethod, ErrorKind, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipLocator};

use super::Names;
use crate::source::compression::{Codec, Inflated, compressed, damaged};
use crate::source::input::Content;
use crate::source::texts::counted;
use crate::source::{Body, CutShort, Input};

/// A copy of an archive that arrives as a stream, since only its end says what it holds.
pub(in crate::source) fn spool(body: Body<'_>) -> io::Result<Input<'static>> {
    let no_room = |error: io::Error| {
        let folder = std::env::temp_dir();
        io::Error::other(format!("cannot keep a copy of the zip archive in {folder:?} (set TMPDIR): {error}"))
    };
    let mut file = tempfile::tempfile().map_err(no_room)?;
    let size = io::copy(&mut body.into_reader(), &mut file)
        .map_err(|error| if error.kind() == io::ErrorKind::StorageFull { no_room(error) } else { error })?;
    Ok(Input::positioned("", file, size))
}

/// The members to read of `stored`, which has a size. Their compressed bytes are added to `progress`.
pub(in crate::source) fn members<'a>(
    stored: Input<'a>,
    mut names: Names<'_>,
    progress: Option<&'a AtomicU64>,
) -> io::Result<Vec<Input<'a>>> {
    let (size, mut buffer) = (stored.size().unwrap_or(0), vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE]);
    let located = ZipLocator::new().locate_in_reader(Stored(stored), &mut buffer, size);
    let archive = Arc::new(located.map_err(|(_, error)| failure(error))?);
    let (mut entries, mut members, mut starts) = (archive.entries(&mut buffer), Vec::new(), Vec::new());
    while let Some(entry) = entries.next_entry().map_err(failure)? {
        let start = entry.local_header_offset();
        starts.push(start);
        if !entry.is_dir()
            && let Some(name) = names.admit(entry.file_path().as_ref(), !entry.mode().is_symlink())
        {
            let (method, is_encrypted) = (entry.compression_method(), entry.flags().is_encrypted());
            let member = Member { archive: archive.clone(), place: entry.wayfinder(), method, is_encrypted, progress };
            members.push((start, Input::new(name, member)));
        }
    }
    // Some writers let the count wrap around at 16 bits.
    if starts.len() as u16 != archive.entries_hint() as u16 || starts.iter().min().is_some_and(|&first| first > 0) {
        return Err(damaged("zip", "its directory does not list all that it holds"));
    }
    names.check_some_were_read()?;
    members.sort_by_key(|&(start, _)| start);
    Ok(members.into_iter().map(|(_, member)| member).collect())
}

fn failure(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        ErrorKind::MissingEndOfCentralDirectory | ErrorKind::Eof => CutShort("zip").into(),
        ErrorKind::IO(error) if error.kind() == io::ErrorKind::UnexpectedEof => CutShort("zip").into(),
        ErrorKind::IO(error) => error,
        other => damaged("zip", other),
    }
}

struct Stored<'a>(Input<'a>);

impl ReaderAt for Stored<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let range = offset..offset.saturating_add(buffer.len() as u64);
        Ok(io::copy(&mut self.0.open_range(range)?.into_reader(), &mut &mut *buffer)? as usize)
    }
}

struct Member<'a> {
    archive: Arc<ZipArchive<Stored<'a>>>,
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    is_encrypted: bool,
    progress: Option<&'a AtomicU64>,
}

impl Content for Member<'_> {
    fn size(&self) -> Option<u64> {
        Some(self.place.uncompressed_size_hint())
    }

    /// A member is only ever read whole.
    fn open<'a>(self: Arc<Self>, _: Range<u64>) -> io::Result<Body<'a>>
    where
        Self: 'a,
    {
        let unread =
            |what| io::Error::new(io::ErrorKind::Unsupported, format!("this member is {what}; unzip it first"));
        if self.is_encrypted {
            return Err(unread("encrypted".to_owned()));
        }
        let entry = self.archive.get_entry(self.place).map_err(failure)?;
        let (start, end) = entry.compressed_data_range();
        let bytes = compressed(counted(self.archive.get_ref().0.open_range(start..end)?, self.progress), end - start);
        let content: Box<dyn Read + Send> = match self.method {
            CompressionMethod::STORE => Box::new(bytes),
            CompressionMethod::DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(bytes)),
            CompressionMethod::DEFLATE64 => Box::new(deflate64::Deflate64Decoder::with_buffer(bytes)),
            CompressionMethod::BZIP2 => Codec::Bzip2.decoder(bytes)?,
            CompressionMethod::ZSTD => Codec::Zstd.decoder(bytes)?,
            CompressionMethod::XZ => Codec::Xz.decoder(bytes)?,
            other => return Err(unread(format!("compressed by method {other}, which is not read"))),
        };
        Ok(Body::stream(Inflated("zip", entry.verifying_reader(content))))
    }

    fn is_remote(&self) -> bool {
        self.archive.get_ref().0.content.is_remote()
    }
}
