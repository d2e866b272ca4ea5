//! Folders, globs and files that change.

use tapemill::source::{ByteSource, Concat, Credentials, Location};

use crate::support::{Scratch, assert_fails, gzip, ndjson};

fn tree() -> Scratch {
    let scratch = Scratch::new();
    let names = ["d/a/z.json", "d/a.json", "d/b/c/x.json", "d/b/y.txt", "d/.crc", "d/_tmp/t.json", "d/b/_SUCCESS"];
    for (n, name) in names.iter().enumerate().rev() {
        scratch.write(name, n.to_string());
    }
    scratch
}

#[test]
fn a_folder_is_read_by_name_without_its_hidden_names() {
    let scratch = tree();
    scratch.write("d/c.gz", gzip("9"));
    assert_eq!(ndjson(&scratch.path("d")).unwrap(), "0\n1\n2\n3\n9\n");
    assert_eq!(scratch.path("d").validate().unwrap().skipped, 3);
}

#[test]
fn a_glob_gives_each_file_once() {
    let scratch = tree();
    let read = |pattern| ndjson(&Location::new(scratch.path(pattern)));
    assert_eq!(read("d/*.json").unwrap(), "1\n");
    assert_eq!(read("d/[ab]").unwrap(), "0\n2\n3\n");
    assert_eq!(read("d/b/**/*.json").unwrap(), "2\n");
    assert_eq!(read("d/**/*.json").unwrap(), "0\n1\n2\n");
    assert_eq!(read("d/**/*").unwrap(), "0\n1\n2\n3\n");
    assert_eq!(read("d/**").unwrap(), "0\n1\n2\n3\n");
    assert_eq!(read("d/_*/*").unwrap(), "5\n");
    assert_fails(read("d/*.csv"), "no file matches");
    scratch.write("d/[a].json", "7");
    assert_eq!(read("d/[a].json").unwrap(), "7\n");
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_and_links_are_followed_but_not_in_circles() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;
    let scratch = tree();
    std::fs::write(scratch.path("d/a").join(std::ffi::OsStr::from_bytes(b"\xFF.json")), "8").unwrap();
    symlink("../b/c", scratch.path("d/a/link")).unwrap();
    assert_eq!(ndjson(&scratch.path("d/a")).unwrap(), "2\n0\n8\n");
    assert_eq!(ndjson(&Location::new(scratch.path("d/a/*.json"))).unwrap(), "0\n8\n");
    symlink("..", scratch.path("d/a/up")).unwrap();
    assert_fails(ndjson(&scratch.path("d")), "leads back");
    assert_fails(ndjson(&Location::new(scratch.path("d/**/*.json"))), "leads back");
}

#[test]
fn a_missing_input_is_found_before_any_is_read() {
    let scratch = Scratch::new();
    assert_fails(ndjson(&Concat::default().then(b"not json").then(scratch.path("absent.json"))), "absent.json");
}

#[test]
fn a_file_that_changes_after_it_was_listed_is_an_error() {
    let scratch = Scratch::new();
    let lines = "{}\n".repeat(1 << 19);
    for (changed, cause) in [(&lines[..3000], "shrank"), (&lines.repeat(2), "changed")] {
        let path = scratch.write("in.json", &lines);
        // SAFETY: the file changes only while it is not being read.
        for source in [Location::new(&path), unsafe { Location::new(&path).mapped() }] {
            scratch.write("in.json", &lines);
            let listing = source.validate().unwrap();
            scratch.write("in.json", changed);
            assert_fails(ndjson(&listing), cause);
        }
    }
}

#[test]
fn debug_shows_no_secret() {
    let credentials = Credentials::keys("SECRET", "SECRET", Some("SECRET")).endpoint("http://u:SECRET@127.0.0.1");
    let urls = ["http://u:SECRET@h/a", "http://h/a?SECRET", "s3://id:SE/CRET@b/k", "ftp://SECRET@h#SECRET"];
    let shown = format!("{credentials:?} {:?}", urls.map(Location::new));
    assert!(!shown.contains("CRET") && shown.contains("s3://b/k"), "{shown}");
}
