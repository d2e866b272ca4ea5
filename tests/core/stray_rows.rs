//! `--recover` on tables whose records are not all objects.

use tapemill::arrow::Schema;
use tapemill::source::Reader;
use tapemill::{Format, Options, TableOptions};

use crate::run::{convert, recovering};

fn parquet(schema: Option<Schema>) -> Format {
    Format::Parquet(TableOptions { schema, ..TableOptions::default() })
}

#[test]
fn stray_values_among_objects_are_set_aside_in_every_window() {
    let row = format!("{{\"a\":[1],\"b\":\"{}\"}}\n", "x".repeat(1000));
    // Most windows start with a stray value.
    let strays = format!("404\nnull\n[1,{{}}]\n\"{}\"\n", "y".repeat(50_000));
    let (clean, mixed) = (row.repeat(200).into_bytes(), format!("?\n{}", (row + &strays).repeat(200)).into_bytes());
    let (wanted, _) = tapemill::infer_schema(&clean, &Options::default()).unwrap();
    let mut files = Vec::new();
    for threads in [1, 3] {
        let options = Options { threads, ..recovering(Some(true)) };
        let (schema, report) = tapemill::infer_schema(&mixed, &options).unwrap();
        assert_eq!((schema.to_arrow(), report.records, report.rejected), (wanted.to_arrow(), 200, 801));
        files.push(convert(&Reader::new("pipe", &mixed[..]), &parquet(None), &options));
    }
    assert!(files[0] == files[1]);
}

#[test]
fn the_table_is_that_of_the_objects_alone() {
    let (clean, mixed) = (br#"[{"a":1},{"a":2,"b":{}},{"a":3}]"#, br#"[{"a":1},[[7]],{"a":2,"b":{}},404,{"a":3},"x"]"#);
    for schema in [None, Some(tapemill::infer_schema(clean, &Options::default()).unwrap().0)] {
        let format = parquet(schema);
        assert!(convert(mixed, &format, &recovering(None)) == convert(clean, &format, &recovering(None)));
    }
}

#[test]
fn all_records_stay_if_the_first_is_no_object_or_the_schema_holds_them() {
    let (schema, report) = tapemill::infer_schema(b"404\n{\"a\":1}\n", &recovering(None)).unwrap();
    assert_eq!((report.records, report.rejected), (2, 0));
    let (text, format) = (b"{\"a\":1}\n404\n", parquet(Some(schema)));
    assert!(convert(text, &format, &recovering(None)) == convert(text, &format, &Options::default()));
}
