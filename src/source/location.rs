//! A source named by text, as on a command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{ByteSource, Credentials, Listing, folder};
use crate::error::Result;

/// A file, pipe, folder or glob, or an `s3://`, `http://` or `https://` URL.
#[derive(Clone)]
pub struct Location {
    place: PathBuf,
    map: bool,
    credentials: Credentials,
}

impl Location {
    /// A name with `*`, `?` or `[` is a glob, unless something has exactly that name.
    pub fn new(place: impl Into<OsString>) -> Self {
        Self { place: place.into().into(), map: false, credentials: Credentials::default() }
    }

    /// Maps large local files into memory, which saves a copy.
    ///
    /// # Safety
    ///
    /// No file may be written to or truncated while it is read. On Unix, truncation raises `SIGBUS`.
    pub unsafe fn mapped(self) -> Self {
        Self { map: true, ..self }
    }
}

impl ByteSource for Location {
    fn validate(&self) -> Result<Listing<'_>> {
        match self.place.to_str() {
            Some(text) if folder::is_glob(text) && self.place.symlink_metadata().is_err() => {
                folder::list_glob(text, self.map)
            }
            _ => folder::list(&self.place, self.map),
        }
    }

    fn authorize(&self, credentials: &Credentials) -> Box<dyn ByteSource + '_> {
        Box::new(Self { credentials: credentials.clone(), ..self.clone() })
    }
}

impl ByteSource for Path {
    fn validate(&self) -> Result<Listing<'_>> {
        folder::list(self, false)
    }
}

impl ByteSource for PathBuf {
    fn validate(&self) -> Result<Listing<'_>> {
        self.as_path().validate()
    }
}
