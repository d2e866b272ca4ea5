//! Finds the objects that an `s3://` URL names, by the rules of local folders and globs.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::object::{Object, Ranged, Remote, Stamp};
use super::{Bucket, Task, describe};
use crate::source::glob::{self, Glob, Step, WILDCARDS, no_match};
use crate::source::{Credentials, Input, Listing};

pub(super) fn list(url: &str, credentials: &Credentials, exact: bool) -> io::Result<Listing<'static>> {
    let (bucket, key) = Bucket::connect(url, credentials)?;
    let folder = key.strip_suffix('/').unwrap_or(key);
    let mut single = Err(io::Error::new(ErrorKind::NotFound, "no object has this prefix"));
    if folder == key && !key.is_empty() {
        let (store, path) = (bucket.store.clone(), Bucket::path(key)?);
        single = Task::run(async move { store.head(&path).await.map_err(describe) });
    }
    // Some servers show a folder as an empty object. One that may be listed may not be read under its bare name.
    let may_be_more = match &single {
        Ok(meta) => meta.size == 0,
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied),
    };
    if may_be_more && !exact {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let found = match bucket.objects(&prefix, true) {
            Err(_) if single.is_ok() => Vec::new(),
            found => found?,
        };
        if !found.is_empty() {
            return gather(&bucket, found, &prefix, &Glob::new(&[]))?.of_folder();
        }
        if let Some(wildcard) = folder.find(WILDCARDS).filter(|_| single.is_err()) {
            let (above, segments) = glob::parse(key)?;
            let listing = gather(&bucket, bucket.objects(&folder[..wildcard], true)?, above, &Glob::new(&segments))?;
            return if listing.inputs.is_empty() { Err(no_match()) } else { Ok(listing) };
        }
    }
    single.map(|meta| input(&bucket, &meta).into())
}

/// Those of `objects` that match `glob` below `folder`.
fn gather(
    bucket: &Bucket,
    mut objects: Vec<ObjectMeta>,
    folder: &str,
    glob: &Glob<'_>,
) -> io::Result<Listing<'static>> {
    objects.sort_by(|a, b| a.location.as_ref().split('/').cmp(b.location.as_ref().split('/')));
    let mut listing = Listing::default();
    for (at, meta) in objects.iter().enumerate() {
        let Some(below) = meta.location.as_ref().strip_prefix(folder) else { continue };
        let (mut names, mut rest) = (below.split('/').peekable(), glob.clone());
        while let Some(name) = names.next() {
            let is_folder = names.peek().is_some();
            match rest.step(name, || is_folder) {
                Step::Into(deeper) if is_folder => {
                    rest = deeper;
                    continue;
                }
                Step::Into(_) if is_folder_marker(meta, objects.get(at + 1)) => {}
                Step::Into(_) => listing.inputs.push(input(bucket, meta)),
                Step::Hidden => listing.skip(name.as_ref(), || Ok(input(bucket, meta)))?,
                Step::Unmatched => {}
            }
            break;
        }
    }
    Ok(listing)
}

/// Tools mark a folder with an empty `KEY/`, which the store lists without its slash. An empty object counts as a file
/// only if it has an extension and the `next` in order does not lie below it.
fn is_folder_marker(meta: &ObjectMeta, next: Option<&ObjectMeta>) -> bool {
    let holds_next = || next.is_some_and(|next| next.location.prefix_matches(&meta.location));
    meta.size == 0 && (meta.location.extension().is_none() || holds_next())
}

fn input(bucket: &Bucket, meta: &ObjectMeta) -> Input<'static> {
    let url = bucket.url(meta.location.as_ref());
    let remote = Arc::new(Stored { store: bucket.store.clone(), path: meta.location.clone() });
    Input::new(url.clone(), Object { remote, stamp: stamp(meta), patience: bucket.patience.clone(), url: Some(url) })
}

fn stamp(meta: &ObjectMeta) -> Stamp {
    let modified = meta.last_modified.timestamp();
    Stamp::new(meta.size, meta.e_tag.as_deref(), (modified != 0).then(|| modified.to_string()))
}

struct Stored {
    store: Arc<AmazonS3>,
    path: Path,
}

#[async_trait::async_trait]
impl Remote for Stored {
    async fn get(&self, range: Range<u64>) -> io::Result<Ranged> {
        let options = GetOptions { range: Some(range.into()), ..GetOptions::default() };
        let answer = self.store.get_opts(&self.path, options).await.map_err(describe)?;
        Ok(Ranged { stamp: stamp(&answer.meta), body: answer.into_stream().map_err(describe).boxed() })
    }
}
