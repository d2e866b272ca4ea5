//! Dates and times, and the hints that shape a column.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, TimestampMicrosecondType};
use tapemill::arrow::{Schema, Times};
use tapemill::hints::Hints;
use tapemill::sink::Output;
use tapemill::{Format, Options, TableOptions};

use crate::support::*;

fn options(hints: &str, times: Times) -> Options {
    Options { hints: Some(Hints::parse(hints.as_bytes()).unwrap()), times, ..each_value() }
}

fn schema(json: &str, options: &Options) -> Schema {
    let schema = tapemill::infer_schema(&json.as_bytes(), options).unwrap().0;
    assert_eq!(Schema::parse(schema.to_json().as_bytes()).unwrap(), schema);
    schema
}

fn table(json: &str, options: &Options) -> (RecordBatch, Vec<String>) {
    let (file, report) = convert(json, Format::Parquet(TableOptions::default()), options).unwrap();
    (read_parquet(file).remove(0), report.warnings)
}

fn records(values: &[&str]) -> String {
    lines(values.len(), |n| format!(r#"{{"t":"{}"}}"#, values[n]))
}

#[test]
fn a_column_has_one_sort_of_time_or_is_text() {
    let (date, local) = ("2024-05-06", "2024-05-06 07:08:09");
    let (utc, east) = ("2024-05-06T07:08:09Z", "2024-05-06T07:08:09+02");
    for (values, times, wanted) in [
        (&[date, "0001-01-01"][..], Times::Auto, "date"),
        (&[date, "2023-02-29"], Times::Auto, "string"),
        (&[local, "2024-05-06T07:08:09.25"], Times::Utc, "timestamp(us, local)"),
        (&["2024-05-06 07:08:09.1234567"], Times::Auto, "timestamp(ns, local)"),
        (&[date, local], Times::Auto, "string"),
        (&[local, utc], Times::Utc, "string"),
        (&["2024-05-06 07:08"], Times::Auto, "string"),
        (&[utc, east], Times::Auto, "string (times with offsets)"),
        (&[utc, east], Times::Utc, "timestamp(us, UTC)"),
        (&[date], Times::Text, "string"),
        (&[utc], Times::Text, "string"),
    ] {
        let options = options("{}", times);
        let whole = schema(&records(values), &options);
        assert_eq!(whole.to_string(), format!("t: {wanted}\n"), "{values:?}");
        let parts = values.iter().map(|value| schema(&records(&[value]), &options));
        assert_eq!(parts.reduce(|all, part| all.merge(part).unwrap()).unwrap(), whole);
    }
}

#[test]
fn every_spelling_of_a_time_has_one_value() {
    let micros = |values: &[&str], times| {
        let (batch, warnings) = table(&records(values), &options("{}", times));
        assert_eq!(warnings, [""; 0]);
        batch.column(0).as_primitive::<TimestampMicrosecondType>().values().to_vec()
    };
    for (zone, times) in [
        ("", Times::Auto),
        ("Z", Times::Auto),
        ("+00", Times::Auto),
        ("+0000", Times::Auto),
        ("+00:00", Times::Auto),
        ("-00:00", Times::Utc),
    ] {
        let values =
            ["T07:08:09.5", " 07:08:09.500000000", "T07:08:09\\u002e50"].map(|time| format!("2024-05-06{time}{zone}"));
        assert_eq!(micros(&values.each_ref().map(String::as_str), times), [1_714_979_289_500_000; 3], "{zone}");
    }
    let offsets = ["2024-05-06T09:08:09.5+02", "2024-05-06 01:38:09.5-0530", "2024-05-07T00:08:09.5+17:00"];
    assert_eq!(micros(&offsets, Times::Utc), [1_714_979_289_500_000; 3]);
    let (batch, warnings) = table(&records(&offsets), &each_value());
    assert_rows(&[batch], &records(&offsets));
    assert!(matches!(&warnings[..], [only] if only.contains("`Times::Utc`")));
    let (batch, _) = table(&records(&["1969-12-31", "2024-05-06"]), &each_value());
    assert_eq!(batch.column(0).as_primitive::<Date32Type>().values(), &[-1, 19_849]);
}

#[test]
fn hints_type_nulls_and_shape_objects() {
    let options = options(r#"{"s":"string","n":"int","f":"float","t":"datetime","m":"map","j":"json"}"#, Times::Text);
    let nulls = r#"{"s":null,"n":null,"f":null,"t":null,"m":null,"j":null}"#;
    let typed = ["s: string", "n: int64", "f: float64", "t: timestamp(us, UTC)"];
    let typed = typed.map(|column| format!("{column} (hinted, and only null)\n")).concat();
    assert_eq!(schema(nulls, &options).to_string(), typed + "m: map\n  ?: null\nj: json (hinted)\n");

    let values = r#"{"s":"x","n":1,"f":2,"t":"2024-05-06T07:08:09Z","m":{"a":1,"b":2},"j":{"x":[1]}}"#;
    let both = format!("{nulls}\n{values}");
    let merged = schema(nulls, &options).merge(schema(values, &options)).unwrap();
    let wanted = "s: string\nn: int64\nf: float64\nt: timestamp(us, UTC)\nm: map\n  ?: int64\nj: json (hinted)\n";
    assert_eq!((merged.to_string().as_str(), &merged), (wanted, &schema(&both, &options)));
    assert_rows(&[table(&both, &options).0], &both);
}

#[test]
fn values_count_for_more_than_the_type_that_a_hint_gave_the_first_nulls() {
    let options = options(r#"{"n":"number","m":"map"}"#, Times::Auto);
    let start = lines(13_000, |_| format!(r#"{{"n":null,"m":null}}{:999}"#, ""));
    for late in [r#"{"n":1}"#, r#"{"m":{"a":1},"n":1}"#, r#"{"m":[1]}"#] {
        let (json, format, mut guessed) = (start.clone() + late, Format::Parquet(TableOptions::default()), Vec::new());
        tapemill::convert(&json.as_bytes(), Output::memory(&mut guessed), &format, &options).unwrap();
        assert!(guessed == convert(&json, format, &options).unwrap().0, "{late}");
    }
}

#[test]
fn misfits_leave_every_value_its_own_text() {
    let options = options(r#"{"t":"datetime","u":"unix_seconds","f":"float"}"#, Times::Auto);
    let json =
        r#"{"t":"2024-05-06","u":15.50,"f":10} {"t":"","u":"n/a","f":"x"} {"t":"2024\u002d05-06 07:08","u":"7"}"#;
    assert_rows(&[table(json, &options).0], &json.replace("15.50", "\"15.50\""));
}

#[test]
fn a_schema_saved_before_dates_had_a_type_keeps_them_as_text() {
    let old = r#"{"tapemill_schema": 1, "records": {"type": "struct", "required": true, "seen": {"kinds": ["object"]},
        "fields": {"t": {"type": "string", "seen": {"kinds": ["string"], "order": 1}}}}}"#;
    let json = records(&["2024-05-06"]);
    let merged = Schema::parse(old.as_bytes()).unwrap().merge(infer(&json)).unwrap();
    assert_eq!(merged.to_string(), "t: string\n");
    assert_rows(&read_parquet(parquet(&json, Some(&merged)).unwrap()), &json);
}
