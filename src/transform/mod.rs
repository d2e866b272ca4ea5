//! Reshapes records on their way to a writer: [`Jolt`] specs, and the field flattener.

mod flatten;
mod jolt;

pub use flatten::Flatten;
pub use jolt::Jolt;
