//! `read`, which has the flags of a conversion to Arrow and no output.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::{ArrayTypes, Call, Control, Keep, Uncommitted};
use crate::cli::pick_args::PickArgs;
use crate::cli::read_args::ReadArgs;
use crate::cli::schema::TableArgs;
use crate::pipeline::table_plan::TablePlan;
use crate::source::Listing;
use crate::{Options, Report, Result};

pub(super) const ONLY_FOR_FILES: [&str; 2] = ["compression", "row-group-size"];

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    table: TableArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    pick: PickArgs,
}

/// Inputs whose columns are known, and whose rows can be streamed.
pub struct Table {
    call: Call,
    read: ReadArgs,
    options: Options,
    listing: Listing<'static>,
    /// The process that made the listing.
    process: u32,
    plan: TablePlan,
}

impl Call {
    /// Lists the inputs, and infers their schema unless it is given.
    pub fn read(mut self, keep: Keep, types: ArrayTypes, control: Control) -> Result<Table> {
        let Args { table, read, pick } = self.parse(Vec::new(), |args: &mut Args| &mut args.read)?;
        let options = Options { times: table.times(), ..pick.apply(read.options()?)? };
        read.check_outputs(None, table.schema.as_ref())?;
        let (table, listing) = (table.options()?, self.list(&read)?);
        let plan = TablePlan::new(&listing, &table, &control.of(options.clone()), keep, types)?;
        Ok(Table { call: self, read, options, listing, process: std::process::id(), plan })
    }
}

impl Table {
    /// The columns.
    pub fn schema(&self) -> SchemaRef {
        self.plan.schema.clone()
    }

    /// What inference read, unless the schema was given.
    pub fn inference(&self) -> Option<Report> {
        self.plan.inference.clone()
    }

    /// Gives `send` the first `limit` rows or all, until it says false. `columns` are places in the schema.
    pub fn stream(
        &self,
        columns: Option<&[usize]>,
        limit: Option<u64>,
        control: Control,
        send: &(dyn Fn(RecordBatch) -> bool + Sync),
    ) -> Result<Uncommitted> {
        // The connections of a forked process's parent are of no use to it.
        let is_stale = self.process != std::process::id() && self.listing.inputs.iter().any(|input| input.is_remote());
        let listing = if is_stale { &self.call.list(&self.read)? } else { &self.listing };
        let options = control.of(self.options.clone());
        if let Some(limit) = limit {
            // A look at the first rows would leave side files that tell of only those.
            let limit = Some(limit.min(options.limit.unwrap_or(u64::MAX)));
            let options = Options { limit, envelope: false, ..options };
            return self.plan.stream(listing, &options, columns, send).map(Uncommitted::from);
        }
        self.read.with_side_files(listing, options, |source, options| {
            Ok((self.plan.stream(source, options, columns, send)?, None))
        })
    }
}
