//! Why one record cannot be transformed.

use crate::error::{Fault, FaultKind};

/// The result of work on a record.
pub(super) type Run<T = ()> = Result<T, Failure>;

/// The deepest nesting that is followed by recursion.
pub(super) const MAX_DEPTH: usize = 1024;

/// Boxed, so that a [`Run`] fits in registers.
#[derive(Debug)]
pub(super) struct Failure(Box<(FaultKind, String)>);

impl Failure {
    /// The spec does not fit this record.
    #[cold]
    pub fn unfit(cause: impl Into<String>) -> Self {
        Self(Box::new((FaultKind::Unfit, cause.into())))
    }

    #[cold]
    pub fn limit(cause: impl Into<String>) -> Self {
        Self(Box::new((FaultKind::Limit, cause.into())))
    }

    #[cold]
    pub fn too_large() -> Self {
        Self::limit(
            "the memory or work is out of all proportion to the record \
             (a huge array index, or a large value that is used many times or inside itself)",
        )
    }

    pub fn is_limit(&self) -> bool {
        self.0.0 == FaultKind::Limit
    }

    /// The fault of the record that starts at `at`, in the named part of the chain.
    #[cold]
    pub fn into_fault(self, part: &str, at: usize) -> Fault {
        Fault::new(self.0.0, at, format!("Jolt {part}: {}", self.0.1))
    }
}

/// One level further down from `depth`.
#[inline]
pub(super) fn deeper(depth: usize) -> Run<usize> {
    #[cold]
    fn too_deep() -> Failure {
        Failure::limit(format!("a value is inside itself, or is changed more than {MAX_DEPTH} levels down"))
    }
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(too_deep()) }
}
