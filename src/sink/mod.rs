//! Where output goes: files that appear whole or not at all.
