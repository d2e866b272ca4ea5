//! Cuts the joined inputs into windows of a fixed size, so that nothing downstream depends on threads or timing.

use std::io::{self, BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memmap2::MmapMut;

use super::lines::LineDetector;
use crate::error::{Error, Result};
use crate::format::ion::{Feed, WindowChunks};
use crate::option_names::RECOVER;
use crate::source::{Body, CutShort, Resident, Text};

const HUGE_PAGE: usize = 2 << 20;
/// Room before a streamed window for the unfinished record of the last one. It ends shortly before a huge page.
const HEADROOM: usize = HUGE_PAGE - (256 << 10);
/// A piece may keep its file mapped, and a process may have only so many mappings.
const MOST_PIECES: usize = 4096;
/// The bytes in [`Input::head`].
const HEAD: usize = 512;

pub(crate) struct Input<'a> {
    /// Its number among the inputs, from 1.
    pub ordinal: u64,
    pub name: String,
    /// The name without what messages add for a split.
    pub plain_name: String,
    /// The first bytes, by which an error can tell what the text is if it is not JSON.
    pub head: Vec<u8>,
    /// Of its first byte of text, which follows a byte-order mark or lies in the middle of a file that was split.
    pub start_offset: u64,
    /// Each line must hold whole values.
    pub by_lines: bool,
    /// Set if all of it is in memory or mapped, and is not streamed.
    pub resident: Option<Arc<dyn Resident + 'a>>,
}

/// One input's share of a window. The splitter then moves its ends to record boundaries.
pub(crate) struct Piece<'a> {
    pub input: Arc<Input<'a>>,
    pub bytes: Bytes,
    /// Where the bytes start in the input's body.
    pub offset: u64,
    /// The bytes before this end an overlong line, which has been set aside.
    pub skip: usize,
    /// The piece's records lie before this. The bytes after it are the next window's, and only help to word an error.
    pub stop: usize,
    /// The nesting depth at the start.
    pub depth: usize,
    pub ending: Ending,
    /// Set in the last piece of a compressed stream that is cut short, under `--recover`.
    pub cut: Option<CutShort>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The input goes on.
    Open,
    /// The input ends here.
    Final,
    /// The piece is the start of a record or line that is over the size limit.
    Overlong,
}

pub(crate) enum Bytes {
    Resident(Range<usize>),
    /// In the worker's buffer.
    Buffered(Range<usize>),
    Owned(Vec<u8>),
}

impl Piece<'_> {
    pub fn text<'t>(&'t self, buffer: &'t [u8]) -> &'t [u8] {
        match (&self.bytes, &self.input.resident) {
            (Bytes::Resident(range), Some(resident)) => &resident.bytes()[range.clone()],
            (Bytes::Resident(range) | Bytes::Buffered(range), _) => &buffer[range.clone()],
            (Bytes::Owned(bytes), _) => bytes,
        }
    }

    /// Maps the piece's pages all at once.
    pub fn prepare(&self) {
        if let (Bytes::Resident(range), Some(resident)) = (&self.bytes, &self.input.resident) {
            resident.prepare(range.clone());
        }
    }

    /// Gives back the mapped pages before `stop`.
    pub fn release(&self) {
        if let (Bytes::Resident(range), Some(resident)) = (&self.bytes, &self.input.resident) {
            resident.release(range.start..range.start + self.stop);
        }
    }
}

pub(crate) struct Window<'a> {
    /// Its number, from 0.
    pub ticket: u64,
    /// Only the first may continue an input, and only the last may leave one open.
    pub pieces: Vec<Piece<'a>>,
    /// A window has either pieces of text or chunks of Ion.
    pub ion: WindowChunks<'a>,
    pub len: usize,
    pub is_last: bool,
    /// A failure to read further. A fault in the pieces comes earlier in the input, and is reported first.
    pub error: Option<Error>,
}

struct Open<'a> {
    input: Arc<Input<'a>>,
    stream: Option<Box<dyn Read + Send + 'a>>,
    offset: u64,
    cut: Arc<OnceLock<CutShort>>,
}

/// A worker's room for streamed bytes. It is mapped, so that a small input touches only the pages that it fills.
pub(crate) type Buffer = Option<MmapMut>;

/// A large input goes on into huge pages, as faults in small ones take several times as long as reading into them.
fn map_buffer(size: usize) -> io::Result<MmapMut> {
    // Linux aligns a mapping of whole huge pages.
    let mapping = MmapMut::map_anon((HEADROOM + size).next_multiple_of(HUGE_PAGE))?;
    #[cfg(all(target_os = "linux", not(miri)))]
    let _ = mapping.advise_range(memmap2::Advice::HugePage, HUGE_PAGE, mapping.len() - HUGE_PAGE);
    Ok(mapping)
}

pub(crate) struct Windows<'a> {
    texts: Box<dyn Iterator<Item = Result<Text<'a>>> + Send + 'a>,
    feed: Feed<'a>,
    /// Set under `--recover`, which treats line-delimited input in its own way.
    recovery: Option<LineDetector>,
    size: usize,
    open: Option<Open<'a>>,
    inputs: u64,
    /// `None` after the last window.
    ticket: Option<u64>,
}

impl<'a> Windows<'a> {
    pub fn new(
        texts: impl Iterator<Item = Result<Text<'a>>> + Send + 'a,
        feed: Feed<'a>,
        recovery: Option<LineDetector>,
        size: usize,
    ) -> Self {
        Self { texts: Box::new(texts), feed, recovery, size, open: None, inputs: 0, ticket: Some(0) }
    }

    /// The next window, with its streamed bytes in `buffer`.
    pub fn next(&mut self, buffer: &mut Buffer) -> Option<Window<'a>> {
        let mut window = Window {
            ticket: self.ticket?,
            pieces: Vec::new(),
            ion: WindowChunks::default(),
            len: 0,
            is_last: false,
            error: None,
        };
        window.error = self.fill(&mut window, buffer).err();
        self.ticket = (!window.is_last && window.error.is_none()).then_some(window.ticket + 1);
        Some(window)
    }

    fn fill(&mut self, window: &mut Window<'a>, buffer: &mut Buffer) -> Result<()> {
        while window.len < self.size && window.pieces.len() < MOST_PIECES {
            if self.feed.is_open() && window.pieces.is_empty() {
                self.feed.fill(&mut window.ion, self.size)?;
            }
            if self.feed.is_open() || self.open.is_some() && window.ion.total > 0 {
                break;
            }
            let mut open = match self.open.take() {
                Some(open) => open,
                None => {
                    let Some(text) = self.texts.next() else {
                        window.is_last = true;
                        break;
                    };
                    match text.or_else(cut_before_its_text)? {
                        text if text.is_ion => self.feed.open(text)?,
                        text => self.open = Some(self.start(text)?),
                    }
                    continue;
                }
            };
            let wanted = self.size - window.len;
            let (bytes, len, read) = if let Some(stream) = &mut open.stream {
                if buffer.is_none() {
                    *buffer = Some(map_buffer(self.size).map_err(|error| Error::io("the read buffer", error))?);
                }
                let buffer = buffer.as_deref_mut().unwrap_or_default();
                let start = HEADROOM + window.len;
                let (len, read) = read_fully(stream, &mut buffer[start..start + wanted]);
                (Bytes::Buffered(start..start + len), len, read)
            } else {
                let (start, all) =
                    (open.offset as usize, open.input.resident.as_ref().map_or(0, |all| all.bytes().len()));
                let len = wanted.min(all - start);
                (Bytes::Resident(start..start + len), len, Ok(()))
            };
            // An input that ends exactly with the window stays open. A stream cannot know better, and a file must give the
            // same windows.
            let ending = if len < wanted && read.is_ok() { Ending::Final } else { Ending::Open };
            window.pieces.push(Piece {
                input: open.input.clone(),
                bytes,
                offset: open.offset,
                skip: 0,
                stop: len,
                depth: 0,
                ending,
                cut: open.cut.get().copied().filter(|_| ending == Ending::Final),
            });
            window.len += len;
            read.map_err(|error| Error::io(&open.input.name, suggest_recovery(error)))?;
            open.offset += len as u64;
            self.open = (ending == Ending::Open).then_some(open);
        }
        Ok(())
    }

    fn start(&mut self, text: Text<'a>) -> Result<Open<'a>> {
        let Text { name, plain_name, start_offset, mut by_lines, body, .. } = text;
        let (head, body) = body.peek(HEAD).map_err(|error| Error::io(&name, error))?;
        let cut = Arc::new(OnceLock::new());
        let (resident, mut stream): (_, Option<Box<dyn Read + Send + 'a>>) = match body {
            Body::Resident(resident) => (Some(resident), None),
            Body::Stream(stream) if self.recovery.is_some() => {
                (None, Some(Box::new(UpToCut { stream, cut: cut.clone() })))
            }
            Body::Stream(stream) => (None, Some(stream)),
        };
        if let Some(detector) = self.recovery.filter(|_| !by_lines) {
            let mut looked_at = Vec::new();
            let answer = if let Some(unread) = stream.take() {
                let mut rest = BufReader::new(unread);
                let answer = detector.is_line_delimited(&name, &mut rest, &mut looked_at);
                stream = Some(Box::new(Cursor::new(looked_at).chain(rest)));
                answer
            } else {
                detector.is_line_delimited(
                    &name,
                    &mut resident.as_ref().map_or(&[][..], |all| all.bytes()),
                    &mut looked_at,
                )
            };
            by_lines = answer.map_err(|error| Error::io(&name, error))?;
        }
        self.inputs += 1;
        Ok(Open {
            input: Arc::new(Input { ordinal: self.inputs, name, plain_name, head, start_offset, by_lines, resident }),
            stream,
            offset: 0,
            cut,
        })
    }
}

/// A stream that ends where it is cut short, and notes that it was.
struct UpToCut<R> {
    stream: R,
    cut: Arc<OnceLock<CutShort>>,
}

impl<R: Read> Read for UpToCut<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cut.get().is_some() {
            return Ok(0);
        }
        self.stream.read(buffer).or_else(|error| {
            let cut = CutShort::of(&error).ok_or(error)?;
            self.cut.get_or_init(|| cut);
            Ok(0)
        })
    }
}

/// Turns an input that is cut short before its first byte of text into an empty text, so that `--recover` can pass it.
fn cut_before_its_text<'a>(error: Error) -> Result<Text<'a>> {
    let Error::Io { name, source } = &error else { return Err(error) };
    let Some(cut) = CutShort::of(source) else { return Err(error) };
    Ok(Text {
        name: name.clone(),
        plain_name: name.clone(),
        start_offset: 0,
        by_lines: false,
        is_ion: false,
        input: None,
        body: Body::stream(cut),
    })
}

fn suggest_recovery(error: io::Error) -> io::Error {
    match CutShort::of(&error) {
        Some(cut) => io::Error::new(error.kind(), format!("{cut}; {RECOVER} keeps its whole records")),
        None => error,
    }
}

/// Reads until `buffer` is full, the stream ends or it fails, and gives the bytes read in any case.
fn read_fully(stream: &mut dyn Read, buffer: &mut [u8]) -> (usize, io::Result<()>) {
    let mut len = 0;
    while len < buffer.len() {
        match stream.read(&mut buffer[len..]) {
            Ok(0) => break,
            Ok(count) => len += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (len, Err(error)),
        }
    }
    (len, Ok(()))
}
