//! Decides whether a path is to be replaced or written through.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

use super::Sink;
use super::atomic::{AtomicFile, folder_of};
use super::stream::Stream;
use crate::source::FileId;

pub(super) const STDOUT: &str = "<stdout>";

pub(super) fn open(path: &Path) -> io::Result<Box<dyn Sink>> {
    const MOST_LINKS: usize = 40;
    let name = path.display().to_string();
    let mut target = path.to_owned();
    // Links are followed one at a time, since the last may lead to nothing yet, or to an open descriptor.
    for _ in 0..MOST_LINKS {
        #[cfg(unix)]
        if let Some(descriptor) = descriptor_named(&target) {
            return write_through(name, duplicate(descriptor)?);
        }
        match fs::symlink_metadata(&target) {
            Ok(found) if found.is_symlink() => target = folder_of(&target).join(fs::read_link(&target)?),
            Ok(found) if !found.is_file() => return write_through(name, OpenOptions::new().write(true).open(path)?),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => return Ok(Box::new(AtomicFile::create(name, target)?)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

pub(super) fn stdout() -> io::Result<Box<dyn Sink>> {
    #[cfg(unix)]
    return write_through(STDOUT.to_owned(), duplicate(libc::STDOUT_FILENO)?);
    #[cfg(not(unix))]
    return Ok(Box::new(Stream { name: STDOUT.to_owned(), writer: io::stdout(), id: None }));
}

fn write_through(name: String, file: File) -> io::Result<Box<dyn Sink>> {
    let id = file.metadata().ok().and_then(|metadata| FileId::new(Path::new(&name), &metadata));
    Ok(Box::new(Stream { name, writer: file, id }))
}

/// The number in `/dev/fd/N`, which is where `/dev/stdout` leads.
#[cfg(unix)]
fn descriptor_named(path: &Path) -> Option<i32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = folder_of(path).canonicalize().ok()?;
    ["/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|fds| fs::canonicalize(fds).is_ok_and(|fds| fds == folder))
        .then_some(number)
}

/// Opening the descriptor's name again would lose its position, and fails for a socket.
#[cfg(unix)]
fn duplicate(descriptor: i32) -> io::Result<File> {
    use std::os::fd::FromRawFd;
    // SAFETY: the call takes any number, and fails if that is not an open descriptor.
    match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the new descriptor is open and has no other owner.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}
