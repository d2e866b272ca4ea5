//! `tapemill schema` and the flags for tables.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

/// The exit status, and standard output or else standard error.
fn run(folder: &Path, args: &str) -> (i32, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_tapemill")).args(args.split(' ')).current_dir(folder).output().unwrap();
    let text = if done.status.success() { done.stdout } else { done.stderr };
    (done.status.code().unwrap(), String::from_utf8(text).unwrap())
}

#[test]
fn schemas_are_saved_merged_and_pinned() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, texts) = (folder.path(), [("a", "{\"n\":1}\n"), ("b", "{\"n\":2.5,\"l\":[1]}\n")]);
    for (name, text) in texts {
        fs::write(folder.join(name), text).unwrap();
        fs::write(folder.join(format!("{name}.schema")), run(folder, &format!("schema {name} --json")).1).unwrap();
    }
    let merged = run(folder, "schema --merge a.schema b.schema --json");
    assert_eq!(merged, run(folder, "schema a b --json"));
    fs::write(folder.join("both"), merged.1).unwrap();
    assert_eq!(run(folder, "schema --merge both"), (0, "n: float64\nl: list\n  ?: int64\n".to_owned()));
    assert_eq!(run(folder, "convert a b --schema both -o out.parquet").0, 0);
    assert_rows(&read_parquet(fs::read(folder.join("out.parquet")).unwrap()), &texts.map(|(_, text)| text).concat());

    let (status, error) = run(folder, "convert b --schema a.schema -o bad.parquet");
    assert!(status == 1 && error.starts_with("b:1:6: ") && !folder.join("bad.parquet").exists(), "{error}");
    for args in ["schema --merge a", "schema --avro a", "schema a --include-top-level", "schema a --avro b"] {
        assert_eq!(run(folder, args).0, 2, "{args}");
    }
}
