//! Reads the Ion that tapemill wrote.
