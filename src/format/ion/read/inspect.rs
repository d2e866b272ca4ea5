//! What a file's chunks say about themselves.

use std::ops::RangeInclusive;

use super::chunks::{Chunks, Head};
use super::head;
use super::stored::Stored;
use crate::error::{Error, Result};
use crate::format::ion::ranges::Ranges;
use crate::key_path::KeyPath;
use crate::source::{Input, decompress};

/// A chunk's metadata.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ChunkInfo {
    /// Its number in the file, from 0.
    pub ordinal: u64,
    /// Where it starts, after decompression.
    pub offset: u64,
    /// Its bytes, padding included.
    pub len: u64,
    /// The number of its records.
    pub records: u64,
    /// Its part of the sparse index.
    pub index: Vec<IndexEntry>,
    /// Whether a path of one to three keys that `index` lacks is sure to hold no number and no timestamp.
    pub index_is_complete: bool,
}

/// Bounds on the values at one path.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct IndexEntry {
    /// One, two or three keys.
    pub path: KeyPath,
    /// Integers that fit 64 signed bits.
    pub ints: Option<RangeInclusive<i64>>,
    /// Floats but NaN, decimals, and larger integers.
    pub floats: Option<RangeInclusive<f64>>,
    /// Timestamps, in nanoseconds since 1970.
    pub times: Option<RangeInclusive<i128>>,
    /// Values were kept out of the index, so the path may hold anything.
    pub is_unknown: bool,
}

impl IndexEntry {
    pub(super) fn new(path: &[u8], ranges: &Ranges) -> Self {
        Self {
            path: KeyPath::new(head::keys(path)),
            ints: ranges.has_ints().then(|| ranges.ints[0]..=ranges.ints[1]),
            floats: ranges.has_floats().then(|| ranges.floats[0]..=ranges.floats[1]),
            times: ranges.has_times().then(|| ranges.times[0]..=ranges.times[1]),
            is_unknown: ranges.is_unknown,
        }
    }
}

/// Gives the metadata of each chunk of one Ion file, after checking its checksums. An error is the last item.
///
/// ```
/// use tapemill::sink::Output;
/// use tapemill::source::ByteSource;
///
/// let mut file = Vec::new();
/// let json = br#"{"n": 7} {"n": -2}"#.to_vec();
/// tapemill::convert(&json, Output::memory(&mut file), &Default::default(), &Default::default())?;
///
/// let chunks: Vec<_> = tapemill::ion::inspect(&file.validate()?.inputs[0])?.collect::<Result<_, _>>()?;
/// assert_eq!((chunks[0].records, chunks[0].index[0].ints.clone()), (2, Some(-2..=7)));
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn inspect<'a>(input: &Input<'a>) -> Result<impl Iterator<Item = Result<ChunkInfo>> + use<'a>> {
    Ok(checked_heads(input)?.map(|head| {
        let Head { metadata, offset, .. } = head?;
        Ok(ChunkInfo {
            ordinal: metadata.ordinal,
            offset,
            len: metadata.len,
            records: metadata.records,
            index: metadata.index.iter().map(|(path, ranges)| IndexEntry::new(path, ranges)).collect(),
            index_is_complete: metadata.index_is_complete,
        })
    }))
}

pub(super) fn checked_heads<'a>(input: &Input<'a>) -> Result<impl Iterator<Item = Result<Head>> + use<'a>> {
    let name = input.name().to_owned();
    let stored = input.open().and_then(decompress).and_then(|body| Stored::new(body, None, false));
    let mut chunks = Chunks::new(&name, stored.map_err(|error| Error::io(&name, error))?);
    let mut next = move || {
        let Some(head) = chunks.next_head()? else { return Ok(None) };
        let bytes = chunks.take(&head)?;
        head.check(&name, bytes.as_slice()).map(|()| Some(head))
    };
    let mut is_done = false;
    Ok(std::iter::from_fn(move || {
        let item = if is_done { None } else { next().transpose() };
        is_done = !matches!(item, Some(Ok(_)));
        item
    }))
}
