//! A folder whose parts are written by several processes, such as the tasks of a Spark job.

use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use twox_hash::XxHash3_128;

use super::folder::{Addition, Folder};
use super::manifest::{Manifest, Part, text};
use super::overwrite_error;
use super::store::{busy, not_as_reported};
use crate::error::{Error, Result};
use crate::source::{Cancel, Credentials, Input, Listing, MANIFEST, keep_new_inputs, without_secrets};
use crate::tape::{Tape, Value};

/// The steps around the tasks of a job. Each may run in another process.
///
/// A task converts into an [`Output::folder`](super::Output::folder) that has a [`task`](super::FolderOptions::task)
/// number, and calls [`Output::hand_over`](super::Output::hand_over). Its parts stay out of sight, and the folder as
/// it was, until [`finish`](Self::finish) gets the reports of all tasks.
#[derive(Debug, Clone)]
pub struct ClusterJob {
    place: PathBuf,
    credentials: Credentials,
}

impl ClusterJob {
    /// A job on a shared folder or an `s3://` prefix.
    pub fn new(place: impl AsRef<Path>, credentials: &Credentials) -> Self {
        Self { place: place.as_ref().to_owned(), credentials: credentials.clone() }
    }

    /// Checks that the folder is ours and holds none of `inputs`, and clears up after killed runs. Gives warnings.
    pub fn begin(&self, inputs: &[Input<'_>], append: bool) -> Result<Vec<String>> {
        let mut folder = self.attempt(|| Folder::open(&self.place, &self.credentials))?;
        if let Some(input) = inputs.iter().find(|input| (folder.is_old)(input)) {
            return Err(overwrite_error(&folder.name, input));
        }
        self.attempt(|| {
            folder.sweep()?;
            if append { Ok(folder.prepare_append()?.1) } else { folder.mark_if_new().map(|()| Vec::new()) }
        })
    }

    /// For an append: takes the inputs that the folder already holds out of `listing`. Gives a report of the others
    /// for [`finish`](Self::finish), and warnings.
    pub fn keep_new_inputs(&self, listing: &mut Listing<'_>) -> Result<(String, Vec<String>)> {
        let mut folder = self.attempt(|| Folder::open_shared(&self.place, &self.credentials))?;
        folder.snapshot = self.attempt(|| folder.store.read(MANIFEST))?;
        let (inputs, warnings) =
            keep_new_inputs(listing, &self.attempt(|| folder.manifest())?.inputs, 1, &Cancel::default())?;
        let (manifest, base) = (Manifest { inputs, ..Manifest::default() }, Some(TaskReport::base_of(&folder)));
        Ok((TaskReport { manifest, base, common_metadata: None }.to_json(), warnings))
    }

    /// Publishes the parts of all `reports`, which stand one after another. A part that a task has written to its
    /// final name is reported as `{"name", "records", "bytes"}`.
    pub fn finish(&self, reports: &[u8]) -> Result<()> {
        let reports = TaskReport::parse_all(reports)?;
        self.attempt(|| {
            let mut folder = Folder::open(&self.place, &self.credentials)?;
            let base = reports.iter().any(|report| report.base.is_some()).then(|| TaskReport::base_of(&folder));
            let is_current = reports.iter().all(|report| report.base == base);
            let new = take_over(&folder, reports)?;
            if !new.manifest.levels.is_empty() {
                folder.check_owns_partitions()?;
            }
            match base {
                None => folder.replace(new)?,
                Some(_) if is_current => folder.prepare_append().and_then(|(old, _)| folder.append(old, new))?,
                Some(_) => return Err(busy()),
            }
            folder.sweep()
        })
    }

    /// Removes the unpublished parts of a job that has failed. In a bucket, it finds only those of `reports`.
    pub fn abort(&self, reports: &[u8]) -> Result<()> {
        let reports = TaskReport::parse_all(reports)?;
        self.attempt(|| {
            let folder = Folder::open(&self.place, &self.credentials)?;
            for part in reports.iter().flat_map(|report| &report.manifest.parts) {
                drop(part.ticket.as_ref().map(|ticket| folder.store.take_over(part, ticket)));
            }
            folder.sweep()
        })
    }

    fn attempt<T>(&self, step: impl FnOnce() -> io::Result<T>) -> Result<T> {
        step().map_err(|error| Error::io(without_secrets(&self.place), error))
    }
}

fn take_over(folder: &Folder, reports: Vec<TaskReport>) -> io::Result<Addition> {
    let mut new = Addition::default();
    for report in reports {
        new.manifest.absorb(report.manifest).map_err(io::Error::other)?;
        new.common_metadata = new.common_metadata.or(report.common_metadata);
    }
    let parts = &mut new.manifest.parts;
    parts.sort_by(|a, b| a.name.cmp(&b.name));
    let is_in_place = parts.iter().all(|part| part.ticket.is_none());
    if parts.is_empty() && new.manifest.inputs.is_empty() || parts.windows(2).any(|pair| pair[0].name == pair[1].name) {
        return Err(io::Error::other("a job needs one report of each task"));
    }
    for part in parts {
        match part.ticket.take() {
            Some(ticket) => new.files.push(folder.store.take_over(part, &ticket)?),
            None if is_in_place && folder.size_of(&part.name) == Some(part.bytes) => {}
            None => return Err(not_as_reported()),
        }
    }
    Ok(new)
}

/// What one task adds to the folder. As JSON it is a manifest with further members.
pub(super) struct TaskReport {
    pub manifest: Manifest,
    /// For an append: a hash of the manifest that the task went by.
    pub base: Option<String>,
    pub common_metadata: Option<Vec<u8>>,
}

impl TaskReport {
    pub fn base_of(folder: &Folder) -> String {
        format!("{:032x}", XxHash3_128::oneshot(folder.snapshot.as_ref().map_or(&[], |read| &read.bytes)))
    }

    pub fn to_json(&self) -> String {
        let common_metadata = self.common_metadata.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes));
        self.manifest.to_json(&[("base", self.base.as_deref()), ("common_metadata", common_metadata.as_deref())])
    }

    fn parse_all(reports: &[u8]) -> Result<Vec<Self>> {
        let reports: Option<_> = Tape::parse(reports)?.values().map(Self::from_value).collect();
        reports.ok_or_else(|| {
            Error::Usage("expected the reports of tasks, or a name, records and bytes for each part".to_owned())
        })
    }

    fn from_value(report: Value<'_>) -> Option<Self> {
        let of_one_part = |part| Manifest { parts: vec![part], ..Manifest::default() };
        let manifest = Manifest::from_value(report).or_else(|| Part::from_value(report).map(of_one_part))?;
        let common_metadata = text(report, "common_metadata").map(|text| BASE64_STANDARD.decode(text));
        Some(Self { manifest, base: text(report, "base"), common_metadata: common_metadata.transpose().ok()? })
    }
}
