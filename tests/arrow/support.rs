//! Writes tables, reads them back, and brings rows and JSON records to one form.

use std::io::Cursor;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;
use tapemill::arrow::Schema;
use tapemill::sink::Output;
use tapemill::{Format, Options, Report, TableOptions};

/// Marks the text of a double, since every other number must keep its exact value.
const DOUBLE: &str = "double ";

pub fn convert(json: &str, format: Format, options: &Options) -> tapemill::Result<(Vec<u8>, Report)> {
    let mut file = Vec::new();
    let report = tapemill::convert(&json.as_bytes().to_vec(), Output::writer(&mut file), &format, options)?;
    Ok((file, report))
}

pub fn parquet(json: &str, schema: Option<&Schema>) -> tapemill::Result<Vec<u8>> {
    let table = TableOptions { schema: schema.cloned(), ..Default::default() };
    Ok(convert(json, Format::Parquet(table), &each_value())?.0)
}

pub fn arrow(json: &str, schema: Option<&Schema>) -> tapemill::Result<Vec<u8>> {
    let table = TableOptions { schema: schema.cloned(), ..Default::default() };
    Ok(convert(json, Format::Arrow(table), &each_value())?.0)
}

pub fn each_value() -> Options {
    Options { records: tapemill::Records::None, threads: 2, ..Options::default() }
}

pub fn infer(json: &str) -> Schema {
    tapemill::infer_schema(&json.as_bytes().to_vec(), &each_value()).unwrap().0
}

pub fn read_parquet(file: Vec<u8>) -> Vec<RecordBatch> {
    ParquetRecordBatchReaderBuilder::try_new(Bytes::from(file)).unwrap().build().unwrap().map(Result::unwrap).collect()
}

pub fn read_arrow(file: Vec<u8>) -> Vec<RecordBatch> {
    arrow_ipc::reader::FileReader::try_new(Cursor::new(file), None).unwrap().map(Result::unwrap).collect()
}

/// Both formats give back the records of `json`, none of which may have a key `value`.
pub fn assert_round_trip(json: &str) {
    assert_rows(&read_parquet(parquet(json, None).unwrap()), json);
    assert_rows(&read_arrow(arrow(json, None).unwrap()), json);
}

pub fn assert_rows(batches: &[RecordBatch], json: &str) {
    let mut records = serde_json::Deserializer::from_str(json).into_iter().map(Result::unwrap);
    for batch in batches {
        for row in 0..batch.num_rows() {
            let mut found = members(batch.schema_ref().fields(), batch.columns(), row);
            if batch.schema_ref().field(0).name() == "value" {
                found = found["value"].take();
            }
            let wanted = records.next().expect("more rows than records");
            assert_same(&found, &wanted);
        }
    }
    assert_eq!(records.next(), None, "more records than rows");
}

fn members(fields: &arrow_schema::Fields, columns: &[arrow_array::ArrayRef], row: usize) -> Value {
    let present = fields.iter().zip(columns).filter(|(_, column)| column.is_valid(row));
    present.map(|(field, column)| (field.name().clone(), cell(field, column, row))).collect()
}

/// A cell of any type that inference gives.
fn cell(field: &Field, array: &dyn Array, row: usize) -> Value {
    let number = |text: String| Value::Number(text.parse().unwrap());
    let time = |nanos: i128| jiff::Timestamp::from_nanosecond(nanos).unwrap().to_string().into();
    match field.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Null => Value::Null,
        DataType::Utf8 if field.extension_type_name() == Some("arrow.json") => {
            serde_json::from_str(array.as_string::<i32>().value(row)).unwrap()
        }
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        DataType::UInt64 => array.as_primitive::<UInt64Type>().value(row).into(),
        DataType::Float64 => format!("{DOUBLE}{:e}", array.as_primitive::<Float64Type>().value(row)).into(),
        DataType::Decimal128(_, scale) => {
            number(format!("{}e-{scale}", array.as_primitive::<Decimal128Type>().value(row)))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            time(i128::from(array.as_primitive::<TimestampMicrosecondType>().value(row)) * 1000)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            time(array.as_primitive::<TimestampNanosecondType>().value(row).into())
        }
        DataType::Struct(fields) => members(fields, array.as_struct().columns(), row),
        DataType::List(item) => {
            let items = array.as_list::<i32>().value(row);
            (0..items.len()).map(|at| cell(item, &items, at)).collect()
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let (keys, field) = (entries.column(0).as_string::<i32>(), &entries.fields()[1]);
            (0..entries.len()).map(|at| (keys.value(at), cell(field, entries.column(1), at))).collect()
        }
        other => panic!("inference gave {other}"),
    }
}

/// Compares numbers by value and UTC times by instant, and takes absent members for null.
fn assert_same(found: &Value, wanted: &Value) {
    match (found, wanted) {
        (Value::Array(found), Value::Array(wanted)) if found.len() == wanted.len() => {
            found.iter().zip(wanted).for_each(|(found, wanted)| assert_same(found, wanted));
        }
        (Value::Object(found_members), Value::Object(wanted_members)) => {
            let unwanted = found_members.keys().filter(|key| !wanted_members.contains_key(*key));
            wanted_members.keys().chain(unwanted).for_each(|key| assert_same(&found[key], &wanted[key]));
        }
        (Value::String(found), Value::Number(wanted)) if found.starts_with(DOUBLE) => {
            // A double stands for a text of up to 17 digits that rounds to it, and else for its shortest text.
            let (text, found) = (wanted.to_string(), &found[DOUBLE.len()..]);
            let mantissa = text.split(['e', 'E']).next().unwrap().replace(['.', '-'], "");
            let is_short = text.contains(['.', 'e', 'E']) && mantissa.trim_matches('0').len() <= 17;
            let double = text.parse::<f64>().ok().filter(|double| is_short && double.is_normal());
            assert_eq!(exact(found), exact(&double.map_or(text, |double| format!("{double:e}"))));
        }
        (Value::Number(found), Value::Number(wanted)) => assert_eq!(exact(found.as_str()), exact(wanted.as_str())),
        (Value::String(found), Value::String(wanted)) if wanted.ends_with('Z') || wanted.ends_with("+00:00") => {
            let instant = |text: &str| text.parse::<jiff::Timestamp>().map_or(text.to_owned(), |time| time.to_string());
            assert_eq!(instant(found), instant(wanted));
        }
        _ => assert_eq!(found, wanted),
    }
}

fn exact(number: &str) -> Value {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{}{fraction}", whole.trim_start_matches('-'));
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = exponent.parse::<i64>().unwrap() - fraction.len() as i64 + zeros as i64;
    let (sign, digits) = (if number.starts_with('-') { "-" } else { "" }, digits.trim_matches('0'));
    format!("number {sign}{digits}e{}", if digits.is_empty() { 0 } else { power }).into()
}

/// `count` lines, each made from its number.
pub fn lines(count: usize, mut line: impl FnMut(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}
