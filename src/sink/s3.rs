//! S3 as an output. An object appears when its multipart upload is completed, and a failure aborts the upload.

use std::collections::{HashSet, VecDeque};
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{MultipartId, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use super::manifest::Part;
use super::store::{Matcher, Pending, Snapshot, Store, not_as_reported};
use super::unfinished::{Hold, Unfinished};
use super::{Destination, Sink};
use crate::option_names::cloud::UPLOAD_PART_SIZE;
use crate::source::cloud::{Bucket, Task, describe};
use crate::source::{Credentials, Input};

/// S3's limits on the parts of an upload, which are called pieces here to tell them from part files.
const MOST_PIECES: usize = 10_000;
const PIECE_SIZES: std::ops::RangeInclusive<u64> = 5 << 20..=5 << 30;
const MOST_IN_FLIGHT: usize = 3;

pub(super) struct Upload {
    url: String,
    target: Arc<Target>,
    /// The same for all but the last, as Cloudflare R2 demands.
    piece_size: usize,
    buffer: Vec<u8>,
    sending: VecDeque<Task<PartId>>,
    sent: Vec<PartId>,
    /// A piece has failed, so the object must never be completed.
    has_gap: bool,
    /// How long each step of giving up may take.
    grace: Duration,
    abort: Unfinished,
}

struct Target {
    store: Arc<AmazonS3>,
    path: Path,
    id: MultipartId,
}

fn piece_size(credentials: &Credentials) -> io::Result<usize> {
    let size = Some(credentials.upload_part_size).filter(|size| PIECE_SIZES.contains(size));
    size.and_then(|size| size.try_into().ok())
        .ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, format!("{UPLOAD_PART_SIZE} must be from 5MiB to 5GiB")))
}

impl Upload {
    pub fn to_url(url: &str, credentials: &Credentials) -> io::Result<Self> {
        let (bucket, key) = Bucket::connect(url, credentials)?;
        Self::start(&bucket, key, piece_size(credentials)?)
    }

    fn start(bucket: &Bucket, key: &str, piece_size: usize) -> io::Result<Self> {
        let (store, path) = (bucket.store.clone(), Bucket::path(key)?);
        let id = Task::run(async move { store.create_multipart(&path).await.map_err(describe) })?;
        Self::resume(bucket, key, id, piece_size)
    }

    fn resume(bucket: &Bucket, key: &str, id: MultipartId, piece_size: usize) -> io::Result<Self> {
        let target = Arc::new(Target { store: bucket.store.clone(), path: Bucket::path(key)?, id });
        let grace = bucket.patience.moment();
        let aborted = target.clone();
        let abort = Unfinished::new(move || {
            let abort =
                async move { aborted.store.abort_multipart(&aborted.path, &aborted.id).await.map_err(describe) };
            // The failure that led here is the one to report.
            let _ = Task::start(abort).map(|abort| abort.allow(grace));
        });
        let (buffer, sending, sent) = Default::default();
        Ok(Self { url: bucket.url(key), target, piece_size, buffer, sending, sent, has_gap: false, grace, abort })
    }

    fn send(&mut self, leave_in_flight: usize) -> io::Result<()> {
        if self.has_gap {
            return Err(io::Error::other("an earlier write failed"));
        }
        let number = self.sent.len() + self.sending.len();
        if !self.buffer.is_empty() || number == 0 {
            if number == MOST_PIECES {
                return Err(io::Error::other(format!(
                    "the object needs over {MOST_PIECES} parts of {} bytes; raise {UPLOAD_PART_SIZE}, or end the \
                     output's name with a / to write several objects",
                    self.piece_size
                )));
            }
            let (to, piece) = (self.target.clone(), std::mem::take(&mut self.buffer).into());
            let put = async move { to.store.put_part(&to.path, &to.id, number, piece).await.map_err(describe) };
            self.sending.push_back(Task::start(put)?);
        }
        while self.sending.len() > leave_in_flight
            && let Some(piece) = self.sending.pop_front()
        {
            self.sent.push(piece.wait().inspect_err(|_| self.has_gap = true)?);
        }
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == self.piece_size {
            self.send(MOST_IN_FLIGHT)?;
        }
        let room = self.piece_size - self.buffer.len();
        self.buffer.try_reserve_exact(room)?;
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
        let (_hold, to, pieces) = (Hold::new(), self.target.clone(), std::mem::take(&mut self.sent));
        Task::run(async move { to.store.complete_multipart(&to.path, &to.id, pieces).await.map_err(describe) })?;
        self.abort.keep();
        Ok(())
    }

    /// The ticket has a line for the upload's id, and one for each piece's.
    fn hand_over(self: Box<Self>) -> String {
        self.abort.keep();
        self.sent.iter().fold(self.target.id.clone(), |ticket, piece| ticket + "\n" + &piece.content_id)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // A piece that arrived after the abort would be kept and paid for.
        self.sending.drain(..).for_each(|piece| piece.allow(self.grace));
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
    piece_size: usize,
}

impl Prefix {
    pub fn open(url: &str, credentials: &Credentials) -> io::Result<Self> {
        let (bucket, key) = Bucket::connect(url, credentials)?;
        let prefix = if key.is_empty() || key.ends_with('/') { key.to_owned() } else { format!("{key}/") };
        Ok(Self { bucket, prefix, piece_size: piece_size(credentials)? })
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn put_as(&self, name: &str, bytes: &[u8], mode: PutMode) -> io::Result<()> {
        let (store, path, bytes) = (self.bucket.store.clone(), Bucket::path(&self.key(name))?, bytes.to_vec());
        Task::run(async move { store.put_opts(&path, bytes.into(), mode.into()).await.map(drop).map_err(describe) })
    }
}

impl Store for Prefix {
    fn is_remote(&self) -> bool {
        true
    }

    fn files(&self) -> io::Result<Vec<(String, u64)>> {
        let objects = self.bucket.objects(&self.prefix, true)?;
        let name = |key: &str| key.strip_prefix(&self.prefix).map(str::to_owned);
        Ok(objects.iter().filter_map(|meta| Some((name(meta.location.as_ref())?, meta.size))).collect())
    }

    fn read(&self, name: &str) -> io::Result<Option<Snapshot>> {
        let (store, path) = (self.bucket.store.clone(), Bucket::path(&self.key(name))?);
        let read = Task::run(async move {
            let object = store.get(&path).await.map_err(describe)?;
            let etag = object.meta.e_tag.clone();
            Ok(Snapshot { bytes: object.bytes().await.map_err(describe)?.into(), etag })
        });
        match read {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    fn swap(&self, name: &str, old: Option<&Snapshot>, bytes: &[u8]) -> io::Result<()> {
        let update = |old: &Snapshot| PutMode::Update(UpdateVersion { e_tag: old.etag.clone(), version: None });
        self.put_as(name, bytes, old.map_or(PutMode::Create, update))
    }

    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.put_as(name, bytes, PutMode::Overwrite)
    }

    fn take_over(&self, part: &Part, ticket: &str) -> io::Result<Box<dyn Pending>> {
        let (id, pieces) = ticket.split_once('\n').ok_or_else(not_as_reported)?;
        let mut upload = Upload::resume(&self.bucket, &self.key(&part.name), id.to_owned(), self.piece_size)?;
        upload.sent = pieces.split('\n').map(|piece| PartId { content_id: piece.to_owned() }).collect();
        Ok(Box::new(upload))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Pending>> {
        Ok(Box::new(Upload::start(&self.bucket, &self.key(name), self.piece_size)?))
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
