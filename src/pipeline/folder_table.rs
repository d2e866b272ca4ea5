//! Chooses the one schema that all new parts of a folder get.

use super::folder::{Plan, first_misfit, route, route_beside};
use super::job::Job;
use super::table::choose_rows;
use super::{Format, Options, convert};
use crate::error::{Error, Result, printable};
use crate::format::Partitioner;
use crate::format::arrow::{FolderSchema, Inference, Schema};
use crate::option_names::APPEND;
use crate::partition::Field;
use crate::sink::{Destination, Draft, Output};

/// Runs the first pass, unless there are no partitions and the schema is given.
pub(super) fn plan<'a>(
    job: &mut Job<'_>,
    partitioner: Option<&Partitioner<'_>>,
    fields: &'a [Field],
    draft: &mut Draft,
    format: &Format,
) -> Result<Plan<'a>> {
    let (old, given) = (old_schemas(draft)?, format.table().and_then(|table| table.schema.as_ref()));
    choose_rows(job, given.or(old.as_ref().map(|(columns, _)| columns)))?;
    let (new, first_pass) = match given {
        Some(given) => (given.clone(), partitioner.map(|partitioner| route(job, partitioner)).transpose()?),
        None => {
            let inference = Inference::of_all(job.options.times);
            let report = match partitioner {
                Some(partitioner) => route_beside(job, partitioner, &|| Box::new(inference.writer())),
                None => job.run(true, &|| Box::new(inference.writer())),
            }?;
            (inference.finish().schema, Some(report))
        }
    };
    let schema = FolderSchema::new(old, new, fields, format.table().is_some_and(|table| table.portable))?;
    let warnings = if given.is_none() { schema.warnings() } else { Vec::new() };
    let plan = Plan { format: pinned(format, &schema.columns), omitted: fields, first_pass, warnings };
    if let Some(cause) = schema.conflict {
        return Err(match first_misfit(job, &plan) {
            Some(Error::Unfit(mut place)) => {
                place.cause = cause;
                Error::Unfit(place)
            }
            _ => Error::BadFile { name: draft.name().to_owned(), cause: printable(&cause) },
        });
    }

    // An append without records adds no part, and so has no say in the schema.
    let has_parts = !draft.options.append || plan.first_pass.as_ref().is_none_or(|report| report.records > 0);
    if has_parts || draft.options.task.is_some() {
        draft.new.columns = Some(schema.columns.to_json());
        draft.new.evidence = schema.evidence.as_ref().map(Schema::to_json);
    }
    if matches!(format, Format::Parquet(_)) && (draft.new.columns.is_some() || draft.old.records() > 0) {
        let empty_table = Output::memory(draft.common_metadata.insert(Vec::new()));
        convert(b"", empty_table, &pinned(format, &schema.whole), &Options::default())?;
    }
    Ok(plan)
}

/// The columns of the parts that are appended to, and their evidence.
fn old_schemas(draft: &Draft) -> Result<Option<(Schema, Option<Schema>)>> {
    if draft.old.records() == 0 {
        return Ok(None);
    }
    let refused = |cause: String| Error::BadFile { name: draft.name().to_owned(), cause };
    let parse =
        |json: &String| Schema::parse(json.as_bytes()).map_err(|error| refused(format!("in its manifest: {error}")));
    let cause =
        format!("this folder's manifest has no schema to append to; convert its inputs again, without {APPEND}");
    let columns = draft.old.columns.as_ref().ok_or_else(|| refused(cause))?;
    Ok(Some((parse(columns)?, draft.old.evidence.as_ref().map(parse).transpose()?)))
}

fn pinned(format: &Format, schema: &Schema) -> Format {
    let mut format = format.clone();
    let mut inner = &mut format;
    while let Format::Gzip(wrapped) = inner {
        inner = wrapped;
    }
    if let Format::Parquet(table) | Format::Arrow(table) | Format::ArrowStream(table) = inner {
        table.schema = Some(schema.clone());
    }
    format
}
