//! Finds the local files that a path or glob names.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Listing, file};
use crate::error::{Error, Result};

/// `*` stays within one name, and matches no leading dot, as in a shell.
pub(super) const MATCHING: glob::MatchOptions =
    glob::MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Whether a folder's listing passes over this name, as Hadoop and Spark do.
pub(super) fn is_hidden(name: &[u8]) -> bool {
    matches!(name.first(), Some(b'.' | b'_'))
}

pub(super) fn no_match() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "no file matches this pattern")
}

/// The file at `path`, or the files below it.
pub(super) fn list(path: &Path, map: bool) -> Result<Listing<'static>> {
    let mut walk = Walk { listing: Listing::default(), above: Vec::new(), map };
    walk.visit(path.to_owned())?;
    Ok(walk.listing)
}

/// The files that `pattern` matches, and those in the folders that it matches.
pub(super) fn list_glob(pattern: &str, map: bool) -> Result<Listing<'static>> {
    let paths = glob::glob_with(pattern, MATCHING).map_err(|error| Error::io(pattern, io::Error::other(error)))?;
    let mut paths = paths
        .map(|path| path.map_err(|error| Error::io(error.path().to_owned().display(), error.into())))
        .collect::<Result<Vec<_>>>()?;
    if paths.is_empty() {
        return Err(Error::io(pattern, no_match()));
    }
    paths.sort();
    let mut walk = Walk { listing: Listing::default(), above: Vec::new(), map };
    let mut last: Option<PathBuf> = None;
    for path in paths {
        // `**` matches both a folder and what it holds.
        if last.as_ref().is_none_or(|last| !path.starts_with(last)) {
            walk.visit(path.clone())?;
            last = Some(path);
        }
    }
    Ok(walk.listing)
}

struct Walk {
    listing: Listing<'static>,
    /// The real paths of the folders that are being listed.
    above: Vec<PathBuf>,
    map: bool,
}

impl Walk {
    fn visit(&mut self, path: PathBuf) -> Result<()> {
        let failed = |error| Error::io(path.display(), error);
        let metadata: Metadata = fs::metadata(&path).map_err(failed)?;
        if !metadata.is_dir() {
            self.listing.inputs.push(file::input(path.clone(), &metadata, self.map).map_err(failed)?);
            return Ok(());
        }
        let real = path.canonicalize().map_err(failed)?;
        if self.above.contains(&real) {
            return Err(failed(io::Error::other("this link leads back to a folder that holds it")));
        }
        let entries = fs::read_dir(&path).map_err(failed)?;
        let mut names: Vec<_> =
            entries.map(|entry| Ok(entry?.file_name())).collect::<Result<_, _>>().map_err(failed)?;
        names.sort();
        self.above.push(real);
        for name in names {
            if is_hidden(name.as_encoded_bytes()) {
                let (hidden, map) = (path.join(&name), self.map);
                self.listing.skip(&name, || file::input(hidden.clone(), &hidden.metadata()?, map)).map_err(failed)?;
            } else {
                self.visit(path.join(name))?;
            }
        }
        self.above.pop();
        Ok(())
    }
}
