//! Streams JSON as Arrow record batches, and counts the nulls in each column.
//!
//! `cargo run --release --example record_batches -- FILE`

use tapemill::arrow::arrow_array::RecordBatchReader;
use tapemill::source::Location;
use tapemill::{Options, RecordBatches};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let input = std::env::args_os().nth(1).ok_or("give a file, folder or glob of JSON")?;
    let (schema, _) = tapemill::infer_schema(&Location::new(&input), &Options::default())?;
    println!("{schema}");

    let batches = RecordBatches::new(Location::new(&input), Some(schema), Options::default())?;
    let fields = batches.schema().fields().clone();
    let (mut rows, mut nulls) = (0, vec![0; fields.len()]);
    for batch in batches {
        let batch = batch?;
        rows += batch.num_rows();
        nulls.iter_mut().zip(batch.columns()).for_each(|(count, column)| *count += column.null_count());
    }
    for (field, count) in fields.iter().zip(nulls) {
        println!("{:?} is null in {count} of {rows} rows", field.name());
    }
    Ok(())
}
