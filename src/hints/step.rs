//! A path's verdict in the form in which entries that need nothing are passed over fastest.

use super::cast::Cast;
use super::precedence::Verdict;
use super::rule::Effect;
use crate::legacy::{Entry, Tag, flag};

/// A string whose text is shorter than this is no timestamp.
const SHORTEST_TIME: u32 = 19;

/// What to do with the entries at one path. The sets have a bit for each tag.
#[derive(Debug, Clone, Copy)]
#[repr(align(16))]
pub(super) struct Step {
    /// Those that a pass over the tape stops at, for entries with a short text and for the others.
    due: [u16; 2],
    /// Those that are dropped, and those that `cast` changes or counts as misfits.
    dropped: u16,
    cast_tags: u16,
    /// For numbers, and strings that may be timestamps. On others they would only slow the writers down.
    pub flags: u8,
    pub action: Action,
    cast: Option<Cast>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// No more than the cast and the flags.
    Change,
    Drop,
    /// A container here may shrink or be dropped, as the path's verdict says.
    Judge,
}

fn bits(tags: &[Tag]) -> u16 {
    tags.iter().fold(0, |bits, &tag| bits | 1 << tag as u8)
}

#[inline(always)]
fn has(bits: u16, tag: Tag) -> bool {
    bits & 1 << tag as u8 != 0
}

impl Step {
    pub fn new(verdict: &Verdict, may_shrink: bool) -> Self {
        let Effect { ignore, no_index, cast } = verdict.effect;
        let when = |is_so: bool, tags: &[Tag]| if is_so { bits(tags) } else { 0 };
        let dropped = if ignore {
            !(when(verdict.keeps_object, &[Tag::Object]) | when(verdict.keeps_list, &[Tag::List]))
        } else {
            0
        };
        let flag = |is_set, bit| if is_set { bit } else { 0 };
        let flags = flag(no_index, flag::UNINDEXED) | flag(cast == Some(Cast::String), flag::NEVER_TIME);
        let cast_tags = cast.map_or(0, |cast| !bits(cast.leaves()) & !bits(&[Tag::Null, Tag::End]));
        let short = cast_tags
            | when(flags != 0, &[Tag::Escaped])
            | when(no_index, &[Tag::Int, Tag::Float, Tag::BigInt, Tag::Decimal])
            | when(may_shrink, &[Tag::Object, Tag::List, Tag::End]);
        let (action, due) = match dropped {
            u16::MAX => (Action::Drop, [u16::MAX; 2]),
            1.. => (Action::Judge, [u16::MAX; 2]),
            0 => (
                if may_shrink { Action::Judge } else { Action::Change },
                [short, short | when(flags != 0, &[Tag::String])],
            ),
        };
        Self { due, dropped, cast_tags, flags, action, cast }
    }

    #[inline(always)]
    pub fn concerns(&self, entry: &Entry) -> bool {
        has(self.due[usize::from(entry.len >= SHORTEST_TIME)], entry.tag)
    }

    #[inline(always)]
    pub fn drops(&self, tag: Tag) -> bool {
        has(self.dropped, tag)
    }

    /// The cast, unless a value with this tag is right as it is.
    #[inline(always)]
    pub fn cast_for(&self, tag: Tag) -> Option<Cast> {
        self.cast.filter(|_| has(self.cast_tags, tag))
    }
}
