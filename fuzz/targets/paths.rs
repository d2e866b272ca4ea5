//! Paths, selections, tests and hints are refused or run, and mean the same on JSON and on its Ion. The input's first
//! line is a path or a selection, its second a test, and the rest are the records.
#![no_main]

use tapemill::hints::Hints;
use tapemill::ion::IonOptions;
use tapemill::sink::{Output, PartitionBy};
use tapemill::{Backend, DocumentPath, Format, KeyPath, Options, Records};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [path, test, records] = input.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let records = records.as_bytes();
    let options = Options { threads: 1, records: Records::None, ..Options::default() };

    if let Ok(keys) = path.parse::<KeyPath>() {
        assert_eq!(keys.to_string().parse::<KeyPath>().ok(), Some(keys));
    }
    _ = path.parse::<PartitionBy>();
    if let Ok(path) = path.parse::<DocumentPath>() {
        for framing in [Records::Arrays(path.clone()), Records::Members { path, key_name: "key".into() }] {
            _ = lines(records, &Options { records: framing, ..options.clone() });
        }
    }
    if let Ok(hints) = Hints::parse(serde_json::json!({ path: "ignore" }).to_string().as_bytes()) {
        assert_once_is_enough(records, &Options { hints: Some(hints), ..options.clone() });
    }
    if let Ok(selection) = path.parse() {
        assert_once_is_enough(records, &Options { select: Some(selection), ..options.clone() });
    }

    // Small chunks give the index some to rule out.
    let (mut ion, format) = (Vec::new(), Format::Ion(IonOptions { align: 1024, ..IonOptions::default() }));
    let records = [records, b"\n"].concat().repeat(8);
    if let Ok(filter) = test.parse()
        && tapemill::convert(&records, Output::memory(&mut ion), &format, &options).is_ok()
    {
        let options = Options { filters: vec![filter], ..options };
        let count = |input: &[u8]| {
            lines(input, &options).expect("it was read before").iter().filter(|&&byte| byte == b'\n').count()
        };
        assert_eq!(count(&records), count(&ion));
    }
});

fn assert_once_is_enough(records: &[u8], options: &Options) {
    if let Some(once) = lines(records, options) {
        assert!(lines(&once, options).is_some_and(|twice| twice == once), "{}", String::from_utf8_lossy(&once));
    }
}

/// The records as NDJSON, on which the fast path and the reference must agree.
fn lines(input: &[u8], options: &Options) -> Option<Vec<u8>> {
    let [fast, reference] = [Backend::Auto, Backend::Scalar].map(|backend| {
        let (mut lines, options) = (Vec::new(), Options { backend, ..options.clone() });
        let report = tapemill::convert(&input, Output::memory(&mut lines), &Format::Ndjson { zstd: false }, &options);
        report.is_ok().then_some(lines)
    });
    assert!(fast == reference);
    fast
}
