//! One local file: read or mapped, and checked for changes.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use memmap2::{Mmap, MmapOptions};

use super::input::{Address, Content};
use super::pipe::Pipe;
use super::positioned::RangeReader;
use super::{Body, Input, Resident};

/// Below this, a read costs less than a mapping.
const LEAST_MAPPED: u64 = 1 << 20;

/// Equal for two names of the same regular file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileId(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] PathBuf);

impl FileId {
    #[cfg(unix)]
    pub fn new(_path: &Path, metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        metadata.is_file().then(|| Self((metadata.dev(), metadata.ino())))
    }

    #[cfg(not(unix))]
    pub fn new(path: &Path, metadata: &Metadata) -> Option<Self> {
        path.canonicalize().ok().filter(|_| metadata.is_file()).map(Self)
    }

    pub fn of(path: &Path) -> Option<Self> {
        Self::new(path, &path.metadata().ok()?)
    }
}

/// The input for anything at `path` but a folder.
pub(super) fn input(path: PathBuf, metadata: &Metadata, map: bool) -> io::Result<Input<'static>> {
    let name = path.display().to_string();
    if !metadata.is_file() {
        return Ok(Input::reader(name, Pipe::new(move || File::open(&path))));
    }
    // Files under /proc have content but no size.
    if metadata.len() == 0 && File::open(&path)?.read(&mut [0])? > 0 {
        return Ok(Input::reader(name, Pipe::new(move || File::open(&path))));
    }
    if !is_readable_by_all(metadata) {
        File::open(&path)?;
    }
    let id = FileId::new(&path, metadata);
    Ok(Input::new(name, RegularFile { path, id, stamp: Stamp::new(metadata), map }))
}

/// Such files need no trial, which is most of the cost of listing many small ones.
fn is_readable_by_all(_metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(_metadata) & 0o444 == 0o444;
    #[cfg(not(unix))]
    return false;
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn new(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().ok() }
    }

    /// Growth counts as a change: an append cannot be told from a rewrite that is longer.
    fn check(self, file: &File) -> io::Result<()> {
        let cause = match Self::new(&file.metadata()?) {
            now if now == self => return Ok(()),
            now if now.size < self.size => "the file shrank while it was read",
            now if now.size > self.size => "the file changed while it was read; pipe in a file that is still growing",
            _ => "the file changed while it was read",
        };
        Err(io::Error::other(cause))
    }
}

struct RegularFile {
    path: PathBuf,
    id: Option<FileId>,
    stamp: Stamp,
    map: bool,
}

impl Content for RegularFile {
    fn size(&self) -> Option<u64> {
        Some(self.stamp.size)
    }

    fn open<'a>(self: Arc<Self>, range: Range<u64>) -> io::Result<Body<'a>> {
        let (file, stamp) = (File::open(&self.path)?, self.stamp);
        if self.map
            && let Ok(len) = usize::try_from(range.end - range.start)
            && len as u64 >= LEAST_MAPPED
        {
            stamp.check(&file)?;
            // SAFETY: the caller of `Location::mapped` answers for changes to the file.
            let mapping = unsafe { MmapOptions::new().offset(range.start).len(len).map(&file) };
            // Some file systems cannot map, and an address space may be limited.
            if let Ok(map) = mapping {
                return Ok(Body::Resident(Arc::new(Mapped { map, file, stamp })));
            }
        }
        // The look at the first bytes then takes all of a small file. Larger reads pass the buffer by.
        let buffer = (range.end - range.start).min(32 << 10) as usize;
        let checked = Checked { rest: RangeReader { reader: file, range }, stamp };
        Ok(Body::stream(BufReader::with_capacity(buffer, checked)))
    }

    fn file_id(&self) -> Option<&FileId> {
        self.id.as_ref()
    }

    fn address(&self) -> Result<Address, &'static str> {
        let place = std::path::absolute(&self.path).ok().and_then(|path| path.into_os_string().into_string().ok());
        let since_epoch = self.stamp.modified.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        let version = since_epoch.unwrap_or_default().as_nanos().to_string();
        Ok(Address { place: place.ok_or("a split needs a path that is UTF-8")?, size: self.stamp.size, version })
    }
}

/// Gives only bytes that were read while the file was as it was listed.
struct Checked {
    rest: RangeReader<File>,
    stamp: Stamp,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.rest.read(buffer)?;
        if len > 0 {
            self.stamp.check(&self.rest.reader)?;
        }
        Ok(len)
    }
}

struct Mapped {
    map: Mmap,
    file: File,
    stamp: Stamp,
}

impl Resident for Mapped {
    fn bytes(&self) -> &[u8] {
        &self.map
    }

    #[cfg(target_os = "linux")]
    fn prepare(&self, range: Range<usize>) {
        let len = range.end.min(self.map.len()).saturating_sub(range.start);
        if len > 0 {
            // Advice that is refused costs only time.
            let _ = self.map.advise_range(memmap2::Advice::PopulateRead, range.start, len);
        }
    }

    #[cfg(unix)]
    fn release(&self, range: Range<usize>) {
        // A fault maps the whole folio around it, so reading this range may have brought back pages before it.
        const LARGEST_FOLIO: usize = 2 << 20;
        let start = range.start.saturating_sub(LARGEST_FOLIO);
        let len = range.end.min(self.map.len()).saturating_sub(start);
        if len > 0 {
            // SAFETY: the mapping is shared and read-only, so a dropped page comes back from the file as it was.
            // Advice that is refused costs only memory.
            let _ = unsafe { self.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, len) };
        }
    }

    fn check_unchanged(&self) -> io::Result<()> {
        self.stamp.check(&self.file)
    }
}
