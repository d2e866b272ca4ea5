//! Our own Ion as input to a conversion.

use std::sync::{Arc, Mutex};

use tapemill::hints::Hints;
use tapemill::ion::IonOptions;
use tapemill::sink::Output;
use tapemill::source::{ByteSource, Concat, Reader};
use tapemill::{Error, Format, Options, Records, Recover, Rules, Verify};

use crate::{events, picking, store, try_convert, try_store};

fn bytes(source: &dyn ByteSource, format: &Format) -> Vec<u8> {
    let (mut bytes, options) = (Vec::new(), Options { verify: Verify::Full, ..Options::default() });
    tapemill::convert(source, Output::memory(&mut bytes), format, &options).unwrap();
    bytes
}

#[test]
fn ion_converts_to_what_its_json_does() {
    let json = events(500) + r#"{"n":-1,"a":{"tags":["\t\"é"],"exact":1.00000000000000000001,"big":1e22}}"#;
    let plain = store(&json, 1024);
    let zstd = try_store(&json, IonOptions { zstd: true, ..IonOptions::default() }, "{}").unwrap();
    let gzip = bytes(&json.as_bytes(), &Format::Gzip(Box::default()));
    let formats = [
        Format::default(),
        #[cfg(feature = "arrow")]
        Format::Parquet(Default::default()),
    ];
    for format in &formats {
        let want = bytes(&json.as_bytes(), format);
        for file in [&plain, &zstd, &gzip] {
            assert!(bytes(file, format) == want && bytes(&Reader::new("pipe", &file[..]), format) == want);
        }
    }
}

#[test]
fn ion_and_json_inputs_mix() {
    let inputs = [b"1".to_vec(), store("2 3", 1024), store("", 1024), b"4".to_vec(), b"5".to_vec(), store("6", 1024)];
    let source: Concat<'_> = inputs.into_iter().collect();
    assert_eq!(try_convert(&source, &Options::default()).unwrap().0, "1\n2\n3\n4\n5\n6\n");
}

#[test]
fn the_index_is_used_unless_a_transform_comes_first() {
    let file = store(&events(500), 1024);
    let (text, report) = try_convert(&file, &picking(&["n = 300"], "n")).unwrap();
    assert_eq!((&*text, report.chunks_read), ("{\"n\":300}\n", 1));
    let hints = Some(Hints::parse(br#"{"n": "unix_seconds"}"#).unwrap());
    let (text, report) = try_convert(&file, &Options { hints, ..picking(&["n = 1970-01-01T00:05:00Z"], "n") }).unwrap();
    assert_eq!((&*text, report.chunks_read), ("{\"n\":\"1970-01-01T00:05:00Z\"}\n", report.chunks_total));
}

#[test]
fn damage_and_limits_are_refused() {
    let mut file = store(&events(500), 1024);
    let refusal = |file: &Vec<u8>, options| tapemill::validate(file, &options).unwrap_err();
    for rules in [Rules { max_depth: 2, ..Rules::default() }, Rules { max_record_size: 20, ..Rules::default() }] {
        assert!(matches!(refusal(&file, Options { rules, ..Options::default() }), Error::Limit(at) if at.line == 1));
    }
    let records = Records::Path("a.tags".parse().unwrap());
    assert!(matches!(refusal(&file, Options { records, ..Options::default() }), Error::Usage(_)));
    file[3000] ^= 1;
    assert!(refusal(&file, Options::default()).to_string().contains("checksum"));
}

#[test]
fn a_record_that_fails_is_named_by_its_line_in_cat() {
    let clash = r#"{"a.b":1,"a":{"b":2}}"#;
    let file = store(&format!("{}{clash}\n{}{clash}", events(200), events(1)), 1024);
    let options = Options { flatten: Some(Default::default()), ..Options::default() };
    let error = tapemill::validate(&file, &options).unwrap_err();
    assert_eq!(error.data().map(|at| (at.line, &*at.excerpt)), Some((201, clash)));

    let rejects = Arc::new(Mutex::new(Vec::new()));
    let kept = rejects.clone();
    let on_reject = move |reject: &tapemill::Reject<'_>| {
        kept.lock().unwrap().push((reject.line, reject.raw.to_vec()));
        Ok(())
    };
    let recover = Some(Recover { on_reject: Some(Arc::new(on_reject)), ..Recover::default() });
    assert_eq!(tapemill::validate(&file, &Options { recover, ..options }).unwrap().records, 201);
    assert_eq!(*rejects.lock().unwrap(), [(201, clash.into()), (203, clash.into())]);
}
