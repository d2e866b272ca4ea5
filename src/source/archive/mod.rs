//! Archives, which are read like folders, in stored order. A member's name is only text: it is never used as a path.

mod tar;
pub(super) mod zip;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(super) use self::tar::Tar;
use super::input::hidden_names;

/// Counts the members that are not read.
#[derive(Default)]
pub(super) struct PassedOver {
    hidden: AtomicU64,
    links: AtomicU64,
}

impl PassedOver {
    pub fn reset(&self) {
        self.hidden.store(0, Relaxed);
        self.links.store(0, Relaxed);
    }

    pub fn warnings(&self, hidden_in_folders: u64) -> Vec<String> {
        let links = Some(self.links.load(Relaxed)).filter(|&count| count > 0);
        let links = links.map(|count| format!("links and devices skipped in archives: {count}"));
        hidden_names(hidden_in_folders + self.hidden.load(Relaxed)).into_iter().chain(links).collect()
    }
}

/// Chooses and names the members of one archive.
pub(super) struct Names<'a> {
    archive: String,
    passed_over: &'a PassedOver,
    hidden: u64,
    has_member: bool,
}

impl<'a> Names<'a> {
    pub fn new(archive: &str, passed_over: &'a PassedOver) -> Self {
        Self { archive: archive.to_owned(), passed_over, hidden: 0, has_member: false }
    }

    /// The name of a member that is not a folder, if it is to be read.
    fn admit(&mut self, path: &[u8], is_file: bool) -> Option<String> {
        let path = String::from_utf8_lossy(path);
        if path.split('/').any(|name| name.starts_with(['.', '_']) && !matches!(name, "." | "..")) {
            self.hidden += 1;
            self.passed_over.hidden.fetch_add(1, Relaxed);
            return None;
        }
        if !is_file {
            self.passed_over.links.fetch_add(1, Relaxed);
            return None;
        }
        self.has_member = true;
        Some(format!("{}/{}", self.archive, path.trim_start_matches("./")))
    }

    /// Fails, at the end of the archive, if it had nothing to read.
    fn check_some_were_read(&self) -> io::Result<()> {
        if self.has_member {
            return Ok(());
        }
        let hidden = hidden_names(self.hidden).map(|warning| format!("; {warning}")).unwrap_or_default();
        Err(io::Error::new(io::ErrorKind::NotFound, format!("this archive has no file to read{hidden}")))
    }
}
