//! Knows an input again by its name and content, so that an append does not add it twice.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use twox_hash::XxHash3_128;

use super::{Body, Cancel, Input, Listing, in_parallel};
use crate::error::{Error, Result, printable};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    pub name: String,
    pub bytes: u64,
    /// Of the stored bytes.
    pub hash: Option<String>,
    /// A server's tag for the content, which spares a download.
    pub version: Option<String>,
}

impl Fingerprint {
    /// What is known without reading.
    fn at_a_glance(input: &Input<'_>) -> Self {
        let address = input.content.address().ok().filter(|_| input.content.is_remote());
        let version = address.map(|address| address.version).filter(|version| !version.is_empty());
        Self { name: input.name.clone(), bytes: input.size().unwrap_or(0), hash: None, version }
    }

    /// A stream keeps a copy of what this reads.
    fn by_reading(input: &Input<'_>, cancel: &Cancel) -> Result<Self> {
        input.content.begin_pass(true, cancel);
        let hashed = input.open().and_then(|body| hash(body, cancel));
        let (hash, bytes) = cancel.check().and(hashed.map_err(|error| Error::io(&input.name, error)))?;
        Ok(Self { bytes, hash: Some(format!("{hash:032x}")), ..Self::at_a_glance(input) })
    }

    /// One spelling for `a.json`, `./a.json` and its absolute path.
    fn place(&self) -> PathBuf {
        std::path::absolute(&self.name).unwrap_or_else(|_| self.name.clone().into())
    }

    fn has_content_of(&self, other: &Self) -> bool {
        let agree = |a: &Option<String>, b| a.is_some() && a == b;
        self.bytes == other.bytes && (agree(&self.hash, &other.hash) || agree(&self.version, &other.version))
    }
}

/// Stops early if the job is cancelled.
fn hash(body: Body<'_>, cancel: &Cancel) -> io::Result<(u128, u64)> {
    const STEP: usize = 4 << 20;
    let (mut hasher, mut len) = (XxHash3_128::new(), 0);
    match body {
        Body::Resident(resident) => {
            for piece in resident.bytes().chunks(STEP).take_while(|_| cancel.check().is_ok()) {
                let range = len as usize..len as usize + piece.len();
                resident.prepare(range.clone());
                hasher.write(piece);
                resident.release(range);
                len += piece.len() as u64;
            }
            resident.check_unchanged()?;
        }
        Body::Stream(mut stream) => {
            let mut piece = Vec::new();
            while cancel.check().is_ok() && stream.by_ref().take(256 << 10).read_to_end(&mut piece)? > 0 {
                hasher.write(&piece);
                len += piece.len() as u64;
                piece.clear();
            }
        }
    }
    Ok((hasher.finish_128(), len))
}

/// The fingerprints of those inputs that need no download and no copy for one.
pub(crate) fn cheap_fingerprints(inputs: &[Input<'_>], threads: usize, cancel: &Cancel) -> Result<Vec<Fingerprint>> {
    let mut found = for_each(inputs, threads, |input| match input.content.file_id() {
        Some(_) if input.size().is_some() => Fingerprint::by_reading(input, cancel),
        _ => Ok(Fingerprint::at_a_glance(input)),
    })?;
    found.retain(|found| found.hash.is_some() || found.version.is_some());
    Ok(found)
}

/// Takes out of `listing` each input that is among `earlier` or stands twice. Gives the others' fingerprints, and
/// warnings.
pub(crate) fn keep_new_inputs(
    listing: &mut Listing<'_>,
    earlier: &[Fingerprint],
    threads: usize,
    cancel: &Cancel,
) -> Result<(Vec<Fingerprint>, Vec<String>)> {
    type Known<'a> = HashMap<PathBuf, Vec<&'a Fingerprint>>;
    let has = |known: &Known<'_>, input: &Fingerprint| {
        known.get(&input.place()).is_some_and(|all| all.iter().any(|other| other.has_content_of(input)))
    };
    let mut known = Known::new();
    earlier.iter().for_each(|input| known.entry(input.place()).or_default().push(input));
    let found = for_each(&listing.inputs, threads, |input| match Fingerprint::at_a_glance(input) {
        glance if has(&known, &glance) => Ok(glance),
        _ => Fingerprint::by_reading(input, cancel),
    })?;
    let (mut new, mut skipped) = (Vec::new(), Vec::new());
    for (input, fingerprint) in std::mem::take(&mut listing.inputs).into_iter().zip(&found) {
        if has(&known, fingerprint) {
            skipped.push(input.name);
        } else {
            known.entry(fingerprint.place()).or_default().push(fingerprint);
            new.push(fingerprint.clone());
            listing.inputs.push(input);
        }
    }
    let warning = |first: &String| {
        format!("inputs skipped because they have been added before, the first {}: {}", printable(first), skipped.len())
    };
    Ok((new, skipped.first().map(warning).into_iter().collect()))
}

fn for_each(
    inputs: &[Input<'_>],
    threads: usize,
    take: impl Fn(&Input<'_>) -> Result<Fingerprint> + Sync,
) -> Result<Vec<Fingerprint>> {
    let (found, next) = (Vec::from_iter(inputs.iter().map(|_| OnceLock::new())), AtomicUsize::new(0));
    in_parallel(threads.min(inputs.len()), || {
        while let at = next.fetch_add(1, Ordering::Relaxed)
            && let Some(input) = inputs.get(at)
        {
            found[at].get_or_init(|| take(input));
        }
    });
    found.into_iter().filter_map(OnceLock::into_inner).collect()
}
