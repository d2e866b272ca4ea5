//! An Ion scalar as a leaf of a tape, whose values are JSON text. A string that is its own text stays in the chunk.

use super::value::{Item, Long, Value};
use crate::append::Appender;
use crate::format::ion::binary::code;
use crate::simd::{Isa, with_isa};
use crate::tape::{Entry, Forms, PathId, Tag, Timestamp, escape, flag, number};

/// The entry at `place` for a scalar or an empty container. `None` is damage. Text that is made goes to
/// `side`, which the caller must check for UTF-8. That work is out of line, to leave the caller's loop its registers.
#[inline(always)]
pub(super) fn leaf(
    item: Item<'_>,
    (place, kept, path): (usize, usize, PathId),
    side: &mut Vec<u8>,
    unspelled: &mut Unspelled,
    isa: Option<Isa>,
) -> Option<Entry> {
    let entry = |tag, text| Entry::new(tag, kept, path, text);
    if let Some(content) = item.body_of(code::STRING) {
        // Only a hint leaves a time as a string. The index does not list it, so no test may take it for one.
        let may_be_time = content.ahead::<19>().is_none_or(|start| Timestamp::is_plausible(start));
        let flags = if may_be_time && is_time(content.rest()) { flag::NEVER_TIME } else { 0 };
        if escape::is_plain_ascii(content.bytes, content.at..content.end) {
            return Some(entry(Tag::String, content.at..content.end).with_flags(flags));
        }
        let start = side.len() + 1;
        with_isa(
            isa,
            #[inline(always)]
            || {
                // With ASCII between any two strings, one look can check all of `side`.
                let mut side = Appender::new(side);
                side.push(b' ');
                escape::append(content.bytes, content.at..content.end, &mut side);
            },
        );
        let tag = if side.len() - start == content.len() { Tag::String } else { Tag::Escaped };
        return Some(entry(tag, start..side.len()).with_flags(flags | flag::MADE));
    }
    let start = side.len();
    let tag = match item.value()? {
        Value::Null => return Some(entry(Tag::Null, 0..0)),
        Value::Bool(bool) => return Some(entry(if bool { Tag::True } else { Tag::False }, 0..0)),
        Value::List(_) => return Some(entry(Tag::EmptyList, 0..0)),
        Value::Struct(_) => return Some(entry(Tag::EmptyObject, 0..0)),
        Value::String(_) => return None,
        Value::Int(int) => {
            unspelled.ints.push((place, int));
            return Some(entry(Tag::Integer, 0..0));
        }
        Value::Float(float) => {
            unspelled.floats.push((place, float));
            return Some(entry(Tag::Fraction, 0..0));
        }
        Value::Time(time) => put_time(time, side),
        Value::Long(long) => {
            push_long(long, side);
            number_tag(&side[start..])
        }
    };
    Some(entry(tag, start..side.len()).with_flags(flag::MADE))
}

/// The numbers of a tape that have no text yet, each with the place of its entry.
#[derive(Default)]
pub(super) struct Unspelled {
    ints: Vec<(usize, i64)>,
    floats: Vec<(usize, f64)>,
}

impl Unspelled {
    /// No less than the bytes that their text will take.
    #[inline(always)]
    pub fn most_len(&self) -> usize {
        "-1.2345678901234567e-308".len() * (self.ints.len() + self.floats.len())
    }

    /// Gives each its text. Those whose entries are gone are dropped.
    pub fn spell(&mut self, entries: &mut [Entry], side: &mut Vec<u8>) {
        spell_all(&mut self.ints, entries, side, |int, buffer: &mut itoa::Buffer| (Tag::Integer, buffer.format(int)));
        spell_all(&mut self.floats, entries, side, |float, buffer: &mut zmij::Buffer| {
            let text = float_text(float, buffer);
            let surely_has_no_exponent = (1e-4..1e15).contains(&float.abs()) || float == 0.0;
            (if surely_has_no_exponent { Tag::Fraction } else { number_tag(text.as_bytes()) }, text)
        });
    }
}

/// Reading digits back as soon as they are written stalls the CPU, so a group is formatted before any is copied.
#[inline(always)]
fn spell_all<N: Copy, B: Default>(
    numbers: &mut Vec<(usize, N)>,
    entries: &mut [Entry],
    side: &mut Vec<u8>,
    format: impl Fn(N, &mut B) -> (Tag, &str),
) {
    const GROUP: usize = 16;
    let (mut buffers, mut side) = (<[B; GROUP]>::default(), Appender::new(side));
    for group in numbers.chunks(GROUP) {
        let mut texts = [(Tag::Integer, ""); GROUP];
        for ((text, buffer), &(_, number)) in texts.iter_mut().zip(&mut buffers).zip(group) {
            *text = format(number, buffer);
        }
        for (&(tag, text), &(place, _)) in texts.iter().zip(group) {
            let Some(entry) = entries.get_mut(place) else { break };
            let start = side.len();
            side.extend_short(text.as_bytes());
            *entry = Entry::new(tag, entry.kept(), entry.path, start..side.len()).with_flags(flag::MADE);
        }
    }
    numbers.clear();
}

#[inline(never)]
fn put_time(time: Timestamp, side: &mut Vec<u8>) -> Tag {
    let (text, len) = time.text();
    Appender::new(side).put(text, len);
    Tag::String
}

#[inline(never)]
fn is_time(content: &[u8]) -> bool {
    Timestamp::parse(content, Forms::Strict).is_some()
}

#[inline(never)]
fn number_tag(text: &[u8]) -> Tag {
    match number::Parts::of(text) {
        Some(parts) if !text.contains(&b'e') && parts.fraction.is_empty() => Tag::Integer,
        Some(_) if !text.contains(&b'e') => Tag::Fraction,
        _ => Tag::Scientific,
    }
}

/// The shortest text that reads back as the same float, and as a float. What is not finite is as `--allow-nan` reads
/// it.
#[inline(always)]
pub(super) fn float_text(float: f64, buffer: &mut zmij::Buffer) -> &str {
    match float {
        _ if float.is_finite() => buffer.format_finite(float),
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

/// A decimal keeps all its digits, and gets a point or an exponent, so that it reads back as the same decimal.
#[inline(never)]
pub(in crate::format::ion) fn push_long(long: Long<'_>, text: &mut Vec<u8>) {
    text.extend(long.negative.then_some(b'-'));
    let start = text.len();
    long.push_digits(text);
    let Some(power) = long.power else { return };
    let count = (text.len() - start) as i64;
    // How many digits stand before the point.
    let exponent = match power.checked_add(count) {
        Some(whole @ 1..) if power < 0 => return text.insert(start + whole as usize, b'.'),
        Some(whole @ -5..=0) => {
            return drop(text.splice(start..start, b"0.00000"[..2 + whole.unsigned_abs() as usize].iter().copied()));
        }
        Some(whole) if count > 1 => {
            text.insert(start + 1, b'.');
            whole - 1
        }
        _ => power,
    };
    text.push(b'e');
    text.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
}
