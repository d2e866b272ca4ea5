//! An open adapter, which all workers and all jobs of the process share.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{mem, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::adapter::{Adapter, FOUND, LOADED_BY};
use super::proof::prove;
use super::queue::{Backlog, Work};
use super::shaders::{Scan, Shaders};
use crate::error::{Error, Result, printable};
use crate::option_names::BACKEND_AUTO;
use crate::sequencer::lock;

/// How often a waiting thread only yields, before it starts to nap.
const SPINS: u32 = 32;
const NAP: Duration = Duration::from_micros(50);
/// A minute or two. Naps are counted, not timed, so that a process that was suspended does not give up.
const MOST_NAPS: u32 = 1_000_000;

/// Devices by adapter. Opening one and compiling for it takes far longer than indexing most texts.
pub(super) static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());
/// Held while one is opened, so that threads do not each open their own.
static OPENING: Mutex<()> = Mutex::new(());

pub(crate) struct Device {
    pub(super) raw: wgpu::Device,
    pub(super) shaders: Shaders,
    pub(super) uses_subgroups: bool,
    name: String,
    /// Held to submit and to poll. Either call frees a lost device's buffers, even ones that another thread has mapped,
    /// so neither may start once a call before it has failed.
    queue: Mutex<wgpu::Queue>,
    pub(super) backlog: Backlog,
    helpers: OnceLock<ThreadPool>,
    /// The first thing that went wrong. The device is not used after it.
    failure: Arc<OnceLock<String>>,
    #[cfg(test)]
    pub(super) drill: super::tests::Drill,
}

impl Device {
    pub fn open(adapter: Option<usize>) -> Result<Arc<Self>> {
        if LOADED_BY.get().is_some_and(|&process| process != std::process::id()) {
            return Err(missing("its drivers were loaded before this process was forked"));
        }
        let (index, _opening) = (adapter.unwrap_or(0), lock(&OPENING));
        Self::forget_failed();
        if let Some(device) = lock(&OPEN).get(&index) {
            return Ok(device.clone());
        }
        let device = match FOUND.get(index) {
            Some(adapter) => Self::proven(adapter, Scan::SUBGROUPS)?,
            None if FOUND.is_empty() => return Err(missing("no Vulkan, Metal or DX12 adapter was found")),
            None => return Err(missing(format_args!("there is no adapter {index}; see `tapemill backends`"))),
        };
        lock(&OPEN).insert(index, device.clone());
        Ok(device)
    }

    /// Opens `adapter` with the scan over `subgroups` if that works there, and else with the portable one.
    pub(super) fn proven(adapter: &wgpu::Adapter, subgroups: Scan<'_>) -> Result<Arc<Self>> {
        let attempt = |scan| Self::new(adapter, scan).map(Arc::new).and_then(|device| prove(&device).map(|()| device));
        let faster = Adapter::of(adapter).subgroups.then(|| attempt(subgroups).ok()).flatten();
        faster.map_or_else(|| attempt(Scan::PORTABLE), Ok)
    }

    /// Whether that adapter is open, with the portable scan.
    pub(super) fn does_without_subgroups(adapter: usize) -> bool {
        lock(&OPEN).get(&adapter).is_some_and(|device| !device.uses_subgroups)
    }

    /// The next job on such an adapter opens it afresh.
    pub(super) fn forget_failed() {
        lock(&OPEN).retain(|_, device| device.check().is_ok());
    }

    fn new(adapter: &wgpu::Adapter, scan: Scan<'_>) -> Result<Self> {
        let name = Adapter::of(adapter).name;
        let subgroups = if scan.uses_subgroups { wgpu::Features::SUBGROUP } else { wgpu::Features::empty() };
        let request = wgpu::DeviceDescriptor {
            // Vulkan, Metal and DX12 all let shaders read a buffer that the host writes.
            required_features: wgpu::Features::MAPPABLE_PRIMARY_BUFFERS | subgroups,
            required_limits: wgpu::Limits::default().or_worse_values_from(&adapter.limits()),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (raw, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| missing(format_args!("{name}: {}", one_line(error))))?;

        // Without these two, wgpu panics on an error and says nothing of a loss.
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        raw.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(one_line(error))));
        raw.set_device_lost_callback(move |_, why| _ = on_loss.set(one_line(format_args!("it was lost: {why}"))));

        let device = Self {
            shaders: Shaders::compile(&raw, scan),
            raw,
            uses_subgroups: scan.uses_subgroups,
            name,
            queue: Mutex::new(queue),
            backlog: Backlog::default(),
            helpers: OnceLock::new(),
            failure,
            #[cfg(test)]
            drill: Default::default(),
        };
        device.check()?;
        Ok(device)
    }

    /// wgpu reports errors to the device, not to the caller, so this follows each step that can fail.
    pub(super) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(self.fail(cause)))
    }

    /// Retires the device. The error names the first cause, which later ones follow from.
    pub(super) fn fail(&self, cause: impl Display) -> Error {
        let cause = self.failure.get_or_init(|| one_line(cause));
        Error::Backend(format!("the GPU ({}) failed: {cause} ({BACKEND_AUTO} does without it)", self.name))
    }

    pub(super) fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        #[cfg(test)]
        let size = self.drill.size_for(size);
        let size = size as u64;
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let buffer = self.raw.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation });
        self.check().map(|()| buffer)
    }

    /// The threads that copy and unpack a large batch.
    pub(super) fn helpers(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.helpers.get() {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new().build().map_err(std::io::Error::other);
        pool.map(|pool| self.helpers.get_or_init(|| pool)).map_err(|error| Error::io("the GPU's threads", error))
    }

    /// If the device is busy, the batch goes to it at a later call of this or of [`Self::wait`], by any thread.
    pub(super) fn submit(&self, work: Work) -> Result<()> {
        self.backlog.push(work);
        self.advance(&lock(&self.queue))
    }

    /// Waits for a buffer to be mapped. A wait inside wgpu would hold up the other workers' submissions.
    pub(super) fn wait(&self, mapping: &Receiver<Result<(), wgpu::BufferAsyncError>>) -> Result<()> {
        for round in 0..MOST_NAPS {
            match mapping.try_recv() {
                Ok(Ok(())) => return self.check(),
                Ok(Err(_)) | Err(TryRecvError::Disconnected) => return Err(self.fail("a buffer could not be mapped")),
                Err(TryRecvError::Empty) if round < SPINS => thread::yield_now(),
                Err(TryRecvError::Empty) => thread::sleep(NAP),
            }
            // Whoever holds the queue does the same.
            self.queue.try_lock().map_or_else(|_| self.check(), |queue| self.advance(&queue))?;
        }
        // Dropping the queue would wait for the device without end.
        mem::forget(lock(&self.queue).clone());
        Err(self.fail("it does not answer"))
    }

    /// Collects the work that is finished, and submits what waits.
    fn advance(&self, queue: &wgpu::Queue) -> Result<()> {
        self.check()?;
        // wgpu's own `poll` turns this error into a panic.
        if let Some(Err(error)) = self.raw.as_core().map(|core| core.poll(wgpu::wgt::PollType::Poll)) {
            return Err(self.fail(error));
        }
        let commands = self.backlog.take(&self.raw, &self.shaders);
        self.check()?;
        let Some(commands) = commands else { return Ok(()) };
        #[cfg(test)]
        self.drill.before_submitting(&self.raw);
        match queue.submit([commands]) {
            Some(_) => self.check(),
            None => Err(self.fail("it was lost")),
        }
    }
}

fn missing(why: impl Display) -> Error {
    Error::Backend(format!("the gpu backend is not available: {why}"))
}

fn one_line(cause: impl Display) -> String {
    printable(&cause.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}
