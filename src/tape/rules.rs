//! What the parsers accept.

use super::entry::Entry;
use super::number::MAX_LEN;
use crate::error::{Fault, FaultKind};
use crate::option_names::{MAX_DEPTH, MAX_RECORD_SIZE, RECORDS};

/// The limits on input, and the departures from RFC 8259 that are allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rules {
    /// Accept `NaN`, `Infinity` and `-Infinity`.
    pub allow_nan: bool,
    /// Write U+FFFD for invalid UTF-8 and lone surrogates in strings.
    pub replace_invalid: bool,
    /// The deepest nesting in a record. The default is 256, and more than 16,777,215 counts as that.
    pub max_depth: usize,
    /// The most bytes of text in a record. The default is 256 MiB, and more than 3 GiB counts as 3 GiB.
    pub max_record_size: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self { allow_nan: false, replace_invalid: false, max_depth: 256, max_record_size: 256 << 20 }
    }
}

impl Rules {
    /// A tape addresses its text with 32 bits.
    pub(crate) const LARGEST_RECORD: usize = 3 << 30;

    pub(crate) fn clamped(self) -> Self {
        let max_depth = self.max_depth.min(Entry::MOST_DEPTH);
        Self { max_depth, max_record_size: self.max_record_size.min(Self::LARGEST_RECORD), ..self }
    }

    /// The fast path may pass a token before it finds it wrong. Once it has come this far in a record, that is too large
    /// before it is anything else.
    pub(super) fn surely_too_large(&self) -> usize {
        self.max_record_size + 2 * MAX_LEN
    }

    pub(crate) fn too_deep(&self, at: usize) -> Fault {
        Fault::new(
            FaultKind::Limit,
            at,
            format!("nesting deeper than {} ({MAX_DEPTH} raises the limit)", self.max_depth),
        )
    }

    pub(crate) fn too_large(&self, start: usize) -> Fault {
        let cause = format!(
            "a record of more than {} bytes ({MAX_RECORD_SIZE} raises the limit, up to 3GiB; \
             if an array inside it holds the records, name that with {RECORDS})",
            self.max_record_size
        );
        Fault::new(FaultKind::Limit, start, cause)
    }
}
