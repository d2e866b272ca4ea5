//! A run on a thread of its own, so that the caller's is free to see to signals and to Python's files.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use tapemill::arrow::arrow_array::RecordBatch;
use tapemill::cli::embedded::Control;

use crate::mailbox::{MOMENT, Mail, Mailbox, lock};

/// As for the library's workers, of which this thread is one.
const STACK_SIZE: usize = 8 << 20;
/// How long a cancelled run is given to remove its files. One that waits for a server ends later, on its own.
const GRACE: Duration = Duration::from_millis(600);

pub type SendBatch<'a> = dyn Fn(RecordBatch) -> bool + Sync + 'a;

pub enum Event<T> {
    Batch(RecordBatch),
    Ended(tapemill::Result<T>),
    Panicked,
}

/// Bytes read, and their total if it is known.
pub type Progress = (u64, Option<u64>);

/// Is cancelled when it is dropped.
pub struct Task<T> {
    // This is dropped first, which frees a run that waits to send.
    events: Receiver<Event<T>>,
    progress: Arc<Mutex<Option<Progress>>>,
    progress_taken: Instant,
    thread: Thread,
}

struct Thread {
    cancel: Arc<AtomicBool>,
    /// Is closed when the thread ends.
    life: Receiver<()>,
    process: u32,
}

impl<T: Send + 'static> Task<T> {
    pub fn start(
        mailbox: Arc<Mailbox>,
        run: impl FnOnce(Control, &SendBatch<'_>) -> tapemill::Result<T> + Send + 'static,
    ) -> io::Result<Self> {
        let ((sender, events), (alive, life)) = (sync_channel(1), channel());
        let (cancel, progress) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(None)));
        let latest = progress.clone();
        let control = Control {
            cancel: cancel.clone(),
            progress: Arc::new(move |done, total| *lock(&latest) = Some((done, total))),
        };
        thread::Builder::new().name("tapemill".to_owned()).stack_size(STACK_SIZE).spawn(move || {
            let send = |event| sender.send(event).inspect(|()| mailbox.ring()).is_ok();
            let ended = catch_unwind(AssertUnwindSafe(|| run(control, &|batch| send(Event::Batch(batch)))));
            send(ended.map_or(Event::Panicked, Event::Ended));
            drop(alive);
        })?;
        Ok(Self {
            events,
            progress,
            progress_taken: Instant::now(),
            thread: Thread { cancel, life, process: process::id() },
        })
    }

    /// False in the child of a fork, where the run has no threads.
    pub fn is_in_this_process(&self) -> bool {
        self.thread.process == process::id()
    }

    pub fn wait(&mut self, mailbox: &Mailbox) -> Mail<Event<T>> {
        mailbox.wait(|| self.events.try_recv().ok())
    }

    /// New progress, every other moment and at the end.
    pub fn take_progress(&mut self, has_ended: bool) -> Option<Progress> {
        if !has_ended && self.progress_taken.elapsed() < 2 * MOMENT {
            return None;
        }
        self.progress_taken = Instant::now();
        lock(&self.progress).take()
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
        if self.process == process::id() {
            let _ = self.life.recv_timeout(GRACE);
        }
    }
}
