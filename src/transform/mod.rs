//! Reshapes records on their way to a writer: [`Unwrap`], [`Jolt`] specs, the field flattener, [`hints`], and then
//! each [`Filter`] and the [`Selection`].

mod flatten;
pub mod hints;
mod jolt;
mod memo;
mod path_counts;
mod pick;
mod relocate;
mod reserve;
mod stage;
mod unwrap;

pub use flatten::Flatten;
pub(crate) use hints::prune::{Dropping, Pruner};
pub use jolt::Jolt;
pub(crate) use pick::{Bound, Need, Picker};
pub use pick::{Filter, Selection};
pub(crate) use stage::Stage;
pub use unwrap::Unwrap;

use crate::error::{Position, Result};
use crate::index::Backend;
use crate::tally::Tally;
use crate::tape::{Printer, Rules, Tape, TapeRef};

/// Runs `stage` on each top-level value of `json`, and gives the results with a newline between two.
fn apply_to_text(stage: &mut dyn Stage, json: &[u8], rules: Rules, warnings: &mut Tally) -> Result<String> {
    let mut tape = Tape::parse_with(json, Backend::Auto, rules)?.buffer;
    let mut failed = Vec::new();
    stage.apply(json, &mut tape, warnings, &mut failed);
    if let Some(fault) = failed.into_iter().next() {
        return Err(fault.locate("<memory>", json, Position::START));
    }
    let mut out = Vec::new();
    Printer::default().write_lines(TapeRef { text: json, buffer: &tape }, &mut out);
    out.pop();
    Ok(String::from_utf8_lossy(&out).into_owned())
}
