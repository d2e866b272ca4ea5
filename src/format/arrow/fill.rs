//! Decodes one column's scalars in one loop, which is made for its type.

use super::cells::Cells;
use super::column::{Kind, Unit, Zone};
use super::convert::{self, ALWAYS_EXACT};
use super::distinct::{AT_A_TIME, MOST_BYTES, WORDS};
use super::evidence::seen;
use super::layout::{Layout, Node, Origin, Takes};
use super::times::{Instant, Instants};
use crate::append::Appender;
use crate::simd::{Isa, with_isa};
use crate::tape::{Entry, Number, Printer, Tag, TapeRef, number, split_values, unescape, write_leaf};

/// A leaf of the tape, and the slot that it goes in.
#[derive(Debug, Clone, Copy)]
#[repr(align(8))]
pub(super) struct Pick {
    pub leaf: u32,
    pub slot: u32,
}

/// What a worker needs to fill columns.
pub(super) struct Filler {
    isa: Option<Isa>,
    printer: Printer,
    scratch: Vec<u8>,
    /// Strings on their way to a dictionary.
    strings: Cells,
}

impl Default for Filler {
    fn default() -> Self {
        Self { isa: Isa::best(), printer: Printer::default(), scratch: Vec::new(), strings: Cells::default() }
    }
}

impl Filler {
    /// Appends the values of `picks`, of which there is one at least. Fails with the first leaf that does not fit.
    pub fn fill(
        &mut self,
        layout: &Layout,
        column: usize,
        tape: TapeRef<'_>,
        picks: &[Pick],
        cells: &mut Cells,
    ) -> Result<(), u32> {
        let node = &layout.nodes[column];
        let slots = picks[0].slot..picks[picks.len() - 1].slot + 1;
        if slots.len() == picks.len() {
            cells.mark(slots);
        } else {
            for row in picks.chunk_by(|pick, next| pick.slot + 1 == next.slot) {
                cells.mark(row[0].slot..row[0].slot + row.len() as u32);
            }
        }
        let (leaves, data, scratch) = (Leaves { tape, picks, isa: self.isa }, &mut cells.data, &mut self.scratch);
        match node.takes {
            Takes::Nothing => return Err(picks[0].leaf),
            Takes::Times => check_times(layout, leaves, scratch)?,
            _ => {}
        }
        match node.kind {
            Kind::Utf8 if cells.coded.is_active => coded_strings(node, leaves, cells, &mut self.strings),
            Kind::Utf8 => strings(node, leaves, cells),
            Kind::Json => json(node, leaves, cells, &mut self.printer),
            Kind::Int64 => integers(node, leaves, data),
            Kind::Float64 => doubles(leaves, data),
            Kind::Bool => bools(leaves, data),
            Kind::Timestamp(unit, zone) => {
                let sort = if zone == Zone::Local { seen::LOCAL_TIME } else { seen::TIME };
                instants(layout, sort, leaves, data, scratch, move |time| time.in_units(unit).map(i64::to_le_bytes))
            }
            Kind::Date => {
                instants(layout, seen::DATE, leaves, data, scratch, |date| Some(date.in_days().to_le_bytes()))
            }
            kind => leaves.each(|_, entry| {
                if kind.width().is_none() {
                    cells.offsets.push(data.len() as u32);
                }
                convert::push(node, tape, entry, scratch, data)
            }),
        }
    }

    /// Adds to the last JSON text in `cells`, whose value started in an earlier fragment.
    pub fn continue_json(&mut self, tape: TapeRef<'_>, value: &[Entry], depth: usize, cells: &mut Cells) {
        self.printer.write(tape, value, depth, &mut cells.data);
    }
}

#[derive(Clone, Copy)]
struct Leaves<'a> {
    tape: TapeRef<'a>,
    picks: &'a [Pick],
    isa: Option<Isa>,
}

impl Leaves<'_> {
    #[inline(always)]
    fn each(self, mut read: impl FnMut(usize, &Entry) -> Option<()>) -> Result<(), u32> {
        let entries = &self.tape.buffer.entries[..];
        for pick in self.picks {
            read(pick.leaf as usize, &entries[pick.leaf as usize]).ok_or(pick.leaf)?;
        }
        Ok(())
    }

    /// Appends the `N` bytes that `decode` makes of each leaf.
    #[inline(always)]
    fn append<const N: usize>(
        self,
        data: &mut Vec<u8>,
        mut decode: impl FnMut(&Entry) -> Option<[u8; N]>,
    ) -> Result<(), u32> {
        let (start, entries) = (data.len(), &self.tape.buffer.entries[..]);
        data.resize(start + N * self.picks.len(), 0);
        let values = data[start..].as_chunks_mut().0;
        with_isa(
            self.isa,
            #[inline(always)]
            move || {
                for (value, pick) in values.iter_mut().zip(self.picks) {
                    *value = decode(&entries[pick.leaf as usize]).ok_or(pick.leaf)?;
                }
                Ok(())
            },
        )
    }
}

#[inline(never)]
fn integers(node: &Node, leaves: Leaves<'_>, data: &mut Vec<u8>) -> Result<(), u32> {
    let tape = leaves.tape;
    leaves.append(
        data,
        #[inline(always)]
        move |entry| {
            if entry.is_plain(Tag::Integer)
                && let Number::Int(int) = number::decode(Tag::Integer, tape.text, entry.range())
            {
                return Some(int.to_le_bytes());
            }
            convert::integer::<i64>(tape, entry).filter(|_| node.takes.allows(entry.tag())).map(i64::to_le_bytes)
        },
    )
}

#[inline(never)]
fn doubles(leaves: Leaves<'_>, data: &mut Vec<u8>) -> Result<(), u32> {
    let tape = leaves.tape;
    leaves.append(
        data,
        #[inline(always)]
        move |entry| {
            let number = if entry.is_plain(Tag::Fraction) {
                number::decode(Tag::Fraction, tape.text, entry.range())
            } else if entry.is_plain(Tag::Integer) {
                number::decode(Tag::Integer, tape.text, entry.range())
            } else if entry.tag().is_number() {
                tape.number(entry)
            } else {
                return None;
            };
            match number {
                Number::Float(double) => Some(double.to_le_bytes()),
                Number::Int(int) if int.unsigned_abs() <= ALWAYS_EXACT => Some((int as f64).to_le_bytes()),
                _ => convert::double(tape, entry).map(f64::to_le_bytes),
            }
        },
    )
}

#[inline(never)]
fn bools(leaves: Leaves<'_>, data: &mut Vec<u8>) -> Result<(), u32> {
    leaves.append(data, |entry| {
        let is_true = entry.tag() == Tag::True;
        (is_true | (entry.tag() == Tag::False)).then_some([is_true.into()])
    })
}

#[inline(never)]
fn instants<const N: usize>(
    layout: &Layout,
    sort: u32,
    leaves: Leaves<'_>,
    data: &mut Vec<u8>,
    scratch: &mut Vec<u8>,
    encode: impl Fn(Instant) -> Option<[u8; N]>,
) -> Result<(), u32> {
    let reader = if layout.origin == Origin::Pinned { Instants::pinned } else { Instants::inferring };
    let (mut instants, is_portable) = (reader(layout.times), layout.is_portable);
    leaves.append(
        data,
        #[inline(always)]
        move |entry| {
            let time = instants.parse(leaves.tape, entry, scratch)?;
            if time.sort != sort || is_portable && time.is_early() { None } else { encode(time) }
        },
    )
}

/// A guess that only their offsets keep strings from being timestamps must hold for them all.
#[inline(never)]
fn check_times(layout: &Layout, leaves: Leaves<'_>, scratch: &mut Vec<u8>) -> Result<(), u32> {
    let mut instants = Instants::inferring(layout.times);
    leaves.each(|_, entry| {
        let time = instants.parse(leaves.tape, entry, scratch)?;
        time.in_units(Unit::Nano).filter(|_| matches!(time.sort, seen::TIME | seen::OFFSET_TIME)).map(drop)
    })
}

#[inline(never)]
fn strings(node: &Node, leaves: Leaves<'_>, cells: &mut Cells) -> Result<(), u32> {
    let (tape, start, entries) = (leaves.tape, cells.offsets.len(), &leaves.tape.buffer.entries[..]);
    cells.offsets.resize(start + leaves.picks.len(), 0);
    let (data, offsets) = (&mut cells.data, &mut cells.offsets[start..]);
    with_isa(
        leaves.isa,
        #[inline(always)]
        move || {
            let mut data = Appender::new(data);
            for (offset, pick) in offsets.iter_mut().zip(leaves.picks) {
                let entry = &entries[pick.leaf as usize];
                *offset = data.len() as u32;
                data.make_room().prefetch();
                if entry.is_plain(Tag::String) {
                    data.copy(tape.text, entry.range());
                } else if entry.tag().is_string() {
                    // The text of a number that a hint had made a time has no escapes either.
                    let entry = if node.keeps_own_text { tape.buffer.hinted.original(entry) } else { entry };
                    unescape::append(tape.source(entry), entry.range(), &mut data);
                } else {
                    return Err(pick.leaf);
                }
            }
            Ok(())
        },
    )
}

/// Looks strings up where they stand in the input, and copies only those that are new. Those near one that has escapes
/// go through `decoded` first.
#[inline(never)]
fn coded_strings(node: &Node, leaves: Leaves<'_>, cells: &mut Cells, decoded: &mut Cells) -> Result<(), u32> {
    let (text, entries) = (leaves.tape.text, &leaves.tape.buffer.entries[..]);
    for (first, picks) in (0..).step_by(AT_A_TIME).zip(leaves.picks.chunks(AT_A_TIME)) {
        let (mut ranges, mut are_in_text) = ([[0; 2]; AT_A_TIME], true);
        let ranges = &mut ranges[..picks.len()];
        for (range, pick) in ranges.iter_mut().zip(picks) {
            let entry = &entries[pick.leaf as usize];
            *range = [entry.start, entry.end];
            are_in_text &= entry.is_plain(Tag::String) & (entry.end as usize + WORDS <= text.len());
        }
        let taken = if are_in_text {
            cells.coded.push_strings(text, ranges)
        } else {
            decoded.offsets.clear();
            decoded.data.clear();
            strings(node, Leaves { picks, ..leaves }, decoded)?;
            decoded.offsets.push(decoded.data.len() as u32);
            let taken = cells.coded.push_all(&mut decoded.data, &decoded.offsets);
            if decoded.data.len() > MOST_BYTES {
                decoded.data = Vec::new();
            }
            taken
        };
        if taken < picks.len() {
            cells.decode();
            return strings(node, Leaves { picks: &leaves.picks[first + taken..], ..leaves }, cells);
        }
    }
    Ok(())
}

#[inline(never)]
fn json(node: &Node, leaves: Leaves<'_>, cells: &mut Cells, printer: &mut Printer) -> Result<(), u32> {
    let (tape, depth, mut data) = (leaves.tape, node.containers.len(), Appender::new(&mut cells.data));
    leaves.each(
        #[inline(always)]
        |leaf, entry| {
            let is_scalar = tape.buffer.paths.depth(entry.path) == depth;
            if is_scalar && (entry.is_null() || !node.takes.allows(entry.tag())) {
                return None;
            }
            cells.offsets.push(data.len() as u32);
            if is_scalar {
                write_leaf(tape, tape.buffer.hinted.original(entry), &mut data);
            } else {
                let value = split_values(&tape.buffer.entries[leaf..], depth).next()?;
                data.with_vec(|data| printer.write(tape, value, depth, data));
            }
            Some(())
        },
    )
}
