//! Reshapes orders with a Jolt chain: one record by itself, and then a stream of them, flattened as well.
//!
//! `cargo run --example jolt`

use tapemill::sink::Output;
use tapemill::transform::{Flatten, Jolt};
use tapemill::{Format, Options};

const SPEC: &str = r#"[
  {"operation": "modify-overwrite", "spec": {
    "lines": {"*": {"amount": "=multiplyAndRound(2,@(1,price),@(1,count))"}}
  }},
  {"operation": "shift", "spec": {
    "id": "order",
    "lines": {"*": {"sku": "skus[]", "amount": "total.amount[]"}}
  }},
  {"operation": "modify-overwrite", "spec": {
    "total": {"amount": "=doubleSum", "currency": "^currency"}
  }}
]"#;

const ORDERS: [&str; 2] = [
    r#"{"id": 1, "lines": [{"sku": "tea", "price": 2.5, "count": 4}, {"sku": "cup", "price": 7.25, "count": 1}]}"#,
    r#"{"id": 2, "lines": [{"sku": "pot", "price": 19.9, "count": 1}]}"#,
];

fn main() -> tapemill::Result<()> {
    let jolt = Jolt::compile(SPEC.as_bytes())?.with_context(br#"{"currency": "EUR"}"#)?;
    println!("{}", jolt.apply(ORDERS[0].as_bytes())?);

    let options = Options { jolt: Some(jolt), flatten: Some(Flatten::default()), ..Options::default() };
    let (orders, format) = (ORDERS.join("\n").into_bytes(), Format::Ndjson { zstd: false });
    tapemill::convert(&orders, Output::writer(std::io::stdout()), &format, &options)?;
    Ok(())
}
