//! Tests that need tiny windows or a faulty backend.
