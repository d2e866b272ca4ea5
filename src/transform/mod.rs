//! Reshapes records on their way to a writer: [`Jolt`] specs, and the field flattener.

mod flatten;
mod jolt;
mod memo;
mod relocate;
mod reserve;

pub use flatten::Flatten;
pub(crate) use flatten::Flattener;
pub use jolt::Jolt;

use crate::error::{Position, Result};
use crate::index::Backend;
use crate::legacy::JsonText;
use crate::legacy::{Rules, Tape, TapeRef};
use crate::legacy::{Stage, Tally};

/// Runs `stage` on each top-level value of `json`, and gives the results with a newline between two.
pub(crate) fn apply_to_text(stage: &mut dyn Stage, json: &[u8], rules: Rules, warnings: &mut Tally) -> Result<String> {
    let mut input = crate::legacy::expand(Tape::parse_with(json, Backend::Auto, rules)?.as_ref());
    let mut failed = Vec::new();
    let buffer = stage.apply(json, &mut input, warnings, &mut failed);
    if let Some(fault) = failed.into_iter().next() {
        return Err(fault.locate("<memory>", json, Position::START));
    }
    let mut out = Vec::new();
    JsonText::default().write_lines(TapeRef { text: json, buffer }, &mut out);
    out.pop();
    Ok(String::from_utf8_lossy(&out).into_owned())
}
