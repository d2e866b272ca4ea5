//! What `--recover` set aside in one piece. A piece may be millions of bad lines, so each takes few bytes.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::{Fault, FaultKind};

type Cause = (FaultKind, Cow<'static, str>);

#[derive(Default)]
pub(super) struct Rejects {
    /// The start and end of each one's text, the place of its fault, and its cause. A piece is under 4 GiB.
    list: Vec<[u32; 4]>,
    causes: foldhash::HashMap<Cause, u32>,
}

impl Rejects {
    pub fn push(&mut self, fault: Fault, text: Range<usize>) {
        let unused = self.causes.len() as u32;
        let cause = *self.causes.entry((fault.kind, fault.cause)).or_insert(unused);
        self.list.push([text.start as u32, text.end as u32, fault.at as u32, cause]);
    }

    /// Forgets those whose text starts at `end` or later.
    pub fn drop_from(&mut self, end: u32) {
        self.list.retain(|&[start, ..]| start < end);
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Each fault with its text, in input order.
    pub fn into_sorted(mut self) -> impl Iterator<Item = (Fault, Range<usize>)> {
        let mut causes: Vec<_> = self.causes.into_iter().collect();
        causes.sort_unstable_by_key(|&(_, number)| number);
        self.list.sort_unstable();
        self.list.into_iter().map(move |[start, end, at, cause]| {
            let ((kind, cause), _) = &causes[cause as usize];
            (Fault::new(*kind, at as usize, cause.clone()), start as usize..end as usize)
        })
    }
}
