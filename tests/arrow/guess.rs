//! A file is written in one pass if the first records have the whole schema. The bytes must never show whether it was.

use std::io::Cursor;

use tapemill::sink::Output;
use tapemill::source::Reader;
use tapemill::{Format, TableOptions};

use crate::support::*;

/// A writer cannot be taken back, so it always gets two passes.
fn assert_same_in_a_file(json: &str, format: Format) {
    let folder = tempfile::tempdir().unwrap();
    let (path, pipe) = (folder.path().join("out"), Reader::new("pipe", Cursor::new(json.to_owned())));
    let report = tapemill::convert(&pipe, Output::file(&path).unwrap(), &format, &each_value()).unwrap();
    let (wanted, wanted_report) = convert(json, format, &each_value()).unwrap();
    assert!(std::fs::read(path).unwrap() == wanted, "other bytes after {}", json.lines().last().unwrap());
    assert_eq!((report.bytes_out, report.warnings), (wanted_report.bytes_out, wanted_report.warnings));
}

#[test]
fn starting_over_in_memory_keeps_what_was_there_before() {
    let json = lines(13_000, |_| format!(r#"{{"i":2}}{:999}"#, "")) + r#"{"i":0.5}"#;
    let (format, mut bytes) = (Format::Arrow(TableOptions::default()), b"before".to_vec());
    tapemill::convert(&json.as_bytes(), Output::memory(&mut bytes), &format, &each_value()).unwrap();
    assert!(bytes.strip_prefix(b"before").unwrap() == convert(&json, format, &each_value()).unwrap().0);
}

#[test]
fn a_late_value_gives_the_same_file_whether_or_not_it_changes_a_type() {
    let first = r#"{"i":1,"f":0.5,"d":100000000000000000000,"t":"2024-05-06T07:08:09Z","n":null,"e":{},"l":[],"m":1}"#;
    let start = format!("{first}\n{{\"m\":[]}}\n{}", lines(13_000, |_| format!(r#"{{"i":2}}{:999}"#, "")));
    let late = [
        r#"{"i":7,"i":8,"f":3,"d":-1,"e":{},"l":[null],"m":{"any":"thing"}}"#,
        r#"{"i":1.0}"#,
        r#"{"i":9223372036854775808}"#,
        r#"{"f":9007199254740993}"#,
        r#"{"d":1.0}"#,
        r#"{"t":"2024-05-06T07:08:09.000000001Z"}"#,
        r#"{"n":1}"#,
        r#"{"e":{"k":null}}"#,
        r#"{"l":[1]}"#,
        r#"{"new":null}"#,
        "null",
    ];
    for record in late {
        assert_same_in_a_file(&format!("{start}{record}"), Format::Parquet(TableOptions::default()));
        assert_same_in_a_file(&format!("{start}{record}"), Format::Arrow(TableOptions::default()));
    }
}

#[test]
fn what_a_wrong_guess_has_written_is_taken_back() {
    let json = lines(700_000, |n| format!(r#"{{"n":{n},"s":"{n:x}"}}"#)) + r#"{"n":0.5}"#;
    let table = TableOptions { compression: tapemill::arrow::Compression::None, schema: None };
    assert_same_in_a_file(&json, Format::Arrow(table));
}
