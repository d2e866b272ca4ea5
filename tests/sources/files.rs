//! The binary's handling of output files, and of inputs that change under it.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::{Scratch, exits, rows};

#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    let scratch = Scratch::new();
    scratch.write("in.json", "1");
    let real = scratch.write("elsewhere/real", "old");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    for (link, target) in [("a.ndjson", "elsewhere/real"), ("b.ndjson", "elsewhere/new")] {
        symlink(target, scratch.path(link)).unwrap();
        exits(0, scratch.command(&["convert", "in.json", "-o", link]));
        assert!(scratch.path(link).is_symlink());
        assert_eq!(fs::read(scratch.path(target)).unwrap(), b"1\n");
    }
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(scratch.path("elsewhere")).unwrap().count(), 2);
}

#[test]
fn a_failed_or_killed_run_leaves_the_old_file() {
    let scratch = Scratch::new();
    let out = scratch.write("out/a.ndjson", "old");
    scratch.write("bad.json", rows(0..200_000) + "}");
    exits(1, scratch.command(&["convert", "bad.json", "-o", "out/a.ndjson"]));
    let mut child = scratch.command(&["convert", "-o", "out/a.ndjson"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(rows(0..300_000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read(out).unwrap(), b"old");
    if cfg!(target_os = "linux") {
        assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
    }
}

#[test]
fn dev_stdout_is_written_through_to_a_redirected_file() {
    let scratch = Scratch::new();
    scratch.write("in.json", "2");
    let log = scratch.write("log", "1\n");
    let appending = File::options().append(true).open(&log).unwrap();
    exits(0, scratch.command(&["convert", "in.json", "--format=ndjson", "-o", "/dev/stdout"]).stdout(appending));
    assert_eq!(fs::read(log).unwrap(), b"1\n2\n");
}

#[test]
fn no_output_may_be_an_input_or_another_output() {
    let scratch = Scratch::new();
    let input = scratch.write("d/in.ndjson", "{ }");
    symlink(&input, scratch.path("soft")).unwrap();
    fs::hard_link(&input, scratch.path("hard")).unwrap();
    let convert = |arguments: &str| scratch.command(&format!("convert {arguments}").split(' ').collect::<Vec<_>>());
    for arguments in ["d -o soft", "d/*.ndjson -o hard", "soft -o d/../d/in.ndjson", "d -o x --recover --rejects hard"]
    {
        assert!(exits(2, convert(arguments)).contains("would overwrite"), "{arguments}");
    }
    exits(2, convert("-o soft").stdin(File::open(&input).unwrap()));
    exits(2, convert("d").stdout(File::options().append(true).open(&input).unwrap()));
    assert!(exits(2, convert("d -o x --recover --rejects d/../x")).contains("different files"));
    assert_eq!(fs::read(input).unwrap(), b"{ }");
}

#[test]
fn a_mapped_file_that_shrinks_is_an_error() {
    let scratch = Scratch::new();
    let text = rows(0..10_000).repeat(80);
    for left in [0, text.len() as u64 - 10] {
        let input = scratch.write("in.json", &text);
        let mut command = scratch.command(&["convert", "in.json", "--format=ndjson", "-j2", "--recover"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The full pipe holds the run in its first windows.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        File::options().write(true).open(input).unwrap().set_len(left).unwrap();
        let done = child.wait_with_output().unwrap();
        let said = String::from_utf8(done.stderr).unwrap();
        assert!(done.status.code() == Some(1) && said.contains("in.json: the file shrank"), "{}: {said}", done.status);
    }
}

#[test]
fn a_stalled_pipe_does_not_hold_up_an_error() {
    let scratch = Scratch::new();
    let mut child = scratch.command(&["validate", "-j2"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut open_until_the_end = child.stdin.take().unwrap();
    // The fault is late in the first window, so the other worker is by then waiting for the rest of the second.
    let text = format!("{}}}\n{}", "{}\n".repeat(1_390_000), "{}\n".repeat(20_000));
    open_until_the_end.write_all(text.as_bytes()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
