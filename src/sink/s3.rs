//! S3 as an output. An object appears when its multipart upload is completed, and a failure aborts the upload.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Write};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};

use super::Sink;
use super::folder::{Folder, Matcher, Pending};
use crate::output::Destination;
use crate::source::cloud::{Bucket, Task, describe};
use crate::source::{Credentials, Input};

const FIRST_PIECE: usize = 8 << 20;
const MOST_IN_FLIGHT: usize = 4;

pub(super) struct Upload {
    url: String,
    /// `None` once completed.
    upload: Option<Box<dyn MultipartUpload>>,
    buffer: Vec<u8>,
    sending: VecDeque<Task<()>>,
    pieces: usize,
}

impl Upload {
    pub fn to_url(url: &str, credentials: &Credentials) -> io::Result<Self> {
        let (bucket, key) = Bucket::connect(url, credentials)?;
        Self::start(&bucket, key)
    }

    fn start(bucket: &Bucket, key: &str) -> io::Result<Self> {
        let (store, path) = (bucket.store.clone(), Bucket::path(key)?);
        let upload = Task::run(async move { store.put_multipart(&path).await.map_err(describe) })?;
        Ok(Self { url: bucket.url(key), upload: Some(upload), buffer: Vec::new(), sending: VecDeque::new(), pieces: 0 })
    }

    /// S3 takes 10,000 pieces at most, so they grow.
    fn piece_size(&self) -> usize {
        FIRST_PIECE << (self.pieces / 1000).min(7)
    }

    fn send(&mut self, leave_in_flight: usize) -> io::Result<()> {
        if let Some(upload) = self.upload.as_mut().filter(|_| !self.buffer.is_empty()) {
            let piece = upload.put_part(std::mem::take(&mut self.buffer).into());
            self.sending.push_back(Task::start(async move { piece.await.map_err(describe) })?);
            self.pieces += 1;
        }
        let finished = self.sending.len().saturating_sub(leave_in_flight);
        (0..finished).try_for_each(|_| self.sending.pop_front().map_or(Ok(()), Task::wait))
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == self.piece_size() {
            self.send(MOST_IN_FLIGHT)?;
        }
        let room = self.piece_size() - self.buffer.len();
        self.buffer.reserve_exact(room);
        self.buffer.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Pending for Upload {
    fn seal(&mut self) -> io::Result<()> {
        self.send(0)
    }

    fn publish(mut self: Box<Self>) -> io::Result<()> {
        self.seal()?;
        let Some(mut upload) = self.upload.take() else { return Ok(()) };
        let (completed, upload) = Task::run(async move { Ok((upload.complete().await, upload)) })?;
        self.upload = completed.is_err().then_some(upload);
        completed.map(drop).map_err(describe)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // A piece that arrived after the abort would be kept and paid for.
        self.sending.drain(..).for_each(|piece| drop(piece.wait()));
        if let Some(mut upload) = self.upload.take() {
            // The failure that led here is the one to report.
            let _ = Task::run(async move { upload.abort().await.map_err(describe) });
        }
    }
}

impl Destination for Upload {
    fn name(&self) -> &str {
        &self.url
    }
}

impl Sink for Upload {
    fn commit(self: Box<Self>) -> io::Result<()> {
        self.publish()
    }

    fn overwrites(&self, input: &Input<'_>) -> bool {
        input.url().is_some_and(|url| url == self.url)
    }
}

/// The keys under a prefix.
pub(super) struct Prefix {
    bucket: Bucket,
    /// Empty, or ends with a slash.
    prefix: String,
}

impl Prefix {
    pub fn open(url: &str, credentials: &Credentials) -> io::Result<Self> {
        let (bucket, key) = Bucket::connect(url, credentials)?;
        let prefix = if key.is_empty() || key.ends_with('/') { key.to_owned() } else { format!("{key}/") };
        Ok(Self { bucket, prefix })
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl Folder for Prefix {
    fn files(&self) -> io::Result<Vec<(String, u64)>> {
        let objects = self.bucket.objects(&self.prefix, false)?;
        let name = |key: &str| key.strip_prefix(&self.prefix).map(str::to_owned);
        Ok(objects.iter().filter_map(|meta| Some((name(meta.location.as_ref())?, meta.size))).collect())
    }

    fn head(&self, name: &str, len: u64) -> io::Result<Vec<u8>> {
        let (store, path) = (self.bucket.store.clone(), Bucket::path(&self.key(name))?);
        Task::run(async move { store.get_range(&path, 0..len).await.map(Vec::from).map_err(describe) })
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Pending>> {
        Ok(Box::new(Upload::start(&self.bucket, &self.key(name))?))
    }

    fn remove(&self, names: &[String]) -> io::Result<()> {
        let paths = names.iter().map(|name| Bucket::path(&self.key(name))).collect::<io::Result<Vec<_>>>()?;
        let removals = self.bucket.store.delete_stream(stream::iter(paths).map(Ok).boxed());
        Task::run(async move { removals.try_for_each(async |_| Ok(())).await.map_err(describe) })
    }

    fn matcher(&self, names: &[String]) -> Matcher {
        let urls: HashSet<_> = names.iter().map(|name| self.bucket.url(&self.key(name))).collect();
        Box::new(move |input| input.url().is_some_and(|url| urls.contains(&url)))
    }
}
