//! What the Sneller dialect does differently: its query engine reads a subset of Ion, and misreads the rest.

use crate::error::{Fault, FaultKind};
use crate::stage::Tally;
use crate::tape::{Record, Seconds};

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

#[derive(Default)]
pub(super) struct State {
    /// The symbol and start of each field of the open structs.
    pub fields: Vec<(u32, usize)>,
    depth: usize,
    order: Vec<u64>,
    copy: Vec<u8>,
    repeated: u64,
    lost_digits: u64,
    pub rounded: u64,
}

impl State {
    pub fn report(&mut self, warnings: &mut Tally) {
        for (count, message) in [
            (&mut self.repeated, Tally::REPEATED_KEYS),
            (&mut self.lost_digits, "timestamps that lost digits below a microsecond in the Sneller dialect"),
            (&mut self.rounded, "numbers that were rounded to a double in the Sneller dialect"),
        ] {
            warnings.add(message, std::mem::take(count));
        }
    }

    /// The time with either six fraction digits or none.
    #[inline(always)]
    pub fn microseconds(&mut self, seconds: Seconds) -> Seconds {
        let nanos = seconds.subsec_nanos();
        self.lost_digits += u64::from(!nanos.is_multiple_of(1000));
        Seconds { fraction: nanos / 1000, digits: if nanos < 1000 { 0 } else { 6 }, ..seconds }
    }

    /// Opens a container, unless that is too deep.
    #[inline(always)]
    pub fn enter(&mut self) -> bool {
        self.depth += 1;
        self.depth <= MAX_DEPTH
    }

    #[inline(always)]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Puts a struct's fields, which start at index `first` and reach to the end of `data`, in order of symbol id, with
    /// only the last of a repeated one. Gives the new end.
    #[inline]
    pub fn sort(&mut self, first: usize, data: &mut [u8]) -> usize {
        let is_sorted = self.fields[first..].is_sorted_by(|a, b| a.0 < b.0);
        let end = if is_sorted { data.len() } else { self.reorder(first, data) };
        self.fields.truncate(first);
        end
    }

    fn reorder(&mut self, first: usize, data: &mut [u8]) -> usize {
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
                self.repeated += 1;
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
