//! What the Sneller dialect does differently: its query engine reads a subset of Ion, and misreads the rest.

use crate::error::{Fault, FaultKind};
use crate::option_names::{ALIGN, DIALECT};
use crate::tape::Record;

pub(super) const MAX_DEPTH: usize = 64;
pub(super) const MAX_STRING: usize = 4 << 20;

pub(super) fn too_large(record: &Record) -> Fault {
    let cause = format!("a record that does not fit one chunk, as the Sneller dialect needs ({ALIGN} raises the size)");
    Fault::new(FaultKind::Limit, record.start as usize, cause)
}

#[cold]
pub(super) fn refusal(kind: FaultKind, at: usize, what: &str) -> Fault {
    Fault::new(kind, at, format!("the Sneller dialect cannot hold {what} (leave out {DIALECT} to keep it)"))
}

/// The integer that stands for a whole float.
#[inline(always)]
pub(super) fn as_int(float: f64) -> Option<i64> {
    const LIMIT: f64 = (1u64 << 63) as f64;
    (float.trunc() == float && (-LIMIT..LIMIT).contains(&float)).then_some(float as i64)
}

/// Puts each struct's fields in order of symbol id, once they are written. No key may repeat.
#[derive(Default)]
pub(super) struct FieldSorter {
    /// The symbol of each field of the open structs, and where it starts in its struct's body.
    fields: Vec<(u32, u32)>,
    /// For each open container, its first in `fields`.
    firsts: Vec<usize>,
    order: Vec<u64>,
    copy: Vec<u8>,
}

impl FieldSorter {
    /// Forgets a record that was left unfinished.
    pub fn clear(&mut self) {
        self.fields.clear();
        self.firsts.clear();
    }

    #[inline(always)]
    pub fn open(&mut self) {
        self.firsts.push(self.fields.len());
    }

    /// An element or a record has no symbol.
    #[inline(always)]
    pub fn note(&mut self, symbol: u32, start: usize) {
        if symbol != 0 {
            self.fields.push((symbol, start as u32));
        }
    }

    /// Whether the innermost container needs no sorting.
    #[inline(always)]
    pub fn is_sorted(&self) -> bool {
        self.fields[self.firsts.last().map_or(0, |&first| first)..].is_sorted_by_key(|field| field.0)
    }

    #[inline(always)]
    pub fn close(&mut self) {
        self.fields.truncate(self.firsts.pop().unwrap_or(0));
    }

    /// Sorts the innermost container, which has this body.
    pub fn sort(&mut self, body: &mut [u8]) {
        let Some(&first) = self.firsts.last().filter(|_| !self.is_sorted()) else { return };
        self.order.clear();
        self.order.extend(self.fields[first..].iter().zip(0..).map(|(field, n)| u64::from(field.0) << 32 | n));
        self.order.sort_unstable();
        self.fields.push((0, body.len() as u32));
        let start_of = |field: usize| self.fields[first + field].1 as usize;
        // Fields that are in place stay there, and neighbours that stay neighbours move together.
        let in_place = self.order.iter().zip(0..).take_while(|&(&key, n)| key as u32 == n).count();
        let (from, mut end) = (start_of(in_place), start_of(in_place));
        self.copy.clear();
        self.copy.extend_from_slice(&body[from..]);
        for neighbours in self.order[in_place..].chunk_by(|&a, &b| a as u32 + 1 == b as u32) {
            let field = neighbours[0] as u32 as usize;
            let bytes = &self.copy[start_of(field) - from..start_of(field + neighbours.len()) - from];
            body[end..end + bytes.len()].copy_from_slice(bytes);
            end += bytes.len();
        }
    }
}
