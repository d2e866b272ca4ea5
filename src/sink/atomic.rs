//! A file that takes its name only when it is complete.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::mapped::Mapper;
use super::unfinished::Temporary;
use super::{Destination, Placed, Sink, is_same_file};
use crate::error::{Error, Result};
use crate::source::{FileId, Input};

pub(super) struct AtomicFile {
    name: String,
    file: File,
    mapper: Mapper,
    /// `None` where the system has files without a name, of which a killed run leaves nothing.
    temporary: Option<Temporary>,
    target: PathBuf,
    old: Option<FileId>,
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The folder of `target`, or the nearest above it that exists. The rest is made only for a file that is complete.
fn nearest_folder(target: &Path) -> io::Result<&Path> {
    let mut folder = folder_of(target);
    while !folder.try_exists()? {
        // With `missing/..`, nobody could have checked which file this is going to replace.
        if folder.file_name().is_none() {
            return Err(io::Error::new(ErrorKind::NotFound, "a folder on the way to this file does not exist"));
        }
        folder = folder_of(folder);
    }
    Ok(folder)
}

impl AtomicFile {
    pub fn create(name: String, target: PathBuf) -> io::Result<Self> {
        if target.file_name().is_none() || target.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "this is not the name of a file"));
        }
        // A rename would replace even a write-protected file.
        let old = match OpenOptions::new().write(true).open(&target) {
            Ok(old) => Some(old.metadata()?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let folder = nearest_folder(&target)?.to_owned();
        let (file, temporary) = match unnamed::create(&folder) {
            Some(file) => (file, None),
            None => Temporary::make(&folder, |path| File::create_new(path)).map(|(file, name)| (file, Some(name)))?,
        };
        if let Some(old) = &old {
            inherit(&file, old)?;
        }
        let mapper = Mapper::new(old.is_some());
        Ok(Self { name, file, mapper, temporary, old: old.and_then(|old| FileId::new(&target, &old)), target })
    }
}

/// Dropping a file ignores errors, but a network file system may report a failed write only at the close.
pub(super) fn close(file: File) -> io::Result<()> {
    #[cfg(unix)]
    // SAFETY: the descriptor is taken from its only owner.
    if unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) } != 0 {
        return Err(io::Error::last_os_error());
    }
    #[cfg(not(unix))]
    drop(file);
    Ok(())
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and only members may give it to a group.
        let _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    if file.metadata()?.permissions() == old.permissions() { Ok(()) } else { file.set_permissions(old.permissions()) }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.mapper.is_active() {
            return self.file.write(bytes);
        }
        self.mapper.place(&self.file, &[bytes])?.map_or(Ok(()), |room| room.fill(&[bytes])).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Destination for AtomicFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn place(&mut self, slices: &[&[u8]]) -> Result<Placed> {
        let room = self.mapper.place(&self.file, slices).map_err(|error| Error::io(&self.name, error))?;
        Ok(Placed(room.map(|room| (room, self.name.clone()))))
    }

    #[cfg(feature = "arrow")]
    fn can_restart(&self) -> bool {
        true
    }

    #[cfg(feature = "arrow")]
    fn restart(&mut self) -> io::Result<Box<dyn io::Read>> {
        self.mapper.finish(&self.file)?;
        let mut new = Self::create(self.name.clone(), self.target.clone())?;
        new.mapper.is_wanted = self.mapper.is_wanted;
        let mut old = std::mem::replace(self, new).file;
        io::Seek::rewind(&mut old)?;
        Ok(Box::new(old))
    }
}

impl Sink for AtomicFile {
    fn commit(mut self: Box<Self>) -> io::Result<()> {
        self.mapper.finish(&self.file)?;
        // After a crash, a rename can turn out to have reached the disk before the data, and then both files are lost.
        if self.target.exists() {
            self.file.sync_all()?;
        }
        std::fs::create_dir_all(folder_of(&self.target))?;
        let temporary = match self.temporary {
            Some(temporary) => temporary,
            None => Temporary::make(folder_of(&self.target), |path| unnamed::link(&self.file, path))?.1,
        };
        close(self.file)?;
        temporary.rename(&self.target)
    }

    fn expect_threads(&mut self, threads: usize) {
        self.mapper.is_wanted = threads > 1;
    }

    fn overwrites(&self, input: &Input<'_>) -> bool {
        is_same_file(self.old.as_ref(), input)
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::ffi::CString;
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    /// `None` if the file system has no such files, or there is no `/proc` to name one through.
    pub fn create(folder: &Path) -> Option<File> {
        let file = OpenOptions::new().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let (from, to) = (CString::new(handle(file))?, CString::new(path.as_os_str().as_bytes())?);
        // SAFETY: both strings end in a zero byte and outlive the call.
        let status = unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
