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

mod array;
mod atomic;
mod cluster;
mod compressed;
mod destination;
mod draft;
mod file;
mod folder;
mod manifest;
#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), path = "unmapped.rs")]
mod mapped;
mod memory;
mod names;
mod parts;
#[cfg(feature = "cloud")]
mod s3;
mod store;
mod stream;
mod unfinished;
mod zstd_frames;

use std::io::{self, Write};
use std::path::Path;

pub(crate) use array::JsonArray;
pub use cluster::ClusterJob;
pub(crate) use compressed::{Codec, Compressed};
pub(crate) use destination::{Destination, Placed};
pub(crate) use draft::Draft;
pub use draft::FolderOptions;
pub use manifest::check_parts;
pub use unfinished::abandon_outputs;
pub(crate) use zstd_frames::Zstd;

use crate::error::{Error, Result, printable};
pub use crate::partition::{PartitionBy, Period};
use crate::source::{Credentials, FileId, Input, Scheme, without_secrets};

/// The place that a job writes to. If it is dropped without [`commit`](Self::commit), what was there stays.
pub struct Output<'a>(Box<dyn Sink + 'a>);

/// A destination that can be made final.
trait Sink: Destination {
    fn commit(self: Box<Self>) -> io::Result<()>;

    /// Whether writing here would change or remove `input`.
    fn overwrites(&self, input: &Input<'_>) -> bool;

    /// How many threads are going to [place](Destination::place) bytes here.
    fn expect_threads(&mut self, _threads: usize) {}

    fn as_draft(&mut self) -> Option<&mut Draft> {
        None
    }
}

impl<'a> Output<'a> {
    /// A file that replaces the one at `path` on commit, which also makes any missing folders. A device, a pipe or
    /// `/dev/stdout` is written to directly.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::open(path).map(Self).map_err(|error| Error::io(path.display(), error))
    }

    /// A local path as for [`file`](Self::file), or an `s3://` object.
    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub fn new(place: impl AsRef<Path>, credentials: &Credentials) -> Result<Self> {
        let failed = |error| Error::io(without_secrets(&place), error);
        match s3_url(place.as_ref()).map_err(failed)? {
            #[cfg(feature = "cloud")]
            Some(url) => Ok(Self(Box::new(s3::Upload::to_url(url, credentials).map_err(failed)?))),
            _ => Self::file(&place),
        }
    }

    /// A local folder or an `s3://` prefix of `part-00000.EXTENSION` and so on, each a complete file of about
    /// `part_size` bytes. The commit puts them in the place of an earlier run's, and lists them in `_SUCCESS`.
    pub fn parts(place: impl AsRef<Path>, part_size: u64, extension: &str, credentials: &Credentials) -> Result<Self> {
        Self::folder(place, extension, &FolderOptions { part_size, ..FolderOptions::default() }, credentials)
    }

    /// As [`parts`](Self::parts), but they may lie in partitions, and be added to those of earlier runs.
    pub fn folder(
        place: impl AsRef<Path>,
        extension: &str,
        options: &FolderOptions,
        credentials: &Credentials,
    ) -> Result<Self> {
        Ok(Self(Box::new(Draft::open(place.as_ref(), extension, options, credentials)?)))
    }

    /// The end of `bytes`, which keeps nothing of a job that fails. Unlike a vector that is given to
    /// [`writer`](Self::writer), it grows in huge pages and can spare a table its pass of inference.
    ///
    /// ```
    /// use tapemill::{Format, Options, convert, sink::Output};
    ///
    /// let (mut lines, format, options) = (Vec::new(), Format::Ndjson { zstd: false }, Options::default());
    /// convert(b"1 2", Output::memory(&mut lines), &format, &options)?;
    /// assert!(convert(b"3 4 ?", Output::memory(&mut lines), &format, &options).is_err());
    /// assert_eq!(lines, b"1\n2\n");
    /// # Ok::<(), tapemill::Error>(())
    /// ```
    pub fn memory(bytes: &'a mut Vec<u8>) -> Self {
        Self(Box::new(memory::Memory::new(bytes)))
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
        let overwritten = inputs.iter().find(|input| self.0.overwrites(input));
        overwritten.map_or(Ok(()), |input| Err(overwrite_error(self.0.name(), input)))
    }

    /// Makes the output appear.
    pub fn commit(self) -> Result<()> {
        let name = self.0.name().to_owned();
        self.0.commit().map_err(|error| Error::io(name, error))
    }

    /// Ends a [task](FolderOptions::task), in place of a commit. Gives its report for [`ClusterJob::finish`].
    pub fn hand_over(mut self) -> Result<String> {
        let task = self.as_draft().filter(|draft| draft.options.task.is_some());
        task.map(Draft::hand_over).ok_or_else(|| Error::Usage("only a task's output can be handed over".to_owned()))
    }

    pub(crate) fn as_draft(&mut self) -> Option<&mut Draft> {
        self.0.as_draft()
    }

    pub(crate) fn expect_threads(&mut self, threads: usize) {
        self.0.expect_threads(threads);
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

/// The text of `place` if it is an S3 URL. Other URLs cannot be written to.
fn s3_url(place: &Path) -> io::Result<Option<&str>> {
    match Scheme::of(place)? {
        None => Ok(None),
        #[cfg(feature = "cloud")]
        Some((Scheme::S3, url)) => Ok(Some(url)),
        #[cfg(not(feature = "cloud"))]
        Some((Scheme::S3, _)) => Err(crate::source::needs_cloud()),
        Some((Scheme::Http, _)) => Err(io::Error::new(io::ErrorKind::Unsupported, "HTTP is only for input")),
    }
}

fn overwrite_error(output: &str, input: &Input<'_>) -> Error {
    Error::Usage(format!("the output {} would overwrite the input {}", printable(output), printable(input.name())))
}

fn is_same_file(id: Option<&FileId>, input: &Input<'_>) -> bool {
    id.is_some() && id == input.file_id()
}
