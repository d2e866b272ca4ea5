//! What can go wrong, and how a fault in the text becomes a message that says where.

use std::borrow::Cow;
use std::{fmt, io};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not JSON.
    #[error("{0}")]
    Syntax(Box<DataError>),
    /// The input is past a limit on nesting or size.
    #[error("{0}")]
    Limit(Box<DataError>),
    /// The input is JSON, but the options, the output format or the Rust type cannot take it.
    #[error("{0}")]
    Unfit(Box<DataError>),
    /// Reading or writing failed.
    #[error("{}: {source}", printable(.name))]
    Io {
        /// The input or output.
        name: String,
        /// The underlying failure.
        source: io::Error,
    },
    /// An Ion file is cut short, damaged or from another program.
    #[error("{}: {cause}", printable(.name))]
    BadFile {
        /// The file.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// An option, path, hints file, schema or Jolt spec is wrong.
    #[error("{0}")]
    Usage(String),
    /// The schema or a table is past a limit on its size.
    #[error("{0}")]
    TooLarge(String),
    /// The backend is not available here, or its device failed.
    #[error("{0}")]
    Backend(String),
    /// A fast path disagreed with the scalar reference: a fault in tapemill or in the hardware.
    #[error("{0}")]
    Mismatch(Box<DataError>),
    /// [`Options::cancel`](crate::Options::cancel) was set.
    #[error("the job was cancelled")]
    Cancelled,
}

impl Error {
    /// Something that was written does not read back as what went into it.
    #[cfg(feature = "arrow")]
    pub(crate) fn misread(what: &str) -> Self {
        let cause =
            format!("{what} does not read back as it was written; this is a fault in tapemill or in the hardware");
        Fault::new(FaultKind::Mismatch, 0, cause).locate("<output>", b"", Position::START)
    }

    /// An I/O failure on the named input or output.
    pub fn io(name: impl fmt::Display, source: io::Error) -> Self {
        Self::Io { name: name.to_string(), source }
    }

    /// The place in the input, for errors that have one.
    pub fn data(&self) -> Option<&DataError> {
        match self {
            Self::Syntax(data) | Self::Limit(data) | Self::Unfit(data) | Self::Mismatch(data) => Some(data),
            _ => None,
        }
    }

    /// Sets [`DataError::path`].
    pub(crate) fn in_path(mut self, path: String) -> Self {
        if let Self::Syntax(data) | Self::Limit(data) | Self::Unfit(data) = &mut self {
            data.path = Some(path);
        }
        self
    }
}

/// A fault at a known place in an input. Positions refer to the text after decompression and decoding.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataError {
    /// The input's name.
    pub input: String,
    /// The line, from 1.
    pub line: u64,
    /// The column in bytes, from 1.
    pub column: u64,
    /// The byte offset, from 0.
    pub offset: u64,
    /// What is wrong, with the option that gets past it if there is one.
    pub cause: String,
    /// The text around the fault, with control characters escaped.
    pub excerpt: String,
    /// The line on which the broken record starts.
    pub record_line: u64,
    /// The JSON Pointer of the value that is at fault or holds the fault, such as `/items/0/price`. Errors of a
    /// [`Parser`](crate::Parser) and of deserialization have one.
    pub path: Option<String>,
}

impl fmt::Display for DataError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, line, column, offset, cause, excerpt, record_line, path } = self;
        write!(f, "{}:{line}:{column}: {}\n  at byte {offset}", printable(input), printable(cause))?;
        if let Some(path) = path.as_ref().filter(|path| !path.is_empty()) {
            write!(f, ", in {}", printable(path))?;
        }
        if !excerpt.is_empty() {
            write!(f, ", near: {excerpt}")?;
        }
        if record_line < line {
            write!(f, "\n  record starts at line {record_line}")?;
        }
        Ok(())
    }
}

/// Users' text made safe for a terminal: control and direction characters become escapes.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Which [`Error`] a [`Fault`] becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum FaultKind {
    Syntax,
    Limit,
    Unfit,
    Mismatch,
    Backend,
}

/// A failure at an offset in some text, before its line is known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub at: usize,
    pub record_start: usize,
    pub cause: Cow<'static, str>,
}

impl Fault {
    pub fn new(kind: FaultKind, at: usize, cause: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, at, record_start: at, cause: cause.into() }
    }

    /// The record that starts at `at` is valid JSON that cannot be taken.
    pub fn unfit(at: usize, cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(FaultKind::Unfit, at, cause)
    }

    /// Places the fault in the input `name`, where `text` starts at `origin`.
    pub fn locate(self, name: &str, text: &[u8], origin: Position) -> Error {
        let at = self.at.min(text.len());
        let record_start = self.record_start.min(at);
        let record = origin.after(&text[..record_start]);
        let place = record.after(&text[record_start..at]);
        let variant = match self.kind {
            FaultKind::Syntax => Error::Syntax,
            FaultKind::Limit => Error::Limit,
            FaultKind::Unfit => Error::Unfit,
            FaultKind::Mismatch => Error::Mismatch,
            FaultKind::Backend => return Error::Backend(self.cause.into_owned()),
        };
        variant(Box::new(DataError {
            input: name.to_owned(),
            line: place.line,
            column: place.column,
            offset: place.offset,
            cause: self.cause.into_owned(),
            excerpt: excerpt(text, at),
            record_line: record.line,
            path: None,
        }))
    }
}

fn excerpt(text: &[u8], at: usize) -> String {
    const REACH: usize = 30;
    let on_the_line = |byte: &&u8| !matches!(byte, b'\n' | b'\r');
    let mut start = at - text[..at].iter().rev().take(REACH).take_while(on_the_line).count();
    let mut end = at + text[at..].iter().take(REACH).take_while(on_the_line).count();
    let inside_a_character = |index: usize| text.get(index).is_some_and(|byte| byte & 0xC0 == 0x80);
    while start < at && inside_a_character(start) {
        start += 1;
    }
    while end > at + 1 && inside_a_character(end) {
        end -= 1;
    }
    printable(String::from_utf8_lossy(&text[start..end]).trim())
}

/// A place in an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    pub offset: u64,
    pub line: u64,
    pub column: u64,
}

impl Position {
    pub const START: Self = Self { offset: 0, line: 1, column: 1 };

    /// The place that follows `text`, when `text` starts here.
    pub fn after(self, text: &[u8]) -> Self {
        let newlines = memchr::memchr_iter(b'\n', text).count() as u64;
        let last_newline = if newlines == 0 { None } else { memchr::memrchr(b'\n', text) };
        let column = (text.len() + 1 - last_newline.map_or(0, |at| at + 1)) as u64;
        self.then(Self { offset: text.len() as u64, line: newlines + 1, column })
    }

    /// The place that `further` names when it is counted from here.
    pub fn then(self, further: Self) -> Self {
        Self {
            offset: self.offset + further.offset,
            line: self.line + further.line - 1,
            column: if further.line == 1 { self.column + further.column - 1 } else { further.column },
        }
    }
}
