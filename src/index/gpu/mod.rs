//! Stage one in WGSL. A text goes to the device in batches, through a [`ring`] of reused buffers, and a [`stream`]
//! keeps the ring ahead of its reader.

mod adapter;
mod device;
#[cfg(any(test, feature = "gpu-probe"))]
mod probe;
mod proof;
mod queue;
mod ring;
mod shaders;
mod stream;
#[cfg(test)]
mod tests;

pub use adapter::{Adapter, adapters};
pub(super) use device::Device;
#[cfg(feature = "gpu-probe")]
#[doc(hidden)]
pub use probe::Probe;
