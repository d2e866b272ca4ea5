//! Saved schemas that have been edited, and what does and does not fit each type.

use std::sync::Arc;

use arrow_array::types::IntervalMonthDayNano;
use arrow_array::*;
use arrow_buffer::i256;
use tapemill::Error;
use tapemill::arrow::Schema;

use crate::support::*;

fn with_column(column: &str) -> tapemill::Result<Schema> {
    let records = format!(r#"{{"type": "struct", "required": true, "fields": {{"v": {column}}}}}"#);
    Schema::parse(format!(r#"{{"tapemill_schema": 1, "records": {records}}}"#).as_bytes())
}

fn of_type(name: &str) -> Schema {
    with_column(&format!(r#"{{"type": "{name}"}}"#)).unwrap()
}

#[test]
fn each_type_takes_what_it_holds_exactly() {
    let decimal = |value, precision, scale| {
        Arc::new(Decimal128Array::from(vec![None, Some(value)]).with_precision_and_scale(precision, scale).unwrap())
    };
    let wide = Decimal256Array::from(vec![None, i256::from_string(&format!("-15{}", "0".repeat(50)))]);
    let fixed = |bytes: &[u8]| {
        let cells = [None, Some(bytes)].into_iter();
        Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(cells, bytes.len() as i32).unwrap())
    };
    let cases: [(&str, &str, ArrayRef); 19] = [
        ("int64", "1.2345678901234567e18", Arc::new(Int64Array::from(vec![None, Some(1_234_567_890_123_456_700)]))),
        ("decimal(38, 8)", "987654321.12345678", decimal(98_765_432_112_345_678, 38, 8)),
        ("decimal(38, 17)", "0.10000000000000001", decimal(10_000_000_000_000_001, 38, 17)),
        ("int32", "-1.0e3", Arc::new(Int32Array::from(vec![None, Some(-1000)]))),
        ("uint64", "1e19", Arc::new(UInt64Array::from(vec![None, Some(10u64.pow(19))]))),
        ("float32", "0.1", Arc::new(Float32Array::from(vec![None, Some(0.1)]))),
        ("float64", "100000000000000000000", Arc::new(Float64Array::from(vec![None, Some(1e20)]))),
        ("decimal(4, 2)", "-0.1", decimal(-10, 4, 2)),
        ("decimal(12, 2)", "-7", decimal(-700, 12, 2)),
        ("decimal(22, 20)", "-0.1", decimal(-10i128.pow(19), 22, 20)),
        ("decimal(60, 1)", "-1.5e50", Arc::new(wide.with_precision_and_scale(60, 1).unwrap())),
        ("date", r#""1969-12-31""#, Arc::new(Date32Array::from(vec![None, Some(-1)]))),
        ("time(ms)", r#""00:01:00.25""#, Arc::new(Time32MillisecondArray::from(vec![None, Some(60_250)]))),
        ("time(us)", r#""23:59:59""#, Arc::new(Time64MicrosecondArray::from(vec![None, Some(86_399_000_000)]))),
        (
            "timestamp(ms, local)",
            r#""1969-12-31T23:59:59.999""#,
            Arc::new(TimestampMillisecondArray::from(vec![None, Some(-1)])),
        ),
        ("binary", r#""a\u00ff""#, Arc::new(BinaryArray::from(vec![None, Some(&b"a\xFF"[..])]))),
        ("fixed(2)", r#""é\u0000""#, fixed(b"\xE9\0")),
        ("uuid", r#""00000000-0000-0000-0000-00000000Ab01""#, fixed(&0xAB01u128.to_be_bytes())),
        ("null", "null", Arc::new(NullArray::new(2))),
    ];
    for (name, value, wanted) in cases {
        let (json, schema) = (format!(r#"{{}} {{"v":{value}}}"#), of_type(name));
        assert_eq!(read_parquet(parquet(&json, Some(&schema)).unwrap())[0].column(0), &wanted, "{name}");
        assert_eq!(read_arrow(arrow(&json, Some(&schema)).unwrap())[0].column(0), &wanted, "{name}");
    }
}

#[test]
fn enums_and_durations_have_their_arrow_types() {
    let schema = with_column(r#"{"type": "list", "items": {"type": "enum", "symbols": ["on", "off"]}}"#).unwrap();
    let batches = read_arrow(arrow(r#"{"v":["off",null,"on"]}"#, Some(&schema)).unwrap());
    let items = cast::as_list_array(batches[0].column(0)).value(0);
    let keys = Int32Array::from(vec![Some(1), None, Some(0)]);
    assert_eq!(&*items, &DictionaryArray::new(keys, Arc::new(StringArray::from(vec!["on", "off"]))) as &dyn Array);
    assert!(matches!(arrow(r#"{"v":["dim"]}"#, Some(&schema)), Err(Error::Unfit(_))));

    let json = format!(r#"{{"v":"\u0001{0}\u0002{0}\u0003{0}"}}"#, r"\u0000".repeat(3));
    let wanted = IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::new(1, 2, 3_000_000)]);
    assert_eq!(&**read_arrow(arrow(&json, Some(&of_type("duration"))).unwrap())[0].column(0), &wanted as &dyn Array);
}

#[test]
fn nothing_is_rounded_or_coerced() {
    let cases: &[(&str, &[&str])] = &[
        ("int32", &["2147483648", "1.5", "-0", r#""1""#, "true", "[1]", "{}"]),
        ("int64", &["9007199254740992.5", "1.0000000000000001"]),
        ("duration", &[r#""\u0000\u0000\u0000\u0080aaaaaaaa""#]),
        ("uint64", &["-1", "18446744073709551616", "1e400"]),
        ("float32", &["16777217", "0.123456789", "1e39", "1e-50"]),
        ("float64", &["9007199254740993", "0.10000000000000000001"]),
        ("decimal(4, 2)", &["100", "0.001", "-0.0"]),
        ("string", &["1", "{}"]),
        ("timestamp(ms, UTC)", &["5", r#""2024-05-06T07:08:09.0001Z""#, r#""2024-05-06T07:08:09+02:00""#]),
        ("timestamp(ns, UTC)", &[r#""9999-01-01T00:00:00Z""#]),
        ("timestamp(us, local)", &[r#""2024-05-06T07:08:09Z""#]),
        ("date", &[r#""2024-05-06T00:00:01Z""#, r#""2023-02-29""#]),
        ("time(ms)", &[r#""24:00:00""#, r#""00:00:00.0001""#]),
        ("binary", &[r#""\u0100""#]),
        ("fixed(2)", &[r#""abc""#]),
        ("uuid", &[r#""00000000-0000-0000-0000-00000000000g""#, r#""00000000000000000000000000000000""#]),
        ("null", &["0"]),
    ];
    for (name, values) in cases {
        for value in *values {
            let result = parquet(&format!("{{}}\n{{\"v\": {value}}}"), Some(&of_type(name)));
            let Err(Error::Unfit(error)) = result else { panic!("{name} took {value}") };
            assert!((error.line, error.column) == (2, 7) && error.cause.contains(name), "{error}");
        }
    }
}

#[test]
fn unknown_keys_and_missing_values_are_errors() {
    let schema = with_column(r#"{"type": "struct", "fields": {"id": {"type": "int64", "required": true}}}"#).unwrap();
    let good = r#"{"v":{"id":1}} {"v":null} {} {"v":{"id":null,"id":2}}"#;
    assert_rows(&read_parquet(parquet(good, Some(&schema)).unwrap()), good);
    assert_rows(&read_arrow(arrow(good, Some(&schema)).unwrap()), good);
    let cases = [
        (r#"{"v":{"id":1,"a b":null}}"#, r#"no column v."a b""#),
        (r#"{"v":{}}"#, "no value at v.id"),
        (r#"{"v":{"id":null}}"#, "null at v.id"),
        ("null", "null at ."),
        ("[]", "does not fit"),
    ];
    for (record, wanted) in cases {
        let error = parquet(&format!("{good}\n{record}"), Some(&schema)).unwrap_err();
        assert!(error.data().is_some_and(|at| at.line == 2 && at.cause.contains(wanted)), "{error}");
    }
}

#[test]
fn the_first_fault_in_the_input_is_reported_whichever_column_has_it() {
    let fields = r#"{"a": {"type": "int64"}, "b": {"type": "bool", "required": true}}"#;
    let schema =
        with_column(&format!(r#"{{"type": "list", "items": {{"type": "struct", "fields": {fields}}}}}"#)).unwrap();
    let faults = [r#"{"a":"x","b":true}"#, r#"{"b":0}"#, r#"{"a":1}"#, r#"{"c":1,"b":true}"#];
    for first in faults {
        let items = [r#"{"a":1,"b":true}"#, "null", first].into_iter().chain(faults);
        let json: String = items.map(|item| format!("{{\"v\":[{{\"b\":false}},{item}]}}\n")).collect();
        assert_eq!(parquet(&json, Some(&schema)).unwrap_err().data().map(|at| at.line), Some(3), "{first}");
    }
}

#[test]
fn an_edited_schema_pins_but_does_not_merge() {
    let inferred = infer(r#"{"n":1}"#);
    let edited = Schema::parse(inferred.to_json().replace("int64", "decimal(9, 2)").as_bytes()).unwrap();
    assert_rows(&read_parquet(parquet(r#"{"n":2.25}"#, Some(&edited)).unwrap()), r#"{"n":2.25}"#);
    assert!(matches!(inferred.merge(edited), Err(Error::Usage(_))));
}

#[test]
fn a_bad_saved_schema_says_where() {
    let deep = r#"{"type": "list", "items": "#.repeat(40) + r#"{"type": "bool"}"# + &"}".repeat(40);
    let columns = [
        r#""int64""#,
        r#"{"type": "int"}"#,
        r#"{"type": "decimal(77, 0)"}"#,
        r#"{"type": "fixed(0)"}"#,
        r#"{"type": "int64", "nullable": false}"#,
        r#"{"type": "null", "required": true}"#,
        r#"{"type": "list"}"#,
        r#"{"type": "struct", "fields": {}}"#,
        r#"{"type": "struct", "fields": {"a": {"type": "bool"}, "a": {"type": "bool"}}}"#,
        r#"{"type": "enum", "symbols": ["a", "a"]}"#,
        r#"{"type": "int64", "seen": {"kinds": ["integer"], "digits": 250}}"#,
        &deep,
    ];
    for column in columns {
        assert!(matches!(with_column(column), Err(Error::Usage(cause)) if cause.contains("at .v")), "{column}");
    }
}
