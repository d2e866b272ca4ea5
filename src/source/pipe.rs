//! Pipes and devices, whose reads may wait without end.

use std::fs::File;
use std::io::{self, Read};

/// Is opened at the first read, since opening a named pipe waits for its writer.
pub(super) struct Pipe<F> {
    open: F,
    file: Option<File>,
}

impl<F: Fn() -> io::Result<File>> Pipe<F> {
    pub fn new(open: F) -> Self {
        Self { open, file: None }
    }
}

impl<F: Fn() -> io::Result<File>> Read for Pipe<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert((self.open)().inspect(widen)?),
        };
        #[cfg(unix)]
        wait_briefly(file)?;
        file.read(buffer)
    }
}

/// A larger pipe saves switches between its two ends.
fn widen(_file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call changes only a pipe's capacity, and fails harmlessly on anything else.
    unsafe {
        libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(_file), libc::F_SETPIPE_SZ, 1 << 20);
    }
}

/// Gives `Interrupted` if nothing comes for a while, so that the caller can decide whether to go on waiting.
#[cfg(unix)]
fn wait_briefly(file: &File) -> io::Result<()> {
    match count_ready(std::os::fd::AsRawFd::as_raw_fd(file), 100) {
        -1 => Err(io::Error::last_os_error()),
        0 => Err(io::ErrorKind::Interrupted.into()),
        _ => Ok(()),
    }
}

#[cfg(all(unix, not(target_vendor = "apple")))]
fn count_ready(descriptor: i32, milliseconds: i32) -> i32 {
    // SAFETY: the pointer is to one `pollfd`, as the count says.
    unsafe { libc::poll(&mut libc::pollfd { fd: descriptor, events: libc::POLLIN, revents: 0 }, 1, milliseconds) }
}

/// Here `poll` never reports that a named pipe's writer has closed it. A descriptor beyond `select` is not waited for.
#[cfg(target_vendor = "apple")]
fn count_ready(descriptor: i32, milliseconds: i32) -> i32 {
    if descriptor as usize >= libc::FD_SETSIZE {
        return 1;
    }
    let (mut patience, none) = (libc::timeval { tv_sec: 0, tv_usec: 1000 * milliseconds }, std::ptr::null_mut());
    // SAFETY: a set of zeros is empty, it has room for this descriptor, and the pointers outlive the call.
    unsafe {
        let mut wanted = std::mem::zeroed();
        libc::FD_SET(descriptor, &mut wanted);
        libc::select(descriptor + 1, &mut wanted, none, none, &mut patience)
    }
}
