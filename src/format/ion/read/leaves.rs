//! An Ion scalar as a leaf of a tape, whose values are JSON text. A string that is its own text stays in the chunk.

use super::value::{Cursor, Item, Long, Value};
use crate::append::Appender;
use crate::format::ion::binary::code;
use crate::simd::{Cpu, U8x64, cold_path};
use crate::tape::{Entry, Forms, PathId, Tag, Timestamp, escape, flag, number};

/// Finds the bytes that keep a string from being used where it lies.
pub(super) trait Scanner: Copy {
    /// A bit for each byte that needs an escape, and one for each that is not ASCII.
    fn scan(self, block: &[u8; 64]) -> (u64, u64);

    /// Runs `work` as a function of its own.
    fn outlined(self, work: impl FnOnce());
}

impl<V: U8x64> Scanner for Cpu<V> {
    #[inline(always)]
    fn scan(self, block: &[u8; 64]) -> (u64, u64) {
        let bytes = self.load_at(block, 0);
        // Flipping this bit puts the quote next to the control characters.
        let escaped = (bytes ^ self.splat(2)).simd_le(self.splat(b'"' ^ 2)) | bytes.simd_eq(self.splat(b'\\'));
        (escaped, !bytes.simd_le(self.splat(0x7F)))
    }

    #[inline(always)]
    fn outlined(self, work: impl FnOnce()) {
        Cpu::outlined(self, work);
    }
}

/// For a CPU without vectors.
#[derive(Clone, Copy)]
pub(super) struct Bytewise;

impl Scanner for Bytewise {
    fn scan(self, block: &[u8; 64]) -> (u64, u64) {
        let bits = |test: fn(u8) -> bool| block.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(test(byte)));
        (bits(|byte| escape::is_needed(&[byte])), bits(|byte| !byte.is_ascii()))
    }

    fn outlined(self, work: impl FnOnce()) {
        work();
    }
}

/// The entry at `place` for a scalar or an empty container. `None` is damage. Text that is made goes to
/// `side`, which the caller must check for UTF-8. That work is out of line, to leave the caller's loop its registers.
#[inline(always)]
pub(super) fn leaf(
    item: Item<'_>,
    (place, kept, path): (usize, usize, PathId),
    side: &mut Vec<u8>,
    unspelled: &mut Unspelled,
    scanner: impl Scanner,
) -> Option<Entry> {
    let entry = |tag, text| Entry::new(tag, kept, path, text);
    if let Some(content) = item.body_of(code::STRING) {
        // Only a hint leaves a time as a string. The index does not list it, so no test may take it for one.
        let may_be_time = content.ahead::<19>().is_none_or(|start| Timestamp::is_plausible(start));
        let flags = if may_be_time && is_time(content.rest()) { flag::NEVER_TIME } else { 0 };
        if is_plain_ascii(content, scanner) {
            return Some(entry(Tag::String, content.at..content.end).with_flags(flags));
        }
        let start = side.len() + 1;
        scanner.outlined(
            #[inline(always)]
            || put_escaped(content, side, scanner),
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

/// It says no for a string at the very end of a chunk.
#[inline(always)]
fn is_plain_ascii(mut content: Cursor<'_>, scanner: impl Scanner) -> bool {
    while let Some(block) = content.ahead() {
        let (escaped, not_ascii) = scanner.scan(block);
        let plain = (escaped | not_ascii).trailing_zeros() as usize;
        if plain >= content.len() || plain < block.len() {
            return plain >= content.len();
        }
        content.at += block.len();
    }
    false
}

/// Appends a space, and then the string's JSON text. ASCII between any two strings lets one look check all of `side`.
#[inline(always)]
fn put_escaped(mut content: Cursor<'_>, side: &mut Vec<u8>, scanner: impl Scanner) {
    let mut side = Appender::new(side);
    side.push(b' ');
    while let Some(block) = content.ahead() {
        let plain = scanner.scan(block).0.trailing_zeros() as usize;
        side.put(*block, plain.min(content.len()));
        if plain >= content.len() {
            return;
        }
        content.at += plain;
        if let Some(&special) = block.get(plain) {
            let (sequence, len) = escape::sequence(special);
            side.put(sequence, len);
            content.at += 1;
        }
    }
    cold_path();
    let rest = content.rest();
    side.with_vec(|side| escape::write(rest, side));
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
