//! S3 and HTTP, through `object_store`.

mod bucket;
mod failure;
mod http;
mod listing;
mod object;
mod task;

use std::io;
use std::time::Duration;

pub(crate) use bucket::Bucket;
pub(crate) use failure::describe;
use object_store::{ClientOptions, RetryConfig};
pub(crate) use task::Task;

use super::location::Scheme;
use super::{Credentials, Listing};

/// What `url` names. With `exact`, that is one object, and never a prefix or glob.
pub(super) fn list(scheme: Scheme, url: &str, credentials: &Credentials, exact: bool) -> io::Result<Listing<'static>> {
    match scheme {
        Scheme::S3 => listing::list(url, credentials, exact),
        Scheme::Http => http::input(url).map(Listing::from),
    }
}

/// A slow transfer may take any time, as long as it moves.
fn client_options() -> ClientOptions {
    ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(120))
}

fn retries() -> RetryConfig {
    RetryConfig { max_retries: 8, retry_timeout: Duration::from_secs(300), ..RetryConfig::default() }
}
