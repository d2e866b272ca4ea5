//! The pipeline with its windows and chunks laid open.

use super::job::Job;
use super::{Options, Report, write_ion};
use crate::error::{Error, Result};
use crate::format::ion::{IonOptions, MultiWriter, Target};
use crate::source::ByteSource;

/// Cuts a source into windows, converts them in parallel, and hands the Ion chunks to a [`MultiWriter`].
///
/// ```
/// use tapemill::Splitter;
/// use tapemill::ion::{IonOptions, SimpleWriter};
///
/// let ion = IonOptions { align: 4096, ..IonOptions::default() };
/// let output = SimpleWriter::new(Vec::new());
/// Splitter { ion, ..Splitter::new(&output) }.split(&br#"{"id":1}"#.to_vec())?;
/// assert_eq!(output.into_inner().len(), 4096);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Clone)]
pub struct Splitter<'a> {
    /// Takes the chunks.
    pub output: &'a dyn MultiWriter,
    /// The bytes of JSON that a worker takes at a time, up to 256 MiB, or `None` for the usual size. It shapes the
    /// chunks.
    pub window_size: Option<usize>,
    /// The alignment and dialect. With `zstd`, each chunk arrives as one compressed frame.
    pub ion: IonOptions,
    /// How input is read. Its `threads` is the most windows in work at once, and so the most streams.
    pub options: Options,
}

impl<'a> Splitter<'a> {
    /// A splitter with default settings.
    pub fn new(output: &'a dyn MultiWriter) -> Self {
        Self { output, window_size: None, ion: IonOptions::default(), options: Options::default() }
    }

    /// Converts `source`, then closes the output one way or the other. The report's `bytes_out` is zero.
    pub fn split(&self, source: &dyn ByteSource) -> Result<Report> {
        let window = self.window_size.or(self.ion.window());
        let report = Job::new(source, &self.options)
            .and_then(|mut job| write_ion(&mut job, Target::Streams(self.output), self.ion, window))
            .inspect_err(|error| self.output.close_with_error(error))?;
        self.output.close().map_err(|error| Error::io("the chunk stream", error))?;
        Ok(report)
    }
}
