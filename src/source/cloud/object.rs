//! One remote object, read in ranges that are fetched in parallel.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;

use super::Task;
use super::failure::changed;
use super::patience::{Patience, Retries};
use crate::source::Body;
use crate::source::input::{Address, Content};

/// The first range is short and alone, since the reader may want only the first bytes.
const FIRST_RANGE: u64 = 1 << 20;
const RANGE: u64 = 4 << 20;
const MOST_IN_FLIGHT: usize = 8;

pub(super) type Pieces = BoxStream<'static, io::Result<Bytes>>;

/// Serves ranges of one object.
#[async_trait::async_trait]
pub(super) trait Remote: Send + Sync {
    async fn get(&self, range: Range<u64>) -> io::Result<Ranged>;
}

pub(super) struct Ranged {
    pub stamp: Stamp,
    pub body: Pieces,
}

/// What tells an object from a later one of the same name.
#[derive(PartialEq, Eq)]
pub(super) struct Stamp {
    pub size: u64,
    pub version: Option<String>,
}

impl Stamp {
    pub fn new(size: u64, e_tag: Option<&str>, modified: Option<String>) -> Self {
        let tag = e_tag.map(|tag| tag.trim_matches('"').to_owned());
        Self { size, version: tag.filter(|tag| !tag.is_empty()).or(modified) }
    }
}

pub(super) struct Object {
    pub remote: Arc<dyn Remote>,
    pub stamp: Stamp,
    pub patience: Arc<Patience>,
    /// `None` if it may hold a secret.
    pub url: Option<String>,
}

impl Object {
    /// Where a body breaks off, this asks for the rest.
    async fn fetch(self: Arc<Self>, range: Range<u64>) -> io::Result<Bytes> {
        let len = (range.end - range.start) as usize;
        let (mut bytes, mut retries) = (Vec::with_capacity(len), Retries::new(&self.patience, Instant::now()));
        loop {
            let before = bytes.len();
            let Ranged { stamp, mut body } = self.remote.get(range.start + before as u64..range.end).await?;
            if stamp != self.stamp {
                return Err(changed());
            }
            let broken = loop {
                match body.try_next().await {
                    Ok(Some(piece)) if bytes.len() + piece.len() <= len => {
                        bytes.extend_from_slice(&piece);
                        retries = Retries::new(&self.patience, Instant::now());
                    }
                    Ok(None) | Err(_) if bytes.len() == len => return Ok(bytes.into()),
                    Ok(None) if bytes.len() > before => break None,
                    Ok(_) => return Err(io::Error::other("the server sent another length than was asked for")),
                    Err(cause) => break Some(cause),
                }
            };
            if let Some(cause) = broken {
                retries.pause(cause, Duration::ZERO).await?;
            }
        }
    }
}

impl Content for Object {
    fn size(&self) -> Option<u64> {
        Some(self.stamp.size)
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
        Ok(Address { place, size: self.stamp.size, version: self.stamp.version.clone().unwrap_or_default() })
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
