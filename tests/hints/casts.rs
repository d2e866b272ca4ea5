//! What each type hint makes of each kind of value, as ion-rs reads it.

use ion_rs::{Element, IonData};
use tapemill::transform::Jolt;
use tapemill::{Format, Options};

use crate::{convert, to_ndjson};

/// The values `fitting` become `want`, and `misfits` stay as they are without the hint and are counted.
#[track_caller]
fn check(hint: &str, fitting: &str, want: &str, misfits: &str) {
    let hints = format!(r#"{{"v.?": "{hint}"}}"#);
    let stored = |values, hints| {
        let (file, warnings) =
            convert(&format!(r#"{{"v":[{values}]}}"#), hints, &Format::default(), Options::default());
        (IonData::from(Element::read_one(file).unwrap()), warnings)
    };
    let want = IonData::from(Element::read_one(format!("{{v:[{want}]}}")).unwrap());
    assert_eq!(stored(fitting, &hints), (want, vec![]));
    let count = tapemill::Tape::parse(format!("[{misfits}]").as_bytes())
        .unwrap()
        .values()
        .flat_map(|list| list.children())
        .count();
    let warning = format!("values at v.? that do not fit the hint {hint}: {count}");
    assert_eq!(stored(misfits, &hints), (stored(misfits, "{}").0, vec![warning]));
}

#[test]
fn string() {
    let fitting = r#"1.50, -0, 1E400, 18446744073709551616, true, false, null, "2024-05-06T07:08:09\u005a""#;
    let want = r#""1.50", "-0", "1E400", "18446744073709551616", "true", "false", null, "2024-05-06T07:08:09Z""#;
    check("string", fitting, want, "{}, [1]");
}

#[test]
fn number() {
    let fitting = r#""17", "-2.5", "1e400", "\u0031.5", "\u00318446744073709551616", 4, 4.5, null"#;
    let want = "17, -2.5e0, 1d400, 1.5e0, 18446744073709551616, 4, 4.5e0, null";
    check("number", fitting, want, r#""", " 1", "+1", "01", "1.", "NaN", "1e99999999999999999999", true, []"#);
}

#[test]
fn int() {
    let fitting = r#""17", "-18446744073709551616", true, false, 5, null"#;
    check("int", fitting, "17, -18446744073709551616, 1, 0, 5, null", r#""2.0", 2.0, "1e3", "007", "x", {}"#);
}

#[test]
fn float() {
    let fitting = r#"10, "2.5", "\u0037", 0.10000000000000000001, 9007199254740993, 99999999999999.99, 1e3, null"#;
    let want = "10e0, 2.5e0, 7e0, 0.1e0, 9007199254740992e0, 99999999999999.98e0, 1e3, null";
    check("float", fitting, want, r#"1e400, "1e-400", "x", true, []"#);
}

#[test]
fn bool() {
    let fitting = r#""true", "fals\u0065", 1, 0, true, null"#;
    check("bool", fitting, "true, false, true, false, true, null", r#""True", "1", 2, -1, 1.0"#);
}

#[test]
fn datetime() {
    let fitting = r#""2024-05-06 07:08:09", "2024-05-06t07:08:09.50z", "2024-05-06T07:08:09-0130", "2024-05-06""#;
    let want = "2024-05-06T07:08:09Z, 2024-05-06T07:08:09.50Z, 2024-05-06T07:08:09-01:30, 2024-05-06T00:00:00Z";
    let misfits = r#""2023-02-29", "0001-01-01 00:00:00+0100", "9999-12-31T23:59:59-01:00", "soon", 1700000000"#;
    check("datetime", fitting, want, misfits);
    let want = "2024-05-06T07:08:00Z, 2024-05-06T07:08:00+02:00, 2024-05-06T07:08:09.5-03:00";
    let misfits = r#""2024-05-06 07", "2024-05-06 07:08+2", "2024-05-06 07:08:09+24", "2024-05-06 07:08.5""#;
    check("datetime", r#""2024-05-06 07:08", "2024-05-06T07:08+02", "2024-05-06 07:08:09.5-03""#, want, misfits);
}

#[test]
fn unix_times() {
    let edges = "0001-01-01T00:00:00Z, 9999-12-31T23:59:59Z";
    check("unix_seconds", "-62135596800, 253402300799", edges, r#"-62135596801, 253402300800, 1e-10, 1e99, "x""#);
    let want = "2018-03-24T17:15:20.865716Z, 2018-03-24T17:15:20Z, 1969-12-31T23:59:59.5Z, 1970-01-01T00:25:00Z";
    check("unix_seconds", r#"1521911720.865716, "1521911720", "-0.50", 1.5e3"#, want, "1e-9999999999");
    check("unix_milli_seconds", "1.000001", "1970-01-01T00:00:00.001000001Z", "1.0000001");
    check("unix_milli_seconds", "-1, 0", "1969-12-31T23:59:59.999Z, 1970-01-01T00:00:00.000Z", "9223372036854775807");
    check("unix_micro_seconds", "1700000000000010", "2023-11-14T22:13:20.000010Z", "-9223372036854775808");
    let want = "1677-09-21T00:12:43.145224192Z, 2300-01-01T00:00:00.000000001Z";
    check("unix_nano_seconds", "-9223372036854775808, 10413792000000000001", want, "true, 1000000000000000000000000");
}

#[test]
fn ndjson_keeps_the_text_of_what_is_not_changed() {
    let json = r#"{"a":"1.50","b":"2024-05-06T07:08:09+00:00","c":"2024-05-06","d":"\u00e9","e":1e3,"f":7}"#;
    let hints = r#"{"a":"number","b":"datetime","c":"datetime","e":"number","?":"string"}"#;
    let want = r#"{"a":1.50,"b":"2024-05-06T07:08:09+00:00","c":"2024-05-06T00:00:00Z","d":"\u00e9","e":1e3,"f":"7"}"#;
    assert_eq!(to_ndjson(json, hints, Options::default()).0.trim_end(), want);
}

#[test]
fn values_that_a_transform_made_take_hints_too() {
    let jolt = Jolt::compile(br#"[{"operation": "default", "spec": {"a": 1.5, "b": "12", "c": true}}]"#).unwrap();
    let options = Options { jolt: Some(jolt), ..Options::default() };
    let (text, _) = to_ndjson("{}", r#"{"a": "string", "?": "int"}"#, options);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&text).unwrap(),
        serde_json::json!({"a": "1.5", "b": 12, "c": 1})
    );
}

#[test]
fn misfits_are_counted_by_path_across_threads() {
    let json = "{\"a.b\":\"x\",\"p\":{\"n\":\"y\",\"ok\":\"1\"}}\n".repeat(200_000);
    let (_, warnings) = to_ndjson(&json, r#"{"*": "int"}"#, Options { threads: 3, ..Options::default() });
    let warning = |path| format!("values at {path} that do not fit the hint int: 200000");
    assert_eq!(warnings, [warning("\"a.b\""), warning("p.n")]);
}

#[test]
fn amounts_stay_exact() {
    check("number", r#""99999999999999.99", 99999999999999.99"#, "99999999999999.99, 99999999999999.99", "true");
    check("string", "99999999999999.99", r#""99999999999999.99""#, "[]");
}

#[test]
fn a_container_is_one_misfit_whatever_it_holds() {
    let json = r#"{"a":{"b":[1,[2]],"c":3}} {"a":{"c":4}} {"a":{"b":[]}}"#;
    let (text, warnings) = to_ndjson(json, r#"{"a":"int","a.b":"int","a.c":"ignore"}"#, Options::default());
    assert_eq!(text, "{\"a\":{\"b\":[1,[2]]}}\n{\"a\":{}}\n{\"a\":{\"b\":[]}}\n");
    let warning = |path, count| format!("values at {path} that do not fit the hint int: {count}");
    assert_eq!(warnings, [warning("a", 3), warning("a.b", 2)]);
}
