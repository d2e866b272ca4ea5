//! Pipes and devices, whose reads may wait without end.

use std::fs::File;
use std::io::{self, Read};

/// Is opened at the first read, since opening a named pipe waits for its writer.
pub(super) struct Pipe<F> {
    open: F,
    file: Option<File>,
    #[cfg(target_os = "linux")]
    relay: Option<relay::Relay>,
}

impl<F: Fn() -> io::Result<File>> Pipe<F> {
    pub fn new(open: F) -> Self {
        Self {
            open,
            file: None,
            #[cfg(target_os = "linux")]
            relay: None,
        }
    }
}

impl<F: Fn() -> io::Result<File>> Read for Pipe<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let file = none.insert((self.open)()?);
                #[cfg(target_os = "linux")]
                (self.relay = relay::Relay::new(file));
                file
            }
        };
        #[cfg(unix)]
        wait_briefly(file)?;
        #[cfg(target_os = "linux")]
        if let Some(read) = self.relay.as_mut().and_then(|relay| relay.read(file, buffer)) {
            return read;
        }
        file.read(buffer)
    }
}

/// Gives `Interrupted` if nothing comes for a while, so that the caller can decide whether to go on waiting.
///
/// Not `poll`, which on macOS never reports that a named pipe's writer has closed it.
#[cfg(unix)]
fn wait_briefly(file: &File) -> io::Result<()> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    if descriptor as usize >= libc::FD_SETSIZE {
        return Ok(());
    }
    let (mut patience, none) = (libc::timeval { tv_sec: 0, tv_usec: 100_000 }, std::ptr::null_mut());
    // SAFETY: a set of zeros is empty, it has room for this descriptor, and the pointers outlive the call.
    let ready = unsafe {
        let mut wanted = std::mem::zeroed();
        libc::FD_SET(descriptor, &mut wanted);
        libc::select(descriptor + 1, &mut wanted, none, none, &mut patience)
    };
    match ready {
        -1 => Err(io::Error::last_os_error()),
        0 => Err(io::ErrorKind::Interrupted.into()),
        _ => Ok(()),
    }
}

/// Linux locks a pipe while either end copies, so the two take turns. A second pipe that has been lent the same pages
/// can be read while the writer goes on.
#[cfg(target_os = "linux")]
mod relay {
    use std::fs::File;
    use std::io::{self, PipeReader, PipeWriter, Read};
    use std::os::fd::AsRawFd;
    use std::ptr::null_mut;

    /// A larger pipe saves switches between its two ends.
    const CAPACITY: i32 = 1 << 20;
    /// The writer has the rest of the pipe to fill meanwhile.
    const MOST_LENT: i32 = CAPACITY / 4;

    pub struct Relay {
        ends: (PipeReader, PipeWriter),
        nowhere: File,
    }

    impl Relay {
        /// `None` unless `file` is a pipe that can be made larger.
        pub fn new(file: &File) -> Option<Self> {
            // SAFETY: the call changes only a pipe's capacity, and fails harmlessly on anything else.
            let resize = |pipe: i32, size: i32| unsafe { libc::fcntl(pipe, libc::F_SETPIPE_SZ, size) > 0 };
            let ends = resize(file.as_raw_fd(), CAPACITY).then(io::pipe)?.ok()?;
            let nowhere = File::options().write(true).open("/dev/null").ok()?;
            resize(ends.0.as_raw_fd(), MOST_LENT).then_some(Self { ends, nowhere })
        }

        /// `None` leaves it to a plain read, which also tells the end from a failure.
        pub fn read(&mut self, mut pipe: &File, buffer: &mut [u8]) -> Option<io::Result<usize>> {
            // SAFETY: the call takes only numbers.
            let lent = unsafe { libc::tee(pipe.as_raw_fd(), self.ends.1.as_raw_fd(), buffer.len(), 0) };
            let len = usize::try_from(lent).ok().filter(|&len| len > 0)?;
            Some(self.ends.0.read_exact(&mut buffer[..len]).and_then(|()| {
                // The pages leave the pipe only now, since a writer that uses `vmsplice` may then change them.
                // SAFETY: the call takes only numbers, and no offsets.
                let dropped =
                    unsafe { libc::splice(pipe.as_raw_fd(), null_mut(), self.nowhere.as_raw_fd(), null_mut(), len, 0) };
                pipe.read_exact(&mut buffer[dropped.max(0) as usize..len]).map(|()| len)
            }))
        }
    }
}
