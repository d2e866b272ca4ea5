//! An Ion scalar as a leaf of a tape, whose values are JSON text. A string that is its own text stays in the chunk.

use super::value::{Cursor, Long, Value};
use crate::append::Appender;
use crate::simd::{Cpu, U8x64, cold_path};
use crate::tape::{Entry, Forms, PathId, Tag, Timestamp, escape, flag, number};

/// Finds the bytes that keep a string from being used where it lies.
pub(super) trait Scanner: Copy {
    /// A bit for each byte that needs an escape, and one for each that is not ASCII.
    fn scan(self, block: &[u8; 64]) -> (u64, u64);
}

impl<V: U8x64> Scanner for Cpu<V> {
    #[inline(always)]
    fn scan(self, block: &[u8; 64]) -> (u64, u64) {
        let bytes = self.load_at(block, 0);
        // Flipping this bit puts the quote next to the control characters.
        let escaped = (bytes ^ self.splat(2)).simd_le(self.splat(b'"' ^ 2)) | bytes.simd_eq(self.splat(b'\\'));
        (escaped, !bytes.simd_le(self.splat(0x7F)))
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
}

/// The entry for a scalar, or for a container that is taken as empty. Text that is made goes to `side`, which the
/// caller must check for UTF-8.
#[inline(always)]
pub(super) fn leaf(
    value: Value<'_>,
    kept: usize,
    path: PathId,
    side: &mut Appender<'_>,
    scanner: impl Scanner,
) -> Entry {
    let (start, bare) = (side.len(), |tag| Entry::new(tag, kept, path, 0..0));
    let (tag, flags) = match value {
        Value::Null => return bare(Tag::Null),
        Value::Bool(bool) => return bare(if bool { Tag::True } else { Tag::False }),
        Value::List(_) => return bare(Tag::EmptyList),
        Value::Struct(_) => return bare(Tag::EmptyObject),
        Value::String(content) => {
            // Only a hint leaves a time as a string. The index does not list it, so no test may take it for one.
            let is_time = Timestamp::is_plausible(content.rest()) && is_time(content.rest());
            let flags = if is_time { flag::NEVER_TIME } else { 0 };
            if is_plain_ascii(content, scanner) {
                return Entry::new(Tag::String, kept, path, content.at..content.end).with_flags(flags);
            }
            // ASCII between any two strings lets one look at `side` check them all.
            side.push(b' ');
            put_escaped(content, side, scanner);
            let text = start + 1..side.len();
            let tag = if text.len() == content.len() { Tag::String } else { Tag::Escaped };
            return Entry::new(tag, kept, path, text).with_flags(flags | flag::MADE);
        }
        Value::Int(int) => {
            side.extend_short(itoa::Buffer::new().format(int).as_bytes());
            (Tag::Integer, flag::MADE)
        }
        Value::Float(float) => {
            let mut buffer = zmij::Buffer::new();
            let text = float_text(float, &mut buffer).as_bytes();
            side.extend_short(text);
            let surely_has_no_exponent = (1e-4..1e15).contains(&float.abs()) || float == 0.0;
            (if surely_has_no_exponent { Tag::Fraction } else { number_tag(text) }, flag::MADE)
        }
        Value::Long(long) => {
            side.with_vec(|side| push_long(long, side));
            (number_tag(&side.as_mut_slice()[start..]), flag::MADE)
        }
        Value::Time(time) => {
            let (text, len) = time.text();
            side.put(text, len);
            (Tag::String, flag::MADE)
        }
    };
    Entry::new(tag, kept, path, start..side.len()).with_flags(flags)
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

#[inline(always)]
fn put_escaped(mut content: Cursor<'_>, side: &mut Appender<'_>, scanner: impl Scanner) {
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
pub(in crate::ion) fn push_long(long: Long<'_>, text: &mut Vec<u8>) {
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
