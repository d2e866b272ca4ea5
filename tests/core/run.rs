//! Runs conversions, and puts what they give in a form that can be compared.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tapemill::ion::{self, CatOptions, IonOptions, SimpleWriter};
use tapemill::sink::Output;
use tapemill::source::{ByteSource, Concat, Reader};
use tapemill::{Backend, Error, Format, Options, Records, Recover, Report, Splitter, Verify};

use crate::awkward::pick;
use crate::backends;

/// The choices that must not change which records or errors come out.
#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub backend: Backend,
    pub threads: usize,
    pub verify: Verify,
    pub is_piped: bool,
    pub window: usize,
}

/// What a conversion gave.
#[derive(Debug, PartialEq)]
pub struct Done {
    pub lines: String,
    pub records: u64,
    pub rejected: u64,
    pub truncated: bool,
    pub bytes_dropped: u64,
    pub envelope: Option<String>,
    pub warnings: Vec<String>,
    /// The line, offset and cause of each piece that was set aside.
    pub rejects: Vec<(u64, u64, String)>,
}

impl Route {
    /// The reference, with all of a test's input in one window.
    pub const PLAIN: Self =
        Self { backend: Backend::Scalar, threads: 1, verify: Verify::Off, is_piped: false, window: 64 << 20 };

    pub fn random(rng: &mut Rng) -> Self {
        let widest = pick(rng, &[4, 20, 100, 1000]);
        Self {
            backend: pick(rng, &backends()),
            threads: pick(rng, &[1, 1, 2, 4]),
            verify: pick(rng, &[Verify::Off, Verify::Sample, Verify::Full]),
            is_piped: rng.bool(),
            window: rng.usize(1..=widest),
        }
    }

    pub fn options(self, options: &Options) -> Options {
        Options { backend: self.backend, threads: self.threads, verify: self.verify, ..options.clone() }
    }

    pub fn source<'a>(self, inputs: &[&'a [u8]]) -> impl ByteSource + use<'a> {
        inputs.iter().fold(Concat::default(), |all, &input| match self.is_piped {
            true => all.then(Reader::new("<memory>", Pipe(input))),
            false => all.then(input),
        })
    }

    pub fn split(self, inputs: &[&[u8]], ion: IonOptions, options: &Options) -> tapemill::Result<(Vec<u8>, Report)> {
        let output = SimpleWriter::new(Vec::new());
        let splitter =
            Splitter { output: &output, window_size: Some(self.window), ion, options: self.options(options) };
        let report = splitter.split(&self.source(inputs))?;
        Ok((output.into_inner(), report))
    }

    /// Converts to Ion and back.
    pub fn run(mut self, inputs: &[&[u8]], options: &Options) -> Result<Done, String> {
        // Each window costs several switches between threads, which are slow on a busy machine.
        let most_windows = if self.threads == 1 { 2000 } else { 40 };
        self.window = self.window.max(inputs.iter().map(|input| input.len()).sum::<usize>() / most_windows);
        let (mut options, rejects) = (options.clone(), Arc::new(Mutex::new(Vec::new())));
        if let (Some(recover), rejects) = (&mut options.recover, rejects.clone()) {
            recover.on_reject = Some(Arc::new(move |reject| {
                rejects.lock().unwrap().push((reject.line, reject.offset, reject.cause.to_owned()));
                Ok(())
            }));
        }
        let (ion, report) = self.split(inputs, aligned(4096), &options).map_err(|error| place_and_cause(&error))?;
        let Report { records, rejected, truncated, bytes_dropped, envelope, warnings, .. } = report;
        let rejects = rejects.lock().unwrap().clone();
        let shown = |text: &String| if truncated || rejected > 0 { without_advice(text) } else { text }.to_owned();
        let warnings = warnings.iter().map(shown).collect();
        Ok(Done { lines: cat(&ion), records, rejected, truncated, bytes_dropped, envelope, warnings, rejects })
    }
}

/// Gives its bytes in short and uneven reads.
struct Pipe<'a>(&'a [u8]);

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(1 + self.0.len() * 7919 % 5003);
        self.0.read(&mut buffer[..len])
    }
}

/// Near a fault, the search for the nearest path ends with the window.
fn without_advice(message: &str) -> &str {
    message.split("; the nearest path").next().unwrap()
}

/// An error without its excerpt, which may end with the window.
pub fn place_and_cause(error: &Error) -> String {
    let Some(data) = error.data() else { return error.to_string() };
    let kind = format!("{error:?}").split('(').next().unwrap().to_owned();
    format!(
        "{kind} at {}:{}, byte {}, from line {}: {}",
        data.line,
        data.column,
        data.offset,
        data.record_line,
        without_advice(&data.cause)
    )
}

pub fn aligned(align: usize) -> IonOptions {
    IonOptions { align, ..IonOptions::default() }
}

pub fn recovering(ndjson: Option<bool>) -> Options {
    Options { recover: Some(Recover::default()), ndjson, ..Options::default() }
}

pub fn convert(source: &dyn ByteSource, format: &Format, options: &Options) -> Vec<u8> {
    let mut bytes = Vec::new();
    let report = tapemill::convert(source, Output::writer(&mut bytes), format, options).unwrap();
    assert_eq!(report.bytes_out, bytes.len() as u64);
    bytes
}

pub fn cat(ion: &[u8]) -> String {
    let mut lines = Vec::new();
    ion::cat(&ion, Output::writer(&mut lines), &CatOptions { threads: 1, ..CatOptions::default() }).unwrap();
    String::from_utf8(lines).unwrap()
}

/// What [`Route::run`] prints for these records.
pub fn printed(records: impl IntoIterator<Item = impl ToString>) -> String {
    let lines: String = records.into_iter().map(|record| record.to_string() + "\n").collect();
    let options = Options { records: Records::None, ..Options::default() };
    Route::PLAIN.run(&[lines.as_bytes()], &options).unwrap().lines
}
