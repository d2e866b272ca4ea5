//! What the Sneller dialect does differently: its query engine reads a subset of Ion, and misreads the rest.

use crate::error::{Fault, FaultKind};
use crate::tally::Tally;
use crate::tape::{Record, Seconds};

pub(super) const MAX_DEPTH: usize = 64;
pub(super) const MAX_STRING: usize = 4 << 20;

pub(super) fn too_large(record: &Record) -> Fault {
    let cause = "a record that does not fit one chunk, as the Sneller dialect needs (--align raises the size)";
    Fault::new(FaultKind::Limit, record.start as usize, cause)
}

#[cold]
pub(super) fn refusal(kind: FaultKind, at: usize, what: &str) -> Fault {
    Fault::new(kind, at, format!("the Sneller dialect cannot hold {what} (leave out --dialect to keep it)"))
}

/// The integer that stands for a whole float.
#[inline(always)]
pub(super) fn as_int(float: f64) -> Option<i64> {
    const LIMIT: f64 = (1u64 << 63) as f64;
    (float.trunc() == float && (-LIMIT..LIMIT).contains(&float)).then_some(float as i64)
}

/// The time with six digits after the second, or none if those are zero. Also whether that lost any.
#[inline(always)]
pub(super) fn in_micros(seconds: Seconds) -> (Seconds, bool) {
    let (micros, nanos) = (seconds.subsec_nanos() / 1000, seconds.subsec_nanos() % 1000);
    (Seconds { fraction: micros, digits: if micros == 0 { 0 } else { 6 }, ..seconds }, nanos != 0)
}

/// What has not been warned of yet.
#[derive(Default)]
pub(super) struct Losses {
    pub times: u64,
    pub numbers: u64,
}

impl Losses {
    pub fn report(&mut self, warnings: &mut Tally) {
        let Self { times, numbers } = std::mem::take(self);
        warnings.add("timestamps that lost digits below a microsecond in the Sneller dialect", times);
        warnings.add("numbers that were rounded to a double in the Sneller dialect", numbers);
    }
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

    /// Ends the innermost container, which has this body.
    #[inline(always)]
    pub fn close(&mut self, body: &mut [u8]) {
        let first = self.firsts.pop().unwrap_or(0);
        if !self.fields[first..].is_sorted_by_key(|field| field.0) {
            self.sort(first, body);
        }
        self.fields.truncate(first);
    }

    #[inline(never)]
    fn sort(&mut self, first: usize, body: &mut [u8]) {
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
