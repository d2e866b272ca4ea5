//! Where JSON comes from: files, globs, readers and object stores, unpacked, decompressed and decoded.
//!
//! | Source | Reads |
//! |---|---|
//! | `[u8]`, `Vec<u8>` | memory |
//! | `Path`, `PathBuf` | a file, a pipe or a folder |
//! | [`Location`] | those, a glob, `s3://` or `http(s)://` |
//! | [`Reader`] | any [`Read`], once |
//! | [`Positioned`] | any [`ReadAt`] |
//! | [`Split`] | a part of another source |
//! | [`Concat`] | other sources, in order |
//!
//! ```
//! use std::io::Read;
//! use tapemill::source::{ByteSource, Concat, Reader};
//!
//! let source = Concat::default().then(b"{\"a\":1}\n").then(Reader::new("more", &b"{\"a\":2}\n"[..]));
//! assert_eq!(source.validate()?.inputs.len(), 2);
//! let mut text = String::new();
//! source.open()?.read_to_string(&mut text)?;
//! assert_eq!(text, "{\"a\":1}\n{\"a\":2}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ahead;
mod archive;
mod body;
mod cancel;
#[cfg(feature = "cloud")]
pub(crate) mod cloud;
mod compression;
mod concat;
mod credentials;
mod decode;
mod file;
mod fingerprint;
mod folder;
mod glob;
mod input;
mod location;
mod memory;
mod pipe;
mod positioned;
mod reader;
mod split;
mod texts;
mod utf16;

use std::io::Read;

pub(crate) use ahead::in_parallel;
pub(crate) use body::{Body, Resident};
pub(crate) use cancel::Cancel;
pub(crate) use compression::CutShort;
pub use concat::Concat;
pub use credentials::Credentials;
pub(crate) use decode::decompress;
pub(crate) use file::FileId;
pub(crate) use fingerprint::{Fingerprint, cheap_fingerprints, keep_new_inputs};
pub(crate) use input::{Address, INCOMPLETE, MANIFEST, SIGNATURE};
pub use input::{Input, Listing};
pub use location::Location;
#[cfg(not(feature = "cloud"))]
pub(crate) use location::needs_cloud;
pub(crate) use location::{Scheme, without_secrets};
pub use positioned::{Positioned, ReadAt};
pub use reader::Reader;
pub use split::{LineTest, Split};
pub use texts::read_text;
pub(crate) use texts::{Inputs, Text};

use crate::error::Result;

/// Something that holds one or more inputs.
///
/// A source of your own needs only `validate`, which can build its list with [`Input::positioned`] and
/// [`Input::reader`].
pub trait ByteSource: Send + Sync {
    /// Checks that every input exists and may be read, and lists them with folders and globs expanded.
    fn validate(&self) -> Result<Listing<'_>>;

    /// The stored bytes of all inputs, one after another, still compressed if they were.
    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(concat::Joined::new(self.validate()?)))
    }

    /// Sources that together hold each record once, in order: ranges of about `size` bytes of plain line-delimited
    /// inputs, and other inputs whole. [`splits`](crate::splits) calls this with the converter's own test.
    fn splits(&self, size: u64, is_line_delimited: &LineTest<'_>) -> Result<Vec<Split<'_>>> {
        split::plan(self.validate()?, size, is_line_delimited)
    }

    /// The same source, read with these credentials. Local sources use the operating system's and ignore them.
    fn authorize(&self, _credentials: &Credentials) -> Box<dyn ByteSource + '_> {
        Box::new(self)
    }
}

/// Implements [`ByteSource`] for a pointer to one.
macro_rules! forward {
    ($pointer:ty) => {
        impl<T: ByteSource + ?Sized> ByteSource for $pointer {
            fn validate(&self) -> Result<Listing<'_>> {
                (**self).validate()
            }

            fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
                (**self).open()
            }

            fn splits(&self, size: u64, is_line_delimited: &LineTest<'_>) -> Result<Vec<Split<'_>>> {
                (**self).splits(size, is_line_delimited)
            }

            fn authorize(&self, credentials: &Credentials) -> Box<dyn ByteSource + '_> {
                (**self).authorize(credentials)
            }
        }
    };
}

forward!(&T);
forward!(Box<T>);
