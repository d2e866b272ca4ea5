//! Streams as a source, and the spool that lets a job with two passes read them twice.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::input::Content;
use super::{Body, ByteSource, Cancel, FileId, Input, Listing, ReadAt};
use crate::error::Result;
use crate::sequencer::lock;

/// A source over any [`Read`]. It serves one job; a job that needs two passes keeps a copy in a temporary file.
#[derive(Debug)]
pub struct Reader<'a>(Input<'a>);

impl<'a> Reader<'a> {
    /// A source that is called `name` in messages.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self(Input::reader(name, reader))
    }
}

impl Reader<'static> {
    /// Standard input, past the buffer of [`io::stdin`]. If a file is redirected to it, an output that is the same file
    /// is refused.
    pub fn stdin() -> Self {
        let id = FileId::of(Path::new("/dev/stdin"));
        #[cfg(unix)]
        let stdin = super::pipe::Pipe::new(|| Ok(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into()));
        #[cfg(not(unix))]
        let stdin = io::stdin();
        Self(Input::new("<stdin>", Once { id, ..Once::new(stdin) }))
    }
}

impl<'a> Input<'a> {
    /// An input that can be read once, from start to end.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self::new(name, Once::new(reader))
    }
}

impl ByteSource for Reader<'_> {
    fn validate(&self) -> Result<Listing<'_>> {
        self.0.validate()
    }
}

pub(super) struct Once<R> {
    state: Mutex<State<R>>,
    id: Option<FileId>,
    is_stopped: AtomicBool,
}

struct State<R> {
    /// `None` after its end.
    reader: Option<R>,
    spool: Option<File>,
    spooled: u64,
    /// The bytes read from `reader`. A pass that is behind them has lost some to another job.
    taken: u64,
    again: bool,
    cancel: Cancel,
    /// Some bytes were read and not spooled.
    spent: bool,
}

impl<R> Once<R> {
    pub fn new(reader: R) -> Self {
        let state = State {
            reader: Some(reader),
            spool: None,
            spooled: 0,
            taken: 0,
            again: false,
            cancel: Cancel::default(),
            spent: false,
        };
        Self { state: Mutex::new(state), id: None, is_stopped: AtomicBool::new(false) }
    }
}

impl<R: Read + Send> Content for Once<R> {
    fn size(&self) -> Option<u64> {
        None
    }

    fn open<'a>(self: Arc<Self>, _: Range<u64>) -> io::Result<Body<'a>>
    where
        Self: 'a,
    {
        if lock(&self.state).spent {
            return Err(spent());
        }
        Ok(Body::stream(Pass { stream: self, at: 0 }))
    }

    fn begin_pass(&self, again: bool, cancel: &Cancel) {
        let mut state = lock(&self.state);
        (state.again, state.cancel) = (again, cancel.clone());
        self.is_stopped.store(false, Relaxed);
    }

    fn stop_waiting(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    fn file_id(&self) -> Option<&FileId> {
        self.id.as_ref()
    }
}

fn spent() -> io::Error {
    io::Error::other("this stream was read before, and cannot be read again")
}

/// Reads what earlier passes spooled, then the rest of the stream.
struct Pass<R> {
    stream: Arc<Once<R>>,
    at: u64,
}

impl<R: Read> Read for Pass<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = lock(&self.stream.state);
        if state.spent && self.at != state.taken {
            return Err(spent());
        }
        let len = match &state.spool {
            Some(spool) if self.at < state.spooled => spool.read_at(buffer, self.at)?,
            _ => loop {
                match state.read_on(buffer) {
                    Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                    Err(_) if self.stream.is_stopped.load(Relaxed) || state.cancel.check().is_err() => {
                        return Err(io::Error::other("the job has stopped"));
                    }
                    Err(_) => {}
                    Ok(len) => break len,
                }
            },
        };
        self.at += len as u64;
        Ok(len)
    }
}

impl<R: Read> State<R> {
    fn read_on(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(reader) = self.reader.as_mut().filter(|_| !buffer.is_empty()) else { return Ok(0) };
        let len = reader.read(buffer)?;
        if len == 0 {
            self.reader = None;
            return Ok(0);
        }
        let is_kept = self.again && !self.spent;
        (self.spent, self.taken) = (true, self.taken + len as u64);
        if is_kept {
            self.keep(&buffer[..len]).map_err(|error| {
                let folder = std::env::temp_dir();
                io::Error::other(format!("cannot keep a copy in {folder:?} (set TMPDIR) for the second pass: {error}"))
            })?;
            self.spent = false;
        }
        Ok(len)
    }

    fn keep(&mut self, bytes: &[u8]) -> io::Result<()> {
        let spool = match &mut self.spool {
            Some(spool) => spool,
            none => none.insert(tempfile::tempfile()?),
        };
        // A positioned read moves the cursor on Windows.
        spool.seek(SeekFrom::End(0))?;
        spool.write_all(bytes)?;
        self.spooled += bytes.len() as u64;
        Ok(())
    }
}
