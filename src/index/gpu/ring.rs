//! The buffers that one text passes through. While the device works on one slot, the host empties and fills the other.

use std::mem;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use wgpu::{BufferUsages as Usage, WriteOnly};

use super::device::Device;
use super::queue::{ReadBack, Work};
use super::shaders::Pass;
use crate::error::Result;
use crate::index::SECTION;
use crate::sequencer::lock;

pub(super) const SLOTS: usize = 2;
/// The least and the greatest size of a batch in a ring that [`Ring::take`] gives. Two of the least hold a window.
const CAPACITIES: (usize, usize) = (2 << 20, 32 << 20);
/// The sum of the capacities that are kept for later texts. A ring takes about three times its capacity.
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
    /// A ring's batches run in order, so the slots share this and the other buffers that the shaders write.
    results: wgpu::Buffer,
    slots: [Slot; SLOTS],
}

struct Slot {
    /// The host writes it, and the shaders read it where it is.
    text: wgpu::Buffer,
    bindings: wgpu::BindGroup,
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
        let prefixes = device.buffer(4 * capacity / 64, Usage::STORAGE)?;
        let sections = device.buffer(4 + 8 * capacity / SECTION, Usage::STORAGE)?;
        let results = device.buffer(results_size, Usage::STORAGE | Usage::COPY_SRC)?;
        let slot = || -> Result<Slot> {
            let text = device.buffer(batch_size, Usage::MAP_WRITE | Usage::STORAGE)?;
            let download = device.buffer(results_size, Usage::MAP_READ | Usage::COPY_DST)?;
            let entries = [(0, &text), (1, &prefixes), (2, &sections), (3, &results)]
                .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
            let layout = &device.shaders.layout;
            let bindings =
                device.raw.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
            Ok(Slot { text, bindings, download, state: State::Empty })
        };
        Ok(Self { device: device.clone(), capacity, slots: [slot()?, slot()?], results })
    }

    /// Starts a batch on its way through all passes, of which `last` is the last.
    pub fn submit(&mut self, slot: usize, batch: Batch<'_>, last: Pass) -> Result<()> {
        self.upload(slot, batch)?;
        let work = self.hand_over(slot, batch.text.len(), last, results_size(last, batch.text.len()));
        self.device.submit(work)
    }

    /// Waits for a slot, and writes a batch into it.
    pub fn upload(&mut self, slot: usize, Batch { text, before }: Batch<'_>) -> Result<()> {
        self.wait(slot)?;
        let size = (TEXT_AT + text.len()).next_multiple_of(8) as u64;
        let header = [text.len() as u32, before.is_none().into(), u32::from_le_bytes(before.unwrap_or_default())];
        let mut view = self.slots[slot].text.get_mapped_range_mut(..size).map_err(|error| self.device.fail(error))?;
        view.slice(..size_of_val(&header)).copy_from_slice(bytemuck::bytes_of(&header));
        copy(&self.device, view.slice(TEXT_AT..TEXT_AT + text.len()), text)
    }

    /// Gives up a slot that has `len` bytes of text, and its old results. The work must be submitted, and brings the
    /// slot back with the first `size` bytes of the new ones.
    pub fn hand_over(&mut self, slot: usize, len: usize, last: Pass, size: usize) -> Work {
        let (Slot { text, bindings, download, state }, size) = (&mut self.slots[slot], size as u64);
        let (sender, mappings) = mpsc::channel();
        if let State::Done(view) = mem::replace(state, State::Submitted { mappings, size }) {
            drop(view);
            download.unmap();
        }
        text.unmap();
        let read_back = Some(ReadBack { text: text.clone(), download: download.clone(), size, mappings: sender });
        let sections = len.div_ceil(SECTION) as u32;
        Work { bindings: bindings.clone(), results: self.results.clone(), sections, last, read_back }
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

fn copy(device: &Device, mut to: WriteOnly<'_, [u8]>, from: &[u8]) -> Result<()> {
    if !is_bulk(from.len()) {
        to.copy_from_slice(from);
        return Ok(());
    }
    let pieces: Vec<_> = from.chunks(PIECE).filter_map(|piece| Some((to.split_off(..piece.len())?, piece))).collect();
    device.helpers()?.install(|| pieces.into_par_iter().for_each(|(mut to, from)| to.copy_from_slice(from)));
    Ok(())
}
