//! A file is written in one pass if the first records have the whole schema. The bytes must never show whether it was.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tapemill::sink::Output;
use tapemill::source::Reader;
use tapemill::{Format, Options, TableOptions, Verify};

use crate::generate;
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
        r#"{"new":1} {"new":0.5}"#,
        r#"{"e":1}"#,
        "null",
    ];
    for record in late {
        assert_same_in_a_file(&format!("{start}{record}"), Format::Parquet(TableOptions::default()));
        assert_same_in_a_file(&format!("{start}{record}"), Format::Arrow(TableOptions::default()));
    }
}

#[test]
fn a_late_time_gives_the_same_file_and_warnings() {
    let first = r#"{"d":"2024-05-06","l":"2024-05-06 07:08:09","o":"2024-05-06T07:08:09+02"}"#;
    let start = format!("{first}\n{}", lines(13_000, |_| format!("{{}}{:999}", "")));
    for late in [first, r#"{"d":"2024-05-06 00:00:00"}"#, r#"{"l":"2024-05-06 07:08:09Z"}"#, r#"{"o":""}"#] {
        assert_same_in_a_file(&format!("{start}{late}"), Format::Parquet(TableOptions::default()));
    }
}

#[test]
fn what_a_wrong_guess_has_written_is_taken_back() {
    let json = lines(700_000, |n| format!(r#"{{"n":{n},"s":"{n:x}"}}"#)) + r#"{"n":0.5}"#;
    let table = TableOptions { compression: tapemill::arrow::Compression::None, ..Default::default() };
    assert_same_in_a_file(&json, Format::Arrow(table));
}

/// The file, and how many windows were read for it, the two of the guess included.
fn write_and_count(json: &str, format: Format, options: Options) -> (Vec<u8>, usize) {
    let (folder, windows) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
    let (path, counter) = (folder.path().join("out"), windows.clone());
    let options =
        Options { progress: Some(Arc::new(move |_, _| _ = counter.fetch_add(1, Ordering::Relaxed))), ..options };
    tapemill::convert(&json.as_bytes(), Output::file(&path).unwrap(), &format, &options).unwrap();
    (std::fs::read(path).unwrap(), windows.load(Ordering::Relaxed))
}

fn tables() -> [Format; 2] {
    [Format::Parquet(TableOptions::default()), Format::Arrow(TableOptions::default())]
}

#[test]
fn a_window_of_several_batches_is_cut_anew_for_a_late_key() {
    let wide = (0..40).map(|n| format!(r#""k{n}":{n}"#)).collect::<Vec<_>>().join(",");
    let row = |n| match n % 1000 {
        0 => format!("{{{wide}}}"),
        _ => format!(r#"{{"l":[{{"b":{},"s":"{n}"}},null]}}"#, n % 3 == 0),
    };
    let json = lines(300_000, row) + r#"{"l":[{"late":1}]}"#;
    let format = Format::Arrow(TableOptions::default());
    let (file, windows) = write_and_count(&json, format.clone(), Options { threads: 1, ..each_value() });
    assert!(file == convert(&json, format, &each_value()).unwrap().0);
    assert_eq!(windows, 2 + json.len().div_ceil(4 << 20));
    assert!(arrow_ipc::reader::FileReader::try_new(Cursor::new(file), None).unwrap().num_batches() > windows - 2);
}

#[test]
fn late_keys_cost_no_second_reading() {
    let late = [
        (10_000, r#""n":"x","o":{"a":1,"b":[true]}"#),
        (20_000, r#""l":[{"x":[1],"y":{"z":"2024-05-06T07:08:09Z"}},null]"#),
        (20_001, r#""e":{"k":[[0.5],[]]},"none":[{"q":100000000000000000000}]"#),
        (66_000, r#""l":[{"x":[],"y":{"w":1}}],"top":{"s":"late"}"#),
        (75_999, r#""last":1,"o":{"c":null}"#),
    ];
    let usual = [
        r#""n":null,"o":{"a":1},"l":[{"x":[1,2]},null,{}]"#,
        r#""o":null,"l":[],"e":{},"none":[]"#,
        r#""none":[null]"#,
    ];
    let json = lines(76_000, |n| {
        let members = late.iter().find(|late| late.0 == n).map_or(usual[n * n % 7 % 3], |late| late.1);
        format!(r#"{{{members},"text":"{n:1000}"}}"#)
    });
    let in_two_passes = tables().map(|format| convert(&json, format, &each_value()).unwrap().0);
    for (format, wanted) in tables().into_iter().zip(&in_two_passes) {
        for (threads, verify) in [(1, Verify::Full), (4, Verify::Off)] {
            let (file, windows) = write_and_count(&json, format.clone(), Options { threads, verify, ..each_value() });
            assert!(file == *wanted);
            // Each other worker may take one more window before the sample ends.
            let least = 2 + json.len().div_ceil(4 << 20);
            assert!((least..least + threads).contains(&windows), "{windows}");
        }
    }
    let [in_two_passes, _] = in_two_passes;
    assert_eq!(crate::files::metadata(&in_two_passes).num_row_groups(), 2);
    assert_rows(&read_parquet(in_two_passes), &json);
}

#[test]
fn arbitrary_late_records_give_the_bytes_of_two_passes() {
    let (gap, mut read_once) = (" ".repeat(4 << 20), 0);
    for seed in 0..16 {
        let records = generate::records(seed, 12);
        let (first, rest) = records.split_at(records.len() / 4);
        let (second, third) = rest.split_at(rest.len() / 2);
        let wrap = |records: &[String]| lines(records.len(), |n| format!(r#"{{"v":{}}}"#, records[n]));
        let json =
            format!("{{\"v\":null}}\n{}{gap}{{}}\n{gap}{{}}\n{}{gap}{{}}\n{}", wrap(first), wrap(second), wrap(third));
        for format in tables() {
            let (file, windows) = write_and_count(&json, format.clone(), each_value());
            assert!(file == convert(&json, format, &each_value()).unwrap().0, "seed {seed}");
            read_once += usize::from(windows <= 2 + 4);
        }
    }
    assert!(read_once > 6, "only {read_once} were read once");
}
