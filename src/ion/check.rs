//! Decodes what the encoder wrote, for `--verify full`. It shares no code with the encoder but the constants.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::Dialect;
use super::binary::code;
use super::ranges::Ranges;
use super::read::chunks::Head;
use super::read::exact::Number;
use super::read::head::{self, Extent};
use super::read::printer::Printer;
use super::read::records::{Records, Symbols};
use super::read::value::{Cursor, Item, Value};
use crate::tape::number::Parts;
use crate::tape::{Entry, Forms, Tag, TapeRef, Timestamp, flag};

/// Gives a symbol's text.
type Names<'n, 'a> = &'n dyn Fn(u64) -> Option<&'a [u8]>;

/// Whether `bytes` are exactly one Ion value that means what `entries` mean in `dialect`. `name` gives a symbol's text.
pub(super) fn same_record(
    tape: TapeRef<'_>,
    entries: &[Entry],
    bytes: &[u8],
    name: Names<'_, '_>,
    dialect: Dialect,
) -> bool {
    let mut cursor = Cursor::new(bytes);
    let compared = cursor.item().and_then(|item| match dialect {
        Dialect::Standard => same_in_order(tape, entries, item, name),
        Dialect::Sneller => same_sorted(tape, entries, item, name),
    });
    compared.is_some() && cursor.is_empty()
}

fn same_in_order(tape: TapeRef<'_>, entries: &[Entry], record: Item<'_>, name: Names<'_, '_>) -> Option<()> {
    let mut open: Vec<(Cursor<'_>, bool)> = Vec::new();
    for entry in entries {
        let item = match open.last_mut() {
            _ if entry.tag == Tag::End => {
                open.pop().filter(|(rest, _)| rest.is_empty())?;
                continue;
            }
            Some((fields, true)) => {
                let (id, item) = fields.field()?;
                (name(id as u64)? == key(tape, entry)?).then_some(item)?
            }
            Some((elements, false)) => elements.item()?,
            None => record,
        };
        match (entry.tag, item.value()?) {
            (Tag::Object, Value::Struct(fields)) => open.push((fields, true)),
            (Tag::List, Value::List(elements)) => open.push((elements, false)),
            (_, value) => same_scalar(tape, entry, value, Dialect::Standard).then_some(())?,
        }
    }
    Some(())
}

/// The dialect's limit on nesting bounds the recursion.
fn same_sorted(tape: TapeRef<'_>, entries: &[Entry], item: Item<'_>, name: Names<'_, '_>) -> Option<()> {
    let mut inside = entries.get(1..entries.len() - 1).unwrap_or_default();
    let mut children = std::iter::from_fn(|| inside.split_off(..inside.first()?.span()));
    match (entries[0].tag, item.value()?) {
        (Tag::List, Value::List(mut elements)) => {
            children.try_for_each(|child| same_sorted(tape, child, elements.item()?, name))?;
            elements.is_empty().then_some(())
        }
        (Tag::Object, Value::Struct(mut fields)) => {
            let mut last_values: HashMap<_, _> = children.map(|child| (key(tape, &child[0]), child)).collect();
            let mut previous = 0;
            while !fields.is_empty() {
                let (id, item) = fields.field().filter(|&(id, _)| std::mem::replace(&mut previous, id) < id)?;
                same_sorted(tape, last_values.remove(&name(id as u64))?, item, name)?;
            }
            last_values.is_empty().then_some(())
        }
        (_, value) => same_scalar(tape, &entries[0], value, Dialect::Sneller).then_some(()),
    }
}

fn key<'a>(tape: TapeRef<'a>, entry: &Entry) -> Option<&'a [u8]> {
    tape.buffer.paths.name(entry.path).map(str::as_bytes)
}

fn same_scalar(tape: TapeRef<'_>, entry: &Entry, value: Value<'_>, dialect: Dialect) -> bool {
    let is_sneller = dialect == Dialect::Sneller;
    match (entry.tag, value) {
        (Tag::Null, Value::Null) | (Tag::True, Value::Bool(true)) | (Tag::False, Value::Bool(false)) => true,
        (Tag::Int, Value::Int(int)) => int == entry.value as i64,
        (Tag::Float, _) => same_float(f64::from_bits(entry.value), value, is_sneller),
        (Tag::Decimal, _) if is_sneller => tape.str(entry).parse().is_ok_and(|near| same_float(near, value, true)),
        (Tag::BigInt | Tag::Decimal, Value::Long(long)) => Parts::of(tape.content(entry)).is_some_and(|parts| {
            let mut digits = Vec::new();
            long.push_digits(&mut digits);
            let power = if entry.tag == Tag::Decimal { parts.power() } else { None };
            let is_same = parts.digits().skip_while(|&digit| digit == b'0').eq(digits);
            is_same && (long.negative, long.power) == (parts.negative, power)
        }),
        (Tag::String | Tag::Escaped, Value::String(content)) => content.rest() == tape.content(entry),
        (Tag::String | Tag::Escaped, Value::Time(time)) if entry.flags & flag::NEVER_TIME == 0 => {
            let given = Timestamp::parse(tape.content(entry), if is_sneller { Forms::Sneller } else { Forms::Strict });
            let micros = |time: Timestamp| time.unix_nanos().div_euclid(1000);
            if is_sneller {
                given.map(|given| micros(given) * 1000) == Some(time.unix_nanos())
            } else {
                given == Some(time)
            }
        }
        _ => false,
    }
}

fn same_float(float: f64, value: Value<'_>, may_be_int: bool) -> bool {
    match value {
        Value::Float(stored) => stored.to_bits() == float.to_bits(),
        Value::Int(int) => may_be_int && float.fract() == 0.0 && float as i128 == i128::from(int),
        _ => false,
    }
}

/// Whether a reader would take `bytes` as one chunk: checksums, tables, record count and index ranges.
pub(super) fn is_sound_chunk(bytes: &[u8]) -> bool {
    check_chunk(bytes).is_some()
}

fn check_chunk(bytes: &[u8]) -> Option<()> {
    let extent = Extent::of(bytes).ok()?;
    let head = Head { metadata: extent.metadata(bytes).ok()?, offset: 0, body: extent.end };
    head.matches(bytes).then_some(())?;
    let metadata = head.metadata;
    let mut discard = |text: &mut Vec<u8>, _| {
        text.clear();
        Some(())
    };
    Printer::default().print(&mut Records::new(bytes, metadata.records), &[], &mut discard)?;
    let entries = metadata.index.iter().map(|(path, ranges)| (head::keys(path).map(str::as_bytes).collect(), ranges));
    let index = Index { entries: entries.collect(), is_complete: metadata.index_is_complete };
    (index.entries.len() == metadata.index.len()).then_some(())?;
    let (mut records, mut path) = (Records::new(bytes, metadata.records), Vec::new());
    while let Some(record) = records.advance()? {
        if let Some(fields) = record.body_of(code::STRUCT) {
            index.check_fields(fields, &records.symbols, &mut path)?;
        }
    }
    Some(())
}

struct Index<'a> {
    entries: HashMap<Vec<&'a [u8]>, &'a Ranges>,
    is_complete: bool,
}

impl<'a> Index<'a> {
    /// Checks that no query could miss a value in the struct at `path`.
    fn check_fields(&self, mut fields: Cursor<'a>, symbols: &Symbols<'a>, path: &mut Vec<&'a [u8]>) -> Option<()> {
        while !fields.is_empty() {
            let (id, item) = fields.field()?;
            path.push(symbols.name(id)?);
            match item.value()? {
                Value::Struct(inner) if path.len() < 3 => self.check_fields(inner, symbols, path)?,
                Value::Float(float) if float.is_nan() => {}
                value @ (Value::Int(_) | Value::Float(_) | Value::Long(_) | Value::Time(_)) => {
                    let ranges = self.entries.get(path);
                    ranges
                        .map_or(!self.is_complete, |ranges| ranges.is_unknown || covers(ranges, value))
                        .then_some(())?;
                }
                _ => {}
            }
            path.pop();
        }
        Some(())
    }
}

fn covers(&Ranges { ints, floats, times, .. }: &Ranges, value: Value<'_>) -> bool {
    match value {
        Value::Int(int) => (ints[0]..=ints[1]).contains(&int),
        Value::Float(float) => (floats[0]..=floats[1]).contains(&float),
        Value::Time(time) => (times[0]..=times[1]).contains(&time.unix_nanos()),
        Value::Long(long) => Number::of_long(long).is_some_and(|number| {
            let [least, greatest] = floats.map(|float| number.order_of(Value::Float(float)));
            least.is_some_and(Ordering::is_le) && greatest.is_some_and(Ordering::is_ge)
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests;
