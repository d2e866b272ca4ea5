//! HTTP and S3 against servers in the tests, and S3 against the one that `.ci/s3` starts. All of it is on loopback.

#![cfg(all(feature = "cloud", feature = "cli"))]

mod http;
mod mock_s3;
mod patience;
mod s3;
mod server;
#[path = "../sources/support.rs"]
mod support;
