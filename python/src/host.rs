//! The Python side of a call: its arguments, and all that a run needs done with the GIL.

use std::ffi::OsString;
use std::sync::Arc;

use pyo3::exceptions::PyRuntimeError;
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};
use tapemill::arrow::arrow_array::RecordBatch;
use tapemill::cli::embedded::{Call, Control, Source, Uncommitted, Value};
use tapemill::source::Input;

use crate::errors::raised;
use crate::mailbox::{File, Mail, Mailbox, Request};
use crate::task::{Event, SendBatch, Task};

pub struct Host {
    /// A `tapemill._caller.Caller`.
    caller: Py<PyAny>,
    mailbox: Arc<Mailbox>,
}

pub enum Next<T> {
    Batch(RecordBatch),
    Ended(T),
}

impl Host {
    pub fn new(caller: &Bound<'_, PyAny>) -> PyResult<(Self, Call)> {
        let mailbox = Arc::new(Mailbox::default());
        let source = |(place, source): (usize, Bound<'_, PyAny>)| {
            Ok(if source.is_instance_of::<PyString>() {
                Source::Place(source.extract()?)
            } else if source.is_instance_of::<PyBytes>() {
                Source::Given(Input::bytes("<bytes>", source.extract::<PyBackedBytes>()?))
            } else {
                let name: String = source.getattr("name")?.extract()?;
                Source::Given(Input::reader(name, File::new(mailbox.clone(), place)))
            })
        };
        let sources: Vec<_> = caller.getattr("sources")?.extract()?;
        let sources = sources.into_iter().enumerate().map(source).collect::<PyResult<_>>()?;
        let keywords: Vec<(String, _)> = caller.getattr("keywords")?.extract()?;
        let keywords = keywords.into_iter().map(|(name, given)| Ok((name, value(given)?))).collect::<PyResult<_>>()?;
        let shared = mailbox.clone();
        let on_wait = Arc::new(move |news: &str| shared.post(Request::Warn(news.to_owned())));
        Ok((Self { caller: caller.clone().unbind(), mailbox }, Call { sources, keywords, on_wait }))
    }

    pub fn start<T: Send + 'static>(
        &self,
        run: impl FnOnce(Control, &SendBatch<'_>) -> tapemill::Result<T> + Send + 'static,
    ) -> PyResult<Task<T>> {
        Ok(Task::start(self.mailbox.clone(), run)?)
    }

    /// Takes a run that sends no batches to its end.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        run: impl FnOnce(Control) -> tapemill::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let mut task = self.start(|control, _| run(control))?;
        let ended = loop {
            match self.next(py, &mut task) {
                Ok(Next::Batch(_)) => {}
                Ok(Next::Ended(result)) => break Ok(result),
                Err(error) => break Err(error),
            }
        };
        py.detach(|| drop(task));
        ended
    }

    /// Waits without the GIL, and meanwhile sees to signals, requests and progress.
    pub fn next<T: Send + 'static>(&self, py: Python<'_>, task: &mut Task<T>) -> PyResult<Next<T>> {
        if !task.is_in_this_process() {
            return Err(PyRuntimeError::new_err("this stream was begun before a fork; begin a new one from its table"));
        }
        let caller = self.caller.bind(py);
        loop {
            let mail = py.detach(|| task.wait(&self.mailbox));
            py.check_signals()?;
            if let Some(progress) = task.take_progress(matches!(mail, Mail::Awaited(Event::Ended(_)))) {
                caller.call_method1("advance", progress)?;
            }
            match mail {
                Mail::Nothing => {}
                Mail::Request(Request::Warn(news)) => drop(caller.call_method1("warn", (news,))?),
                Mail::Request(Request::Read(place, answer)) => {
                    drop(answer.send(caller.call_method1("read", (place,))?.extract()?))
                }
                Mail::Awaited(Event::Batch(batch)) => return Ok(Next::Batch(batch)),
                Mail::Awaited(Event::Ended(result)) => {
                    return result.map(Next::Ended).map_err(|error| raised(py, error));
                }
                Mail::Awaited(Event::Panicked) => return Err(PanicException::new_err("a thread of tapemill panicked")),
            }
        }
    }

    /// Hands over the report, and commits the outputs unless one of its warnings is raised as an error.
    pub fn finish(&self, py: Python<'_>, done: Uncommitted) -> PyResult<()> {
        let (report, fields) = (&done.report, PyDict::new(py));
        fields.set_item("records", report.records)?;
        fields.set_item("records_read", report.records_read)?;
        fields.set_item("rejected", report.rejected)?;
        fields.set_item("truncated", report.truncated)?;
        fields.set_item("bytes_in", report.bytes_in)?;
        fields.set_item("bytes_dropped", report.bytes_dropped)?;
        fields.set_item("bytes_out", report.bytes_out)?;
        fields.set_item("backend", report.backend.to_string())?;
        fields.set_item("verified_bytes", report.verified_bytes)?;
        fields.set_item("warnings", PyList::new(py, &report.warnings)?.to_tuple())?;
        fields.set_item("notes", PyList::new(py, &report.notes)?.to_tuple())?;
        self.caller.bind(py).call_method("finish", (), Some(&fields))?;
        py.detach(|| done.commit()).map(drop).map_err(|error| raised(py, error))
    }
}

fn value(given: Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(if given.is_instance_of::<PyString>() {
        Value::Text(given.extract::<OsString>()?)
    } else if let Ok(json) = given.cast::<PyBytes>() {
        Value::Json(json.as_bytes().to_vec())
    } else if let Ok(list) = given.cast::<PyList>() {
        Value::List(list.iter().map(value).collect::<PyResult<_>>()?)
    } else {
        Value::On
    })
}
