//! Schemas, Arrow and Parquet.
