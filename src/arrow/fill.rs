//! Decodes one column's scalars in one loop, which is made for its type.

use super::cells::Cells;
use super::column::{Kind, Unit, Zone};
use super::convert::{self, Instants};
use super::exact::ALWAYS_EXACT;
use super::layout::Node;
use crate::append::Appender;
use crate::tape::{Entry, Number, Tag, TapeRef, number, unescape};

/// A leaf of the tape, and the slot that it goes in.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pick {
    pub leaf: u32,
    pub slot: u32,
}

/// Appends the values of `picks`, of which there is one at least. Fails with the first leaf that does not fit.
pub(super) fn column(
    node: &Node,
    tape: TapeRef<'_>,
    picks: &[Pick],
    cells: &mut Cells,
    scratch: &mut Vec<u8>,
) -> Result<(), u32> {
    let slots = picks[0].slot..picks[picks.len() - 1].slot + 1;
    if slots.len() == picks.len() {
        cells.mark(slots);
    } else {
        picks.iter().for_each(|pick| cells.mark(pick.slot..pick.slot + 1));
    }
    let (leaves, data) = (Leaves { tape, picks }, &mut cells.data);
    match node.kind {
        Kind::Utf8 if cells.coded.is_active => coded_strings(leaves, cells, scratch),
        Kind::Utf8 => strings(leaves, cells),
        Kind::Int64 => integers(node, leaves, data),
        Kind::Float64 => doubles(leaves, data),
        Kind::Bool => bools(leaves, data),
        Kind::Timestamp(unit, Zone::Utc | Zone::Zero) => instants(unit, leaves, data, scratch),
        kind => leaves.each(|entry| {
            if kind.width().is_none() {
                cells.offsets.push(data.len() as u32);
            }
            convert::push(node, tape, entry, scratch, data)
        }),
    }
}

#[derive(Clone, Copy)]
struct Leaves<'a> {
    tape: TapeRef<'a>,
    picks: &'a [Pick],
}

impl Leaves<'_> {
    #[inline(always)]
    fn each(self, mut read: impl FnMut(&Entry) -> Option<()>) -> Result<(), u32> {
        let entries = &self.tape.buffer.entries[..];
        for pick in self.picks {
            read(&entries[pick.leaf as usize]).ok_or(pick.leaf)?;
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
        let mut data = Appender::new(data);
        self.each(
            #[inline(always)]
            |entry| decode(entry).map(|bytes| data.put(bytes, N)),
        )
    }
}

#[inline(never)]
fn integers(node: &Node, leaves: Leaves<'_>, data: &mut Vec<u8>) -> Result<(), u32> {
    let tape = leaves.tape;
    leaves.append(
        data,
        #[inline(always)]
        |entry| {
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
        |entry| {
            let number = if entry.is_plain(Tag::Fraction) {
                number::decode(Tag::Fraction, tape.text, entry.range())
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
fn instants(unit: Unit, leaves: Leaves<'_>, data: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<(), u32> {
    let mut instants = Instants::new();
    leaves.append(
        data,
        #[inline(always)]
        |entry| instants.parse(leaves.tape, entry, scratch)?.in_units(unit).map(i64::to_le_bytes),
    )
}

#[inline(never)]
fn strings(leaves: Leaves<'_>, cells: &mut Cells) -> Result<(), u32> {
    let (tape, mut data, mut offsets) =
        (leaves.tape, Appender::new(&mut cells.data), Appender::new(&mut cells.offsets));
    leaves.each(
        #[inline(always)]
        |entry| {
            offsets.push(data.len() as u32);
            match entry.tag() {
                Tag::String => data.copy(tape.source(entry), entry.range()),
                Tag::Escaped => unescape::append(tape.source(entry), entry.range(), &mut data),
                _ => return None,
            }
            Some(())
        },
    )
}

/// Looks each string up where it stands in the input, and copies only those that are new.
#[inline(never)]
fn coded_strings(Leaves { tape, picks }: Leaves<'_>, cells: &mut Cells, scratch: &mut Vec<u8>) -> Result<(), u32> {
    let entries = &tape.buffer.entries[..];
    for (at, pick) in picks.iter().enumerate() {
        let entry = &entries[pick.leaf as usize];
        let (source, range) = match entry.tag() {
            Tag::String => (tape.source(entry), entry.range()),
            Tag::Escaped => convert::padded_content(tape, entry, scratch),
            _ => return Err(pick.leaf),
        };
        if !cells.coded.push_string(source, range) {
            cells.decode();
            return strings(Leaves { tape, picks: &picks[at..] }, cells);
        }
    }
    Ok(())
}
