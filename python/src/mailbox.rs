//! How workers reach Python: they leave a request, and the thread that waits for the run carries it out.
//!
//! No worker ever takes the GIL. So Ctrl-C interrupts a `read` that blocks, a file's exception reaches the caller as it
//! is, and the interpreter may exit while workers are alive.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::pybacked::PyBackedBytes;

/// How long anyone waits before looking for a signal or a cancellation.
pub const MOMENT: Duration = Duration::from_millis(50);

pub enum Request {
    /// For the next bytes of the source at this place in the call.
    Read(usize, Sender<PyBackedBytes>),
    Warn(String),
}

pub enum Mail<T> {
    Request(Request),
    Awaited(T),
    Nothing,
}

/// One for all runs of a call, since they share its files.
#[derive(Default)]
pub struct Mailbox {
    requests: Mutex<VecDeque<Request>>,
    bell: Condvar,
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mailbox {
    pub fn post(&self, request: Request) {
        lock(&self.requests).push_back(request);
        self.bell.notify_all();
    }

    /// Makes those who wait look again.
    pub fn ring(&self) {
        drop(lock(&self.requests));
        self.bell.notify_all();
    }

    /// Waits a moment at most for a request, or for `look` to find something.
    pub fn wait<T>(&self, look: impl Fn() -> Option<T>) -> Mail<T> {
        let mut mail = None;
        drop(self.bell.wait_timeout_while(lock(&self.requests), MOMENT, |requests| {
            mail = requests.pop_front().map(Mail::Request).or_else(|| look().map(Mail::Awaited));
            mail.is_none()
        }));
        mail.unwrap_or(Mail::Nothing)
    }
}

/// A Python file object, as a worker reads it.
pub struct File {
    mailbox: Arc<Mailbox>,
    place: usize,
    answer: Option<Receiver<PyBackedBytes>>,
    unread: Option<Cursor<PyBackedBytes>>,
}

impl File {
    pub fn new(mailbox: Arc<Mailbox>, place: usize) -> Self {
        Self { mailbox, place, answer: None, unread: None }
    }
}

impl Read for File {
    /// Gives `Interrupted` if nothing comes for a moment, so that the job can decide whether to go on waiting.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(len @ 1..) = self.unread.as_mut().map(|unread| unread.read(buffer)).transpose()? {
            return Ok(len);
        }
        let answer = self.answer.get_or_insert_with(|| {
            let (sender, answer) = channel();
            self.mailbox.post(Request::Read(self.place, sender));
            answer
        });
        match answer.recv_timeout(MOMENT) {
            Ok(bytes) => {
                self.answer = None;
                self.unread.insert(Cursor::new(bytes)).read(buffer)
            }
            Err(RecvTimeoutError::Timeout) => Err(io::ErrorKind::Interrupted.into()),
            Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("an earlier read of this file failed")),
        }
    }
}
