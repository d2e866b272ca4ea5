//! The flags for unwrapping, Jolt and the flattener.

use super::settings::{self, Setting};
use crate::transform::{Flatten, Jolt, Unwrap};
use crate::{Options, Result};

#[derive(clap::Args)]
pub struct TransformArgs {
    /// Turn a database's type wrappers into plain values: {"$numberLong":"7"} or {"N":"7"} gives 7
    #[arg(long, value_name = "DATABASE")]
    unwrap: Option<Database>,
    /// Reshape each record by the chain of Jolt operations in SPEC, a JSON file
    #[arg(long, value_name = "SPEC")]
    jolt: Option<Setting>,
    /// The JSON object that `^path` reads in the spec's modify steps
    #[arg(long, value_name = "FILE", requires = "jolt")]
    jolt_context: Option<Setting>,
    /// Join nested keys, after Jolt and before hints: {"a":{"b":1}} gives {"a.b":1}
    #[arg(long)]
    flatten: bool,
    /// Flatten with TEXT between keys, in place of a dot
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    flatten_separator: Option<String>,
    /// Flatten, and also unfold lists by position: a.0.b
    #[arg(long)]
    flatten_lists: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Database {
    Mongo,
    Dynamodb,
}

impl TransformArgs {
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.jolt.iter().chain(&self.jolt_context)
    }

    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.unwrap = self.unwrap.map(|database| match database {
            Database::Mongo => Unwrap::Mongo,
            Database::Dynamodb => Unwrap::DynamoDb,
        });
        if let Some(spec) = &self.jolt {
            let jolt = settings::load(spec, Jolt::compile)?;
            options.jolt = Some(match &self.jolt_context {
                Some(context) => settings::load(context, |context| jolt.with_context(context))?,
                None => jolt,
            });
        }
        if self.flatten || self.flatten_lists || self.flatten_separator.is_some() {
            let separator = self.flatten_separator.clone().unwrap_or(Flatten::default().separator);
            options.flatten = Some(Flatten { separator, lists: self.flatten_lists });
        }
        Ok(())
    }
}
