//! The scalar backend never defers a record, so what it writes from whole tapes is what fragments must give.

use fastrand::Rng;

use super::DenseRecords;
use crate::index::Engine;
use crate::ion::IonOptions;
use crate::sink::Output;
use crate::tape::tests::awkward::{self, Json, assert_agree, seeded};
use crate::tape::{RecordParser, Successors, TapeBuffer};
use crate::{Backend, Format, Options, Recover, Rules, Verify};

fn formats() -> Vec<Format> {
    vec![
        Format::Ion(IonOptions { align: 4096, ..IonOptions::default() }),
        Format::Ion(IonOptions::default()),
        Format::Ndjson { zstd: false },
        #[cfg(feature = "arrow")]
        Format::Parquet(Default::default()),
        #[cfg(feature = "arrow")]
        Format::Arrow(Default::default()),
    ]
}

fn assert_same_output(text: &[u8], format: &Format, options: &Options) {
    assert_agree(format, text, |text| {
        [Backend::Scalar, Backend::Auto].map(|backend| {
            let (mut out, options) = (Vec::new(), Options { backend, verify: Verify::Off, ..options.clone() });
            let report = crate::convert(&text, Output::memory(&mut out), format, &options);
            let counts = report.map(|report| (report.records, report.rejected, report.bytes_out));
            (counts.map_err(|error| error.to_string()), crc32fast::hash(&out))
        })
    });
}

fn without_repeats(value: Json) -> Json {
    match value {
        Json::List(items) => Json::List(items.into_iter().map(without_repeats).collect()),
        Json::Object(members) => {
            let members = members.into_iter().enumerate();
            Json::Object(members.map(|(n, (key, value))| (format!("{key}{n}"), without_repeats(value))).collect())
        }
        scalar => scalar,
    }
}

fn dense_record(rng: &mut Rng) -> Json {
    let digits = |rng: &mut Rng| (0..rng.usize(..200)).map(|_| Json::Scalar(rng.u8(..10).to_string())).collect();
    let mixed = (0..30).map(|_| if rng.bool() { Json::List(digits(rng)) } else { Json::any(rng, 3) }).collect();
    let mut members = [("digits", digits(rng)), ("family", Json::family(rng, 20)), ("mixed", mixed)];
    rng.shuffle(&mut members);
    let record = Json::Object(members.map(|(key, items)| (key.to_owned(), Json::List(items))).into());
    if rng.u8(..4) == 0 { record } else { without_repeats(record) }
}

#[test]
fn a_dense_record_is_deferred_unless_a_repeated_key_matters() {
    let fragments = |text: String, dense_records| {
        let mut parser = RecordParser::new(&Engine::new(Backend::Auto).unwrap(), Rules::default()).unwrap();
        let (mut tape, mut count) = (TapeBuffer::default(), 0);
        parser.dense_records = dense_records;
        assert_eq!(parser.parse(text.as_bytes(), 0..text.len(), Successors::NONE, &mut tape).unwrap(), text.len());
        if tape.records[0].is_deferred() {
            let each = |_: &mut TapeBuffer| {
                count += 1;
                Ok(())
            };
            parser.read_deferred(text.as_bytes(), &tape.records[0], each).unwrap();
        }
        count
    };
    let record = |last_key: &str| format!(r#"{{"a":[{}1],"{last_key}":1}}"#, "1,".repeat(50_000));
    assert!(fragments(record("b"), DenseRecords::InFragmentsUnlessKeysRepeat) > 5);
    assert!(fragments(record("a"), DenseRecords::InFragments) > 5);
    assert_eq!(fragments(record(r"\u0061"), DenseRecords::InFragmentsUnlessKeysRepeat), 0);
    assert_eq!(fragments(record("b"), DenseRecords::Whole), 0);
}

#[test]
fn fragments_give_the_same_bytes_and_faults() {
    for mut rng in seeded(60) {
        let record = |rng: &mut Rng| match rng.u8(..8) {
            0 => Json::List(vec![Json::Scalar("1".to_owned()), dense_record(rng)]),
            1..4 => Json::object(rng, 1),
            _ => dense_record(rng),
        };
        let records: Vec<_> = (0..5).map(|_| record(&mut rng)).collect();
        let mut text = awkward::document_stream(&mut rng, &records).into_bytes();
        if rng.u8(..3) == 0 {
            awkward::damage(&mut rng, &mut text);
        }
        let options = Options { threads: 1, recover: rng.bool().then(Recover::default), ..Options::default() };
        formats().iter().for_each(|format| assert_same_output(&text, format, &options));
    }
}

#[test]
fn a_wrapper_gets_the_same_advice_in_fragments() {
    let ids = |count, value: &str| Vec::from_iter((0..count).map(|id| format!(r#""k{id}":{value}"#))).join(",");
    let ones = |count| "1,".repeat(count) + "1";
    for (text, advice) in [
        (format!(r#"{{"index":{{{}}},"data":[{}]}}"#, ids(3000, "1"), ones(50_000)), Some("(data)")),
        (format!(r#"{{"a":{{"b":[{}],"n":1}},"c":[{}]}}"#, ones(50_000), ones(20_000)), Some("(a.b)")),
        (format!(r#"{{"a":[{}],"text":"{}"}}"#, ones(50_000), "x".repeat(200_000)), None),
        (format!(r#"{{"a":[{0}],"b":[{0}],"c":[{0}]}}"#, ones(50_000)), None),
    ] {
        let [whole, in_fragments] = [Backend::Scalar, Backend::Auto].map(|backend| {
            crate::validate(&text.as_bytes(), &Options { backend, ..Options::default() }).unwrap().warnings
        });
        assert_eq!(whole, in_fragments);
        assert_eq!(whole.len(), usize::from(advice.is_some()), "{whole:?}");
        assert!(advice.is_none_or(|advice| whole[0].contains(advice)), "{whole:?}");
    }
}

#[test]
fn paths_may_start_afresh_inside_a_record() {
    let member = |id| format!(r#""k{id}":{{"n":{id},"at":["2024-05-06T07:08:09Z",{}]}}"#, id % 7);
    let members: Vec<_> = (0..15_000).map(member).collect();
    let text = format!(r#"{{"n":1}} {{"\u0061":[{{"ids":{{{}}},"n":2}}]}} {{"n":3}}"#, members.join(","));
    formats().iter().for_each(|format| assert_same_output(text.as_bytes(), format, &Options::default()));
}

#[test]
fn numbers_may_stop_repeating_late_in_a_record() {
    let numbers: Vec<_> = (0..150_000).map(|n| (n.max(70_000) - 70_000).to_string()).collect();
    let text = format!(r#"{{"a":[{}]}}"#, numbers.join(","));
    formats().iter().for_each(|format| assert_same_output(text.as_bytes(), format, &Options::default()));
}

#[cfg(feature = "arrow")]
#[test]
fn a_required_field_may_come_in_a_later_fragment() {
    let avro = br#"{"type":"record","name":"r","fields":[
        {"name":"a","type":{"type":"array","items":"long"}},{"name":"b","type":"long"}]}"#;
    let schema = Some(crate::arrow::Schema::from_avro(avro, false).unwrap());
    let format = Format::Parquet(crate::TableOptions { schema, ..Default::default() });
    for end in [r#"1],"b":1}"#, "1]}", r#""x"],"b":1}"#] {
        let text = format!(r#"{{"a":[],"b":0}} {{"a":[{}{end}"#, "1,".repeat(50_000));
        assert_same_output(text.as_bytes(), &format, &Options::default());
    }
}
