//! The passes, put together from the files in `shaders/` and compiled.

macro_rules! wgsl {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),+) };
}

/// A prefix scan over a workgroup.
#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub source: &'a str,
    pub uses_subgroups: bool,
}

impl Scan<'_> {
    pub const SUBGROUPS: Self = Self { source: wgsl!("scan_subgroups"), uses_subgroups: true };
    pub const PORTABLE: Self = Self { source: wgsl!("scan_portable"), uses_subgroups: false };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Reduce,
    Carry,
    Bitmaps,
    Depths,
}

impl Pass {
    const ALL: [Self; 4] = [Self::Reduce, Self::Carry, Self::Bitmaps, Self::Depths];

    /// WGSL has no imports, so a pass is its own file after the ones that it needs.
    fn source(self, scan: &str) -> String {
        let (helpers, pass) = match self {
            Self::Reduce => (scan, wgsl!("pass_reduce")),
            Self::Carry => (scan, wgsl!("pass_carry")),
            Self::Bitmaps => (wgsl!("utf8"), wgsl!("pass_bitmaps")),
            Self::Depths => (scan, wgsl!("pass_depths")),
        };
        [wgsl!("buffers", "planes", "strings"), helpers, pass].concat()
    }
}

pub(super) struct Shaders {
    /// The four bindings of `buffers.wgsl`.
    pub layout: wgpu::BindGroupLayout,
    pipelines: [wgpu::ComputePipeline; 4],
}

impl Shaders {
    pub fn compile(device: &wgpu::Device, scan: Scan<'_>) -> Self {
        let entries = [0, 1, 2, 3].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let pipelines = Pass::ALL.map(|pass| {
            let name = format!("{pass:?}");
            let source = wgpu::ShaderSource::Wgsl(pass.source(scan.source).into());
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&name),
                layout: Some(&pipeline_layout),
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(&name), source }),
                entry_point: Some("main"),
                // The scans write all that they read.
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        });
        Self { layout, pipelines }
    }

    pub fn pipeline(&self, pass: Pass) -> &wgpu::ComputePipeline {
        &self.pipelines[pass as usize]
    }
}

#[cfg(test)]
mod tests {
    use naga::back::{hlsl, msl};
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::{Pass, Scan};

    #[test]
    fn every_pass_translates_to_msl_and_hlsl() {
        for (pass, scan) in Pass::ALL.into_iter().flat_map(|pass| [(pass, Scan::PORTABLE), (pass, Scan::SUBGROUPS)]) {
            let (source, subgroups) = (pass.source(scan.source), scan.uses_subgroups);
            let module =
                naga::front::wgsl::parse_str(&source).unwrap_or_else(|e| panic!("{}", e.emit_to_string(&source)));
            let capabilities = if subgroups { Capabilities::SUBGROUP } else { Capabilities::empty() };
            let info = Validator::new(ValidationFlags::all(), capabilities)
                .subgroup_stages(naga::valid::ShaderStages::COMPUTE)
                .subgroup_operations(naga::valid::SubgroupOperationSet::all())
                .validate(&module)
                .unwrap_or_else(|e| panic!("{}", e.emit_to_string(&source)));
            let shuffles = subgroups && pass != Pass::Bitmaps;

            let options = msl::Options { lang_version: (2, 2), ..Default::default() };
            let (metal, entries) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
            assert!(matches!(entries.entry_point_names[..], [Ok(_)]), "{pass:?}");
            assert_eq!(metal.contains("simd_shuffle_up"), shuffles, "{pass:?}");

            let shader_model = if subgroups { hlsl::ShaderModel::V6_0 } else { hlsl::ShaderModel::V5_1 };
            let (options, pipeline) = (hlsl::Options { shader_model, ..Default::default() }, Default::default());
            let mut direct3d = String::new();
            let entries = hlsl::Writer::new(&mut direct3d, &options, &pipeline).write(&module, &info, None).unwrap();
            assert!(matches!(entries.entry_point_names[..], [Ok(_)]), "{pass:?}");
            assert_eq!(direct3d.contains("WaveReadLaneAt"), shuffles, "{pass:?}");
        }
    }
}
