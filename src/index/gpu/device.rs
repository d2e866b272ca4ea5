//! An open adapter, which all workers and all jobs of the process share.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use super::adapter::{Adapter, FOUND};
use super::shaders::Shaders;
use crate::error::{Error, Result, printable};
use crate::option_names::BACKEND_AUTO;

/// How often a waiting thread only yields, before it starts to nap.
const SPINS: u32 = 32;
const NAP: Duration = Duration::from_micros(50);
/// A minute or two. Naps are counted, not timed, so that a process that was suspended does not give up.
const MOST_NAPS: u32 = 1_000_000;

/// Devices by adapter. Opening one and compiling for it takes far longer than indexing most texts.
static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Device {
    pub(super) raw: wgpu::Device,
    pub(super) shaders: Shaders,
    name: String,
    /// Held to submit and to poll. Either call frees a lost device's buffers, even ones that another thread has mapped,
    /// so neither may start once a call before it has failed.
    queue: Mutex<wgpu::Queue>,
    /// The first thing that went wrong. The device is not used after it.
    failure: Arc<OnceLock<String>>,
    drill: Option<Drill>,
}

/// A failure that `TAPEMILL_GPU_FAULT` asks for, to test what becomes of a job.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Drill {
    Lost,
    Allocation,
}

impl Device {
    pub fn open(adapter: Option<usize>) -> Result<Arc<Self>> {
        let index = adapter.unwrap_or(0);
        Self::forget_failed();
        let mut open = lock(&OPEN);
        if let Some(device) = open.get(&index) {
            return Ok(device.clone());
        }
        let device = Arc::new(match FOUND.get(index) {
            Some(adapter) => Self::new(adapter)?,
            None if FOUND.is_empty() => return Err(missing("no Vulkan, Metal or DX12 adapter was found")),
            None => return Err(missing(format_args!("there is no adapter {index}; see `tapemill backends`"))),
        });
        open.insert(index, device.clone());
        Ok(device)
    }

    /// The next job on such an adapter opens it afresh.
    pub(super) fn forget_failed() {
        lock(&OPEN).retain(|_, device| device.check().is_ok());
    }

    fn new(adapter: &wgpu::Adapter) -> Result<Self> {
        let Adapter { name, subgroups, .. } = Adapter::of(adapter);
        let request = wgpu::DeviceDescriptor {
            required_features: if subgroups { wgpu::Features::SUBGROUP } else { wgpu::Features::empty() },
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

        let drill = std::env::var("TAPEMILL_GPU_FAULT").ok().and_then(|name| match name.as_str() {
            "lost" => Some(Drill::Lost),
            "allocation" => Some(Drill::Allocation),
            _ => None,
        });
        let shaders = Shaders::compile(&raw, subgroups);
        let device = Self { raw, shaders, name, queue: Mutex::new(queue), failure, drill };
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
        let size = if self.drill == Some(Drill::Allocation) { 1 << 60 } else { size as u64 };
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let buffer = self.raw.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation });
        self.check().map(|()| buffer)
    }

    pub(super) fn submit(&self, commands: wgpu::CommandEncoder, starts_text: bool) -> Result<()> {
        let commands = commands.finish();
        let queue = lock(&self.queue);
        self.check()?;
        if self.drill == Some(Drill::Lost) && !starts_text {
            self.raw.as_core().inspect(|core| core.destroy());
        }
        match queue.submit([commands]) {
            Some(_) => self.check(),
            None => Err(self.fail("it was lost")),
        }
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
            self.poll()?;
        }
        // Dropping the queue would wait for the device without end.
        mem::forget(lock(&self.queue).clone());
        Err(self.fail("it does not answer"))
    }

    fn poll(&self) -> Result<()> {
        // Whoever holds the queue collects finished work too.
        let Ok(_queue) = self.queue.try_lock() else { return self.check() };
        self.check()?;
        // wgpu's own `poll` turns this error into a panic.
        match self.raw.as_core().map(|core| core.poll(wgpu::wgt::PollType::Poll)) {
            Some(Err(error)) => Err(self.fail(error)),
            _ => Ok(()),
        }
    }
}

/// Nothing that these locks guard is left half changed by a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn missing(why: impl Display) -> Error {
    Error::Backend(format!("the gpu backend is not available: {why}"))
}

fn one_line(cause: impl Display) -> String {
    printable(&cause.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}
