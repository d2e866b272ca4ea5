//! The flags that pick records and fields, which `convert`, `schema` and `cat` share.

use crate::transform::{Filter, Selection};
use crate::{Options, Result};

#[derive(clap::Args)]
pub struct PickArgs {
    /// Keep the records that pass 'PATH OP VALUE': one of =, !=, <, <=, >, >=, then a "string", a number, true, false,
    /// null, a date or an RFC 3339 time. Several tests must all pass
    #[arg(long = "where", value_name = "TEST", allow_hyphen_values = true, help_heading = "Picking")]
    filters: Vec<String>,
    /// Keep only these paths and all below them, such as id,user.name,items.?.price
    #[arg(long, value_name = "PATH,...", help_heading = "Picking")]
    select: Vec<String>,
    /// Stop reading after N records have been kept
    #[arg(long, value_name = "N", help_heading = "Picking")]
    pub limit: Option<u64>,
}

impl PickArgs {
    pub fn filters(&self) -> Result<Vec<Filter>> {
        self.filters.iter().map(|test| test.parse()).collect()
    }

    pub fn selection(&self) -> Result<Option<Selection>> {
        (!self.select.is_empty()).then(|| self.select.join(",").parse()).transpose()
    }

    /// `options` with these flags added.
    pub fn apply(&self, options: Options) -> Result<Options> {
        Ok(Options { filters: self.filters()?, select: self.selection()?, limit: self.limit, ..options })
    }
}
