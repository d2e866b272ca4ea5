//! Differential tests of both stages.
