//! The buffers that one text passes through. While the device works on one slot, the host empties and fills the other.

use std::mem;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use wgpu::{BufferUsages as Usage, MapMode, WriteOnly};

use super::device::{Device, lock};
use super::shaders::Pass;
use crate::error::Result;
use crate::index::SECTION;

pub(super) const SLOTS: usize = 2;
/// The least and the greatest size of a batch in a ring that [`Ring::take`] gives. Two of the least hold a window.
const CAPACITIES: (usize, usize) = (2 << 20, 32 << 20);
/// The sum of the capacities that are kept for later texts. A ring takes about four times its capacity.
const MOST_IDLE: usize = 64 << 20;
/// The text in a thread's share of a large batch.
pub(super) const PIECE: usize = 512 << 10;
/// The offsets of `Batch::text` and `Results::rows` in `buffers.wgsl`.
const TEXT_AT: usize = 128;
const ROWS_AT: usize = 16;

/// Rings that no text is using, oldest first.
static IDLE: Mutex<Vec<Ring>> = Mutex::new(Vec::new());

/// A part of a text.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub text: &'a [u8],
    /// The four bytes before it, or `None` if it starts the text.
    pub before: Option<[u8; 4]>,
}

pub(super) type Row = [u8; 16];

/// What the last pass wrote.
pub(super) struct Results<'a> {
    pub first_bad: Option<usize>,
    pub rows: &'a [Row],
}

pub(super) struct Ring {
    pub device: Arc<Device>,
    /// The most bytes in a batch: whole sections.
    pub capacity: usize,
    // The queue runs batches in order, so the slots can share the buffers on the device.
    batch: wgpu::Buffer,
    results: wgpu::Buffer,
    bindings: wgpu::BindGroup,
    slots: [Slot; SLOTS],
}

struct Slot {
    upload: wgpu::Buffer,
    download: wgpu::Buffer,
    state: State,
}

enum State {
    Empty,
    /// Two messages will come, one as each buffer is mapped again.
    Submitted {
        mappings: Receiver<Result<(), wgpu::BufferAsyncError>>,
        size: u64,
    },
    Done(wgpu::BufferView),
}

impl Ring {
    /// A ring for a reader that takes `len` bytes at a time.
    pub fn take(device: &Arc<Device>, len: usize) -> Result<Self> {
        let mut idle = lock(&IDLE);
        if let Some(at) = idle.iter().rposition(|ring| Arc::ptr_eq(&ring.device, device) && ring.suits(len)) {
            return Ok(idle.remove(at));
        }
        drop(idle);
        Self::new(device, Self::capacity_for(device, len))
    }

    pub fn suits(&self, len: usize) -> bool {
        self.capacity == Self::capacity_for(&self.device, len)
    }

    /// Large batches cost less to submit, but it takes several for their transfers to overlap.
    fn capacity_for(device: &Device, len: usize) -> usize {
        (len / 8).next_power_of_two().clamp(CAPACITIES.0, CAPACITIES.1).min(Self::most_capacity(device))
    }

    /// Keeps the ring for a later text. A driver can crash if it still has work when the process exits, so this waits
    /// for the work. A device that failed cannot be asked: it is let go, and waits when its last user drops it.
    pub fn give_back(mut self) {
        _ = self.wait_for_all();
        Device::forget_failed();
        let mut idle = lock(&IDLE);
        idle.push(self);
        idle.retain(|ring| ring.device.check().is_ok());
        while idle.iter().map(|ring| ring.capacity).sum::<usize>() > MOST_IDLE {
            idle.remove(0);
        }
    }

    /// The largest batch that the device's limits allow.
    pub fn most_capacity(device: &Device) -> usize {
        let limits = device.raw.limits();
        let bytes =
            (limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) as usize).saturating_sub(TEXT_AT);
        (bytes / SECTION).min(limits.max_compute_workgroups_per_dimension as usize).max(1) * SECTION
    }

    pub fn new(device: &Arc<Device>, capacity: usize) -> Result<Self> {
        let (batch_size, results_size) = (TEXT_AT + capacity, results_size(Pass::Bitmaps, capacity));
        let batch = device.buffer(batch_size, Usage::STORAGE | Usage::COPY_DST)?;
        let prefixes = device.buffer(4 * capacity / 64, Usage::STORAGE)?;
        let sections = device.buffer(4 + 8 * capacity / SECTION, Usage::STORAGE)?;
        let results = device.buffer(results_size, Usage::STORAGE | Usage::COPY_SRC)?;
        let entries = [(0, &batch), (1, &prefixes), (2, &sections), (3, &results)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = &device.shaders.layout;
        let bindings =
            device.raw.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let slot = || -> Result<Slot> {
            let upload = device.buffer(batch_size, Usage::MAP_WRITE | Usage::COPY_SRC)?;
            let download = device.buffer(results_size, Usage::MAP_READ | Usage::COPY_DST)?;
            Ok(Slot { upload, download, state: State::Empty })
        };
        Ok(Self { device: device.clone(), capacity, batch, results, bindings, slots: [slot()?, slot()?] })
    }

    /// Starts a batch on its way through all passes, of which `last` is the last.
    pub fn submit(&mut self, slot: usize, batch: Batch<'_>, last: Pass) -> Result<()> {
        let mut commands = self.upload(slot, Some(batch))?;
        self.dispatch(&mut commands, batch.text.len(), last);
        self.download(slot, &mut commands, results_size(last, batch.text.len()));
        self.device.submit(commands, batch.before.is_none())
    }

    /// Hands a slot to the device, with a batch in it or with none, and starts a list of commands. The slot's old
    /// results are dropped. [`Ring::download`] must follow.
    pub fn upload(&mut self, slot: usize, batch: Option<Batch<'_>>) -> Result<wgpu::CommandEncoder> {
        self.wait(slot)?;
        let Slot { upload, download, state } = &mut self.slots[slot];
        if let State::Done(view) = mem::replace(state, State::Empty) {
            drop(view);
            download.unmap();
        }
        let mut commands = self.device.raw.create_command_encoder(&Default::default());
        if let Some(Batch { text, before }) = batch {
            let size = (TEXT_AT + text.len()).next_multiple_of(8) as u64;
            let header = [text.len() as u32, before.is_none().into(), u32::from_le_bytes(before.unwrap_or_default())];
            let mut view = upload.get_mapped_range_mut(..size).map_err(|error| self.device.fail(error))?;
            view.slice(..size_of_val(&header)).copy_from_slice(bytemuck::bytes_of(&header));
            copy(view.slice(TEXT_AT..TEXT_AT + text.len()), text);
            commands.copy_buffer_to_buffer(upload, 0, &self.batch, 0, size);
        }
        upload.unmap();
        Ok(commands)
    }

    /// Records the passes over the `len` bytes that were uploaded last.
    pub fn dispatch(&self, commands: &mut wgpu::CommandEncoder, len: usize, last: Pass) {
        let sections = len.div_ceil(SECTION) as u32;
        let mut compute = commands.begin_compute_pass(&Default::default());
        compute.set_bind_group(0, &self.bindings, &[]);
        for (pass, workgroups) in [(Pass::Reduce, sections), (Pass::Carry, 1), (last, sections)] {
            compute.set_pipeline(self.device.shaders.pipeline(pass));
            compute.dispatch_workgroups(workgroups, 1, 1);
        }
    }

    /// Records the copy of the results' first `size` bytes to a slot, and the slot's return to the host.
    pub fn download(&mut self, slot: usize, commands: &mut wgpu::CommandEncoder, size: usize) {
        let (Slot { upload, download, state }, size) = (&mut self.slots[slot], size as u64);
        commands.copy_buffer_to_buffer(&self.results, 0, download, 0, size);
        let (sender, mappings) = mpsc::channel();
        for (buffer, mode, end) in [(&*upload, MapMode::Write, upload.size()), (&*download, MapMode::Read, size)] {
            let sender = sender.clone();
            commands.map_buffer_on_submit(buffer, mode, ..end, move |mapped| _ = sender.send(mapped));
        }
        *state = State::Submitted { mappings, size };
    }

    pub fn wait_for_all(&mut self) -> Result<()> {
        (0..SLOTS).try_for_each(|slot| self.wait(slot).map(drop))
    }

    /// Waits for the batch in a slot. A slot that never had one gives no rows.
    pub fn wait(&mut self, slot: usize) -> Result<Results<'_>> {
        self.device.check()?;
        let Slot { download, state, .. } = &mut self.slots[slot];
        if let State::Submitted { mappings, size } = state {
            self.device.wait(mappings)?;
            self.device.wait(mappings)?;
            *state = State::Done(download.get_mapped_range(..*size).map_err(|error| self.device.fail(error))?);
        }
        let State::Done(view) = state else { return Ok(Results { first_bad: None, rows: &[] }) };
        let first_bad: u32 = bytemuck::pod_read_unaligned(&view[..4]);
        Ok(Results {
            first_bad: (first_bad != u32::MAX).then_some(first_bad as usize),
            rows: view[ROWS_AT..].as_chunks().0,
        })
    }
}

/// The bytes that a last pass writes for a batch of `len`.
pub(super) fn results_size(last: Pass, len: usize) -> usize {
    ROWS_AT + size_of::<Row>() * if last == Pass::Depths { 2 * len.div_ceil(SECTION) } else { len.div_ceil(64) }
}

/// Whether `len` bytes of text are worth all threads. A pipeline's batches are not: there, all threads are busy.
pub(super) fn is_bulk(len: usize) -> bool {
    len > CAPACITIES.0
}

fn copy(mut to: WriteOnly<'_, [u8]>, from: &[u8]) {
    if !is_bulk(from.len()) {
        return to.copy_from_slice(from);
    }
    let pieces: Vec<_> = from.chunks(PIECE).filter_map(|piece| Some((to.split_off(..piece.len())?, piece))).collect();
    pieces.into_par_iter().for_each(|(mut to, from)| to.copy_from_slice(from));
}
