//! The choice of backend.

use std::fmt;
use std::sync::Arc;

use super::{Indexer, kernel, scalar};
use crate::error::{Error, Result};
use crate::simd::Isa;

/// What runs stage one. The output never depends on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The fastest that this machine has.
    #[default]
    Auto,
    /// The reference for both stages: a byte at a time, in safe code.
    Scalar,
    /// 256-bit SIMD on x86-64.
    Avx2,
    /// 512-bit SIMD on x86-64.
    Avx512,
    /// 128-bit SIMD on 64-bit Arm.
    Neon,
    /// WGSL shaders through wgpu.
    Gpu {
        /// An index into the list of adapters, or `None` for the strongest.
        adapter: Option<usize>,
    },
}

impl Backend {
    /// Every backend but [`Backend::Auto`].
    pub const ALL: [Self; 5] = [Self::Scalar, Self::Avx2, Self::Avx512, Self::Neon, Self::Gpu { adapter: None }];

    /// The name that the command line uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Scalar => "scalar",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Gpu { .. } => "gpu",
        }
    }

    /// Whether the backend runs on this machine. Asking about the GPU loads its driver.
    pub fn is_available(self) -> bool {
        Engine::new(self).is_ok()
    }

    /// The backend itself, or the one that [`Backend::Auto`] takes here.
    pub fn resolve(self) -> Self {
        match self {
            Self::Auto if Isa::avx512().is_some() => Self::Avx512,
            Self::Auto if Isa::avx2().is_some() => Self::Avx2,
            Self::Auto if Isa::neon().is_some() => Self::Neon,
            Self::Auto => Self::Scalar,
            chosen => chosen,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

type MakeIndexer = dyn Fn() -> Result<Box<dyn Indexer>> + Send + Sync;

/// A backend that is known to work here, ready to give each worker an indexer.
#[derive(Clone)]
pub(crate) struct Engine {
    pub backend: Backend,
    /// The instructions for stage two and the writers; `None` selects the scalar reference.
    pub isa: Option<Isa>,
    pub make: Arc<MakeIndexer>,
}

impl Engine {
    pub fn new(backend: Backend) -> Result<Self> {
        let backend = backend.resolve();
        let missing = |why| Error::Backend(format!("the {backend} backend is not available: {why}"));
        let isa = match backend {
            Backend::Scalar => {
                return Ok(Self { backend, isa: None, make: Arc::new(|| Ok(Box::new(scalar::Scalar::default()))) });
            }
            Backend::Avx2 => Isa::avx2(),
            Backend::Avx512 => Isa::avx512(),
            Backend::Neon => Isa::neon(),
            Backend::Auto | Backend::Gpu { .. } => Isa::best(),
        };
        let isa = isa.ok_or_else(|| missing("this CPU lacks the instructions; see `tapemill backends`"))?;
        let make: Arc<MakeIndexer> = match backend {
            #[cfg(feature = "gpu")]
            Backend::Gpu { adapter } => {
                let device = super::gpu::Device::open(adapter)?;
                Arc::new(move || device.indexer())
            }
            #[cfg(not(feature = "gpu"))]
            Backend::Gpu { .. } => return Err(missing("this build lacks the `gpu` feature")),
            _ => Arc::new(move || Ok(Box::new(kernel::Simd::new(isa)))),
        };
        Ok(Self { backend, isa: Some(isa), make })
    }

    pub fn indexer(&self) -> Result<Box<dyn Indexer>> {
        (self.make)()
    }
}
