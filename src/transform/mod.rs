//! Reshapes records on their way to a writer: [`Jolt`] specs, and the field flattener.

mod flatten;
mod jolt;
mod memo;
mod relocate;
mod reserve;

pub use flatten::Flatten;
pub use jolt::Jolt;

use crate::error::{Position, Result};
use crate::json::JsonText;
use crate::stage::{Stage, Tally};
use crate::tape::{Tape, TapeRef};

/// Runs `stage` on each top-level value of `json`, and gives the results with a newline between two.
fn apply_to_text(stage: &mut dyn Stage, json: &[u8]) -> Result<String> {
    let mut input = Tape::parse(json)?.buffer;
    let mut failed = Vec::new();
    let buffer = stage.apply(json, &mut input, &mut Tally::default(), &mut failed);
    if let Some(fault) = failed.into_iter().next() {
        return Err(fault.locate("<memory>", json, Position::START));
    }
    let mut out = Vec::new();
    JsonText::default().write_lines(TapeRef { text: json, buffer }, &mut out);
    out.pop();
    Ok(String::from_utf8_lossy(&out).into_owned())
}
