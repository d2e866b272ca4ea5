//! One JSON value as the bytes of a cell, or the reason that it does not fit the column. Nothing is ever rounded.
//!
//! Cells of a fixed width are little-endian. Others are a 32-bit length and the bytes, as in Parquet's plain encoding.

use arrow_buffer::i256;

use super::column::{Kind, Unit, Zone};
use super::digits::{ALWAYS_EXACT, Digits, exact_double};
use crate::legacy::{Entry, Forms, Tag, TapeRef, Timestamp, flag};

/// The bytes before a cell of varying width.
pub(super) const PREFIX: usize = 4;

const NANOS_A_SECOND: u32 = 1_000_000_000;
const SECONDS_A_DAY: i64 = 86_400;

/// Appends a cell of varying width.
#[inline(always)]
pub(super) fn push_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// Appends the cell of varying width that `write` produces.
#[inline(always)]
pub(super) fn push_with<T>(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    out.extend_from_slice(&[0; PREFIX]);
    let start = out.len();
    let result = write(out);
    let len = (out.len() - start) as u32;
    out[start - PREFIX..start].copy_from_slice(&len.to_le_bytes());
    result
}

/// The cells of varying width in `data`, each with its prefix.
#[inline(always)]
pub(super) fn prefixed(mut data: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || data.split_off(..PREFIX + u32::from_le_bytes(*data.first_chunk()?) as usize))
}

/// The time in a string that is in UTC, or that a hint has made a time.
#[inline(always)]
pub(super) fn instant(tape: TapeRef<'_>, entry: &Entry) -> Option<Timestamp> {
    if entry.flags & flag::NEVER_TIME != 0 {
        return None;
    }
    let time = Timestamp::parse(tape.content(entry), Forms::Strict)?;
    (time.offset == Some(0) || entry.flags & flag::TIME != 0).then_some(time)
}

/// The time since 1970, if it is a whole number of units that fits.
#[inline(always)]
pub(super) fn since_epoch(time: &Timestamp, unit: Unit) -> Option<i64> {
    let count = |nanos_a_unit: u32| {
        let (seconds, nanos) = (i128::from(time.unix_seconds()), time.subsec_nanos());
        let count = seconds * i128::from(NANOS_A_SECOND / nanos_a_unit) + i128::from(nanos / nanos_a_unit);
        count.try_into().ok().filter(|_| nanos % nanos_a_unit == 0)
    };
    match unit {
        Unit::Milli => count(1_000_000),
        Unit::Micro => count(1000),
        Unit::Nano => count(1),
    }
}

/// Appends a value that is not null to a column of a kind that has no children, other than JSON text or an enum.
pub(super) fn push(kind: Kind, tape: TapeRef<'_>, entry: &Entry, out: &mut Vec<u8>) -> Option<()> {
    match entry.tag {
        Tag::String | Tag::Escaped => push_string(kind, tape, entry, out),
        Tag::Int | Tag::Float | Tag::BigInt | Tag::Decimal => push_number(kind, tape, entry, out),
        _ => None,
    }
}

fn push_number(kind: Kind, tape: TapeRef<'_>, entry: &Entry, out: &mut Vec<u8>) -> Option<()> {
    let integer = || scaled(tape, entry, 20, 0)?.to_i128();
    match kind {
        Kind::Int32 => out.extend(i32::try_from(integer()?).ok()?.to_le_bytes()),
        Kind::Int64 => out.extend(i64::try_from(integer()?).ok()?.to_le_bytes()),
        Kind::UInt64 => out.extend(u64::try_from(integer()?).ok()?.to_le_bytes()),
        Kind::Float64 => out.extend(double(tape, entry)?.to_le_bytes()),
        Kind::Float32 => out.extend(single(double(tape, entry)?)?.to_le_bytes()),
        Kind::Decimal { precision, scale } => {
            out.extend_from_slice(&scaled(tape, entry, precision, scale)?.to_le_bytes()[..kind.width()?]);
        }
        _ => return None,
    }
    Some(())
}

fn scaled(tape: TapeRef<'_>, entry: &Entry, precision: u8, scale: u8) -> Option<i256> {
    match entry.tag {
        Tag::Int if scale == 0 && precision >= 19 => Some(i256::from(entry.value as i64)),
        _ => Digits::of_text(tape.content(entry)).scaled(precision, scale),
    }
}

fn double(tape: TapeRef<'_>, entry: &Entry) -> Option<f64> {
    match entry.tag {
        Tag::Float => Some(f64::from_bits(entry.value)),
        Tag::Int if (entry.value as i64).unsigned_abs() <= ALWAYS_EXACT => Some(entry.value as i64 as f64),
        Tag::Int | Tag::BigInt => exact_double(tape.str(entry)),
        _ => None,
    }
}

/// The 32-bit float that is `double`, or that prints as it, as 0.1 does. An integer must be exact.
fn single(double: f64) -> Option<f32> {
    let single = double as f32;
    let prints_the_same = || double.fract() != 0.0 && zmij::Buffer::new().format(single).parse() == Ok(double);
    (f64::from(single) == double || double.is_nan() || prints_the_same()).then_some(single)
}

fn push_string(kind: Kind, tape: TapeRef<'_>, entry: &Entry, out: &mut Vec<u8>) -> Option<()> {
    let text = tape.content(entry);
    let completed = |before: &[u8], after: &[u8]| Timestamp::parse(&[before, text, after].concat(), Forms::Strict);
    match kind {
        Kind::Timestamp(unit, Zone::Local) => out.extend(since_epoch(&completed(b"", b"Z")?, unit)?.to_le_bytes()),
        Kind::Timestamp(unit, _) => out.extend(since_epoch(&instant(tape, entry)?, unit)?.to_le_bytes()),
        Kind::Date => {
            out.extend(((completed(b"", b"T00:00:00Z")?.unix_seconds() / SECONDS_A_DAY) as i32).to_le_bytes())
        }
        Kind::Time(unit) => {
            let since_midnight = since_epoch(&completed(b"1970-01-01T", b"Z")?, unit)?;
            out.extend_from_slice(&since_midnight.to_le_bytes()[..kind.width()?]);
        }
        Kind::Uuid => out.extend(uuid(tape.str(entry))?.to_be_bytes()),
        Kind::Binary => push_with(out, |out| push_code_points(tape.str(entry), out))?,
        Kind::Fixed(_) | Kind::Duration if kind.width() == Some(tape.str(entry).chars().count()) => {
            push_code_points(tape.str(entry), out)?;
            // Avro's months and days are unsigned, and Arrow would read the highest as negative.
            if kind == Kind::Duration && (out[out.len() - 9] | out[out.len() - 5]) >= 0x80 {
                return None;
            }
        }
        _ => return None,
    }
    Some(())
}

/// Avro writes bytes in JSON as the characters U+0000 to U+00FF.
fn push_code_points(text: &str, out: &mut Vec<u8>) -> Option<()> {
    text.chars().try_for_each(|c| u8::try_from(c).map(|byte| out.push(byte)).ok())
}

fn uuid(text: &str) -> Option<u128> {
    let is_grouped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let add_digit = |sum: u128, c: char| Some(sum << 4 | u128::from(c.to_digit(16)?));
    text.chars().filter(|&c| c != '-').try_fold(0, add_digit).filter(|_| is_grouped)
}

/// What a column takes, where its type's name does not say.
pub(super) fn advice(kind: Kind) -> &'static str {
    match kind {
        Kind::Timestamp(_, Zone::Local) => "; it takes YYYY-MM-DDThh:mm:ss[.f] with no offset and no finer digits",
        Kind::Timestamp(..) => {
            "; it takes a UTC time with no finer digits, or what a `datetime` or `unix_*` hint has made a time"
        }
        Kind::Date => "; it takes YYYY-MM-DD",
        Kind::Time(_) => "; it takes hh:mm:ss[.f] with no finer digits",
        Kind::Duration => "; it takes 12 characters up to U+00FF, with under 2^31 months and days",
        Kind::Null => "; it takes only null, so merge in the schema of this data (schema --merge) or edit the type",
        Kind::Binary | Kind::Fixed(_) => "; it takes a string with one character up to U+00FF a byte",
        Kind::Enum => "; it takes only the listed symbols",
        _ => "",
    }
}
