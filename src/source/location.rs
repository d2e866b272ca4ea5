//! A source named by text, as on a command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::{ByteSource, Credentials, Listing, folder, glob};
use crate::error::{Error, Result};

/// A file, pipe, folder or glob, or an `s3://`, `http://` or `https://` URL.
#[derive(Clone)]
pub struct Location {
    place: PathBuf,
    map: bool,
    credentials: Credentials,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    S3,
    Http,
}

impl Scheme {
    /// The scheme and the text of `place`, if it is a URL.
    pub fn of(place: &Path) -> io::Result<Option<(Self, &str)>> {
        let Some((url, (scheme, _))) = place.to_str().and_then(|url| Some((url, url.split_once("://")?))) else {
            return Ok(None);
        };
        match scheme.to_ascii_lowercase().as_str() {
            "s3" | "s3a" => Ok(Some((Self::S3, url))),
            "http" | "https" => Ok(Some((Self::Http, url))),
            _ if scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                Err(io::Error::new(io::ErrorKind::Unsupported, "only s3://, http:// and https:// URLs are known"))
            }
            _ => Ok(None),
        }
    }
}

/// A name for messages: of a URL, all but the user, password, query and fragment. An S3 key keeps its `?` and `#`.
pub(crate) fn without_secrets(place: impl AsRef<Path>) -> String {
    let (place, text) = (place.as_ref(), place.as_ref().to_string_lossy());
    let scheme_found = Scheme::of(place);
    let Some((scheme, mut rest)) = text.split_once("://").filter(|_| !matches!(scheme_found, Ok(None))) else {
        return text.into_owned();
    };
    let host_end = rest.find('/').unwrap_or(rest.len());
    // A password may hold a slash, and then what precedes that is no host and port.
    let is_host = rest[..host_end].split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    if let Some(at) = rest[..if is_host { host_end } else { rest.len() }].rfind('@') {
        rest = &rest[at + 1..];
    }
    if !matches!(scheme_found, Ok(Some((Scheme::S3, _)))) {
        rest = rest.split(['?', '#']).next().unwrap_or_default();
    }
    format!("{scheme}://{rest}")
}

#[cfg(not(feature = "cloud"))]
pub(crate) fn needs_cloud() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "URLs need the `cloud` feature, which this build lacks")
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

    pub(crate) fn with(&self, credentials: &Credentials) -> Self {
        Self { credentials: credentials.clone(), ..self.clone() }
    }

    /// With `exact`, the place is not expanded as a glob or a prefix.
    pub(crate) fn list(&self, exact: bool) -> Result<Listing<'static>> {
        let failed = |error| Error::io(without_secrets(&self.place), error);
        let is_glob = |text: &&str| !exact && text.contains(glob::WILDCARDS) && self.place.symlink_metadata().is_err();
        match (Scheme::of(&self.place).map_err(failed)?, self.place.to_str().filter(is_glob)) {
            #[cfg(feature = "cloud")]
            (Some((scheme, url)), _) => super::cloud::list(scheme, url, &self.credentials, exact).map_err(failed),
            #[cfg(not(feature = "cloud"))]
            (Some(_), _) => Err(failed(needs_cloud())),
            (None, Some(pattern)) => folder::list_glob(pattern, self.map),
            (None, None) => folder::list(&self.place, self.map),
        }
    }
}

impl ByteSource for Location {
    fn validate(&self) -> Result<Listing<'_>> {
        self.list(false)
    }

    fn authorize(&self, credentials: &Credentials) -> Box<dyn ByteSource + '_> {
        Box::new(self.with(credentials))
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = without_secrets(&self.place);
        f.debug_struct("Location").field("place", &place).field("credentials", &self.credentials).finish()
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
