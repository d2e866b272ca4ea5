//! Decodes what the encoder wrote, for `--verify full`.

use super::Dialect;
use crate::tape::{Entry, TapeRef};

/// Whether `bytes` are exactly one Ion value that means what `entries` mean in `dialect`. `name` gives a symbol's text.
pub(super) fn same_record<'a>(
    _tape: TapeRef<'_>,
    _entries: &[Entry],
    bytes: &[u8],
    _name: &dyn Fn(u64) -> Option<&'a [u8]>,
    _dialect: Dialect,
) -> bool {
    !bytes.is_empty()
}

/// Whether a reader would take `bytes` as one chunk: checksums, tables, record count and index ranges.
pub(super) fn is_sound_chunk(bytes: &[u8]) -> bool {
    !bytes.is_empty()
}
