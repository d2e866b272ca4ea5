//! What `--portable` writes, and when it is suggested. `scripts/tests` has Spark and Hugging Face datasets read it.

use parquet::basic::Encoding;
use tapemill::{Error, Format, TableOptions};

use crate::files::metadata;
use crate::support::*;

fn portable() -> TableOptions {
    TableOptions { portable: true, ..TableOptions::default() }
}

#[test]
fn awkward_types_become_plain_ones() {
    let json = r#"{"u":18446744073709551615,"ns":"2024-05-06T07:08:09.1234567Z","old":["1899-12-31 23:59:59"],
        "day":"0001-01-01","t":"1900-01-01T00:00:00Z","z":null,"m":80} {"m":"80"}"#;
    let (file, report) = convert(json, Format::Parquet(portable()), &each_value()).unwrap();
    let batches = read_parquet(file);
    assert!(batches[0].schema_ref().fields().iter().all(|field| field.metadata().is_empty()));
    assert_rows(&batches, &json.replace(r#""80""#, r#""\"80\"""#).replace(":80", r#":"80""#));
    let types = ["u", "ns", "day", "z"].map(|name| batches[0][name].data_type().to_string());
    assert_eq!(types, ["Decimal128(20, 0)", "Utf8", "Utf8", "Utf8"]);
    assert!(batches[0]["t"].data_type().is_temporal());
    assert!(report.warnings.iter().all(|warning| !warning.contains("Spark")));
}

#[test]
fn names_differ_in_more_than_letter_case() {
    let json = r#"{"o":[{"k":1,"K":2,"k_2":3}],"é":4,"É":5}"#;
    let (file, report) = convert(json, Format::Parquet(portable()), &each_value()).unwrap();
    assert_rows(&read_parquet(file), r#"{"o":[{"k":1,"K_2":2,"k_2_2":3}],"é":4,"É_2":5}"#);
    assert!(report.warnings.len() == 3 && report.warnings[1].starts_with("the column o.?.K is named K_2"));
}

#[test]
fn no_page_is_delta_encoded() {
    let json = lines(50_000, |n| format!(r#"{{"n":{n},"s":"{n}"}}"#));
    let write = |table| convert(&json, Format::Parquet(table), &each_value()).unwrap().0;
    let deltas = |file: &[u8]| {
        let is_delta = |found| matches!(found, Encoding::DELTA_BINARY_PACKED | Encoding::DELTA_LENGTH_BYTE_ARRAY);
        metadata(file).row_group(0).columns().iter().filter(|chunk| chunk.encodings().any(is_delta)).count()
    };
    let file = write(portable());
    assert_eq!((deltas(&write(TableOptions::default())), deltas(&file)), (2, 0));
    assert_rows(&read_parquet(file), &json);
}

#[test]
fn an_early_time_does_not_fit_a_pinned_timestamp() {
    let table = TableOptions { schema: Some(infer(r#"{"t":"2024-05-06T07:08:09Z"}"#)), ..portable() };
    let error = convert(r#"{"t":"1899-05-06T07:08:09Z"}"#, Format::Parquet(table), &each_value()).unwrap_err();
    assert!(matches!(error, Error::Unfit(_)) && error.to_string().contains("before 1900"), "{error}");
}

#[test]
fn it_is_suggested_for_what_spark_refuses() {
    let warnings = |json| convert(json, Format::Parquet(TableOptions::default()), &each_value()).unwrap().1.warnings;
    for json in [r#"{"t":["2024-05-06T07:08:09.1234567Z"]}"#, r#"{"o":{"filter":1,"Filter":2}}"#] {
        assert!(matches!(&warnings(json)[..], [only] if only.contains("`TableOptions::portable`")), "{json}");
    }
    assert_eq!(warnings(r#"{"u":18446744073709551615,"z":null,"e":{}}"#), [""; 0]);
}
