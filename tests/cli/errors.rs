//! Exit statuses and messages.

use crate::{Folder, logs};

#[test]
fn a_data_error_says_where_and_what() {
    let folder = Folder::with(&[("in.json", b"{}\n{\n  \"a\": 1,\n  \"b\": tru\n}\n")]);
    for command in ["convert", "validate"] {
        let words = ["byte 22", "\"b\": tru", "record starts at line 2"];
        let ran = folder.run(&format!("{command} in.json")).expect(1, &words);
        assert!(ran.err.starts_with("in.json:4:8: "), "{}", ran.err);
    }
}

#[test]
fn the_first_fault_of_many_is_placed_exactly_far_into_a_file_or_pipe() {
    let good = logs(5 << 20);
    let text = [&good[..], b"{\"a\" 1}\n", &good, b"?\n"].concat();
    let line = good.iter().filter(|&&byte| byte == b'\n').count() + 1;
    let (place, offset) = (format!(":{line}:6: "), format!("byte {}", good.len() + 5));
    let folder = Folder::with(&[("good", &good), ("bad", &text)]);
    folder.run("validate good bad -j 4").expect(1, &[&format!("bad{place}"), &offset]);
    folder.pipe("validate -j 4", &text).expect(1, &[&format!("<stdin>{place}"), &offset]);
}

#[test]
fn an_error_names_the_flag_that_gets_past_it() {
    let deep = "[".repeat(257) + &"]".repeat(257);
    let cases: [(&[u8], &str); 7] = [
        (b"{\"a\":NaN}", "--allow-nan"),
        (b"\"a\xFF\"", "--replace-invalid"),
        (br#""\ud800""#, "--replace-invalid"),
        (deep.as_bytes(), "--max-depth 257"),
        (b"[1]\n[{}]", "--records none"),
        (b"{}\n{}\n{", "--recover"),
        (b"[{},{", "--recover"),
    ];
    let folder = Folder::with(&[]);
    for (text, flag) in cases {
        folder.pipe("convert", text).expect(1, &[flag.split(' ').next().unwrap()]);
        folder.pipe(&format!("convert {flag}"), text).expect(0, &[]);
    }
    let large = format!("\"{}\"", "x".repeat(1023));
    folder.pipe("convert --max-record-size 1KiB", large.as_bytes()).expect(1, &["--max-record-size", "--records"]);
    folder.pipe("convert --max-record-size 1025", large.as_bytes()).expect(0, &[]);
}

#[test]
fn bad_usage_is_status_two_and_writes_nothing() {
    let folder = Folder::with(&[("in", b"{}"), ("hints", br#"{"a":"nonsense"}"#)]);
    let bad_flags = [
        "--nonsense",
        "--format xml",
        "--align 7",
        "--align 1.5x",
        "--align 99999999999999999999",
        "--align 17179869185GiB",
        "--align 4KiB --format ndjson",
        "-j 0",
        "--backend sse",
        "--records a..b",
        "--records a --cloudtrail",
        "--rejects bad",
        "--hints hints",
        "--envelope out",
    ];
    for flags in bad_flags {
        let ran = folder.run(&format!("convert in -o out {flags}"));
        assert!(ran.status == Some(2) && !ran.err.is_empty(), "{flags}: {ran:?}");
        assert_eq!(folder.names(), ["hints", "in"], "{flags}");
    }
    folder.run("").expect(2, &["Usage"]);
}

#[test]
fn a_missing_file_is_named_before_any_work() {
    let folder = Folder::with(&[("in", b"{}")]);
    assert!(folder.run("convert in absent.json").expect(1, &["absent.json"]).out.is_empty());
    folder.run("convert in -o in/out.ion").expect(1, &["in/out.ion"]);
    folder.run("convert *.json").expect(1, &["*.json"]);
}

#[test]
fn messages_hold_no_control_characters_from_the_input() {
    let ran = Folder::with(&[]).pipe("validate", b"{\"a\":\x1b[2J\x07}").expect(1, &["<stdin>:1:6"]);
    assert!(!ran.err.contains(['\x1b', '\x07']), "{:?}", ran.err);
}
