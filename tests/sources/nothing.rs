//! Having nothing to read is an error, so that it cannot replace a good output.

use tapemill::source::{Concat, Location};

use crate::support::{Scratch, assert_fails, exits, gzip, ndjson};

#[test]
fn a_folder_with_no_file_to_read_is_an_error() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("empty/below")).unwrap();
    scratch.write("hidden/_a.json", "1");
    assert_fails(ndjson(&scratch.path("empty")), "empty: this folder has no file to read");
    assert_fails(ndjson(&Location::new(scratch.path("hidden"))), "`_`: 1");
    assert_fails(ndjson(&Concat::default().then(b"1").then(scratch.path("empty"))), "no file to read");
    assert_fails(ndjson(&Concat::default()), "no input");
    scratch.write("empty/below/a.json", "");
    assert_eq!(ndjson(&scratch.path("empty")).unwrap(), "");
}

#[test]
fn a_compressed_file_of_no_bytes_is_cut_short() {
    let scratch = Scratch::new();
    for name in ["a.json.gz", "a.GZ", "a.ndjson.zst"] {
        assert_fails(ndjson(&scratch.write(name, "")), "cut short");
    }
    scratch.write("d/a.json", "1");
    scratch.write("d/b.gz", "");
    assert_fails(ndjson(&scratch.path("d")), "cut short");
    assert_eq!(ndjson(&scratch.write("a.gz", gzip(""))).unwrap(), "");
}

#[test]
fn a_forgotten_input_leaves_the_old_output() {
    let scratch = Scratch::new();
    let out = scratch.write("out.ndjson", "old");
    for words in [&["convert", "-o", "out.ndjson"][..], &["validate"], &["cat"], &["inspect"]] {
        assert!(exits(2, scratch.command(words)).contains("nothing to read"));
    }
    #[cfg(unix)]
    {
        let mut closed = std::process::Command::new("sh");
        closed.args(["-c", r#""$0" convert -o "$1" <&-"#, env!("CARGO_BIN_EXE_tapemill")]).arg(&out);
        assert!(exits(2, closed).contains("nothing to read"));
    }
    assert_eq!(std::fs::read(&out).unwrap(), b"old");
    exits(0, scratch.command(&["convert", "-o", "out.ndjson"]).stdin(std::process::Stdio::piped()));
    assert_eq!(std::fs::read(&out).unwrap(), b"");
}

#[cfg(unix)]
#[test]
fn a_pipe_that_is_only_found_is_not_waited_for() {
    let scratch = Scratch::new();
    scratch.write("d/a.json", "1");
    exits(0, std::process::Command::new("mkfifo").arg(scratch.path("d/b.json")));
    for place in ["d", "d/*.json"] {
        assert_fails(ndjson(&Location::new(scratch.path(place))), "b.json: this is a pipe");
    }
}
