//! What the Sneller dialect does differently: its query engine reads a subset of Ion, and misreads the rest.

use crate::error::{Fault, FaultKind};
use crate::stage::Tally;
use crate::tape::Record;

const MAX_DEPTH: usize = 64;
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

#[derive(Default, Clone, Copy)]
struct Open {
    first_field: usize,
    last_symbol: u32,
    is_shuffled: bool,
}

pub(super) struct State {
    /// The symbol and start of each field of the open structs.
    fields: Vec<(u32, usize)>,
    /// The innermost open container, and those around it.
    open: Open,
    outer: [Open; MAX_DEPTH],
    depth: usize,
    order: Vec<u64>,
    copy: Vec<u8>,
    pub counts: Counts,
}

/// What has not been warned of yet.
#[derive(Default, Clone, Copy)]
pub(super) struct Counts {
    repeated: u64,
    pub lost_digits: u64,
    pub rounded: u64,
}

impl Default for State {
    fn default() -> Self {
        let (fields, open, order, copy, counts) = Default::default();
        Self { fields, open, outer: [open; MAX_DEPTH], depth: 0, order, copy, counts }
    }
}

impl State {
    pub fn report(&mut self, warnings: &mut Tally) {
        for (count, message) in [
            (&mut self.counts.repeated, Tally::REPEATED_KEYS),
            (&mut self.counts.lost_digits, "timestamps that lost digits below a microsecond in the Sneller dialect"),
            (&mut self.counts.rounded, "numbers that were rounded to a double in the Sneller dialect"),
        ] {
            warnings.add(message, std::mem::take(count));
        }
    }

    /// Makes room to note one more field, unless that takes a call and none is allowed.
    #[inline(always)]
    pub fn make_room(&mut self, may_call: bool) -> Option<()> {
        if self.fields.len() == self.fields.capacity() {
            may_call.then_some(())?;
            self.fields.reserve(1);
        }
        Some(())
    }

    /// Notes a value that has been written from `start`, after `make_room`. An element or a record has no symbol.
    #[inline(always)]
    pub fn note(&mut self, symbol: u32, start: usize, opens: bool) {
        if symbol != 0 && self.fields.len() < self.fields.capacity() {
            self.fields.push((symbol, start));
            self.open.is_shuffled |= symbol <= self.open.last_symbol;
            self.open.last_symbol = symbol;
        }
        if opens {
            self.outer[self.depth % MAX_DEPTH] = self.open;
            (self.depth, self.open) = (self.depth + 1, Open { first_field: self.fields.len(), ..Open::default() });
        }
    }

    #[inline(always)]
    pub fn is_deepest(&self) -> bool {
        self.depth == MAX_DEPTH
    }

    #[inline(always)]
    pub fn is_in_order(&self) -> bool {
        !self.open.is_shuffled
    }

    #[inline(always)]
    pub fn leave(&mut self) {
        self.fields.truncate(self.open.first_field);
        self.depth -= 1;
        self.open = self.outer[self.depth % MAX_DEPTH];
    }

    /// Forgets a record that was left unfinished.
    pub fn drop_open(&mut self) {
        self.depth = 0;
        self.fields.clear();
    }

    /// Puts the fields of the open struct, which reaches to the end of `data`, in order of symbol id, with only the
    /// last of a repeated one. Gives the new end.
    pub fn reorder(&mut self, data: &mut [u8]) -> usize {
        let first = self.open.first_field;
        self.order.clear();
        self.order.extend(self.fields[first..].iter().zip(0..).map(|(field, n)| u64::from(field.0) << 32 | n));
        self.order.sort_unstable();
        self.fields.push((0, data.len()));
        let fields = &self.fields[first..];
        // Fields that are in place stay there, and neighbours that stay neighbours move together.
        let in_place =
            self.order.windows(2).zip(0..).take_while(|(pair, n)| pair[0] as u32 == *n && !repeats(pair)).count();
        let from = fields[in_place].1;
        self.copy.clear();
        self.copy.extend_from_slice(&data[from..]);
        let (mut end, mut pending) = (from, 0..0);
        let mut flush = |bytes: std::ops::Range<usize>| {
            data[end..end + bytes.len()].copy_from_slice(&self.copy[bytes.clone()]);
            end += bytes.len();
        };
        for n in in_place..self.order.len() {
            if repeats(&self.order[n..]) {
                self.counts.repeated += 1;
                continue;
            }
            let field = self.order[n] as u32 as usize;
            let (start, stop) = (fields[field].1 - from, fields[field + 1].1 - from);
            if start != pending.end {
                flush(std::mem::replace(&mut pending, start..start));
            }
            pending.end = stop;
        }
        flush(pending);
        end
    }
}

/// Whether the first two sort keys have one symbol.
fn repeats(order: &[u64]) -> bool {
    matches!(order, [a, b, ..] if a >> 32 == b >> 32)
}
