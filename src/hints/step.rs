//! A path's verdict in the form in which entries that need nothing are passed over fastest.

use super::cast::Cast;
use super::matcher::Verdict;
use super::rule::Effect;
use crate::tape::{Entry, Tag, flag};

/// A string whose text is shorter than this is no timestamp.
const SHORTEST_TIME: u32 = 19;

/// What to do with the entries at one path.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    /// A bit for each tag that needs something, for entries with a short text and for the others.
    tags: [u16; 2],
    /// For numbers, and strings that may be timestamps. On others they would only slow the writers down.
    pub flags: u8,
    pub action: Action,
    pub cast: Option<Cast>,
    /// The tags that `cast` changes or counts as misfits.
    cast_tags: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// No more than the cast and the flags.
    Change,
    /// Nothing inside the enclosing container changes, so go on at its end.
    Leave,
    Drop,
    /// A container here may shrink or be dropped, as the path's verdict says.
    Judge,
}

impl Step {
    pub const LEAVE: Self = Self { tags: [u16::MAX; 2], flags: 0, action: Action::Leave, cast: None, cast_tags: 0 };

    pub fn new(verdict: &Verdict, may_shrink: bool) -> Self {
        let Effect { ignore, no_index, cast } = verdict.effect;
        let bits = |tags: &[Tag]| tags.iter().fold(0u16, |bits, &tag| bits | 1 << tag as u8);
        let when = |is_so: bool, tags: &[Tag]| if is_so { bits(tags) } else { 0 };
        let flag = |is_set, bit| if is_set { bit } else { 0 };
        let flags = flag(no_index, flag::UNINDEXED) | flag(cast == Some(Cast::String), flag::NEVER_TIME);
        let cast_tags = cast.map_or(0, |cast| !bits(cast.leaves()) & !bits(&[Tag::Null, Tag::End]));
        let short = cast_tags
            | when(flags != 0, &[Tag::Escaped])
            | when(no_index, &[Tag::Int, Tag::Float, Tag::BigInt, Tag::Decimal])
            | when(may_shrink, &[Tag::Object, Tag::List, Tag::End]);
        let tags = if ignore { [u16::MAX; 2] } else { [short, short | when(flags != 0, &[Tag::String])] };
        let action = match (ignore, may_shrink) {
            (true, _) if !verdict.keeps_object => Action::Drop,
            (false, false) => Action::Change,
            _ => Action::Judge,
        };
        Self { tags, flags, action, cast, cast_tags }
    }

    #[inline(always)]
    pub fn concerns(&self, entry: &Entry) -> bool {
        u32::from(self.tags[usize::from(entry.len >= SHORTEST_TIME)]) >> entry.tag as u8 & 1 != 0
    }

    /// The cast, unless a value with this tag is right as it is.
    #[inline(always)]
    pub fn cast_for(&self, tag: Tag) -> Option<Cast> {
        self.cast.filter(|_| u32::from(self.cast_tags) >> tag as u8 & 1 != 0)
    }
}
