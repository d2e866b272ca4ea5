//! JSON to Ion and back keeps every value, and no backend changes a byte, a count or an error.
#![no_main]

use num_bigint::BigInt;
use tapemill::hints::Hints;
use tapemill::ion::{self, CatOptions, Dialect, IonOptions};
use tapemill::sink::Output;
use tapemill::{Backend, Error, Format, Item, Options, Records, Recover, Rules, Tape, Value, Verify};
use tapemill_fuzz::{Choices, FAST_BACKENDS};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((mut choices, text)) = Choices::split(input) else { return };
    let path = |text: &str| Records::Path(text.parse().unwrap());
    let options = Options {
        records: choices.among([
            Records::Default,
            Records::None,
            Records::Auto,
            path("data"),
            path("."),
            Records::Single,
        ]),
        recover: choices.flag().then(Recover::default),
        ndjson: choices.among([None, Some(true), Some(false)]),
        envelope: choices.flag(),
        rules: Rules { allow_nan: choices.flag(), replace_invalid: choices.flag(), ..Rules::default() },
        threads: 1,
        ..Options::default()
    };
    let ion = IonOptions {
        align: choices.among([1024, 1500, 8192, 1 << 16]),
        dialect: choices.among([Dialect::Standard, Dialect::Sneller]),
        zstd: choices.flag(),
    };
    let json = text.repeat(choices.among([1, 2, 7, 40]));

    let rules = choices.among([
        None,
        Some(r#"{"a": "datetime", "?": "string"}"#),
        Some(r#"{"?.a": "no_index", "?.*": "ignore"}"#),
        Some(r#"{"a": "unix_seconds", "*": "number"}"#),
    ]);
    let options = Options { hints: rules.map(|rules| Hints::parse(rules.as_bytes()).unwrap()), ..options };

    let file = convert(&json, Format::Ion(ion), Options { backend: Backend::Scalar, ..options.clone() });
    for (&backend, verify) in FAST_BACKENDS.iter().zip([Verify::Off, Verify::Full]) {
        let other = convert(&json, Format::Ion(ion), Options { backend, verify, ..options.clone() });
        assert_eq!(format!("{other:?}"), format!("{file:?}"), "{backend}");
    }
    let Ok((file, records, _)) = file else { return };
    let mut printed = Vec::new();
    let report = ion::cat(&file, Output::writer(&mut printed), &CatOptions { threads: 1, ..CatOptions::default() });
    assert_eq!(report.expect("tapemill reads what it wrote").records, records);

    // The Sneller dialect sorts, rounds and drops by design, and so do hints.
    if ion.dialect == Dialect::Standard && rules.is_none() {
        let (lines, ..) = convert(&json, Format::Ndjson { zstd: false }, options.clone()).unwrap();
        let expected = values(&lines, options.rules).unwrap();
        assert_eq!(values(&printed, options.rules).unwrap(), expected);
        if let (Records::None, None, Some(given)) = (options.records, options.recover, values(&json, options.rules)) {
            assert_eq!(given, expected);
        }
    }
});

/// The output, the count of records, and the rest of the report that must not vary.
fn convert(json: &[u8], format: Format, options: Options) -> Result<(Vec<u8>, u64, String), Error> {
    let mut bytes = Vec::new();
    let report = tapemill::convert(&json, Output::writer(&mut bytes), &format, &options);
    assert!(!matches!(report, Err(Error::Mismatch(_))), "{report:?}");
    report.map(|r| (bytes, r.records, format!("{:?}", (r.rejected, r.truncated, r.envelope, r.warnings))))
}

fn values(json: &[u8], rules: Rules) -> Option<Vec<String>> {
    Some(Tape::parse_with(json, Backend::Scalar, rules).ok()?.values().map(canonical).collect())
}

/// One spelling for each value.
fn canonical(value: Value<'_>) -> String {
    let content = match value.item() {
        Item::List(items) => format!("[{}]", items.map(canonical).collect::<Vec<_>>().join(",")),
        Item::Object(members) => format!("{{{}}}", members.map(canonical).collect::<Vec<_>>().join(",")),
        Item::String(text) => {
            format!("{:?}", text.strip_suffix("+00:00").map_or(text.to_owned(), |time| format!("{time}Z")))
        }
        Item::Decimal(text) => {
            let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
            let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
            let digits = format!("{}{fraction}", whole.trim_start_matches('-'));
            let zeros = digits.len() - digits.trim_end_matches('0').len();
            let exponent = exponent.parse::<BigInt>().unwrap() + zeros - fraction.len();
            format!("{}{}d{exponent}", if text.starts_with('-') { "-" } else { "" }, digits.trim_matches('0'))
        }
        other => format!("{other:?}"),
    };
    format!("{:?}:{content}", value.key())
}
