//! Tables and their batches, through Arrow's PyCapsule interface.

use std::sync::{Arc, Mutex};

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyCapsule;
use tapemill::arrow::arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use tapemill::arrow::arrow_array::ffi_stream::FFI_ArrowArrayStream;
use tapemill::arrow::arrow_array::{Array, RecordBatch, RecordBatchReader, StructArray};
use tapemill::arrow::arrow_schema::{ArrowError, Schema, SchemaRef};
use tapemill::cli::embedded::{self, Uncommitted};

use crate::errors::raised;
use crate::host::{Host, Next};
use crate::task::Task;

#[pyclass(frozen, module = "tapemill._native")]
pub struct Table {
    host: Arc<Host>,
    table: Arc<embedded::Table>,
}

impl Table {
    pub fn new(host: Host, table: embedded::Table) -> Self {
        Self { host: Arc::new(host), table: Arc::new(table) }
    }

    fn reading(&self, columns: Option<Vec<usize>>, limit: Option<u64>) -> Reading {
        Reading { host: self.host.clone(), table: self.table.clone(), state: State::Unbegun { columns, limit } }
    }
}

#[pymethods]
impl Table {
    fn columns(&self) -> Vec<String> {
        self.table.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &self.table.schema())
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        // A reader would show a fault in the schema only in its own words, or not at all.
        exported(py, &self.table.schema())?;
        PyCapsule::new_with_value(
            py,
            FFI_ArrowArrayStream::new(Box::new(self.reading(None, None))),
            c"arrow_array_stream",
        )
    }

    fn batches(&self, columns: Option<Vec<usize>>, limit: Option<u64>) -> Batches {
        Batches(Mutex::new(self.reading(columns, limit)))
    }
}

#[pyclass(frozen, module = "tapemill._native")]
pub struct Batches(Mutex<Reading>);

#[pymethods]
impl Batches {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Batch>> {
        let mut reading = self.0.lock_py_attached(py).map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(reading.advance(py)?.map(Batch))
    }
}

/// Some rows of a table, for `polars.DataFrame` or `pyarrow.record_batch`.
#[pyclass(frozen, module = "tapemill")]
pub struct Batch(RecordBatch);

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __repr__(&self) -> String {
        format!("<tapemill.Batch of {} rows and {} columns>", self.0.num_rows(), self.0.num_columns())
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a request go unmet.
        drop(requested_schema);
        let array = FFI_ArrowArray::new(&StructArray::from(self.0.clone()).into_data());
        Ok((schema_capsule(py, &self.0.schema())?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }
}

pub fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, exported(py, schema)?, c"arrow_schema")
}

fn exported(py: Python<'_>, schema: &Schema) -> PyResult<FFI_ArrowSchema> {
    FFI_ArrowSchema::try_from(schema).map_err(|error| {
        raised(py, tapemill::Error::Usage(format!("Arrow's C interface cannot carry these columns: {error}")))
    })
}

/// One pass over a table's rows.
struct Reading {
    host: Arc<Host>,
    table: Arc<embedded::Table>,
    state: State,
}

enum State {
    /// Readers also ask for streams that they never read.
    Unbegun {
        columns: Option<Vec<usize>>,
        limit: Option<u64>,
    },
    Running(Task<Uncommitted>),
    Ended,
    /// This is never taken for the end, or a reader that asks again would keep part of a table.
    Failed,
}

impl Reading {
    fn advance(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        let mut task = match std::mem::replace(&mut self.state, State::Failed) {
            State::Unbegun { columns, limit } => {
                let table = self.table.clone();
                self.host.start(move |control, send| table.stream(columns.as_deref(), limit, control, send))?
            }
            State::Running(task) => task,
            State::Ended => {
                self.state = State::Ended;
                return Ok(None);
            }
            State::Failed => return Err(PyRuntimeError::new_err("this stream has failed before")),
        };
        let (batch, state) = match self.host.next(py, &mut task)? {
            Next::Batch(batch) => (Some(batch), State::Running(task)),
            Next::Ended(done) => self.host.finish(py, done).map(|()| (None, State::Ended))?,
        };
        self.state = state;
        Ok(batch)
    }
}

/// Readers call this from any thread, with the GIL or without.
impl Iterator for Reading {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = Python::try_attach(|py| self.advance(py).map_err(|error| passed_on(py, &error)));
        let next = next.unwrap_or_else(|| Err("the interpreter is shutting down".to_owned()));
        next.map_err(|message| ArrowError::ExternalError(message.into())).transpose()
    }
}

impl RecordBatchReader for Reading {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }
}

/// Only a C string gets through the interface, and the reader raises an error of its own. So Ctrl-C is made to
/// happen again, lest `except Exception` swallow it.
fn passed_on(py: Python<'_>, error: &PyErr) -> String {
    let message = error.to_string().replace('\0', r"\0");
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        // SAFETY: the call may be made at any time, and only sets a flag.
        unsafe { pyo3::ffi::PyErr_SetInterrupt() };
    }
    message
}
