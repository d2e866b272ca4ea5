//! Jolt transforms and the field flattener.
