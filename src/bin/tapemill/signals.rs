//! Signal handling.

pub fn install() {}
