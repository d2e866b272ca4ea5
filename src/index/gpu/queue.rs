//! The device's one queue. It runs submissions one after another, so batches overlap only within one. While the device
//! is busy, those of all workers therefore gather, and then go through each pass together.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use wgpu::MapMode;

use super::shaders::{Pass, Shaders};
use crate::sequencer::lock;

/// With one submission behind the one that it works on, the device never waits for the host.
const MOST_IN_FLIGHT: usize = 2;

/// A batch that is ready for the device.
pub(super) struct Work {
    pub bindings: wgpu::BindGroup,
    /// Batches with the same one are of one text, and must run in order.
    pub results: wgpu::Buffer,
    pub sections: u32,
    pub last: Pass,
    pub read_back: Option<ReadBack>,
}

/// A slot's return to the host.
pub(super) struct ReadBack {
    pub text: wgpu::Buffer,
    /// Gets the first `size` bytes of the results.
    pub download: wgpu::Buffer,
    pub size: u64,
    /// Gets a message as each of the two is mapped again.
    pub mappings: Sender<Result<(), wgpu::BufferAsyncError>>,
}

#[derive(Default)]
pub(super) struct Backlog {
    waiting: Mutex<Vec<Work>>,
    in_flight: Arc<AtomicUsize>,
}

impl Backlog {
    pub fn push(&self, work: Work) {
        lock(&self.waiting).push(work);
    }

    /// The commands for all that waits, if the device is ready for more. The caller must submit them.
    pub fn take(&self, device: &wgpu::Device, shaders: &Shaders) -> Option<wgpu::CommandBuffer> {
        let is_due = self.in_flight.load(SeqCst) < MOST_IN_FLIGHT;
        let mut waiting = is_due.then(|| mem::take(&mut *lock(&self.waiting))).filter(|all| !all.is_empty())?;
        let mut commands = device.create_command_encoder(&Default::default());
        while !waiting.is_empty() {
            let mut round = Vec::<Work>::new();
            for work in mem::take(&mut waiting) {
                let follows_another = round.iter().any(|other| other.results == work.results);
                if follows_another { waiting.push(work) } else { round.push(work) }
            }
            record(&round, shaders, &mut commands);
        }
        let in_flight = self.in_flight.clone();
        in_flight.fetch_add(1, SeqCst);
        commands.on_submitted_work_done(move || _ = in_flight.fetch_sub(1, SeqCst));
        Some(commands.finish())
    }
}

/// These batches share no buffer, so wgpu puts barriers only between its compute passes, and not between them.
fn record(round: &[Work], shaders: &Shaders, commands: &mut wgpu::CommandEncoder) {
    for step in 0..3 {
        let mut compute = commands.begin_compute_pass(&Default::default());
        for work in round {
            let (pass, workgroups) =
                [(Pass::Reduce, work.sections), (Pass::Carry, 1), (work.last, work.sections)][step];
            compute.set_pipeline(shaders.pipeline(pass));
            compute.set_bind_group(0, &work.bindings, &[]);
            compute.dispatch_workgroups(workgroups, 1, 1);
        }
    }
    for work in round {
        let Some(ReadBack { text, download, size, mappings }) = &work.read_back else { continue };
        commands.copy_buffer_to_buffer(&work.results, 0, download, 0, *size);
        for (buffer, mode, end) in [(text, MapMode::Write, text.size()), (download, MapMode::Read, *size)] {
            let mappings = mappings.clone();
            commands.map_buffer_on_submit(buffer, mode, ..end, move |mapped| _ = mappings.send(mapped));
        }
    }
}
