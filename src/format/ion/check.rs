//! Decodes what the encoder wrote, and compares it with the tape. It shares no code with the encoder but the constants.

use foldhash::HashMap;

use super::Dialect;
use super::binary::code;
use super::ranges::Ranges;
use super::read::chunks::Head;
use super::read::head::{self, Extent};
use super::read::leaves::push_long;
use super::read::records::{Records, Symbols};
use super::read::value::{Cursor, Item, Value};
use crate::tape::number::{Parts, nearest_double};
use crate::tape::{self, Entry, Forms, PathId, ROOT, Tag, TapeRef, Timestamp, flag, split_values};

/// Gives a symbol's text.
type Names<'n, 'a> = &'n dyn Fn(u64) -> Option<&'a [u8]>;

/// Whether `bytes` are exactly one Ion value that means what the record with these `entries` means in `dialect`. `name`
/// gives a symbol's text. It may stop after the first `most` leaves.
pub(super) fn same_record(
    (tape, entries): (TapeRef<'_>, &[Entry]),
    most: usize,
    bytes: &[u8],
    name: Names<'_, '_>,
    dialect: Dialect,
) -> bool {
    let mut cursor = Cursor::new(bytes);
    let compared = cursor.item().and_then(|item| match dialect {
        Dialect::Standard => same_in_order(tape, entries, most, item, name),
        Dialect::Sneller => same_sorted(tape, (entries, ROOT), &mut { most }, item, name),
    });
    compared.is_some() && cursor.is_empty()
}

fn same_in_order(
    tape: TapeRef<'_>,
    entries: &[Entry],
    most: usize,
    record: Item<'_>,
    name: Names<'_, '_>,
) -> Option<()> {
    let (paths, mut open, mut steps) = (&tape.buffer.paths, Vec::<Cursor<'_>>::new(), Vec::new());
    let are_read = |containers: &[Cursor<'_>]| containers.iter().all(Cursor::is_empty).then_some(());
    for entry in entries.iter().take(most) {
        are_read(open.get(entry.kept()..)?)?;
        open.truncate(entry.kept());
        let lineage = std::iter::successors(Some(entry.path), |&path| Some(paths.parent(path)));
        steps.extend(lineage.take(paths.depth(entry.path) + 1 - entry.kept()));
        while let Some(path) = steps.pop() {
            let item = match (open.last_mut(), paths.name(path)) {
                (Some(fields), Some(key)) => {
                    fields.field().filter(|&(id, _)| name(id as u64) == Some(key.as_bytes()))?.1
                }
                (Some(elements), None) => elements.item()?,
                (None, _) => record,
            };
            match steps.last() {
                Some(&inner) => {
                    open.push(item.body_of(if paths.is_member(inner) { code::STRUCT } else { code::LIST })?)
                }
                None => same_leaf(tape, entry, item.value()?, Dialect::Standard).then_some(())?,
            }
        }
    }
    are_read(if most < entries.len() { &[] } else { &open })
}

/// The dialect's limit on nesting bounds the recursion.
fn same_sorted(
    tape: TapeRef<'_>,
    (entries, path): (&[Entry], PathId),
    most: &mut usize,
    item: Item<'_>,
    name: Names<'_, '_>,
) -> Option<()> {
    let paths = &tape.buffer.paths;
    if entries[0].path == path {
        *most = most.saturating_sub(1);
        return same_leaf(tape, &entries[0], item.value()?, Dialect::Sneller).then_some(());
    }
    let depth = paths.depth(path) + 1;
    let mut children = split_values(entries, depth).map(|child| (child, paths.ancestor(child[0].path, depth)));
    if !paths.is_member(paths.ancestor(entries[0].path, depth)) {
        let mut elements = item.body_of(code::LIST)?;
        while *most > 0
            && let Some(child) = children.next()
        {
            same_sorted(tape, child, most, elements.item()?, name)?;
        }
        return (*most == 0 || elements.is_empty()).then_some(());
    }
    let mut members: HashMap<_, _> = children.map(|child| (paths.name(child.1).map(str::as_bytes), child)).collect();
    let (mut fields, mut previous) = (item.body_of(code::STRUCT)?, 0);
    while *most > 0 && !fields.is_empty() {
        let (id, item) = fields.field().filter(|&(id, _)| std::mem::replace(&mut previous, id) < id)?;
        same_sorted(tape, members.remove(&name(id as u64))?, most, item, name)?;
    }
    (*most == 0 || members.is_empty()).then_some(())
}

fn same_leaf(tape: TapeRef<'_>, entry: &Entry, value: Value<'_>, dialect: Dialect) -> bool {
    let (is_sneller, mut scratch) = (dialect == Dialect::Sneller, Vec::new());
    let forms = if is_sneller { Forms::Sneller } else { Forms::Strict };
    match (entry.tag(), value) {
        (Tag::Null, Value::Null) | (Tag::True, Value::Bool(true)) | (Tag::False, Value::Bool(false)) => true,
        (Tag::EmptyObject, Value::Struct(body)) | (Tag::EmptyList, Value::List(body)) => body.is_empty(),
        (tag, _) if tag.is_number() => same_number(tape.number(entry), tape.spelling(entry), value, is_sneller),
        (tag, Value::String(content)) if tag.is_string() => {
            let time = Timestamp::parse(content.rest(), forms).filter(|_| !entry.has(flag::NEVER_TIME));
            let is_storable = time.and_then(|time| time.at_offset(Some(0))).is_some_and(|utc| utc.is_real());
            content.rest() == tape.content(entry, &mut scratch) && !is_storable
        }
        (tag, Value::Time(time)) if tag.is_string() && !entry.has(flag::NEVER_TIME) => {
            let given = Timestamp::parse(tape.content(entry, &mut scratch), forms);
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

fn same_number(number: tape::Number, text: &[u8], value: Value<'_>, is_sneller: bool) -> bool {
    use tape::Number::{BigInt, Decimal, Float, Int};
    match (number, value) {
        (Int(int), Value::Int(stored)) => int == stored,
        (Float(float), _) => same_float(float, value, is_sneller),
        (Decimal, _) if is_sneller => same_float(nearest_double(text), value, true),
        (BigInt | Decimal, Value::Long(long)) => Parts::of(text).is_some_and(|parts| {
            let mut digits = Vec::new();
            long.push_digits(&mut digits);
            let power = if number == Decimal { parts.power() } else { None };
            let is_same = parts.digits().skip_while(|&digit| digit == b'0').eq(digits);
            is_same && (long.negative, long.power) == (parts.negative, power)
        }),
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
    let entries = metadata.index.iter().map(|(path, ranges)| (head::keys(path).map(str::as_bytes).collect(), ranges));
    let index = Index { entries: entries.collect(), is_complete: metadata.index_is_complete };
    (index.entries.len() == metadata.index.len()).then_some(())?;
    let (mut records, mut path) = (Records::new(bytes, metadata.records), Vec::new());
    while let Some(record) = records.advance()? {
        check_values(record, &records.symbols)?;
        if let Some(fields) = record.body_of(code::STRUCT) {
            index.check_fields(fields, &records.symbols, &mut path)?;
        }
    }
    Some(())
}

/// Checks that every value in a record can be decoded, and that its strings and keys are UTF-8.
fn check_values(record: Item<'_>, symbols: &Symbols<'_>) -> Option<()> {
    let (mut unchecked, check_text) = (vec![record], |text| simdutf8::basic::from_utf8(text).ok().map(drop));
    while let Some(item) = unchecked.pop() {
        match item.value()? {
            Value::String(content) => check_text(content.rest())?,
            Value::List(mut elements) => {
                while !elements.is_empty() {
                    unchecked.push(elements.item()?);
                }
            }
            Value::Struct(mut fields) => {
                while !fields.is_empty() {
                    let (id, item) = fields.field()?;
                    check_text(symbols.name(id)?)?;
                    unchecked.push(item);
                }
            }
            _ => {}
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
        Value::Long(long) => {
            let mut text = Vec::new();
            push_long(long, &mut text);
            let near = nearest_double(&text);
            floats[0] <= near.next_down() && near.next_up() <= floats[1]
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests;
