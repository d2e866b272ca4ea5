//! What `ignore` is meant to drop is in no output.

use tapemill::transform::Flatten;
use tapemill::{Format, KeyPath, Options, Records};

use crate::{convert, to_ndjson};

#[track_caller]
fn check(flatten: Option<Flatten>, json: &str, hints: &str, want: &str) {
    let (text, warnings) = to_ndjson(json, hints, Options { flatten, ..Options::default() });
    assert_eq!((text.trim_end(), warnings), (want, vec![]), "{hints}");
}

fn flatten(separator: &str, lists: bool) -> Option<Flatten> {
    Some(Flatten { separator: separator.to_owned(), lists })
}

#[test]
fn ignore_matches_loosely_and_other_hints_do_not() {
    let json = r#"{"l":[[{"p":1,"n":2}]],"id.h":3,"id.h.v":4,"id.p":5,"u":{"t.x":6},"$":{"k":7},"k":8}"#;
    let hints = r#"{"l.p":"ignore","id.h":"ignore","**.x":"ignore","$.k":"ignore"}"#;
    check(None, json, hints, r#"{"l":[[{"n":2}]],"id.p":5,"u":{},"$":{}}"#);
    let (text, warnings) = to_ndjson(json, &hints.replace("ignore", "string"), Options::default());
    assert_eq!((text.trim_end(), warnings.len()), (&*json.replace('7', "\"7\""), 3));
    check(None, r#"{"a.b":1,"c":{"d":2}}"#, r#"{"?.*":"ignore"}"#, r#"{"a.b":1,"c":{}}"#);
    check(None, r#"{"a,b":1,"a":2}"#, r#"{"\"a,b\"":"ignore"}"#, r#"{"a":2}"#);
}

#[test]
fn ignore_beats_earlier_wildcards() {
    let json = r#"{"id":1,"u":{"t":{"id":2,"k":3},"n":4}}"#;
    for hints in [
        r#"{"u.*":"no_index","u.t":"ignore"}"#,
        r#"{"**.id":"int","**.t":"ignore"}"#,
        r#"{"*":"default","?.t":"ignore"}"#,
    ] {
        check(None, json, hints, r#"{"id":1,"u":{"n":4}}"#);
    }
    check(None, json, r#"{"*":"no_index","u.*":"ignore"}"#, r#"{"id":1,"u":{}}"#);
    check(None, json, r#"{"u.t.id":"default","**.t":"ignore"}"#, r#"{"id":1,"u":{"t":{"id":2},"n":4}}"#);
    check(None, json, r#"{"**.k":"ignore","id":"default","*":"ignore"}"#, r#"{"id":1}"#);
}

#[test]
fn a_flattened_value_answers_to_both_names() {
    let json = r#"{"u":{"t":{"k":1},"n":2},"l":[{"p":3},{"p":4,"q":5}]}"#;
    for rule in ["u.t", "u.t.k", "u_t", "u_t_k", "**.k", "$.u.t", "u.t.*"] {
        let hints = format!(r#"{{"{rule}":"ignore","l.p":"ignore"}}"#);
        check(flatten("_", false), json, &hints, r#"{"u_n":2,"l":[{},{"q":5}]}"#);
        check(flatten("_", true), json, &hints, r#"{"u_n":2,"l_1_q":5}"#);
    }
    for rule in ["l.0", "l.0.p", r#"\"l.0.p\""#] {
        let hints = format!(r#"{{"{rule}":"ignore","u":"ignore","l.?.q":"string"}}"#);
        check(flatten(".", true), json, &hints, r#"{"l.1.p":4,"l.1.q":"5"}"#);
    }
    for rule in ["u.n", r#"\"u.n\""#] {
        check(flatten(".", false), json, &format!(r#"{{"{rule}":"string","?":"ignore"}}"#), r#"{"u.n":"2"}"#);
    }
}

#[test]
fn a_name_that_two_paths_share_follows_each_ones_rule() {
    let (nested, plain) = (r#"{"user":{"id":1}}"#, r#"{"user_id":2}"#);
    let hints = r#"{"user.*":"default","*":"ignore"}"#;
    check(flatten("_", false), &[nested, plain, nested].join("\n"), hints, "{\"user_id\":1}\n{}\n{\"user_id\":1}");
    check(flatten("_", false), &[plain, nested].join("\n"), hints, "{}\n{\"user_id\":1}");
}

#[test]
fn the_envelope_loses_what_is_ignored_by_key() {
    let json = br#"{"page":1.50,"auth":{"token":"x"},"rows":[{"id":1,"n":2}]}"#.to_vec();
    let hints = tapemill::hints::Hints::parse(br#"{"**.token":"ignore","id":"default","*":"ignore"}"#).ok();
    let options =
        Options { hints, envelope: true, records: Records::Path(KeyPath::new(["rows"])), ..Options::default() };
    let report = tapemill::validate(&json, &options).unwrap();
    assert_eq!((report.envelope.unwrap().as_str(), report.warnings), (r#"{"page":1.50,"auth":{}}"#, vec![]));
}

/// Writers copy in wide strides, and keep tables of keys and ranges.
#[test]
fn no_byte_of_an_ignored_value_is_in_any_format() {
    let line = |n| {
        format!(
            "{{\"a\":\"{n}\",\"zq\":{{\"ZQZQ\":\"ZQZQZQZQ\",\"n\":1515280977}},\"b\":[\"x\",{{\"zq\":\"ZQZQ\"}}]}}\n"
        )
    };
    let json: String = (0..3000).map(line).collect();
    let ion = |dialect| Format::Ion(tapemill::ion::IonOptions { align: 16384, dialect, ..Default::default() });
    #[cfg(feature = "arrow")]
    let table = || tapemill::TableOptions { compression: tapemill::arrow::Compression::None, ..Default::default() };
    let formats = [
        ion(tapemill::ion::Dialect::Standard),
        ion(tapemill::ion::Dialect::Sneller),
        #[cfg(feature = "arrow")]
        Format::Parquet(table()),
        #[cfg(feature = "arrow")]
        Format::Arrow(table()),
    ];
    for format in formats {
        for flatten in [None, flatten(".", false)] {
            let options = || Options { flatten: flatten.clone(), ..Options::default() };
            // The number's bytes spell the secret too.
            let leaks = |hints| {
                convert(&json, hints, &format, options()).0.windows(4).any(|bytes| matches!(bytes, b"ZQZQ" | b"QZQZ"))
            };
            assert_eq!((leaks("{}"), leaks(r#"{"**.zq":"ignore"}"#)), (true, false), "{format:?}");
        }
    }
}
