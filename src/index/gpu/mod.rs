//! Stage one in WGSL.

use super::Indexer;
use crate::error::{Error, Result};

pub(super) struct Device;

impl Device {
    pub fn open(_adapter: Option<usize>) -> Result<Self> {
        Err(Error::Backend("the gpu backend is not available: no adapter".into()))
    }

    pub fn indexer(&self) -> Result<Box<dyn Indexer>> {
        Err(Error::Backend("the gpu backend is not available: no adapter".into()))
    }
}
