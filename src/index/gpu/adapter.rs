//! The adapters that wgpu finds.

use std::fmt;
use std::sync::LazyLock;

use wgpu::DeviceType;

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
    /// Whether the shaders use subgroups on it.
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
    FOUND.iter().map(Adapter::of).collect()
}

pub(super) static FOUND: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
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
