//! The commands as functions that take keywords, for the Python package.
//!
//! Unlike the command, these map no input, print nothing and leave the process's settings alone.

mod keywords;
mod table;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use keywords::{Keyword, Value};
pub use table::Table;

use super::inputs::OnWait;
use super::read_args::ReadArgs;
pub use super::read_args::Uncommitted;
use super::{convert, schema, validate};
use crate::arrow::Schema;
pub use crate::arrow::views::ArrayTypes;
use crate::option_names::{SPELLING, Spelling};
pub use crate::pipeline::table_plan::Keep;
use crate::source::{Input, Listing, Location};
use crate::{Options, Result};

/// The keywords of `convert`, `read`, `schema` or `validate`.
pub fn keywords(function: &str) -> Option<Vec<Keyword>> {
    Some(match function {
        "convert" => keywords::list::<convert::Args>(&[]),
        "read" => keywords::list::<table::Args>(&table::ONLY_FOR_FILES),
        "schema" => keywords::list::<schema::Args>(&[]),
        "validate" => keywords::list::<validate::Args>(&[]),
        _ => return None,
    })
}

/// Something to read.
pub enum Source {
    /// A file, folder, glob or URL.
    Place(OsString),
    /// Bytes or a stream.
    Given(Input<'static>),
}

/// How a caller follows a run from another thread.
#[derive(Clone)]
pub struct Control {
    /// As in [`Options`].
    pub cancel: Arc<AtomicBool>,
    /// As in [`Options`].
    pub progress: Arc<dyn Fn(u64, Option<u64>) + Send + Sync>,
}

impl Control {
    fn of(self, options: Options) -> Options {
        Options { cancel: Some(self.cancel), progress: Some(self.progress), ..options }
    }
}

/// The arguments of a function.
pub struct Call {
    /// What to read, in order.
    pub sources: Vec<Source>,
    /// In the caller's order, which is that of added fields.
    pub keywords: Vec<(String, Value)>,
    /// Gets the news of a slow server. It must not block.
    pub on_wait: Arc<OnWait>,
}

impl Call {
    /// `tapemill convert`.
    pub fn convert(mut self, output: OsString, control: Control) -> Result<Uncommitted> {
        let output = OsString::from_iter(["--output=".into(), output]);
        let args = self.parse(vec![output], |args: &mut convert::Args| &mut args.read)?;
        let (options, job) = args.plan()?;
        args.read.with_side_files(&self.list(&args.read)?, control.of(options), job)
    }

    /// `tapemill validate`.
    pub fn validate(mut self, control: Control) -> Result<Uncommitted> {
        let args = self.parse(Vec::new(), |args: &mut validate::Args| &mut args.read)?;
        let options = control.of(args.options()?);
        args.read.with_side_files(&self.list(&args.read)?, options, |source, options| {
            Ok((crate::validate(source, options)?, None))
        })
    }

    /// `tapemill schema`. Gives a summary too, if one was asked for.
    pub fn schema(mut self, control: Control) -> Result<(Schema, Option<String>, Uncommitted)> {
        let args = self.parse(Vec::new(), |args: &mut schema::Args| &mut args.read)?;
        if let Some(schema) = args.without_data()? {
            return Ok((schema, None, Uncommitted::default()));
        }
        let (options, mut schema, mut summary) = (control.of(args.options()?), Schema::default(), None);
        let done = args.read.with_side_files(&self.list(&args.read)?, options, |source, options| {
            let report;
            (schema, summary, report) = args.look(source, options, false)?;
            Ok((report, None))
        })?;
        Ok((schema, summary, done))
    }

    fn parse<A: clap::Args>(&mut self, mut words: Vec<OsString>, read: fn(&mut A) -> &mut ReadArgs) -> Result<A> {
        SPELLING.get_or_init(|| Spelling::Keywords);
        // The parser needs to know only that there are inputs.
        words.extend(self.sources.first().map(|_| "-".into()));
        let mut args = keywords::parse(words, std::mem::take(&mut self.keywords))?;
        read(&mut args).inputs.access.on_wait = Some(self.on_wait.clone());
        Ok(args)
    }

    fn list(&self, read: &ReadArgs) -> Result<Listing<'static>> {
        read.check_outputs(None, None)?;
        let credentials = read.inputs.access.credentials();
        self.sources.iter().try_fold(Listing::default(), |all, source| {
            Ok(all.then(match source {
                Source::Place(place) => Location::new(place).with(&credentials).list(false)?,
                Source::Given(input) => input.clone().into(),
            }))
        })
    }
}
