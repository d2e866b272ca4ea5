//! One remote object, read in ranges that are fetched in parallel.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore};

use super::failure::is_out_of_range;
use super::{Task, describe};
use crate::source::Body;
use crate::source::input::{Address, Content};

/// The first range is short and alone, since the reader may want only the first bytes.
const FIRST_RANGE: u64 = 1 << 20;
const RANGE: u64 = 4 << 20;
const MOST_IN_FLIGHT: usize = 8;

pub(super) struct Object {
    store: Arc<dyn ObjectStore>,
    path: Path,
    size: u64,
    version: Option<String>,
    /// `None` if it may hold a secret.
    url: Option<String>,
}

/// What tells this object from a later one of the same name.
pub(super) fn version(meta: &ObjectMeta) -> Option<String> {
    let modified = meta.last_modified.timestamp();
    let tag = meta.e_tag.as_ref().map(|tag| tag.trim_matches('"').to_owned());
    tag.filter(|tag| !tag.is_empty()).or_else(|| (modified != 0).then(|| modified.to_string()))
}

impl Object {
    pub fn new(store: Arc<dyn ObjectStore>, meta: &ObjectMeta, url: Option<String>) -> Self {
        Self { store, path: meta.location.clone(), size: meta.size, version: version(meta), url }
    }

    async fn fetch(self: Arc<Self>, range: Range<u64>) -> io::Result<Bytes> {
        let changed = || io::Error::other("the object changed while it was read");
        // The store retries a request, but resumes a broken body only if the object has an ETag.
        let mut tries_left = 3;
        loop {
            let options = GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
            let answer = self.store.get_opts(&self.path, options).await;
            let answer = answer.map_err(|error| if is_out_of_range(&error) { changed() } else { describe(error) })?;
            if answer.meta.size != self.size || version(&answer.meta) != self.version {
                return Err(changed());
            }
            tries_left -= 1;
            match answer.bytes().await {
                Ok(bytes) if bytes.len() as u64 == range.end - range.start => return Ok(bytes),
                _ if tries_left > 0 => {}
                Ok(_) => return Err(io::Error::other("the server sent another length than was asked for")),
                Err(error) => return Err(describe(error)),
            }
        }
    }
}

impl Content for Object {
    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    fn open<'a>(self: Arc<Self>, range: Range<u64>) -> io::Result<Body<'a>> {
        Ok(Body::stream(Download {
            object: self,
            unasked: range,
            coming: VecDeque::new(),
            width: 0,
            held: Bytes::new(),
        }))
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn address(&self) -> Result<Address, &'static str> {
        let place = self.url.clone().ok_or("a split cannot hold a URL's query, which may be a secret")?;
        Ok(Address { place, size: self.size, version: self.version.clone().unwrap_or_default() })
    }
}

struct Download {
    object: Arc<Object>,
    unasked: Range<u64>,
    coming: VecDeque<Task<Bytes>>,
    /// How many ranges to keep in flight.
    width: usize,
    held: Bytes,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() {
            let step = if self.width == 0 { FIRST_RANGE } else { RANGE };
            self.width = (self.width * 4).clamp(1, MOST_IN_FLIGHT);
            while self.coming.len() < self.width && !self.unasked.is_empty() {
                let range = self.unasked.start..self.unasked.end.min(self.unasked.start + step);
                self.coming.push_back(Task::start(self.object.clone().fetch(range.clone()))?);
                self.unasked.start = range.end;
            }
            self.held = self.coming.pop_front().map(Task::wait).transpose()?.unwrap_or_default();
        }
        (&mut self.held).reader().read(buffer)
    }
}
