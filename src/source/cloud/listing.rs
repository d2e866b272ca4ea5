//! Finds the objects that an `s3://` URL names, by the rules of local folders and globs.

use std::io::{self, ErrorKind};

use glob::Pattern;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::object::Object;
use super::{Bucket, Task, describe};
use crate::source::folder::{MATCHING, WILDCARDS, is_hidden, no_match};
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
            return gather(&bucket, found, |key| key.starts_with(&prefix).then_some(prefix.len()));
        }
        if let Some(wildcard) = folder.find(WILDCARDS).filter(|_| single.is_err()) {
            let pattern = Pattern::new(folder).map_err(io::Error::other)?;
            let listing = gather(&bucket, bucket.objects(&folder[..wildcard], true)?, |key| matched(&pattern, key))?;
            return if listing.inputs.is_empty() { Err(no_match()) } else { Ok(listing) };
        }
    }
    single.map(|meta| input(&bucket, &meta).into())
}

/// The length of the shortest run of whole segments at the start of `key` that matches.
fn matched(pattern: &Pattern, key: &str) -> Option<usize> {
    let mut ends = key.match_indices('/').map(|(at, _)| at).chain([key.len()]);
    ends.find(|&end| pattern.matches_with(&key[..end], MATCHING))
}

/// `named` says how much of a key the URL names, if it names the key at all. The rest lies in a folder.
fn gather(
    bucket: &Bucket,
    mut objects: Vec<ObjectMeta>,
    named: impl Fn(&str) -> Option<usize>,
) -> io::Result<Listing<'static>> {
    objects.sort_by(|a, b| a.location.as_ref().split('/').cmp(b.location.as_ref().split('/')));
    let mut listing = Listing::default();
    for meta in &objects {
        let key = meta.location.as_ref();
        let Some(named) = named(key) else { continue };
        if key[named..].split('/').any(|name| is_hidden(name.as_bytes())) {
            listing.skip(meta.location.filename().unwrap_or_default().as_ref(), || Ok(input(bucket, meta)))?;
        } else if meta.size > 0 {
            // An empty object has no records, and is usually the marker of a folder.
            listing.inputs.push(input(bucket, meta));
        }
    }
    Ok(listing)
}

fn input(bucket: &Bucket, meta: &ObjectMeta) -> Input<'static> {
    let url = bucket.url(meta.location.as_ref());
    Input::new(url.clone(), Object::new(bucket.store.clone(), meta, Some(url)))
}
