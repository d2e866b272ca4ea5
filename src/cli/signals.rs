//! Turns the signals that file trouble raises into errors, and tidies up before an interrupt ends the process.

#[cfg(unix)]
pub use unix::{install, watch};

/// Elsewhere a mapped file cannot be truncated.
#[cfg(not(unix))]
pub fn install() {}

#[cfg(not(unix))]
pub fn watch(_: &[crate::source::Input<'_>]) {}

#[cfg(unix)]
mod unix {
    use std::ffi::CString;
    use std::mem::MaybeUninit;
    use std::ptr::{null, null_mut};
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    use crate::source::Input;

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
        tidy_up_on_interrupt();
    }

    /// Blocks the signals that ask a process to end, here and so in all later threads, and has one thread wait for them.
    fn tidy_up_on_interrupt() {
        // SAFETY: all zeros are a valid `sigset_t` and `sigaction`, and each pointer is null or to a live one.
        unsafe {
            let (mut signals, mut action) = (std::mem::zeroed(), std::mem::zeroed::<libc::sigaction>());
            libc::sigemptyset(&mut signals);
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                // One that is ignored, as under `nohup`, stays so.
                if libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction != libc::SIG_IGN {
                    libc::sigaddset(&mut signals, signal);
                }
            }
            let unblock = move || libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, null_mut());
            let wait = move || {
                let mut signal = 0;
                while libc::sigwait(&signals, &mut signal) != 0 {}
                // A second signal now ends the process at once.
                unblock();
                crate::sink::abandon_outputs();
                libc::raise(signal);
                // The first process of a container is not ended by a signal that it does not handle.
                libc::_exit(128 + signal)
            };
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, null_mut());
            if std::thread::Builder::new().spawn(wait).is_err() {
                unblock();
            }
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
