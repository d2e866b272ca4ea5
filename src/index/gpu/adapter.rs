//! The adapters that wgpu finds.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use wgpu::DeviceType;

use super::device::Device;
use crate::error::printable;

/// A GPU, or a program that stands in for one, as one graphics API offers it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// The name that its driver gives it.
    pub name: String,
    /// `vulkan`, `metal` or `dx12`.
    pub api: &'static str,
    /// `discrete`, `integrated`, `virtual`, `other`, or `cpu` for software such as lavapipe.
    pub kind: &'static str,
    /// The driver and its version.
    pub driver: String,
    /// Whether the shaders use subgroups on it. That turns false if they fail their test when it is first used.
    pub subgroups: bool,
}

/// The adapters of this machine, strongest first. [`Backend::Gpu`](crate::Backend::Gpu) takes an index into this list.
/// The first call loads the drivers.
///
/// ```no_run
/// for (index, adapter) in tapemill::gpu::adapters().iter().enumerate() {
///     println!("{index}: {adapter}");
/// }
/// ```
pub fn adapters() -> Vec<Adapter> {
    let mut adapters: Vec<_> = FOUND.iter().map(Adapter::of).collect();
    adapters
        .iter_mut()
        .enumerate()
        .for_each(|(index, adapter)| adapter.subgroups &= !Device::does_without_subgroups(index));
    adapters
}

/// The process that loaded the drivers. Their threads are not in a child of `fork`.
pub(super) static LOADED_BY: OnceLock<u32> = OnceLock::new();

pub(super) static FOUND: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    LOADED_BY.get_or_init(std::process::id);
    let backends = wgpu::Backends::PRIMARY & wgpu::Instance::enabled_backend_features();
    if backends.is_empty() {
        return Vec::new();
    }
    let flags = wgpu::InstanceFlags::empty().with_env();
    let settings =
        wgpu::InstanceDescriptor { backends, flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let mut found = pollster::block_on(wgpu::Instance::new(settings).enumerate_adapters(backends));
    found.sort_by_key(|adapter| rank_and_kind(adapter.get_info().device_type));
    found
});

fn rank_and_kind(device: DeviceType) -> (u8, &'static str) {
    match device {
        DeviceType::DiscreteGpu => (0, "discrete"),
        DeviceType::IntegratedGpu => (1, "integrated"),
        DeviceType::VirtualGpu => (2, "virtual"),
        DeviceType::Other => (3, "other"),
        DeviceType::Cpu => (4, "cpu"),
    }
}

impl Adapter {
    pub(super) fn of(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let turned_off = std::env::var_os("TAPEMILL_GPU_SUBGROUPS").is_some_and(|value| value == "0");
        Self {
            name: printable(&info.name),
            api: info.backend.to_str(),
            kind: rank_and_kind(info.device_type).1,
            driver: printable(format!("{} {}", info.driver, info.driver_info).trim()),
            subgroups: adapter.features().contains(wgpu::Features::SUBGROUP)
                && info.subgroup_min_size >= 4
                && !turned_off,
        }
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subgroups = if self.subgroups { "subgroups" } else { "no subgroups" };
        write!(f, "{} ({}, {}, {subgroups})", self.name, self.kind, self.api)
    }
}
