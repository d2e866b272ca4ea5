//! `--unwrap`.

use tapemill::transform::Unwrap;
use tapemill::{Options, Records, Rules};

use crate::{convert, random_members, run};

fn with(unwrap: Unwrap) -> Options {
    Options { unwrap: Some(unwrap), records: Records::None, ..Options::default() }
}

/// Each row is a value, what it becomes or `=` if it stays, and a part of the one warning if there is one.
#[track_caller]
fn check(unwrap: Unwrap, around: impl Fn(&str, bool) -> String, rows: &[(&str, &str, &str)]) {
    for &(value, plain, warning) in rows {
        let (lines, warnings) = convert(&around(value, true), with(unwrap)).unwrap();
        assert_eq!(lines, around(if plain == "=" { value } else { plain }, false));
        assert!(
            warnings.len() == usize::from(!warning.is_empty()) && warnings.concat().contains(warning),
            "{value}: {warnings:?}"
        );
    }
}

#[test]
fn mongo_wrappers_become_their_values_or_stay() {
    let rows = [
        (r#"{"$oid":"64b7f0c2a1d3e4f50617283A"}"#, r#""64b7f0c2a1d3e4f50617283A""#, ""),
        (r#"{"$numberInt":"-12"}"#, "-12", ""),
        (r#"{"\u0024numberLong":"9223372036854775807"}"#, "9223372036854775807", ""),
        (r#"{"$numberLong":"\u0031"}"#, "1", ""),
        (r#"{"$numberDouble":"1.2345678921232E+18"}"#, "1.2345678921232E+18", ""),
        (r#"{"$numberDouble":"-0.0"}"#, "-0.0", ""),
        (r#"{"$numberDouble":"3"}"#, "3.0", ""),
        (r#"{"$numberDouble":"0.10000000000000000555"}"#, "0.1", ""),
        (r#"{"$numberDecimal":"19.990"}"#, "19.990", ""),
        (
            r#"{"$numberDecimal":"1.234567890123456789012345678901234E+6144"}"#,
            "1.234567890123456789012345678901234E+6144",
            "",
        ),
        (r#"{"$numberDecimal":"0.30000000000000004"}"#, "0.30000000000000004", ""),
        (
            r#"{"$numberDecimal":"1.0000000000000001"}"#,
            r#""1.0000000000000001""#,
            "at l.? that `Options::unwrap` made strings",
        ),
        (r#"{"$date":"2012-12-24T12:15:30.501Z"}"#, r#""2012-12-24T12:15:30.501Z""#, ""),
        (r#"{"$date":"2012-12-24T22:15:30.501-0500"}"#, r#""2012-12-25T03:15:30.501Z""#, ""),
        (r#"{"$date":{"$numberLong":"-1"}}"#, r#""1969-12-31T23:59:59.999Z""#, ""),
        (r#"{"$date":1000}"#, r#""1970-01-01T00:00:01.000Z""#, ""),
        (r#"{"$ref":"c","$id":{"$numberInt":"1"}}"#, r#"{"$ref":"c","$id":1}"#, ""),
        (r#"{"$timestamp":{"t":1,"i":2}}"#, "=", ""),
        (r#"{"$date":{"$numberLong":"253402300800000"}}"#, "=", "years 1 to 9999"),
        (r#"{"$date":{"$numberLong":"1"},"x":1}"#, "=", "not well-formed"),
        (r#"{"x":1,"$numberInt":"1"}"#, "=", "not well-formed"),
        (r#"{"$numberInt":"1.5"}"#, "=", "not well-formed"),
        (r#"{"$oid":"2012-12-24T12:15:30.501Z"}"#, "=", "not well-formed"),
        (r#"{"$numberDouble":"1e999"}"#, "=", "not well-formed"),
        (r#"{"$numberDouble":"-Infinity"}"#, "=", "`Rules::allow_nan`"),
    ];
    check(Unwrap::Mongo, |value, _| format!(r#"{{"l":[{value},{value}]}}"#), &rows);
    let options = Options { rules: Rules { allow_nan: true, ..Rules::default() }, ..with(Unwrap::Mongo) };
    assert_eq!(convert(r#"{"a":{"$numberDouble":"NaN"}}"#, options).unwrap(), (r#"{"a":NaN}"#.into(), vec![]));
}

#[test]
fn dynamodb_attributes_become_their_values_or_stay() {
    let rows = [
        (r#"{"B":"AAE="}"#, r#""AAE=""#, ""),
        (r#"{"BS":["AAE=","AA=="]}"#, r#"["AAE=","AA=="]"#, ""),
        (r#"{"SS":[]}"#, "[]", ""),
        (r#"{"N":"12345678901234567890123456789012345678"}"#, "12345678901234567890123456789012345678", ""),
        (
            r#"{"NS":["1","1.0000000000000001"]}"#,
            r#"[1,"1.0000000000000001"]"#,
            "at v.? that `Options::unwrap` made strings",
        ),
        (r#"{"L":[{"a":[1,{"S":"x"}],"b":2},{"N":"1"}]}"#, r#"[{"a":[1,{"S":"x"}],"b":2},1]"#, "at v.? that"),
        (r#"{"NS":["1","x"]}"#, "=", "not well-formed"),
        (r#"{"N":"x"}"#, "=", "not well-formed"),
        (r#"{"NULL":false}"#, "=", "not well-formed"),
        (r#"{"S":"a","N":"1"}"#, "=", "not well-formed"),
        ("5", "=", "not well-formed"),
    ];
    let around = |value: &str, is_wrapped| match is_wrapped {
        true => format!(r#"{{"Item":{{"v":{value},"id":{{"S":"a"}}}}}}"#),
        false => format!(r#"{{"v":{value},"id":"a"}}"#),
    };
    check(Unwrap::DynamoDb, around, &rows);
}

#[test]
fn dynamodb_items_are_found_in_each_form_whatever_their_attributes_are_named() {
    let (mut random, mut input, mut expected) = (fastrand::Rng::with_seed(2), Vec::new(), Vec::new());
    for n in 0..3000 {
        let (mut plain, mut typed) = random_members(&mut random, 4);
        plain.push(r#""id":1"#.into());
        typed.push(r#""id":{"N":"1"}"#.into());
        let (plain, typed) = (plain.join(","), typed.join(","));
        let change = |item| format!(r#"{{"eventName":"INSERT","dynamodb":{{"NewImage":{{{item}}},"SizeBytes":9}}}}"#);
        let (wrapped, unwrapped) = match n % 4 {
            0 => (format!(r#"{{"Item":{{{typed}}}}}"#), format!("{{{plain}}}")),
            1 => (format!(r#"{{"a":1,"Item":{{{typed}}},"z":[2]}}"#), format!(r#"{{"a":1,{plain},"z":[2]}}"#)),
            2 => (format!("{{{typed}}}"), format!("{{{plain}}}")),
            _ => (change(typed), change(plain)),
        };
        input.push(wrapped);
        expected.push(unwrapped);
    }
    assert_eq!(convert(&input.join("\n"), with(Unwrap::DynamoDb)).unwrap(), (expected.join("\n"), vec![]));
    for key in ["M", "S", "L"] {
        let item = format!(r#"{{"Item":{{"{key}":{{"S":"a"}}}}}}"#);
        assert_eq!(Unwrap::DynamoDb.apply(item.as_bytes()).unwrap(), format!(r#"{{"{key}":"a"}}"#));
    }
}

#[test]
fn dynamodb_says_what_it_cannot_do() {
    let error = convert("{}\n{\"Item\":{\"id\":{\"S\":\"a\"}},\"id\":1}", with(Unwrap::DynamoDb)).unwrap_err();
    assert!(error.data().is_some_and(|at| at.line == 2 && at.cause.contains("`id` is the name of both")), "{error}");
    let (lines, warnings) = convert(r#"{"itemCount":8}"#, with(Unwrap::DynamoDb)).unwrap();
    assert_eq!(
        (&*lines, &*warnings.concat()),
        (r#"{"itemCount":8}"#, "records in which `Options::unwrap` found no DynamoDB value: 1")
    );
}

#[test]
fn later_steps_see_plain_values() {
    let input = "{\"Item\":{\"a\":{\"M\":{\"n\":{\"N\":\"1\"}}}}}\n{\"Item\":{\"a\":{\"M\":{\"n\":{\"N\":\"5\"}}}}}\n";
    let done = run(input, "convert --unwrap dynamodb --flatten --where a.n>2 --format ndjson");
    assert_eq!(done, (0, "{\"a.n\":5}\n".into(), String::new()));
}

#[test]
fn schema_suggests_the_flag_only_for_wrappers() {
    for (json, flag) in [
        (r#"{"_id":{"$oid":"64b7f0c2a1d3e4f506172839"},"n":1}"#, "--unwrap mongo"),
        (r#"{"Item":{"id":{"S":"a"},"m":{"M":{}}}}"#, "--unwrap dynamodb"),
    ] {
        assert!(run(json, "schema").2.contains(flag) && run(json, "schema --summary").2.contains(flag), "{json}");
        assert_eq!(run(json, &format!("schema {flag}")).2, "");
    }
    for json in [r#"{"stock":{"S":1,"M":2}}"#, r#"{"id":1,"pole":{"N":"north"}}"#, r#"{"a":{},"$schema":"x"}"#] {
        assert_eq!(run(json, "schema").2, "", "{json}");
    }
}
