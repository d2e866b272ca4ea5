//! Turns the signals that file trouble raises into errors.

#[cfg(unix)]
pub use unix::{install, watch};

/// Elsewhere a mapped file cannot be truncated.
#[cfg(not(unix))]
pub fn install() {}

#[cfg(not(unix))]
pub fn watch(_: &[tapemill::source::Input<'_>]) {}

#[cfg(unix)]
mod unix {
    use std::ffi::CString;
    use std::mem::MaybeUninit;
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    use tapemill::source::Input;

    /// A file that may be mapped, with its message made ahead, since a handler cannot allocate.
    struct Watched {
        path: CString,
        size: u64,
        message: String,
    }

    static WATCHED: OnceLock<Vec<Watched>> = OnceLock::new();

    pub fn install() {
        // SAFETY: the handler calls only functions that POSIX allows in one.
        unsafe {
            libc::signal(libc::SIGBUS, on_bus_error as extern "C" fn(libc::c_int) as libc::sighandler_t);
            // A write past `ulimit -f` then fails like any other.
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        }
    }

    /// Lets the handler name the input that shrank. Small files are never mapped.
    pub fn watch(inputs: &[Input<'_>]) {
        let watched = |input: &Input<'_>| {
            let message = format!("error: {}: the file shrank while it was read\n", input.name().escape_debug());
            Some(Watched { path: CString::new(input.name()).ok()?, size: input.size()?, message })
        };
        WATCHED
            .get_or_init(|| inputs.iter().filter(|input| input.size() > Some(64 << 10)).filter_map(watched).collect());
    }

    /// A mapped page is gone. The output has no name yet, so leaving now keeps the old one.
    extern "C" fn on_bus_error(_: libc::c_int) {
        static LEAVING: AtomicBool = AtomicBool::new(false);
        while LEAVING.swap(true, Ordering::Relaxed) {
            // SAFETY: this only waits, for the first thread that came here to end the process.
            unsafe { libc::pause() };
        }
        let shrunk = WATCHED.get().and_then(|files| files.iter().find(|file| has_shrunk(file)));
        let message = shrunk.map_or("error: an input shrank or failed while it was read\n", |file| &file.message);
        // SAFETY: the pointer and length are those of a string.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1);
        }
    }

    fn has_shrunk(file: &Watched) -> bool {
        let mut status = MaybeUninit::uninit();
        // SAFETY: the path ends in a zero byte, and a call that succeeds has filled `status`.
        unsafe {
            libc::stat(file.path.as_ptr(), status.as_mut_ptr()) == 0
                && (status.assume_init().st_size as u64) < file.size
        }
    }
}
