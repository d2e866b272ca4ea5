//! The GPU's share of indexing, in parts that can be timed apart.

use super::device::Device;
use super::ring::{Batch, Ring, SLOTS, results_size};
use super::shaders::Pass;
use crate::error::{Error, Result};
use crate::index::SECTION;

/// Runs the upload or the kernels alone, for benchmarks. [`Bitmaps`](crate::Bitmaps) does the whole job.
///
/// ```no_run
/// let text = std::fs::read("events.ndjson")?;
/// let mut probe = tapemill::gpu::Probe::new(&text, None)?;
/// let start = std::time::Instant::now();
/// probe.run_kernels(100)?;
/// println!("{:.0} GB/s", 100.0 * text.len() as f64 / 1e9 / start.elapsed().as_secs_f64());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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

    /// Copies the text from host memory to the device `rounds` times, with the overlap that indexing has.
    pub fn upload(&mut self, rounds: usize) -> Result<()> {
        for slot in (0..SLOTS).cycle().take(rounds) {
            let commands = self.ring.upload(slot, Some(Batch { text: self.text, before: None }))?;
            self.submit(slot, commands)?;
        }
        self.ring.wait_for_all()
    }

    /// Indexes the text `rounds` times where it lies, and gives the offset of its first bad byte. The bitmaps stay
    /// there.
    pub fn run_kernels(&mut self, rounds: usize) -> Result<Option<usize>> {
        let mut commands = self.ring.upload(0, None)?;
        for _ in 0..rounds.max(1) {
            self.ring.dispatch(&mut commands, self.text.len(), Pass::Bitmaps);
        }
        self.submit(0, commands)?;
        Ok(self.ring.wait(0)?.first_bad)
    }

    fn submit(&mut self, slot: usize, mut commands: wgpu::CommandEncoder) -> Result<()> {
        self.ring.download(slot, &mut commands, results_size(Pass::Bitmaps, 0));
        self.ring.device.submit(commands, true)
    }
}
