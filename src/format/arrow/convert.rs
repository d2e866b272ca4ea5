//! One JSON value as the bytes of a column's value, unless it does not fit. Nothing is ever rounded.

use arrow_buffer::i256;

use super::column::{Kind, Zone};
use super::layout::Node;
use super::times::Instant;
use crate::option_names::tables::{SCHEMA_MERGE, TIMES_UTC};
use crate::tape::number::{nearest_double, value_of};
use crate::tape::{Entry, Exact, Forms, Number, TapeRef, Timestamp};

/// Every integer up to this size is a double.
pub(super) const ALWAYS_EXACT: u64 = 1 << 53;

/// Appends a value to a column of one of the rarer scalar types.
pub(super) fn push(
    node: &Node,
    tape: TapeRef<'_>,
    entry: &Entry,
    scratch: &mut Vec<u8>,
    out: &mut Vec<u8>,
) -> Option<()> {
    match node.kind {
        _ if !node.takes.allows(entry.tag()) => return None,
        Kind::Int32 => out.extend(integer::<i32>(tape, entry)?.to_le_bytes()),
        Kind::UInt64 => out.extend(integer::<u64>(tape, entry)?.to_le_bytes()),
        Kind::Float32 => out.extend(single(double(tape, entry)?)?.to_le_bytes()),
        Kind::Decimal { precision, scale } => {
            out.extend_from_slice(&scaled(tape, entry, precision, scale)?.to_le_bytes()[..node.kind.width()?]);
        }
        _ if entry.tag().is_string() => push_string(node, str::from_utf8(tape.content(entry, scratch)).ok()?, out)?,
        _ => return None,
    }
    Some(())
}

/// Any number whose text is a whole one, so `1.0` and `1e3` too.
#[inline(never)]
pub(super) fn integer<T: TryFrom<i128>>(tape: TapeRef<'_>, entry: &Entry) -> Option<T> {
    let int = match entry.tag().is_number().then(|| tape.number(entry))? {
        Number::Int(int) => int.into(),
        _ => scaled(tape, entry, 20, 0)?.to_i128()?,
    };
    int.try_into().ok()
}

/// The number times ten to the `scale`, if that is an integer of at most `precision` digits. No integer is -0.
fn scaled(tape: TapeRef<'_>, entry: &Entry, precision: u8, scale: u8) -> Option<i256> {
    let exact = entry.tag().is_number().then(|| Exact::of(tape.spelling(entry)))??;
    if exact.digit_count() == 0 {
        return (!exact.negative).then_some(i256::ZERO);
    }
    let zeros = u8::try_from(exact.power + i128::from(scale)).ok()?;
    let size = match exact.digit_count() + usize::from(zeros) {
        digits if digits > precision.into() => return None,
        ..=38 => i256::from_i128(value_of(exact.head, exact.tail) as i128 * 10i128.pow(zeros.into())),
        _ => {
            let (ten, digits) = (i256::from_i128(10), exact.digits().map(|digit| i128::from(digit - b'0')));
            digits.fold(i256::ZERO, |sum, digit| sum * ten + i256::from_i128(digit)) * ten.wrapping_pow(zeros.into())
        }
    };
    Some(if exact.negative { -size } else { size })
}

/// The double that is exactly the integer `text` and also prints as it, so that no reader shows another number.
pub(super) fn exact_double(text: &[u8]) -> Option<f64> {
    let double = nearest_double(text);
    (Exact::of(text)?.is_printed_by(double) && format!("{double:.0}").as_bytes() == text).then_some(double)
}

#[inline(never)]
pub(super) fn double(tape: TapeRef<'_>, entry: &Entry) -> Option<f64> {
    match entry.tag().is_number().then(|| tape.number(entry))? {
        Number::Float(double) => Some(double),
        Number::Int(int) if int.unsigned_abs() <= ALWAYS_EXACT => Some(int as f64),
        Number::Int(_) | Number::BigInt => exact_double(tape.spelling(entry)),
        Number::Decimal => None,
    }
}

/// The 32-bit float that is `double`, or that prints as it, as 0.1 does. An integer must be exact.
fn single(double: f64) -> Option<f32> {
    let single = double as f32;
    let prints_the_same = || double.fract() != 0.0 && zmij::Buffer::new().format(single).parse() == Ok(double);
    (f64::from(single) == double || double.is_nan() || prints_the_same()).then_some(single)
}

fn push_string(node: &Node, text: &str, out: &mut Vec<u8>) -> Option<()> {
    match node.kind {
        Kind::Time(unit) => {
            let time = Timestamp::parse(["1970-01-01T", text, "Z"].concat().as_bytes(), Forms::Strict)?;
            let instant = Instant { seconds: time.unix_seconds(), nanos: time.subsec_nanos(), sort: 0 };
            let since_midnight = instant.in_units(unit)?;
            out.extend_from_slice(&since_midnight.to_le_bytes()[..node.kind.width()?]);
        }
        Kind::Uuid => out.extend(uuid(text)?.to_be_bytes()),
        Kind::Enum if node.by_name.contains_key(text) => out.extend_from_slice(text.as_bytes()),
        Kind::Binary => push_code_points(text, out)?,
        Kind::Fixed(_) | Kind::Duration if node.kind.width() == Some(text.chars().count()) => {
            push_code_points(text, out)?;
            // Avro's months and days are unsigned, and Arrow would read the highest as negative.
            if node.kind == Kind::Duration && (out[out.len() - 9] | out[out.len() - 5]) >= 0x80 {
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
pub(super) fn advice(kind: Kind) -> String {
    String::from(match kind {
        Kind::Timestamp(_, Zone::Local) => "; it takes YYYY-MM-DDThh:mm:ss[.f] with no offset and no finer digits",
        Kind::Timestamp(..) => {
            return format!(
                "; it takes a UTC time with no finer digits, or what {TIMES_UTC} or a `datetime` or `unix_*` hint has made one"
            );
        }
        Kind::Date => "; it takes YYYY-MM-DD",
        Kind::Time(_) => "; it takes hh:mm:ss[.f] with no finer digits",
        Kind::Duration => "; it takes 12 characters up to U+00FF, with under 2^31 months and days",
        Kind::Null => {
            return format!(
                "; it takes only null, so merge in the schema of this data ({SCHEMA_MERGE}) or edit the type"
            );
        }
        Kind::Binary | Kind::Fixed(_) => "; it takes a string with one character up to U+00FF a byte",
        Kind::Enum => "; it takes only the listed symbols",
        _ => "",
    })
}
