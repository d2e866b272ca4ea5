//! What a folder of parts holds, and the two ways in which new parts enter it: in place of the old, or beside them.
//!
//! An append takes effect at one moment, when the manifest is swapped. In a bucket that is a conditional write, so of
//! two runs that read the same manifest only one can succeed. Whoever rolls another run back first changes the
//! manifest, so that the other, if it is still alive, cannot go on to list parts that are gone.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Mutex;

use super::manifest::{MOST_BYTES, Manifest};
use super::names::{COMMON_METADATA, folders_above, is_any_programs_part, is_appended, is_part};
use super::s3_url;
use super::store::{LocalFolder, Matcher, Pending, Snapshot, Store, busy};
use super::unfinished::{Hold, TEMPORARY};
use crate::error::printable;
use crate::option_names::{APPEND, PARTITION_BY};
use crate::sequencer::lock;
use crate::source::{Credentials, INCOMPLETE, MANIFEST, SIGNATURE, in_parallel, without_secrets};

/// What the marker says. It tells the next run which of the parts that no manifest lists are its own to remove.
const REPLACING: &str = "A job is writing this folder, or has failed.\n";
const REPLACING_PARTITIONS: &str = "A job is writing this folder's partitions, or has failed.\n";
const APPENDING: &str = "A job is appending to this folder, or was killed. The next append rolls it back.\n";

/// How many uploads are completed at a time.
const REQUESTS: usize = 16;

pub(super) struct Folder {
    pub name: String,
    pub store: Box<dyn Store>,
    /// The manifest as it was read.
    pub snapshot: Option<Snapshot>,
    found: Found,
    pub is_old: Matcher,
}

/// The files that were there when the folder was opened.
#[derive(Default)]
struct Found {
    marker: Option<Vec<u8>>,
    /// Our parts, with their sizes.
    parts: BTreeMap<String, u64>,
    /// Whether there are parts in partitions that no run on this folder wrote.
    has_foreign_partitions: bool,
    has_common_metadata: bool,
    hidden: Vec<String>,
}

/// What a run or a job's tasks have written.
#[derive(Default)]
pub(super) struct Addition {
    pub manifest: Manifest,
    pub files: Vec<Box<dyn Pending>>,
    pub common_metadata: Option<Vec<u8>>,
}

impl Folder {
    /// Opens the folder for one task of a job. This takes no lock and looks at no file.
    pub fn open_shared(place: &Path, credentials: &Credentials) -> io::Result<Self> {
        Self::connect(place, true, credentials)
    }

    /// Opens or makes the folder. One with another program's parts is refused.
    pub fn open(place: &Path, credentials: &Credentials) -> io::Result<Self> {
        let mut folder = Self::connect(place, false, credentials)?;
        folder.snapshot = folder.store.read(MANIFEST)?;
        let files: BTreeMap<_, _> = folder.store.files()?.into_iter().collect();
        let marker = folder.store.read(INCOMPLETE)?.map(|marker| marker.bytes);
        folder.check_unchanged()?;

        let manifest = folder.manifest().unwrap_or_default();
        let owns_partitions = !manifest.levels.is_empty()
            || [REPLACING_PARTITIONS, APPENDING].iter().any(|text| marker.as_deref() == Some(text.as_bytes()));
        // Such a folder was the output of a run of its own.
        let is_apart =
            |inner: &str| [MANIFEST, INCOMPLETE].iter().any(|own| files.contains_key(&format!("{inner}{own}")));
        let is_ours =
            |name: &str| folders_above(name).all(|inner| inner.is_empty() || owns_partitions && !is_apart(inner));
        let (parts, foreign): (BTreeMap<_, _>, BTreeMap<_, _>) = files
            .iter()
            .filter(|(name, _)| is_part(name))
            .map(|(name, &size)| (name.clone(), size))
            .partition(|(name, _)| is_ours(name));
        let is_signed = |manifest: &Snapshot| manifest.bytes.starts_with(SIGNATURE.as_bytes());
        let (in_partitions, at_top): (Vec<_>, Vec<_>) =
            files.keys().filter(|name| is_any_programs_part(name)).partition(|name| name.contains('/'));
        let has_foreign_partitions = !foreign.is_empty() || !owns_partitions && !in_partitions.is_empty();
        if marker.is_none() && !folder.snapshot.as_ref().map_or(at_top.is_empty(), is_signed) {
            let cause = format!("this folder has parts or a {MANIFEST} that are not from a run of tapemill");
            return Err(io::Error::new(ErrorKind::AlreadyExists, cause));
        }
        folder.is_old = folder.store.matcher(&Vec::from_iter(parts.keys().cloned()));
        folder.found = Found {
            marker,
            parts,
            has_foreign_partitions,
            has_common_metadata: manifest.columns.is_some(),
            hidden: files.into_keys().filter(|name| name.starts_with(TEMPORARY)).collect(),
        };
        Ok(folder)
    }

    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    fn connect(place: &Path, is_shared: bool, credentials: &Credentials) -> io::Result<Self> {
        let store: Box<dyn Store> = match s3_url(place)? {
            #[cfg(feature = "cloud")]
            Some(url) => Box::new(super::s3::Prefix::open(url, credentials)?),
            _ => Box::new(LocalFolder::open(place.to_owned(), is_shared)?),
        };
        let name = without_secrets(place);
        Ok(Self { name, store, snapshot: None, found: Found::default(), is_old: Box::new(|_| false) })
    }

    /// An empty one if the folder has none.
    pub fn manifest(&self) -> io::Result<Manifest> {
        self.snapshot.as_ref().map_or_else(|| Ok(Manifest::default()), |read| Manifest::parse(&read.bytes))
    }

    pub fn size_of(&self, part: &str) -> Option<u64> {
        self.found.parts.get(part).copied()
    }

    /// Fails if new partitions would mingle with those of other runs.
    pub fn check_owns_partitions(&self) -> io::Result<()> {
        if !self.found.has_foreign_partitions {
            return Ok(());
        }
        let cause = format!("this folder has partitions that were not written with {PARTITION_BY}");
        Err(io::Error::new(ErrorKind::AlreadyExists, cause))
    }

    /// Removes the hidden files of killed runs and tasks.
    pub fn sweep(&self) -> io::Result<()> {
        self.store.remove(&self.found.hidden)
    }

    /// Makes readers refuse a folder that holds no finished run.
    pub fn mark_if_new(&self) -> io::Result<()> {
        let is_new = self.snapshot.is_none() && self.found.marker.is_none();
        if is_new { self.store.put(INCOMPLETE, REPLACING.as_bytes()) } else { Ok(()) }
    }

    /// Undoes an append that was killed while it published, and gives the manifest to append to, with warnings.
    pub fn prepare_append(&mut self) -> io::Result<(Manifest, Vec<String>)> {
        let (mut manifest, mut warnings) = (self.manifest()?, Vec::new());
        if self.found.marker.as_deref() == Some(APPENDING.as_bytes()) {
            let listed: HashSet<_> = manifest.parts.iter().map(|part| &part.name).collect();
            let is_stray = |name: &String| !listed.contains(name) && is_appended(name);
            let strays: Vec<_> = self.found.parts.keys().filter(|name| is_stray(name)).cloned().collect();
            self.fence(&mut manifest)?;
            self.store.remove(&strays)?;
            self.store.remove(&[INCOMPLETE.to_owned()])?;
            self.found.marker = None;
            strays.iter().for_each(|name| _ = self.found.parts.remove(name));
            let count = strays.len();
            warnings.extend((count > 0).then(|| format!("parts of an unfinished append that were removed: {count}")));
        }
        if self.snapshot.is_none() && !self.found.parts.is_empty() {
            return Err(io::Error::other(format!(
                "a run was killed while it replaced this folder; repeat it, without {APPEND}"
            )));
        }
        // Old partitions are removed by hand, and that must not stop a nightly job.
        let listed = manifest.parts.len();
        manifest.parts.retain(|part| self.found.parts.contains_key(&part.name));
        let gone = listed - manifest.parts.len();
        warnings.extend((gone > 0).then(|| format!("parts that have been removed, and now leave {MANIFEST}: {gone}")));
        // Without parts, the folder is free to take another layout.
        if manifest.parts.is_empty() {
            (manifest.levels, manifest.columns, manifest.evidence) = Default::default();
        }
        match manifest.first_difference(&self.found.parts) {
            Some((name, cause)) => Err(io::Error::other(format!("{}: {cause}", printable(&name)))),
            None => Ok((manifest, warnings)),
        }
    }

    /// Puts the new parts in the place of the old. A listed part that has no file is in its place already.
    pub fn replace(&self, mut new: Addition) -> io::Result<()> {
        let is_in_place = |name: &String| {
            new.files.is_empty() && new.manifest.parts.binary_search_by(|part| part.name.cmp(name)).is_ok()
        };
        let mut old: Vec<_> = self.found.parts.keys().filter(|name| !is_in_place(name)).cloned().collect();
        old.extend(self.found.has_common_metadata.then(|| COMMON_METADATA.to_owned()));
        let has_partitions = !new.manifest.levels.is_empty() || old.iter().any(|name| name.contains('/'));
        let text = text_of(&new.manifest)?;

        let _hold = Hold::new();
        self.store.put(INCOMPLETE, if has_partitions { REPLACING_PARTITIONS } else { REPLACING }.as_bytes())?;
        self.store.remove(&[MANIFEST.to_owned()])?;
        self.store.remove(&old)?;
        self.publish(std::mem::take(&mut new.files))?;
        self.store.put(MANIFEST, &text)?;
        self.finish(&new)
    }

    /// Adds the new parts to those of `old`, all or none.
    pub fn append(&mut self, mut old: Manifest, mut new: Addition) -> io::Result<()> {
        let names: Vec<_> = new.manifest.parts.iter().map(|part| part.name.clone()).collect();
        let has_lost_parts = old.parts.len() < self.manifest()?.parts.len();
        self.check_unchanged()?;
        if names.is_empty() && new.manifest.inputs.is_empty() && !has_lost_parts {
            return self.put_common_metadata(&new);
        }
        old.absorb(std::mem::take(&mut new.manifest)).map_err(io::Error::other)?;
        old.appends += 1;
        let text = text_of(&old)?;

        let _hold = Hold::new();
        self.store.put(INCOMPLETE, APPENDING.as_bytes())?;
        if let Err(error) = self.publish(std::mem::take(&mut new.files)) {
            // What cannot be undone now is left to the next append.
            let _ = self.roll_back(&names);
            return Err(error);
        }
        if let Err(error) = self.store.swap(MANIFEST, self.snapshot.as_ref(), &text) {
            // A write whose answer was lost may have happened, or may still happen.
            let now = self.store.read(MANIFEST)?;
            if now == self.snapshot {
                let _ = self.manifest().and_then(|mut old| self.fence(&mut old)).and_then(|()| self.roll_back(&names));
                return Err(error);
            }
            self.snapshot = now;
            let is_new: HashSet<_> = names.iter().collect();
            if !self.manifest()?.parts.iter().any(|part| is_new.contains(&part.name)) {
                let _ = self.roll_back(&names);
                return Err(busy());
            }
        }
        self.finish(&new)
    }

    fn check_unchanged(&self) -> io::Result<()> {
        if self.store.read(MANIFEST)? == self.snapshot { Ok(()) } else { Err(busy()) }
    }

    /// Makes sure that no run which has read `manifest` can still commit. On a disk, the lock does that.
    fn fence(&mut self, manifest: &mut Manifest) -> io::Result<()> {
        if !self.store.is_remote() {
            return Ok(());
        }
        manifest.appends += 1;
        let text = text_of(manifest)?;
        self.store.swap(MANIFEST, self.snapshot.as_ref(), &text)?;
        self.snapshot = Some(self.store.read(MANIFEST)?.filter(|now| now.bytes == text).ok_or_else(busy)?);
        Ok(())
    }

    fn roll_back(&self, parts: &[String]) -> io::Result<()> {
        self.store.remove(parts)?;
        self.store.remove(&[INCOMPLETE.to_owned()])
    }

    fn publish(&self, files: Vec<Box<dyn Pending>>) -> io::Result<()> {
        let lanes = if self.store.is_remote() { REQUESTS.min(files.len()) } else { 1 };
        let (left, failure) = (Mutex::new(files.into_iter()), Mutex::new(None));
        let next = || lock(&left).next();
        in_parallel(lanes, || {
            while lock(&failure).is_none()
                && let Some(file) = next()
            {
                if let Err(error) = file.publish() {
                    lock(&failure).get_or_insert(error);
                }
            }
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }

    fn put_common_metadata(&self, new: &Addition) -> io::Result<()> {
        new.common_metadata.iter().try_for_each(|bytes| self.store.put(COMMON_METADATA, bytes))
    }

    fn finish(&self, new: &Addition) -> io::Result<()> {
        self.put_common_metadata(new)?;
        self.store.remove(&[INCOMPLETE.to_owned()])
    }
}

fn text_of(manifest: &Manifest) -> io::Result<Vec<u8>> {
    let text = manifest.to_json(&[]);
    if text.len() as u64 >= MOST_BYTES {
        return Err(io::Error::other(format!("{MANIFEST} cannot list so many parts and inputs; start another folder")));
    }
    Ok(text.into_bytes())
}
