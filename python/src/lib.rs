//! The native part of the Python package. `tapemill/_native.pyi` describes it, and the package is its only user.

mod errors;
mod host;
mod mailbox;
mod table;
mod task;

use pyo3::prelude::*;

/// Serves only this module. It takes huge pages, where `malloc` would fault in a frame 4 KiB at a time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::exceptions::PyKeyError;
    use pyo3::prelude::*;
    use pyo3::types::PyCapsule;
    use tapemill::arrow::Schema;
    use tapemill::cli::embedded::{self, ArrayTypes, Keep, Keyword};

    use crate::errors::raised;
    use crate::host::Host;
    #[pymodule_export]
    use crate::table::{Batch, Batches, Table};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| tapemill::cli::main(arguments))
    }

    #[pyfunction]
    fn keywords<'py>(py: Python<'py>, function: &str) -> PyResult<Bound<'py, PyAny>> {
        let all = embedded::keywords(function).ok_or_else(|| PyKeyError::new_err(function.to_owned()))?;
        let fields = |Keyword { name, kind, choices, is_repeated, placeholder, help }| {
            (name, kind, choices, is_repeated, placeholder, help)
        };
        Vec::from_iter(all.into_iter().map(fields)).into_pyobject(py)
    }

    #[pyfunction]
    fn convert(caller: &Bound<'_, PyAny>, output: OsString) -> PyResult<()> {
        let (py, (host, call)) = (caller.py(), Host::new(caller)?);
        host.finish(py, host.run(py, |control| call.convert(output, control))?)
    }

    #[pyfunction]
    fn validate(caller: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, (host, call)) = (caller.py(), Host::new(caller)?);
        host.finish(py, host.run(py, |control| call.validate(control))?)
    }

    #[pyfunction]
    fn schema(caller: &Bound<'_, PyAny>) -> PyResult<(String, String, Option<String>)> {
        let (py, (host, call)) = (caller.py(), Host::new(caller)?);
        let (schema, summary, done) = host.run(py, |control| call.schema(control))?;
        host.finish(py, done)?;
        Ok((schema.to_json(), schema.to_string(), summary))
    }

    #[pyfunction]
    fn read(caller: &Bound<'_, PyAny>, is_wanted_whole: Option<bool>, is_for_polars: bool) -> PyResult<Table> {
        let keep = is_wanted_whole.map_or(Keep::Few, |is_wanted| if is_wanted { Keep::All } else { Keep::Nothing });
        let types = if is_for_polars { ArrayTypes::Polars } else { ArrayTypes::Common };
        let (py, (host, call)) = (caller.py(), Host::new(caller)?);
        let table = host.run(py, move |control| call.read(keep, types, control))?;
        table.inference().map_or(Ok(()), |report| host.finish(py, report.into()))?;
        Ok(Table::new(host, table))
    }

    #[pyfunction]
    fn arrow_schema<'py>(py: Python<'py>, saved: &str) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = Schema::parse(saved.as_bytes()).map_err(|error| raised(py, error))?;
        crate::table::schema_capsule(py, &ArrayTypes::Common.schema(&schema.to_arrow()))
    }
}
