//! `RecordStreamer`.

use std::io::{self, Read};
use std::ops::ControlFlow;

use tapemill::source::{ByteSource, Reader};
use tapemill::{Options, RecordStreamer, Records, Recover, Report};

use crate::generator::{Kind, Layout};

/// The first `most` records.
fn stream(options: Options, source: &dyn ByteSource, most: usize) -> tapemill::Result<(Vec<String>, Report)> {
    let mut records = Vec::new();
    let report = RecordStreamer { options }.stream(source, |ordinal, record| {
        assert_eq!(ordinal, records.len() as u64);
        records.push(record.to_string());
        if records.len() == most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    assert_eq!(report.records, records.len() as u64);
    Ok((records, report))
}

fn detecting() -> Options {
    Options { records: Records::Auto, envelope: true, ..Options::default() }
}

#[test]
fn by_default_each_line_is_a_record_whatever_arrays_it_holds() {
    let lines = [r#"{"id":1,"tags":["a","b"]}"#, r#"{"id":2,"tags":[]}"#];
    let text = lines.join("\n").into_bytes();
    let (records, report) = stream(RecordStreamer::default().options, &text, usize::MAX).unwrap();
    assert_eq!(records, lines);
    assert_eq!((report.envelope, report.warnings.len()), (None, 0));
}

#[test]
fn records_are_detected_in_the_first_document() {
    let cases = [
        (r#"[1,{"a":2}]"#, r#"1 {"a":2}"#, "null"),
        (r#"{"x":[0],"data":[1,2],"y":[0]}"#, "1 2", r#"{"x":[0],"y":[0]}"#),
        (r#"{"n":1,"rows":[1]} {"n":2,"data":[0],"rows":[2]}"#, "1 2", r#"{"n":1}"#),
        (r#"{"x":[0],"y":[0]}"#, r#"{"x":[0],"y":[0]}"#, "null"),
        (r#"{"data":{"rows":[0]}}"#, r#"{"data":{"rows":[0]}}"#, "null"),
        ("", "", "null"),
    ];
    for (text, wanted, envelope) in cases {
        let (records, report) = stream(detecting(), &Reader::new("page", text.as_bytes()), usize::MAX).unwrap();
        assert_eq!((records.join(" ").as_str(), report.envelope.as_deref()), (wanted, Some(envelope)), "{text}");
    }
}

#[test]
fn a_document_of_several_windows_gives_each_record_once() {
    let [lines, document] =
        [Layout::LINES, Layout::ENVELOPE].map(|layout| Kind::named("events").unwrap().generate(9 << 20, 1, layout));
    let options = Options { records: Records::Path("data.items".parse().unwrap()), ..detecting() };
    let (records, report) = stream(options, &Reader::new("export", &document[..]), usize::MAX).unwrap();
    assert!(records.iter().eq(str::from_utf8(&lines).unwrap().lines()));
    assert_eq!(report.envelope.unwrap(), r#"{"page":1,"data":{"source":"corpus"},"next":null}"#);
}

#[test]
fn the_caller_can_stop_an_endless_or_damaged_input() {
    let endless = Reader::new("endless", br#"{"data":[1,2,3,"#.chain(io::repeat(b' ')));
    assert_eq!(stream(detecting(), &endless, 2).unwrap().0, ["1", "2"]);
    assert_eq!(stream(detecting(), br#"{"data":[1,2,?"#, 2).unwrap().0, ["1", "2"]);
}

#[test]
fn truncation_is_an_error_unless_recovery_is_asked_for() {
    let text = br#"{"page":{"n":1},"data":[{"id":1},{"id":2},{"id"#;
    assert!(stream(detecting(), text, usize::MAX).is_err());
    let options = Options { recover: Some(Recover::default()), ..detecting() };
    let (records, report) = stream(options, text, usize::MAX).unwrap();
    assert_eq!((records.len(), report.truncated, report.envelope.as_deref()), (2, true, Some(r#"{"page":{"n":1}}"#)));
}
