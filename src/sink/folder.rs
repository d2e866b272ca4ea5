//! A folder of part files, on disk or in a bucket.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::path::{Path, PathBuf};

use super::unfinished::{Temporary, Unfinished};
use crate::source::{FileId, Input};

/// The few things that a series of parts needs from the place that holds it.
pub(super) trait Folder: Send {
    /// The names and sizes of the files directly inside.
    fn files(&self) -> io::Result<Vec<(String, u64)>>;

    /// Up to `len` bytes from the start of a file.
    fn head(&self, name: &str, len: u64) -> io::Result<Vec<u8>>;

    fn create(&self, name: &str) -> io::Result<Box<dyn Pending>>;

    fn remove(&self, names: &[String]) -> io::Result<()>;

    /// Says whether an input is one of the files with these names.
    fn matcher(&self, names: &[String]) -> Matcher;
}

pub(super) type Matcher = Box<dyn Fn(&Input<'_>) -> bool + Send>;

/// A file that no reader sees until it is published, and that is gone if it is dropped first.
pub(super) trait Pending: Write + Send {
    /// Nothing more will be written, so buffers and descriptors can go.
    fn seal(&mut self) -> io::Result<()>;

    fn publish(self: Box<Self>) -> io::Result<()>;
}

/// A local folder, locked against other runs.
pub(super) struct LocalFolder {
    path: PathBuf,
    _new_folders: Unfinished,
    /// Whether new files may take the place of old ones, and so must be on disk first.
    replaces: bool,
    _lock: Option<File>,
}

impl LocalFolder {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(&path)?;
        // Not every system can open or lock a folder.
        let lock = File::open(&path).ok();
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            return Err(io::Error::new(ErrorKind::ResourceBusy, "another run is writing to this folder"));
        }
        let replaces = fs::read_dir(&path)?.next().is_some();
        // Only an empty folder can be removed, which is one that a failed run made.
        let _new_folders = Unfinished::new(move || missing.iter().for_each(|folder| drop(fs::remove_dir(folder))));
        Ok(Self { path, _new_folders, replaces, _lock: lock })
    }
}

impl Folder for LocalFolder {
    fn files(&self) -> io::Result<Vec<(String, u64)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), entry.metadata()?.len()))
        };
        fs::read_dir(&self.path)?.map(describe).collect()
    }

    fn head(&self, name: &str, len: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        File::open(self.path.join(name))?.take(len).read_to_end(&mut head)?;
        Ok(head)
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Pending>> {
        let (file, temporary) = Temporary::make(&self.path, |path| File::create_new(path))?;
        Ok(Box::new(LocalPart { file: Some(file), temporary, target: self.path.join(name), replaces: self.replaces }))
    }

    fn remove(&self, names: &[String]) -> io::Result<()> {
        names.iter().try_for_each(|name| match fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }

    fn matcher(&self, names: &[String]) -> Matcher {
        let ids: HashSet<_> = names.iter().filter_map(|name| FileId::of(&self.path.join(name))).collect();
        Box::new(move |input| input.file_id().is_some_and(|id| ids.contains(id)))
    }
}

/// Has a temporary name, since a run may have more parts than it can keep open.
struct LocalPart {
    file: Option<File>,
    temporary: Temporary,
    target: PathBuf,
    replaces: bool,
}

impl LocalPart {
    fn file(&mut self) -> io::Result<&mut File> {
        self.file.as_mut().ok_or_else(|| io::Error::other("the part is already closed"))
    }
}

impl Write for LocalPart {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file()?.write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.file()?.write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Pending for LocalPart {
    fn seal(&mut self) -> io::Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        if self.replaces {
            file.sync_all()?;
        }
        super::atomic::close(file)
    }

    fn publish(mut self: Box<Self>) -> io::Result<()> {
        self.seal()?;
        self.temporary.rename(&self.target)
    }
}
