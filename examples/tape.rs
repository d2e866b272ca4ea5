//! Parses JSON to a tape and reads values from it.
//!
//! ```text
//! cargo run --release --example tape
//! ```

use tapemill::{Item, Tape, Value};

fn main() -> tapemill::Result<()> {
    let tape = Tape::parse(include_bytes!("../corpus/orders.json"))?;
    for order in tape.values().filter_map(|document| document.get("orders")).flat_map(Value::children) {
        let name = order.get("customer").and_then(|customer| customer.get("name")?.as_str());
        let total = order.get("items").into_iter().flat_map(Value::children).filter_map(cost).fold(0.0, |a, b| a + b);
        println!("{} spent {total:.2}", name.unwrap_or("someone"));
    }
    Ok(())
}

fn cost(item: Value<'_>) -> Option<f64> {
    let price = match item.get("price")?.item() {
        Item::Float(price) => price,
        Item::Int(price) => price as f64,
        _ => return None,
    };
    Some(price * item.get("count")?.as_i64()? as f64)
}
