//! S3, through `object_store`, and HTTP.

mod bucket;
mod client;
mod container;
mod failure;
mod http;
mod listing;
mod object;
mod patience;
mod task;

use std::io;

pub(crate) use bucket::Bucket;
pub(crate) use failure::describe;
pub(crate) use task::Task;

use super::location::Scheme;
use super::{Credentials, Listing};

/// What `url` names. With `exact`, that is one object, and never a prefix or glob.
pub(super) fn list(scheme: Scheme, url: &str, credentials: &Credentials, exact: bool) -> io::Result<Listing<'static>> {
    match scheme {
        Scheme::S3 => listing::list(url, credentials, exact),
        Scheme::Http => http::input(url, credentials).map(Listing::from),
    }
}
