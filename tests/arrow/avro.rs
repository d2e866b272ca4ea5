//! Avro schemas, with the arrow-avro crate as the oracle.

use arrow_avro::reader::ReaderBuilder;
use arrow_avro::schema::{AvroSchema, SchemaStore};
use arrow_schema::{DataType, Field};
use tapemill::Error;
use tapemill::arrow::Schema;

use crate::support::*;

fn record(types: &[&str]) -> String {
    let fields: Vec<_> = types.iter().zip(0..).map(|(kind, n)| format!(r#"{{"name":"f{n}","type":{kind}}}"#)).collect();
    format!(r#"{{"type":"record","name":"Row","namespace":"test","fields":[{}]}}"#, fields.join(","))
}

fn tree(avro: &str) -> String {
    Schema::from_avro(avro.as_bytes(), false).unwrap().to_string()
}

/// Names, types and nullability, without the metadata in which arrow-avro keeps Avro's attributes.
fn describe(field: &Field) -> String {
    let kind = match field.data_type() {
        DataType::Struct(fields) => fields.iter().map(|field| describe(field)).collect(),
        DataType::List(item) => format!("list {}", describe(item)),
        DataType::Map(entries, _) => format!("map {}", describe(entries)),
        other => other.to_string(),
    };
    format!("{}({kind}, {})", field.name(), field.is_nullable() || field.data_type().is_null())
}

#[test]
fn types_map_as_in_arrow_avro() {
    let primitives = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];
    let mut types: Vec<_> = primitives.iter().map(|name| format!("{name:?}")).collect();
    let mut logical = vec![("int", "date".to_owned()), ("int", "time-millis".into()), ("long", "time-micros".into())];
    logical.extend([("string", "uuid".into()), ("long", "unheard-of".into()), ("bytes", "big-decimal".into())]);
    for unit in ["millis", "micros", "nanos"] {
        logical.extend([("long", format!("timestamp-{unit}")), ("long", format!("local-timestamp-{unit}"))]);
    }
    types.extend(logical.iter().map(|(kind, name)| format!(r#"{{"type":"{kind}","logicalType":"{name}"}}"#)));
    let others = [
        r#"{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}"#,
        r#"{"type":"fixed","name":"Wide","size":32,"logicalType":"decimal","precision":76,"scale":10}"#,
        r#"{"type":"fixed","name":"Span","size":12,"logicalType":"duration"}"#,
        r#"{"type":"fixed","name":"Id","size":16,"logicalType":"uuid"}"#,
        r#"{"type":"fixed","name":"Hash","size":5}"#,
        r#"{"type":"enum","name":"Suit","symbols":["CUPS","COINS"]}"#,
        r#"{"type":"record","name":"Point","namespace":"geo","fields":[{"name":"x","type":["double","null"]}]}"#,
        r#"{"type":"array","items":["null","geo.Point"]}"#,
        r#"{"type":"map","values":"Suit"}"#,
        r#"["null","test.Hash"]"#,
    ];
    let avro = record(&types.iter().map(String::as_str).chain(others).collect::<Vec<_>>());

    let mut store = SchemaStore::new();
    store.register(AvroSchema::new(avro.clone())).unwrap();
    let wanted = ReaderBuilder::new().with_writer_schema_store(store).build_decoder().unwrap().schema();
    let schema = Schema::parse(avro.as_bytes()).unwrap();
    let all = |schema: &arrow_schema::Schema| schema.fields().iter().map(|field| describe(field)).collect::<Vec<_>>();
    assert_eq!(all(&schema.to_arrow()), all(&wanted));
    assert_eq!(Schema::parse(schema.to_json().as_bytes()).unwrap(), schema);
    assert!(read_parquet(parquet("", Some(&schema)).unwrap()).is_empty());
}

#[test]
fn what_arrow_cannot_nest_is_json_text() {
    let avro = record(&[r#"["int","string"]"#, r#"["null","Row"]"#, r#"{"type":"record","name":"E","fields":[]}"#]);
    let wanted = "f0: json, required (a union of several types)\nf1: json (a recursive reference)\n\
                  f2: json, required (a record with no fields)\n";
    assert_eq!(tree(&avro), wanted);
    assert_eq!(tree(r#"{"type":"array","items":"int"}"#), "value: list, required\n  ?: int32, required\n");
}

#[test]
fn the_top_level_record_can_be_one_column() {
    let schema = Schema::from_avro(record(&[r#""long""#]).as_bytes(), true).unwrap();
    let schema = Schema::parse(schema.to_json().as_bytes()).unwrap();
    assert_rows(&read_parquet(parquet(r#"{"f0":7}"#, Some(&schema)).unwrap()), r#"{"Row":{"f0":7}}"#);
}

#[test]
fn references_that_multiply_are_refused() {
    let doubled = (0..30).fold((r#""int""#.to_owned(), "int".to_owned()), |(inner, name), n| {
        let fields = format!(r#"[{{"name":"a","type":{inner}}},{{"name":"b","type":"{name}"}}]"#);
        (format!(r#"{{"type":"record","name":"R{n}","fields":{fields}}}"#), format!("R{n}"))
    });
    assert!(matches!(Schema::parse(doubled.0.as_bytes()), Err(Error::Usage(cause)) if cause.contains("columns")));
    assert!(matches!(Schema::parse(record(&[r#""Missing""#]).as_bytes()), Err(Error::Usage(_))));
}
