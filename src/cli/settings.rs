//! The values of flags: sizes, and small files of settings.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::source::{Reader, read_text};
use crate::{Error, Result};

/// Parses a size such as `65536`, `64KiB` or `1.5GB`.
pub fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let (prefix, base) = match unit.strip_suffix('b') {
        Some(prefix) => prefix.strip_suffix('i').map_or((prefix, 1000u64), |prefix| (prefix, 1024)),
        None => (unit.strip_suffix('i').unwrap_or(&unit), 1024),
    };
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let bytes =
        power.zip(number.trim().parse::<f64>().ok()).map(|(power, count)| count * base.pow(power as u32) as f64);
    let bytes = bytes.filter(|bytes| (1.0..1e18).contains(bytes));
    bytes.map(|bytes| bytes.round() as u64).ok_or_else(|| "expected a size such as 65536, 64KiB or 1MiB".to_owned())
}

/// Hints, a spec or a schema.
#[derive(Clone)]
pub enum Setting {
    File(PathBuf),
    /// From a caller that has it in memory.
    #[cfg(feature = "arrow")]
    Json {
        name: String,
        text: Vec<u8>,
    },
}

impl From<OsString> for Setting {
    fn from(path: OsString) -> Self {
        Self::File(path.into())
    }
}

impl Setting {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            #[cfg(feature = "arrow")]
            Self::Json { .. } => None,
        }
    }

    fn name_and_text(&self) -> Result<(String, Vec<u8>)> {
        match self {
            Self::File(path) => {
                let name = path.display().to_string().escape_debug().to_string();
                let file = File::open(path).map_err(|error| Error::Usage(format!("{name}: {error}")))?;
                let text = read_text(&Reader::new(&name, file)).map_err(|error| Error::Usage(error.to_string()))?;
                Ok((name, text))
            }
            #[cfg(feature = "arrow")]
            Self::Json { name, text } => Ok((name.clone(), text.clone())),
        }
    }
}

/// Reads a setting as text and hands it to `parse`. Whatever is wrong with it is a usage error.
pub fn load<T>(setting: &Setting, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let (name, text) = setting.name_and_text()?;
    parse(&text).map_err(|error| match error.data() {
        Some(at) => Error::Usage(format!("{name}:{}:{}: {}", at.line, at.column, at.cause)),
        None => Error::Usage(format!("{name}: {error}")),
    })
}
