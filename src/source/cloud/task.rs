//! Runs `object_store`'s futures for callers that block.

use std::io;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::sequencer::lock;

/// A future that runs in the background, and is cancelled when this is dropped.
pub(crate) struct Task<T> {
    result: mpsc::Receiver<io::Result<T>>,
    handle: AbortHandle,
}

impl<T: Send + 'static> Task<T> {
    pub fn start(future: impl Future<Output = io::Result<T>> + Send + 'static) -> io::Result<Self> {
        // A channel, since `block_on` panics if the caller is itself on some runtime.
        let (sender, result) = mpsc::channel();
        let handle = runtime()?.spawn(async move { sender.send(future.await).is_ok() }).abort_handle();
        Ok(Self { result, handle })
    }

    pub fn run(future: impl Future<Output = io::Result<T>> + Send + 'static) -> io::Result<T> {
        Self::start(future)?.wait()
    }

    pub fn wait(self) -> io::Result<T> {
        self.result.recv().unwrap_or_else(|_| Err(io::Error::other("the request ended without an answer")))
    }

    /// Gives the future some time to end, whatever its result, and cancels it otherwise.
    pub fn allow(self, time: Duration) {
        let _ = self.result.recv_timeout(time);
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

/// One for each process. The child of a fork has none of its parent's threads, so it leaves that runtime alone.
fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let (mut current, process) = (lock(&RUNTIME), std::process::id());
    if let Some((_, runtime)) = current.filter(|&(owner, _)| owner == process) {
        return Ok(runtime);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    let started =
        Builder::new_multi_thread().worker_threads(threads).thread_name("tapemill-network").enable_all().build();
    let runtime = started.map_err(|error| io::Error::other(format!("cannot start the network threads: {error}")))?;
    Ok(current.insert((process, Box::leak(Box::new(runtime)))).1)
}
