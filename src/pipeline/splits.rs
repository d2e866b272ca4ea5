//! Plans splits.
