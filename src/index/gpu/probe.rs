//! The GPU's share of indexing, in parts that can be timed apart. Only `benches/gpu.rs` is to use it.

use super::device::Device;
use super::queue::Work;
use super::ring::{Batch, Ring, SLOTS, results_size};
use super::shaders::Pass;
use crate::error::{Error, Result};
use crate::index::SECTION;

/// Runs the upload or the kernels alone. [`Bitmaps`](crate::Bitmaps) does the whole job.
pub struct Probe<'a> {
    ring: Ring,
    text: &'a [u8],
}

impl<'a> Probe<'a> {
    /// Puts `text` on an adapter as one batch, which is just under 128 MiB at most.
    pub fn new(text: &'a [u8], adapter: Option<usize>) -> Result<Self> {
        let device = Device::open(adapter)?;
        let most = Ring::most_capacity(&device);
        if !(1..=most).contains(&text.len()) {
            return Err(Error::Usage(format!("a probe takes from 1 to {most} bytes, not {}", text.len())));
        }
        let mut probe = Self { ring: Ring::new(&device, text.len().next_multiple_of(SECTION))?, text };
        probe.upload(1)?;
        Ok(probe)
    }

    /// Copies the text `rounds` times from host memory to where the shaders read it.
    pub fn upload(&mut self, rounds: usize) -> Result<()> {
        (0..SLOTS)
            .cycle()
            .take(rounds)
            .try_for_each(|slot| self.ring.upload(slot, Batch { text: self.text, before: None }))
    }

    /// Indexes the text `rounds` times where it lies, and gives the offset of its first bad byte. The bitmaps stay
    /// there.
    pub fn run_kernels(&mut self, rounds: usize) -> Result<Option<usize>> {
        let last = self.ring.hand_over(0, self.text.len(), Pass::Bitmaps, results_size(Pass::Bitmaps, 0));
        for _ in 1..rounds {
            let (bindings, results) = (last.bindings.clone(), last.results.clone());
            self.ring.device.submit(Work { bindings, results, read_back: None, ..last })?;
        }
        self.ring.device.submit(last)?;
        Ok(self.ring.wait(0)?.first_bad)
    }
}
