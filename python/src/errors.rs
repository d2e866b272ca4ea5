//! The library's errors as Python's exceptions.

use std::io;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tapemill::Error;

pub fn raised(py: Python<'_>, error: Error) -> PyErr {
    exception(py, &error).map_or_else(|failure| failure, PyErr::from_value)
}

fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let class = match error {
        Error::Io { name, source } => return os_error(py, name, source, error),
        Error::Syntax(_) => "ParseError",
        Error::Limit(_) | Error::TooLarge(_) => "LimitError",
        Error::Unfit(_) => "UnfitError",
        Error::BadFile { .. } => "DataError",
        Error::Usage(_) => "UsageError",
        _ => "Error",
    };
    let place = PyDict::new(py);
    if let Error::BadFile { name, .. } = error {
        place.set_item("file", name)?;
    } else if let Some(at) = error.data() {
        place.set_item("file", &at.input)?;
        place.set_item("line", at.line)?;
        place.set_item("column", at.column)?;
        place.set_item("offset", at.offset)?;
    }
    py.import("tapemill._results")?.getattr(class)?.call((error.to_string(),), Some(&place))
}

/// The subclass of `OSError` that `open` would raise.
fn os_error<'py>(py: Python<'py>, name: &str, source: &io::Error, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    match source.raw_os_error().filter(|_| cfg!(unix)) {
        Some(number) => {
            py.get_type::<PyOSError>().call1((number, py.import("os")?.call_method1("strerror", (number,))?, name))
        }
        None => PyErr::from(io::Error::from(source.kind())).get_type(py).call1((error.to_string(),)),
    }
}
