//! What must be undone if an output is not committed: hidden files, new folders and open uploads.
//!
//! Destructors see to that after a failure. A signal runs none, so the process also keeps a list.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::sequencer::lock;

/// Temporary names start with a dot, so that a folder's readers pass over them.
pub(super) const TEMPORARY: &str = ".tapemill-";

struct List {
    undos: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
    added: u64,
    holds: usize,
}

static LIST: Mutex<List> = Mutex::new(List { undos: BTreeMap::new(), added: 0, holds: 0 });
static RELEASED: Condvar = Condvar::new();

/// Removes the hidden files and aborts the uploads of every output that is not committed, for a process that is about
/// to end on a signal. A commit that has begun to replace old files is finished first.
///
/// Call it from an ordinary thread, not from a signal handler. Any thread that uses such an output afterwards blocks.
pub fn abandon_outputs() {
    let mut list = RELEASED.wait_while(lock(&LIST), |list| list.holds > 0).unwrap_or_else(PoisonError::into_inner);
    std::mem::take(&mut list.undos).into_values().rev().for_each(|undo| undo());
    std::mem::forget(list);
}

/// Keeps [`abandon_outputs`] waiting through steps that must not be parted.
pub(super) struct Hold(());

impl Hold {
    pub fn new() -> Self {
        lock(&LIST).holds += 1;
        Self(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        lock(&LIST).holds -= 1;
        RELEASED.notify_all();
    }
}

/// Is undone when it is dropped or abandoned.
pub(super) struct Unfinished(u64);

impl Unfinished {
    pub fn new(undo: impl FnOnce() + Send + 'static) -> Self {
        let mut list = lock(&LIST);
        list.added += 1;
        let id = list.added;
        list.undos.insert(id, Box::new(undo));
        Self(id)
    }

    pub fn keep(&self) {
        lock(&LIST).undos.remove(&self.0);
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let _hold = Hold::new();
        let undo = lock(&LIST).undos.remove(&self.0);
        if let Some(undo) = undo {
            undo();
        }
    }
}

/// A file under a hidden name.
pub(super) struct Temporary {
    path: PathBuf,
    removal: Unfinished,
}

impl Temporary {
    /// Calls `create` with new names in `folder` until one is free.
    pub fn make<T>(folder: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let _hold = Hold::new();
        let (made, path) = tempfile::Builder::new().prefix(TEMPORARY).make_in(folder, create)?.keep()?;
        Ok((made, Self::at(path)))
    }

    /// Takes charge of a file that exists.
    pub fn at(path: PathBuf) -> Self {
        let removed = path.clone();
        Self { path, removal: Unfinished::new(move || drop(std::fs::remove_file(removed))) }
    }

    /// Leaves the file under its hidden name.
    pub fn keep(self) -> PathBuf {
        self.removal.keep();
        self.path
    }

    pub fn rename(self, target: &Path) -> io::Result<()> {
        let _hold = Hold::new();
        std::fs::rename(&self.path, target).inspect(|()| self.removal.keep())
    }
}
