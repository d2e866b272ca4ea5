//! What the tests of sources and of the cloud share.

use std::io::Write;
use std::path::PathBuf;

use tapemill::sink::Output;
use tapemill::source::ByteSource;
use tapemill::{Format, Options, Result};

/// Compact NDJSON, which converts to itself.
pub fn rows(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|n| format!("{{\"n\":{n},\"s\":\"é🎉{}\"}}\n", "x".repeat(n % 61))).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn ndjson(source: &dyn ByteSource) -> Result<String> {
    ndjson_with(source, &Options::default())
}

pub fn ndjson_with(source: &dyn ByteSource, options: &Options) -> Result<String> {
    let mut text = Vec::new();
    tapemill::convert(source, Output::writer(&mut text), &Format::Ndjson { zstd: false }, options)?;
    Ok(String::from_utf8(text).unwrap())
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, words: &str) -> String {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert!(error.to_string().contains(words), "expected {words:?} in: {error}");
    format!("{error} {error:?}")
}

/// A temporary folder, in which the binary can be run.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// The binary, without this process's environment and so without anyone's credentials.
    #[cfg(feature = "cli")]
    pub fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tapemill"));
        command.args(arguments).current_dir(self.0.path()).env_clear().stdin(std::process::Stdio::null());
        command
    }
}

/// Checks the exit status, and gives standard output on success and standard error otherwise.
#[cfg(feature = "cli")]
#[track_caller]
pub fn exits(status: i32, mut command: impl std::borrow::BorrowMut<std::process::Command>) -> String {
    let done = command.borrow_mut().output().unwrap();
    assert_eq!(done.status.code(), Some(status), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(if status == 0 { done.stdout } else { done.stderr }).unwrap()
}

/// Standard error of a run that succeeds.
#[cfg(feature = "cli")]
#[track_caller]
pub fn warnings_of(mut command: impl std::borrow::BorrowMut<std::process::Command>) -> String {
    let done = command.borrow_mut().output().unwrap();
    let said = String::from_utf8(done.stderr).unwrap();
    assert!(done.status.success(), "{said}");
    said
}

/// The content of every file below `folder`, by its path there.
#[allow(dead_code, reason = "the cloud's tests have no local folders")]
pub fn files_in(folder: &std::path::Path) -> std::collections::BTreeMap<String, Vec<u8>> {
    let of_entry = |entry: std::io::Result<std::fs::DirEntry>| {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().into_string().unwrap())).unwrap();
        if !path.is_dir() {
            return vec![(name, std::fs::read(path).unwrap())];
        }
        files_in(&path).into_iter().map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)).collect()
    };
    std::fs::read_dir(folder).unwrap().flat_map(of_entry).collect()
}
