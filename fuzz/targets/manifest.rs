//! Whatever a folder's `_SUCCESS` holds, an append adds to the folder or leaves it as it was, and touches nothing beside
//! it. The input is that file.
#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tapemill::sink::{FolderOptions, Output};
use tapemill::source::{Credentials, Location};
use tapemill::{Format, Options};

libfuzzer_sys::fuzz_target!(|manifest: &[u8]| {
    let root = tempfile::tempdir().unwrap();
    let (folder, options) = (root.path().join("lake"), Options { threads: 1, ..Options::default() });
    fs::create_dir_all(folder.join("k=a")).unwrap();
    fs::write(folder.join("_SUCCESS"), manifest).unwrap();
    for part in ["lake/k=a/part-00000.ndjson", "part-00000.ndjson"] {
        fs::write(root.path().join(part), "{\"k\":\"a\"}\n").unwrap();
    }
    let count = || tapemill::validate(&Location::new(&folder), &options).map(|report| report.records);
    let (before, was_sound) = (files(root.path()), count().is_ok());

    let append = FolderOptions { append: true, partition_by: vec!["k".parse().unwrap()], ..FolderOptions::default() };
    let appended = Output::folder(&folder, "ndjson", &append, &Credentials::default())
        .and_then(|output| tapemill::convert(br#"{"k":"b"}"#, output, &Format::Ndjson { zstd: false }, &options));

    let after = files(root.path());
    match appended {
        Ok(report) if was_sound => assert_eq!(count().unwrap(), 1 + report.records),
        Ok(_) => {}
        Err(_) => assert!(after == before),
    }
    let is_kept = |path: &Path| was_sound || !path.starts_with(&folder);
    assert!(
        before
            .iter()
            .all(|(path, bytes)| path.ends_with("_SUCCESS") || !is_kept(path) || after.get(path) == Some(bytes))
    );
    assert!(after.keys().all(|path| path.starts_with(&folder) || before.contains_key(path)));
});

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let inside =
        |path: PathBuf| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() };
    fs::read_dir(folder).unwrap().flat_map(|entry| inside(entry.unwrap().path())).collect()
}
