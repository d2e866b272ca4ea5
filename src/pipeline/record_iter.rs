//! The ordered map as an iterator, which a thread of its own feeds.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use super::job::STACK_SIZE;
use super::ordered_map::{HeldRecords, TakeResults, run};
use super::{Options, RecordStreamer, Report};
use crate::error::{Error, Result};
use crate::source::ByteSource;
use crate::tape::Value;

impl RecordStreamer {
    /// The records as `T`, deserialized on all cores. One that does not fit ends them, with an error that gives its
    /// input, line and path.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Event {
    ///     id: u64,
    /// }
    ///
    /// let mut events = tapemill::RecordStreamer::default().deserialize::<Event>(b"{\"id\": 1}\n{\"id\": null}\n");
    /// assert_eq!(events.next().unwrap()?.id, 1);
    /// let error = events.next().unwrap().err().unwrap();
    /// assert_eq!(error.data().map(|place| (place.line, place.path.as_deref())), Some((2, Some("/id"))));
    /// # Ok::<(), tapemill::Error>(())
    /// ```
    #[cfg(feature = "serde")]
    pub fn deserialize<T>(&self, source: impl ByteSource + 'static) -> RecordIter<T>
    where
        T: serde::de::DeserializeOwned + Send + 'static,
    {
        let keep = |_, record: T| Ok(record);
        RecordIter::start(self.options.clone(), move |options, sink, is_stopped| {
            run(&source, options, &|| super::ordered_map::Typed::new(&keep), sink, is_stopped)
        })
    }

    /// What `map` makes of each record and its ordinal, on all cores. [`Self::map`] says how it is called.
    ///
    /// ```
    /// let names = tapemill::RecordStreamer::default().iter_map(br#"[{"name": "a"}, {}]"#, |_, record| {
    ///     Ok::<_, tapemill::Error>(record["name"].as_str().map(str::to_uppercase))
    /// });
    /// assert_eq!(names.collect::<Result<Vec<_>, _>>()?, [Some("A".to_owned()), None]);
    /// # Ok::<(), tapemill::Error>(())
    /// ```
    pub fn iter_map<R: Send + 'static, E: From<Error> + Send + 'static>(
        &self,
        source: impl ByteSource + 'static,
        map: impl Fn(u64, Value<'_>) -> Result<R, E> + Send + Sync + 'static,
    ) -> RecordIter<R, E> {
        RecordIter::start(self.options.clone(), move |options, sink, is_stopped| {
            run(&source, options, &|| HeldRecords::new(&map), sink, is_stopped)
        })
    }
}

/// The results of a [`RecordStreamer`], in input order. An error is the last item.
///
/// Its threads work about a MiB of input ahead each, and end soon after it is dropped. A panic in one of them reaches the
/// caller of `next`.
pub struct RecordIter<T, E = Error> {
    window: std::vec::IntoIter<T>,
    windows: Receiver<Vec<T>>,
    /// Until the last item has been given.
    reading: Option<Result<JoinHandle<Result<Report, E>>>>,
    is_stopped: Arc<AtomicBool>,
    report: Option<Report>,
}

impl<T: Send + 'static, E: Send + 'static> RecordIter<T, E> {
    fn start(
        mut options: Options,
        read: impl FnOnce(&Options, &mut TakeResults<'_, T, E>, &AtomicBool) -> Result<Report, E> + Send + 'static,
    ) -> Self {
        let ((sender, windows), is_stopped) = (sync_channel(1), Arc::<AtomicBool>::default());
        let mut send = move |results: &mut Vec<T>| {
            let sent = sender.send(std::mem::replace(results, Vec::with_capacity(results.len())));
            Ok(if sent.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        let shared = is_stopped.clone();
        // Only a cancelled job stops waiting for a pipe.
        options.cancel.get_or_insert_with(|| is_stopped.clone());
        let reading =
            std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || read(&options, &mut send, &shared));
        let reading = Some(reading.map_err(|error| Error::io("the reading thread", error)));
        Self { window: Default::default(), windows, reading, is_stopped, report: None }
    }
}

impl<T, E> RecordIter<T, E> {
    /// Counts and warnings, once the iterator has ended without an error.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }
}

impl<T, E: From<Error>> Iterator for RecordIter<T, E> {
    type Item = Result<T, E>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(result) = self.window.next() {
                return Some(Ok(result));
            }
            let Ok(window) = self.windows.recv() else { break };
            self.window = window.into_iter();
        }
        let join = |reading: JoinHandle<_>| reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let ended = self.reading.take()?.map_err(E::from).and_then(join);
        ended.map(|report| self.report = Some(report)).err().map(Err)
    }
}

impl<T, E: From<Error>> std::iter::FusedIterator for RecordIter<T, E> {}

impl<T, E> Drop for RecordIter<T, E> {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

impl<T, E> std::fmt::Debug for RecordIter<T, E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RecordIter").field("report", &self.report).finish_non_exhaustive()
    }
}
