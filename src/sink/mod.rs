//! Where output goes: files that appear whole or not at all.
//!
//! ```
//! use std::io::Write;
//! use tapemill::sink::Output;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("out.ndjson");
//! let mut output = Output::file(&path)?;
//! output.write_all(b"{}\n")?;
//! assert!(!path.exists());
//! output.commit()?;
//! assert_eq!(std::fs::read(&path)?, b"{}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod atomic;
mod file;
mod stream;

use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, Result, printable};
use crate::output::Destination;
use crate::source::{FileId, Input};

/// The place that a job writes to. If it is dropped without [`commit`](Self::commit), what was there stays.
pub struct Output<'a>(Box<dyn Sink + 'a>);

/// A destination that can be made final.
trait Sink: Destination {
    fn commit(self: Box<Self>) -> io::Result<()>;

    /// Whether writing here would change or remove `input`.
    fn overwrites(&self, input: &Input<'_>) -> bool;
}

impl<'a> Output<'a> {
    /// A file that replaces the one at `path` on commit. A device, a pipe or `/dev/stdout` is written to directly.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::open(path).map(Self).map_err(|error| Error::io(path.display(), error))
    }

    /// Any writer. What it has been given cannot be taken back.
    pub fn writer(writer: impl Write + Send + 'a) -> Self {
        Self(Box::new(stream::Stream { name: "<output>".to_owned(), writer, id: None }))
    }

    /// Standard output, without its line buffer.
    pub fn stdout() -> Result<Self> {
        file::stdout().map(Self).map_err(|error| Error::io(file::STDOUT, error))
    }

    /// Fails if this output is one of `inputs`, under any name.
    pub fn check_apart_from(&self, inputs: &[Input<'_>]) -> Result<()> {
        let Some(input) = inputs.iter().find(|input| self.0.overwrites(input)) else { return Ok(()) };
        let (output, input) = (printable(self.0.name()), printable(input.name()));
        Err(Error::Usage(format!("the output {output} would overwrite the input {input}")))
    }

    /// Makes the output appear.
    pub fn commit(self) -> Result<()> {
        let name = self.0.name().to_owned();
        self.0.commit().map_err(|error| Error::io(name, error))
    }

    pub(crate) fn destination(&mut self) -> &mut dyn Destination {
        &mut *self.0
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn write_vectored(&mut self, slices: &[io::IoSlice<'_>]) -> io::Result<usize> {
        self.0.write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn is_same_file(id: Option<&FileId>, input: &Input<'_>) -> bool {
    id.is_some() && id == input.file_id()
}
