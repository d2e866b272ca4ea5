//! A source as the pipeline sees it: a series of UTF-8 texts.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use super::ahead::Ahead;
use super::archive::{Names, PassedOver, Tar, zip};
use super::decode::{self, Archive, Decoded};
use super::{Body, ByteSource, Cancel, Input, Listing};
use crate::error::{Error, Result};

/// The inputs of one job.
pub(crate) struct Inputs<'a> {
    listing: Listing<'a>,
    stored_bytes_read: AtomicU64,
    passed_over: PassedOver,
    pub cancel: Cancel,
}

/// One input or member of an archive, decompressed and decoded.
pub(crate) struct Text<'a> {
    /// For messages.
    pub name: String,
    /// The same for all splits of an input.
    pub plain_name: String,
    /// Of the body's first byte in the input: after a UTF-8 byte-order mark, or at a split's start.
    pub start_offset: u64,
    /// A byte-range split, in which each line must hold whole values.
    pub by_lines: bool,
    /// The body is binary Ion, and no text.
    pub is_ion: bool,
    /// For Ion that is no member of an archive: where a reader can ask for ranges instead.
    pub input: Option<Input<'a>>,
    pub body: Body<'a>,
}

impl<'a> Inputs<'a> {
    pub fn new(source: &'a dyn ByteSource, cancel: Cancel) -> Result<Self> {
        Ok(Self {
            listing: Listing::to_read(source)?,
            stored_bytes_read: AtomicU64::new(0),
            passed_over: PassedOver::default(),
            cancel,
        })
    }

    pub fn listing(&self) -> &Listing<'a> {
        &self.listing
    }

    pub fn list(&self) -> &[Input<'a>] {
        &self.listing.inputs
    }

    /// About the names that are not read, in folders and in the archives of the last pass.
    pub fn warnings(&self) -> Vec<String> {
        self.passed_over.warnings(self.listing.skipped)
    }

    /// The stored size of all inputs, unless one is a stream.
    pub fn total_len(&self) -> Option<u64> {
        self.list().iter().map(Input::size).sum()
    }

    /// Stored bytes taken in this pass, except for resident bodies that count as stored.
    pub fn stored_bytes_read(&self) -> u64 {
        self.stored_bytes_read.load(Ordering::Relaxed)
    }

    /// The pass has failed, so a worker that waits on a stalled pipe need not hold the error up.
    pub fn stop_waiting(&self) {
        self.list().iter().for_each(|input| input.content.stop_waiting());
    }

    /// Starts a pass. If it is to be followed by another, streams keep what is read from them.
    pub fn texts(&self, again: bool, threads: usize) -> impl Iterator<Item = Result<Text<'_>>> + Send {
        self.stored_bytes_read.store(0, Ordering::Relaxed);
        self.passed_over.reset();
        self.list().iter().for_each(|input| input.content.begin_pass(again, &self.cancel));
        Texts { inputs: self, ahead: Ahead::new(threads), levels: vec![Level::listed(Cow::Borrowed(self.list()))] }
    }
}

/// One pass over the inputs, and the members of those that are archives.
struct Texts<'a> {
    inputs: &'a Inputs<'a>,
    ahead: Ahead,
    /// The job's inputs, and then each archive that is open inside the one before.
    levels: Vec<Level<'a>>,
}

enum Level<'a> {
    Listed { inputs: Cow<'a, [Input<'a>]>, opened: usize, ready: VecDeque<Result<Opened<'a>>> },
    Tar(Tar<'a>),
}

/// An input or a member, which may itself be an archive.
pub(super) struct Opened<'a> {
    pub text: Text<'a>,
    archive: Option<Archive>,
    /// Set for a zip archive that can be read at any position, in place of its body.
    stored: Option<Input<'a>>,
}

impl<'a> Level<'a> {
    fn listed(inputs: Cow<'a, [Input<'a>]>) -> Self {
        Self::Listed { inputs, opened: 0, ready: VecDeque::new() }
    }
}

impl<'a> Iterator for Texts<'a> {
    type Item = Result<Text<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_opened()? {
                Ok(Opened { text: Text { name, body, .. }, archive: Some(archive), stored }) => {
                    if let Err(error) = self.enter(archive, &name, body, stored) {
                        return Some(Err(Error::io(name, error)));
                    }
                }
                other => return Some(other.map(|opened| opened.text)),
            }
        }
    }
}

impl<'a> Texts<'a> {
    fn next_opened(&mut self) -> Option<Result<Opened<'a>>> {
        loop {
            // An archive's bytes count as progress, and not those of its members.
            let progress = (self.levels.len() == 1).then_some(&self.inputs.stored_bytes_read);
            let next = match self.levels.last_mut()? {
                Level::Tar(tar) => tar.next().map(|member| open(&member?, None)),
                Level::Listed { inputs, opened, ready } => {
                    if ready.is_empty() && *opened < inputs.len() {
                        *ready = self.ahead.open_some(&inputs[*opened..], |input| open(input, progress)).into();
                        *opened += ready.len();
                    }
                    ready.pop_front()
                }
            };
            if next.is_some() {
                return next;
            }
            self.levels.pop();
        }
    }

    fn enter(&mut self, archive: Archive, name: &str, body: Body<'a>, stored: Option<Input<'a>>) -> io::Result<()> {
        // An archive can be made to hold itself.
        const MOST_NESTED: usize = 4;
        if self.levels.len() > MOST_NESTED {
            return Err(io::Error::other(format!("archives are nested more than {MOST_NESTED} deep")));
        }
        let names = Names::new(name, &self.inputs.passed_over);
        self.levels.push(match (archive, stored) {
            (Archive::Tar, _) => Level::Tar(Tar::new(body, names)),
            (Archive::Zip, Some(stored)) => {
                Level::listed(zip::members(stored, names, Some(&self.inputs.stored_bytes_read))?.into())
            }
            (Archive::Zip, None) => Level::listed(zip::members(zip::spool(body)?, names, None)?.into()),
        });
        Ok(())
    }
}

/// All of a source as one text, decompressed and decoded as a conversion would read it. It is not checked as UTF-8.
///
/// ```
/// assert_eq!(tapemill::source::read_text(b"\xFF\xFE{\0}\0")?, b"{}");
/// # Ok::<(), tapemill::Error>(())
/// ```
pub fn read_text(source: &dyn ByteSource) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    for text in Inputs::new(source, Cancel::default())?.texts(false, 1) {
        let Text { name, body, .. } = text?;
        body.into_reader().read_to_end(&mut all).map_err(|error| Error::io(name, error))?;
    }
    Ok(all)
}

/// `progress` is given for the job's own inputs, and not for members of archives.
fn open<'a>(input: &Input<'a>, progress: Option<&'a AtomicU64>) -> Result<Opened<'a>> {
    let counted = |body| counted(body, progress);
    let decoded = input.open().and_then(|body| match (body, input.start()) {
        (body, 0) => decode::decode(&input.name, body, input.size().unwrap_or(u64::MAX), counted),
        (body @ Body::Stream(_), _) => Ok((counted(body), Decoded::Text { mark_len: 0 })),
        (resident, _) => Ok((resident, Decoded::Text { mark_len: 0 })),
    });
    let (body, decoded) = decoded.map_err(|error| Error::io(&input.name, error))?;
    let (start_offset, by_lines) = (input.start(), input.lines.is_some());
    let name = match start_offset {
        0 => input.name.clone(),
        start => format!("{} (lines counted from byte {start})", input.name),
    };
    let mut text =
        Text { name, plain_name: input.name.clone(), start_offset, by_lines, is_ion: false, input: None, body };
    let (archive, stored) = match decoded {
        Decoded::Text { mark_len } => {
            text.start_offset += mark_len;
            (None, None)
        }
        Decoded::Ion => {
            (text.is_ion, text.input) = (true, progress.map(|_| input.clone()));
            (None, None)
        }
        Decoded::Archive(archive) => (Some(archive), None),
        Decoded::StoredZip if progress.is_some() && input.size().is_some() => {
            text.body = Body::stream(io::empty());
            (Some(Archive::Zip), Some(input.clone()))
        }
        Decoded::StoredZip => (Some(Archive::Zip), None),
    };
    Ok(Opened { text, archive, stored })
}

/// `body` as a stream whose bytes are added to `progress`.
pub(super) fn counted<'a>(body: Body<'a>, progress: Option<&'a AtomicU64>) -> Body<'a> {
    match progress {
        Some(progress) => Body::stream(Counted { reader: body.into_reader(), progress }),
        None => body,
    }
}

struct Counted<'a, R> {
    reader: R,
    progress: &'a AtomicU64,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        self.progress.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}
