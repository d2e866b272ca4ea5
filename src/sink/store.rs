//! The place that holds a folder of parts: a disk or a bucket.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::{Path, PathBuf};

use super::atomic::{close, folder_of};
use super::manifest::Part;
use super::names::{folders_above, is_part, is_partition};
use super::unfinished::{TEMPORARY, Temporary, Unfinished};
use crate::source::{FileId, Input};

/// The few things that a folder of parts needs. Names are paths inside it, with slashes.
pub(super) trait Store: Send + Sync {
    /// Whether it is on a server, where requests are slow and no lock keeps other runs out.
    fn is_remote(&self) -> bool;

    /// The names and sizes of the files directly inside, and at least of those in partitions.
    fn files(&self) -> io::Result<Vec<(String, u64)>>;

    /// A small file, if it exists.
    fn read(&self, name: &str) -> io::Result<Option<Snapshot>>;

    /// Writes a small file, unless it is no longer as it was read.
    fn swap(&self, name: &str, old: Option<&Snapshot>, bytes: &[u8]) -> io::Result<()>;

    fn create(&self, name: &str) -> io::Result<Box<dyn Pending>>;

    /// The part that another process has [handed over](Pending::hand_over).
    fn take_over(&self, part: &Part, ticket: &str) -> io::Result<Box<dyn Pending>>;

    /// Files that do not exist are no error.
    fn remove(&self, names: &[String]) -> io::Result<()>;

    /// Says whether an input is one of the files with these names.
    fn matcher(&self, names: &[String]) -> Matcher;

    /// Writes a small file.
    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.create(name)?;
        file.write_all(bytes)?;
        file.publish()
    }
}

pub(super) type Matcher = Box<dyn Fn(&Input<'_>) -> bool + Send + Sync>;

/// A file as it was read.
#[derive(PartialEq, Eq)]
pub(super) struct Snapshot {
    pub bytes: Vec<u8>,
    pub etag: Option<String>,
}

/// A file that no reader sees until it is published, and that is gone if it is dropped first.
pub(super) trait Pending: Write + Send {
    /// Nothing more will be written, so buffers and descriptors can go.
    fn seal(&mut self) -> io::Result<()>;

    fn publish(self: Box<Self>) -> io::Result<()>;

    /// Leaves the sealed file to another process, and gives the ticket that this needs.
    fn hand_over(self: Box<Self>) -> String;
}

pub(super) fn busy() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "another run is writing to this folder; try again when it has ended")
}

pub(super) fn not_as_reported() -> io::Error {
    io::Error::other("the parts here are not those that the tasks reported; do all machines share this folder?")
}

pub(super) struct LocalFolder {
    path: PathBuf,
    _new_folders: Unfinished,
    /// Whether new files may take the place of old ones, and so must be on disk first.
    replaces: bool,
    _lock: Option<File>,
}

impl LocalFolder {
    /// Makes the folder if need be. Unless it `is_shared` by a job's tasks, it is locked against other runs.
    pub fn open(path: PathBuf, is_shared: bool) -> io::Result<Self> {
        let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(&path)?;
        // Not every system can open or lock a folder.
        let lock = File::open(&path).ok().filter(|_| !is_shared);
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            return Err(busy());
        }
        let replaces = fs::read_dir(&path)?.next().is_some();
        // Only an empty folder can be removed, which is one that a failed run made.
        let _new_folders = Unfinished::new(move || missing.iter().for_each(|folder| drop(fs::remove_dir(folder))));
        Ok(Self { path, _new_folders, replaces, _lock: lock })
    }

    fn pending(&self, name: &str, file: Option<File>, temporary: Temporary) -> Box<dyn Pending> {
        let target = self.path.join(name);
        Box::new(LocalFile { file, temporary, target, is_part: is_part(name), replaces: self.replaces })
    }
}

impl Store for LocalFolder {
    fn is_remote(&self) -> bool {
        false
    }

    fn files(&self) -> io::Result<Vec<(String, u64)>> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.path.join(&folder))? {
                let entry = entry?;
                let name = entry.file_name();
                match name.to_str() {
                    Some(name) if is_partition(name) && entry.path().is_dir() => {
                        folders.push(format!("{folder}{name}/"))
                    }
                    Some(name) => files.push((format!("{folder}{name}"), entry.metadata()?.len())),
                    None => {}
                }
            }
        }
        Ok(files)
    }

    fn read(&self, name: &str) -> io::Result<Option<Snapshot>> {
        match fs::read(self.path.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(|bytes| Some(Snapshot { bytes, etag: None })),
        }
    }

    fn swap(&self, name: &str, old: Option<&Snapshot>, bytes: &[u8]) -> io::Result<()> {
        if self.read(name)?.as_ref() == old { self.put(name, bytes) } else { Err(busy()) }
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Pending>> {
        let (file, temporary) = Temporary::make(&self.path, |path| File::create_new(path))?;
        Ok(self.pending(name, Some(file), temporary))
    }

    fn take_over(&self, part: &Part, ticket: &str) -> io::Result<Box<dyn Pending>> {
        let path = self.path.join(ticket);
        let is_hidden_file = ticket.starts_with(TEMPORARY) && !ticket.contains(std::path::is_separator);
        if !is_hidden_file || !path.metadata().is_ok_and(|found| found.len() == part.bytes) {
            return Err(not_as_reported());
        }
        Ok(self.pending(&part.name, None, Temporary::at(path)))
    }

    fn remove(&self, names: &[String]) -> io::Result<()> {
        for name in names {
            match fs::remove_file(self.path.join(name)) {
                Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    return Err(error);
                }
                _ => {}
            }
            // Only partitions that are now empty can be removed.
            let partitions = folders_above(name).filter(|folder| !folder.is_empty());
            partitions.for_each(|folder| drop(fs::remove_dir(self.path.join(folder))));
        }
        Ok(())
    }

    fn matcher(&self, names: &[String]) -> Matcher {
        let ids: HashSet<_> = names.iter().filter_map(|name| FileId::of(&self.path.join(name))).collect();
        Box::new(move |input| input.file_id().is_some_and(|id| ids.contains(id)))
    }
}

/// Has a temporary name, since a run may have more parts than it can keep open.
struct LocalFile {
    file: Option<File>,
    temporary: Temporary,
    target: PathBuf,
    is_part: bool,
    replaces: bool,
}

impl LocalFile {
    fn file(&mut self) -> io::Result<&mut File> {
        self.file.as_mut().ok_or_else(|| io::Error::other("the part is already closed"))
    }
}

impl Write for LocalFile {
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

impl Pending for LocalFile {
    fn seal(&mut self) -> io::Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        if self.replaces {
            file.sync_all()?;
        }
        close(file)
    }

    fn publish(mut self: Box<Self>) -> io::Result<()> {
        self.seal()?;
        // Some file systems take `k=a` and `k=A` for one folder.
        if self.is_part && self.target.exists() {
            let cause = format!("{:?} exists already; do two values differ only in letter case?", self.target);
            return Err(io::Error::new(ErrorKind::AlreadyExists, cause));
        }
        fs::create_dir_all(folder_of(&self.target))?;
        self.temporary.rename(&self.target)
    }

    fn hand_over(self: Box<Self>) -> String {
        self.temporary.keep().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
