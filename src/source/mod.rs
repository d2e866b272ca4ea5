//! Where JSON comes from: files, globs, readers and object stores, decompressed and decoded.
