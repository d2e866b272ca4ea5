//! A folder of numbered part files, of which readers see one run's or none.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::Path;

use super::folder::{Folder, LocalFolder, Matcher, Pending};
use super::manifest::{self, MOST_PARTS, Part, is_part_name, part_name};
use super::unfinished::{Hold, TEMPORARY};
use super::{Sink, overwrite_error, s3_url};
use crate::error::{Error, Result};
use crate::output::Destination;
use crate::source::{Credentials, INCOMPLETE, Input, MANIFEST, SIGNATURE, without_secrets};

/// A folder whose parts are written by other processes, such as the tasks of a cluster job.
///
/// The job calls [`begin`](Self::begin), has each task write `part-NNNNN.EXTENSION` with
/// [`Output::new`](super::Output::new), and calls [`finish`](Self::finish).
pub struct PartFolder {
    name: String,
    folder: Box<dyn Folder>,
    /// The parts that were there when it was opened.
    old: Vec<String>,
    is_old: Matcher,
}

impl PartFolder {
    /// Opens or makes a local folder or an `s3://` prefix. One with another program's parts is refused.
    pub fn open(place: impl AsRef<Path>, credentials: &Credentials) -> Result<Self> {
        let name = without_secrets(&place);
        Self::try_open(name.clone(), place.as_ref(), credentials).map_err(|error| Error::io(name, error))
    }

    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    fn try_open(name: String, place: &Path, credentials: &Credentials) -> io::Result<Self> {
        let folder: Box<dyn Folder> = match s3_url(place)? {
            #[cfg(feature = "cloud")]
            Some(url) => Box::new(super::s3::Prefix::open(url, credentials)?),
            _ => Box::new(LocalFolder::open(place.to_owned())?),
        };
        let files: BTreeMap<_, _> = folder.files()?.into_iter().collect();
        let old: Vec<_> = files.keys().filter(|name| is_part_name(name)).cloned().collect();
        let signature = SIGNATURE.len() as u64;
        let is_ours = match files.get(MANIFEST) {
            _ if files.contains_key(INCOMPLETE) => true,
            Some(&size) => size > signature && folder.head(MANIFEST, signature)? == SIGNATURE.as_bytes(),
            None => old.is_empty(),
        };
        if !is_ours {
            let cause = format!("this folder has parts or a {MANIFEST} that are not from a run of tapemill");
            return Err(io::Error::new(ErrorKind::AlreadyExists, cause));
        }
        // What killed runs left behind.
        folder.remove(&files.into_keys().filter(|name| name.starts_with(TEMPORARY)).collect::<Vec<_>>())?;
        Ok(Self { name, is_old: folder.matcher(&old), folder, old })
    }

    /// Marks the folder as incomplete and removes the last run's parts, unless one of them is among `inputs`.
    pub fn begin(self, inputs: &[Input<'_>]) -> Result<()> {
        if let Some(input) = inputs.iter().find(|input| (self.is_old)(input)) {
            return Err(overwrite_error(&self.name, input));
        }
        self.clear().map_err(|error| Error::io(&self.name, error))
    }

    /// Writes the manifest, if the folder holds exactly these parts.
    pub fn finish(self, parts: &[Part]) -> Result<()> {
        let failed = |error| Error::io(&self.name, error);
        let mut found = self.folder.files().map_err(failed)?;
        found.retain(|(name, _)| is_part_name(name));
        found.sort();
        if !found.iter().map(|(name, bytes)| (name, *bytes)).eq(parts.iter().map(|part| (&part.name, part.bytes))) {
            let cause = "the parts here are not those that the tasks reported; do all machines share this folder?";
            return Err(failed(io::Error::other(cause)));
        }
        self.declare(parts).map_err(failed)
    }

    fn clear(&self) -> io::Result<()> {
        self.put(INCOMPLETE, "A job is writing this folder, or has failed.\n")?;
        self.folder.remove(&[MANIFEST.to_owned()])?;
        self.folder.remove(&self.old)
    }

    fn declare(&self, parts: &[Part]) -> io::Result<()> {
        self.put(MANIFEST, &manifest::write(parts))?;
        self.folder.remove(&[INCOMPLETE.to_owned()])
    }

    fn put(&self, name: &str, text: &str) -> io::Result<()> {
        let mut file = self.folder.create(name)?;
        file.write_all(text.as_bytes())?;
        file.publish()
    }
}

/// The parts of one run. All stay out of sight until the commit, so a failed run leaves the old ones.
pub(super) struct Parts {
    // These come first, so that they are dropped before their folder.
    open: Option<Box<dyn Pending>>,
    finished: Vec<(Part, Box<dyn Pending>)>,
    open_bytes: u64,
    folder: PartFolder,
    part_size: u64,
    extension: String,
}

impl Parts {
    pub fn new(folder: PartFolder, part_size: u64, extension: &str) -> Result<Self> {
        if part_size == 0 {
            return Err(Error::Usage("--part-size must be at least 1".to_owned()));
        }
        if extension.is_empty() || !is_part_name(&part_name(0, extension)) {
            return Err(Error::Usage("a part's extension may have only letters, digits and dots".to_owned()));
        }
        let extension = extension.to_owned();
        let mut parts = Self { open: None, finished: Vec::new(), open_bytes: 0, folder, part_size, extension };
        // A folder that cannot be written to fails now, and not after a pass over the input.
        match parts.current() {
            Ok(_) => Ok(parts),
            Err(error) => Err(Error::io(&parts.folder.name, error)),
        }
    }

    fn current(&mut self) -> io::Result<&mut Box<dyn Pending>> {
        match &mut self.open {
            Some(open) => Ok(open),
            None if self.finished.len() == MOST_PARTS => {
                Err(io::Error::other(format!("over {MOST_PARTS} parts; raise --part-size")))
            }
            none => Ok(none.insert(self.folder.folder.create(&part_name(self.finished.len(), &self.extension))?)),
        }
    }
}

impl Write for Parts {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        if slices.iter().all(|slice| slice.is_empty()) {
            return Ok(0);
        }
        self.current()?.write_vectored(slices).inspect(|len| self.open_bytes += *len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Destination for Parts {
    fn name(&self) -> &str {
        &self.folder.name
    }

    fn part_size(&self) -> Option<u64> {
        Some(self.part_size)
    }

    fn end_file(&mut self, records: u64) -> io::Result<()> {
        let Some(mut file) = self.open.take() else { return Ok(()) };
        file.seal()?;
        let name = part_name(self.finished.len(), &self.extension);
        self.finished.push((Part { name, records, bytes: std::mem::take(&mut self.open_bytes) }, file));
        Ok(())
    }
}

impl Sink for Parts {
    fn commit(mut self: Box<Self>) -> io::Result<()> {
        if self.open_bytes > 0 {
            return Err(io::Error::other("a folder of parts takes only what a conversion writes"));
        }
        let _hold = Hold::new();
        self.folder.clear()?;
        let parts = self.finished.drain(..).map(|(part, file)| file.publish().map(|()| part));
        self.folder.declare(&parts.collect::<io::Result<Vec<_>>>()?)
    }

    fn overwrites(&self, input: &Input<'_>) -> bool {
        (self.folder.is_old)(input)
    }
}
