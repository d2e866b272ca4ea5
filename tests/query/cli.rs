//! `cat` and `inspect` through the binary.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{events, store};

/// Gives the exit status, standard output and standard error.
fn run(args: &[&str], stdin: &[u8]) -> (i32, String, String) {
    let mut input = tempfile::NamedTempFile::new().unwrap();
    input.write_all(stdin).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
    for arg in args {
        command.arg(if *arg == "FILE" { input.path().as_os_str() } else { arg.as_ref() });
    }
    let output = command.stdin(input.reopen().unwrap()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn cat_reads_files_and_standard_input() {
    let (lines, file) = (events(100), store(&events(100), 1024));
    assert_eq!(run(&["cat"], &file), (0, lines.clone(), String::new()));
    let (status, text, stats) = run(&["cat", "FILE", "-", "--where", "n>6", "--where", "n<8", "-j2", "--stats"], &file);
    assert_eq!((status, text), (0, format!("{}\n", lines.lines().nth(7).unwrap()).repeat(2)));
    let want = json!({"records": 2, "chunks_read": 2, "chunks_total": 2 * file.len().div_ceil(1024)});
    assert_eq!(serde_json::from_str::<Value>(&stats).unwrap(), want);
}

#[test]
fn bad_files_and_bad_usage_have_their_statuses() {
    let file = store(&events(100), 1024);
    assert_eq!(run(&["cat", "FILE", "--where", "n ~ 1"], &file).0, 2);
    assert_eq!(run(&["cat", "FILE"], &file[..2048]).0, 1);
    let (status, text, message) = run(&["inspect", "FILE", "--json"], &file[..2048]);
    assert!(status == 1 && text.is_empty() && message.contains("cut short"), "{message}");
}

#[test]
fn three_commands_pick() {
    let (json, flags) = (events(100), ["--where", "n > 6", "--select", "a.half", "--select=n,tpye", "--limit", "2"]);
    let want = "{\"n\":7,\"a\":{\"half\":7.5}}\n{\"n\":8,\"a\":{\"half\":8.5}}\n";
    let (file, convert) = (store(&json, 1024), ["convert", "--format", "ndjson"]);
    for (command, input) in [(&["cat"][..], &file[..]), (&convert, &file), (&convert, json.as_bytes())] {
        let (status, text, warnings) = run(&[command, &flags].concat(), input);
        assert_eq!((status, &*text), (0, want));
        assert!(warnings.starts_with("warning: --select `tpye` matched nothing"), "{warnings}");
    }
    #[cfg(feature = "arrow")]
    assert_eq!(run(&["schema", "--select", "n"], &file).1, "n: int64\n");
    assert_eq!(run(&["cat", "--select", "a b"], &file).0, 2);
}

#[test]
fn a_closed_pipe_ends_cat_quietly() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, store(&events(50_000), 4096)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tapemill"));
    let mut child = command.arg("cat").arg(file.path()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn inspect_shows_the_ranges() {
    let json = r#"{"n":3,"a.b":{"t":"2030-01-01T01:00:00.5+01:00"},"\u001b":1} {"n":-1} {"n":Infinity} {"n":0.5}"#;
    let file = store(json, 1024);
    let report: Value = serde_json::from_str(&run(&["inspect", "FILE", "--json"], &file).1).unwrap();
    assert_eq!((&report["records"], &report["bytes"]), (&json!(4), &json!(file.len())));
    let index = report["chunks"][0]["index"].as_array().unwrap();
    assert!(index.contains(&json!({"path": "n", "ints": [-1, 3], "floats": [0.5, "Infinity"], "unknown": false})));
    let time = "2030-01-01T00:00:00.500Z";
    assert!(index.contains(&json!({"path": "\"a.b\".t", "times": [time, time], "unknown": false})));

    let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let summary = words(run(&["inspect", "FILE"], &file).1);
    assert!(summary.contains("4 records in 1 chunk") && summary.contains("n 1 ints -1 3"), "{summary}");
    assert!(!summary.contains('\u{1b}'));
    assert!(words(run(&["inspect", "FILE", "--chunks"], &file).1).contains("n ints -1 3"));
}
