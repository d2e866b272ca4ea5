//! One run's work on a folder. All of it stays out of sight until the commit, so a failed run changes nothing.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use super::cluster::TaskReport;
use super::folder::{Addition, Folder};
use super::manifest::{Manifest, Part};
use super::names::{MOST_PARTS, Series, is_part, part_extension};
use super::parts::Parts;
use super::store::Pending;
use super::{Destination, Sink};
use crate::error::{Error, Result, printable};
use crate::option_names::{APPEND, PART_SIZE, PARTITION_BY, TASK};
use crate::partition::{Level, PartitionBy};
use crate::sequencer::lock;
use crate::source::{Credentials, Input, MANIFEST, without_secrets};

/// How [`Output::folder`](super::Output::folder) lays out its parts. Start from the default.
#[derive(Debug, Clone)]
pub struct FolderOptions {
    /// The size at which the next part starts. The default is 256 MiB.
    pub part_size: u64,
    /// The levels of Hive folders, outermost first.
    pub partition_by: Vec<PartitionBy>,
    /// Add to the parts that are there, and skip the inputs that they came from.
    pub append: bool,
    /// This run is that task of a [`ClusterJob`](super::ClusterJob), and writes one part for each partition.
    pub task: Option<usize>,
}

impl Default for FolderOptions {
    fn default() -> Self {
        Self { part_size: 256 << 20, partition_by: Vec::new(), append: false, task: None }
    }
}

pub(crate) struct Draft {
    // This comes first, so that it is dropped before its folder.
    finished: Mutex<Vec<(Part, Box<dyn Pending>)>>,
    pub(super) folder: Folder,
    pub(super) series: Series,
    pub options: FolderOptions,
    /// What is appended to. It is empty for a run that replaces.
    pub old: Manifest,
    /// What the run adds, but for its parts.
    pub new: Manifest,
    pub common_metadata: Option<Vec<u8>>,
    pub warnings: Vec<String>,
}

impl Draft {
    pub(super) fn open(
        place: &Path,
        extension: &str,
        options: &FolderOptions,
        credentials: &Credentials,
    ) -> Result<Self> {
        let usage = |message: &str| Err(Error::Usage(message.to_owned()));
        if options.part_size == 0 {
            return usage(&format!("{PART_SIZE} must be at least 1"));
        }
        if extension.is_empty() || !is_part(&format!("part-00000.{extension}")) {
            return usage("a part's extension may have only letters, digits and dots");
        }
        if options.task >= Some(MOST_PARTS) {
            return usage(&format!("{TASK} must be below {MOST_PARTS}"));
        }
        let failed = |error| Error::io(without_secrets(place), error);
        let (folder, old, warnings) = open_folder(place, options, credentials).map_err(failed)?;
        let levels = check_alike(&old, extension, &options.partition_by)?;
        let series = Series {
            append: options.append.then_some(old.appends + 1),
            token: (options.append && folder.store.is_remote()).then(|| RandomState::new().hash_one(()) as u32),
            extension: extension.to_owned(),
        };
        // A folder that cannot be written to fails now, and not after a pass over the input.
        folder.store.create(&series.name(0)).map_err(failed)?;
        let (finished, new) = (Mutex::default(), Manifest { levels, ..Manifest::default() });
        Ok(Self { finished, folder, series, options: options.clone(), old, new, common_metadata: None, warnings })
    }

    /// The destination for the records of one partition, whose path is empty or ends with a slash.
    pub fn parts<'a>(&'a self, partition: &'a str) -> impl Destination + 'a {
        Parts::new(self, partition)
    }

    pub(super) fn add(&self, part: Part, file: Box<dyn Pending>) {
        lock(&self.finished).push((part, file));
    }

    /// The size of the parts so far.
    pub fn bytes(&self) -> u64 {
        lock(&self.finished).iter().map(|(part, _)| part.bytes).sum()
    }

    fn take_addition(&mut self) -> Addition {
        let mut finished = std::mem::take(&mut *lock(&self.finished));
        finished.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        let (parts, files) = finished.into_iter().unzip();
        let manifest = Manifest { parts, ..std::mem::take(&mut self.new) };
        Addition { manifest, files, common_metadata: self.common_metadata.take() }
    }

    /// Leaves the parts for the job to publish, and gives the task's report.
    pub(super) fn hand_over(&mut self) -> String {
        let Addition { mut manifest, files, mut common_metadata } = self.take_addition();
        manifest.parts.iter_mut().zip(files).for_each(|(part, file)| part.ticket = Some(file.hand_over()));
        // All tasks have one schema, and the job needs it once.
        if self.options.task != Some(0) {
            (manifest.columns, manifest.evidence, common_metadata) = (None, None, None);
        }
        let base = self.options.append.then(|| TaskReport::base_of(&self.folder));
        TaskReport { manifest, base, common_metadata }.to_json()
    }
}

fn open_folder(
    place: &Path,
    options: &FolderOptions,
    credentials: &Credentials,
) -> io::Result<(Folder, Manifest, Vec<String>)> {
    if options.task.is_some() {
        let mut folder = Folder::open_shared(place, credentials)?;
        if options.append {
            folder.snapshot = folder.store.read(MANIFEST)?;
        }
        return folder.manifest().map(|old| (folder, old, Vec::new()));
    }
    let mut folder = Folder::open(place, credentials)?;
    if !options.partition_by.is_empty() {
        folder.check_owns_partitions()?;
    }
    folder.sweep()?;
    let (old, warnings) = if options.append { folder.prepare_append()? } else { Default::default() };
    Ok((folder, old, warnings))
}

/// Gives the new parts' levels, if these parts can lie beside those of `old`.
fn check_alike(old: &Manifest, extension: &str, partition_by: &[PartitionBy]) -> Result<Vec<Level>> {
    let levels: Vec<_> = partition_by.iter().map(|by| Level { by: by.to_string(), kind: None }).collect();
    let Some(theirs) = old.parts.first().and_then(|part| part_extension(&part.name)) else { return Ok(levels) };
    let flags = |levels: &[Level]| match levels {
        [] => format!("no {PARTITION_BY}"),
        _ => Vec::from_iter(levels.iter().map(|level| PARTITION_BY.with(&level.by))).join(" "),
    };
    let (theirs, ours) = match (flags(&old.levels), flags(&levels)) {
        _ if theirs != extension => (format!(".{theirs} parts"), format!(".{extension} parts")),
        (theirs, ours) if theirs != ours => (theirs, ours),
        _ => return Ok(old.levels.clone()),
    };
    Err(Error::Usage(printable(&format!("the folder was written with {theirs}, so {APPEND} cannot go on with {ours}"))))
}

impl Write for Draft {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::Error::other("a folder of parts takes only what a conversion writes"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Destination for Draft {
    fn name(&self) -> &str {
        &self.folder.name
    }
}

impl Sink for Draft {
    fn commit(mut self: Box<Self>) -> io::Result<()> {
        if self.options.task.is_some() {
            return Err(io::Error::other("a task's parts are handed over, and its job commits them"));
        }
        let (new, old) = (self.take_addition(), std::mem::take(&mut self.old));
        if self.options.append { self.folder.append(old, new) } else { self.folder.replace(new) }
    }

    fn overwrites(&self, input: &Input<'_>) -> bool {
        (self.folder.is_old)(input)
    }

    fn as_draft(&mut self) -> Option<&mut Draft> {
        Some(self)
    }
}
