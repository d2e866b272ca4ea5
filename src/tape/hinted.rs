//! What hints leave on a tape for tables, which the text of its values cannot say.

use super::by_path::ByPath;
use super::entry::Entry;

/// The column that a hint asks for. Most count only where the values do not decide, since they are all null.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnHint {
    String,
    Int,
    Float,
    Bool,
    Time,
    NanoTime,
    Json,
    Map,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Hinted {
    /// Empty if there are no hints.
    pub columns: ByPath<Option<ColumnHint>>,
    /// Where each new text that a hint gave a value starts in the side buffer, in order, and the leaf as it was.
    pub replaced: Vec<(u32, Entry)>,
}

impl Hinted {
    /// Forgets the leaves whose new texts are not within the first `len` bytes of the side buffer.
    pub fn truncate(&mut self, len: usize) {
        self.replaced.truncate(self.replaced.partition_point(|&(start, _)| (start as usize) < len));
    }

    /// A scalar as it was before a hint gave it another text.
    #[cfg(feature = "arrow")]
    #[inline]
    pub fn original<'a>(&'a self, leaf: &'a Entry) -> &'a Entry {
        if !leaf.has(super::flag::MADE) || !(leaf.tag().is_string() || leaf.tag().is_number()) || leaf.start == leaf.end
        {
            return leaf;
        }
        self.replaced.binary_search_by_key(&leaf.start, |&(start, _)| start).map_or(leaf, |at| &self.replaced[at].1)
    }
}
