//! Finds the local files that a path or glob names.

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::ahead::in_parallel;
use super::glob::{self, Glob, Step};
use super::{Listing, file};
use crate::error::{Error, Result};

/// The file at `path`, or the files below it.
pub(super) fn list(path: &Path, map: bool) -> Result<Listing<'static>> {
    walk(path, &Glob::new(&[]), map)?.of_folder().map_err(|error| Error::io(path.display(), error))
}

/// The files that `pattern` matches, and those in the folders that it matches.
pub(super) fn list_glob(pattern: &str, map: bool) -> Result<Listing<'static>> {
    let (folder, segments) = glob::parse(pattern).map_err(|error| Error::io(pattern, error))?;
    let listing = walk(Path::new(folder), &Glob::new(&segments), map)?;
    if listing.inputs.is_empty() { Err(Error::io(pattern, glob::no_match())) } else { Ok(listing) }
}

fn walk(path: &Path, glob: &Glob<'_>, map: bool) -> Result<Listing<'static>> {
    let mut walk = Walk { listing: Listing::default(), above: Vec::new(), map };
    walk.visit(path, None, glob)?;
    Ok(walk.listing)
}

struct Walk {
    listing: Listing<'static>,
    /// The real paths of the folders that are being listed.
    above: Vec<PathBuf>,
    map: bool,
}

impl Walk {
    /// `known` is the metadata of `path` itself, which a folder's entry gives without another walk down the path.
    fn visit(&mut self, path: &Path, known: Option<Metadata>, glob: &Glob<'_>) -> Result<()> {
        // The empty path is the folder of a glob such as `*.json`.
        let here = if path.as_os_str().is_empty() && glob.has_wildcards() { Path::new(".") } else { path };
        let failed = |error| Error::io(here.display(), error);
        let metadata =
            known.filter(|known| !known.is_symlink()).map_or_else(|| fs::metadata(here), Ok).map_err(failed)?;
        if !metadata.is_dir() {
            // Nobody may ever write to a pipe that was only found.
            if !metadata.is_file() && !self.above.is_empty() {
                let cause = "this is a pipe or device, which is read only if it is named as an input";
                return Err(failed(io::Error::new(io::ErrorKind::InvalidInput, cause)));
            }
            self.listing.inputs.push(file::input(path.to_owned(), &metadata, self.map).map_err(failed)?);
            return Ok(());
        }
        let real = here.canonicalize().map_err(failed)?;
        if self.above.contains(&real) {
            return Err(failed(io::Error::other("this link leads back to a folder that holds it")));
        }
        let named = |entry: io::Result<DirEntry>| entry.map(|entry| (entry.file_name(), entry));
        let mut entries: Vec<_> = fs::read_dir(here).and_then(|all| all.map(named).collect()).map_err(failed)?;
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        self.above.push(real);
        for (Found { path, step, known }, (name, _)) in examine(path, &entries, glob).zip(&entries) {
            let map = self.map;
            match step {
                Step::Unmatched => {}
                Step::Hidden => {
                    self.listing.skip(name, || file::input(path.clone(), &path.metadata()?, map)).map_err(failed)?;
                }
                Step::Into(rest) => self.visit(&path, known, &rest)?,
            }
        }
        self.above.pop();
        Ok(())
    }
}

struct Found<'a> {
    path: PathBuf,
    step: Step<'a>,
    known: Option<Metadata>,
}

/// Matches the entries of a folder and gets their metadata, which for a large folder is worth several threads.
fn examine<'a>(folder: &Path, entries: &[(OsString, DirEntry)], glob: &Glob<'a>) -> impl Iterator<Item = Found<'a>> {
    const SHARE: usize = 512;
    let find = |(name, entry): &(OsString, DirEntry)| {
        let path = folder.join(name);
        let step = glob.step(&name.to_string_lossy(), || path.is_dir());
        let known = if let Step::Into(_) = step { entry.metadata().ok() } else { None };
        Found { path, step, known }
    };
    let shares: Vec<_> = entries.chunks(SHARE).map(|share| (share, OnceLock::<Vec<_>>::new())).collect();
    let next = AtomicUsize::new(0);
    in_parallel((shares.len() / 2).min(4), || {
        while let Some((share, found)) = shares.get(next.fetch_add(1, Ordering::Relaxed)) {
            found.get_or_init(|| share.iter().map(find).collect());
        }
    });
    shares.into_iter().flat_map(|(_, found)| found.into_inner().unwrap_or_default())
}
