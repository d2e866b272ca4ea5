//! Stage one in WGSL. A text goes to the device in batches, through a [`ring`] of reused buffers, and a [`stream`]
//! keeps the ring ahead of its reader.

mod adapter;
mod device;
mod probe;
mod ring;
mod shaders;
mod stream;
#[cfg(test)]
mod tests;

pub use adapter::{Adapter, adapters};
pub(super) use device::Device;
pub use probe::Probe;
