//! The flag by which another thread ends a job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Cancel(pub Option<Arc<AtomicBool>>);

impl Cancel {
    pub fn check(&self) -> Result<()> {
        if self.0.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
