//! Parses a document and reads values from it.
//!
//! ```text
//! cargo run --release --example tape
//! ```

use tapemill::{Parser, Value};

fn main() -> tapemill::Result<()> {
    let mut parser = Parser::new();
    let document = parser.parse(include_bytes!("../corpus/orders.json"))?;
    for order in document["orders"].children() {
        let total = order["items"].children().filter_map(cost).fold(0.0, |a, b| a + b);
        println!("{} spent {total:.2}", order["customer"]["name"].as_str().unwrap_or("someone"));
    }
    Ok(())
}

fn cost(item: Value<'_>) -> Option<f64> {
    Some(item.get("price")?.as_f64()? * item.get("count")?.as_f64()?)
}
