//! Schema inference and table output, as passes of the pipeline.

use super::Report;
use super::job::Job;
use crate::error::{Error, Result};
use crate::output::Destination;

/// How a table is written.
#[derive(Debug, Clone, Default)]
pub struct TableOptions {}

pub(super) fn write_parquet(_: &mut Job<'_>, _: &TableOptions, _: &mut dyn Destination) -> Result<Report> {
    Err(Error::Usage("Parquet output is not built yet".into()))
}

pub(super) fn write_arrow(_: &mut Job<'_>, _: &TableOptions, _: &mut dyn Destination) -> Result<Report> {
    Err(Error::Usage("Arrow output is not built yet".into()))
}
