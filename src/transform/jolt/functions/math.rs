//! Arithmetic. Where Java's integers would wrap or saturate, these give the exact result in a wider kind.

use super::rounding::{Basis, Rounding};
use super::{CallResult, items, need};
use crate::transform::jolt::doc::{Doc, Val};
use crate::transform::jolt::number::Number;

#[inline(always)]
fn give(doc: &mut Doc<'_>, number: Option<Number>) -> CallResult {
    doc.make_number(&need!(number)).map(Some)
}

pub(super) fn to_integer(doc: &mut Doc<'_>, value: Val) -> CallResult {
    give(doc, doc.numeric(value).and_then(Number::truncated).map(Number::narrowed))
}

pub(super) fn to_long(doc: &mut Doc<'_>, value: Val) -> CallResult {
    give(doc, doc.numeric(value).and_then(Number::truncated))
}

pub(super) fn to_double(doc: &mut Doc<'_>, value: Val) -> CallResult {
    give(doc, doc.numeric(value).map(|number| Number::Double(number.to_f64())))
}

pub(super) fn abs(doc: &mut Doc<'_>, value: Val) -> CallResult {
    let number = match need!(doc.numeric(value)) {
        Number::Double(double) => Number::Double(double.abs()),
        Number::Decimal(text) => Number::Decimal(text.trim_start_matches('-').into()),
        Number::Int(int) => Number::narrowest(i64::from(int).abs()),
        integer if integer.is_negative() => difference(&Number::Int(0), &integer),
        integer => integer,
    };
    give(doc, Some(number))
}

/// `max` or `min`. Of equal numbers an int wins, and then a long.
pub(super) fn extreme<const GREATEST: bool>(doc: &mut Doc<'_>, arguments: &mut Vec<Val>) -> CallResult {
    if let [only] = arguments[..]
        && doc.number(only).is_some()
    {
        return Ok(Some(only));
    }
    let items = need!(items(doc, arguments)?);
    let numbers = items.iter().filter_map(|&item| Some((doc.numeric(item)?, item)));
    let (best, item) = need!(numbers.min_by(|(a, _), (b, _)| {
        let order = if GREATEST { b.compare(a) } else { a.compare(b) };
        order.then(a.kind().cmp(&b.kind()))
    }));
    if doc.is_string(item) { give(doc, Some(best)) } else { Ok(Some(item)) }
}

fn doubles(doc: &Doc<'_>, items: &[Val]) -> (f64, usize) {
    let numbers = items.iter().filter_map(|&item| doc.numeric(item));
    numbers.fold((0.0, 0), |(sum, count), number| (sum + number.to_f64(), count + 1))
}

pub(super) fn average(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let (sum, count) = doubles(doc, items);
    give(doc, (count > 0).then(|| Number::Double(sum / count as f64)))
}

pub(super) fn double_sum(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    give(doc, Some(Number::Double(doubles(doc, items).0)))
}

fn integer_sum(doc: &Doc<'_>, items: &[Val]) -> Number {
    let integers = items.iter().filter_map(|&item| doc.numeric(item)?.truncated());
    integers.fold(Number::Long(0), |sum, integer| sum.exactly(&integer, i64::checked_add, |a, b| a + b))
}

pub(super) fn int_sum(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    give(doc, Some(integer_sum(doc, items).narrowed()))
}

pub(super) fn long_sum(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    give(doc, Some(integer_sum(doc, items)))
}

fn difference(a: &Number, b: &Number) -> Number {
    a.exactly(b, i64::checked_sub, |a, b| a - b)
}

fn pair<'d>(doc: &Doc<'d>, items: &[Val], read: fn(&Doc<'d>, Val) -> Option<Number>) -> Option<(Number, Number)> {
    if let &[a, b] = items { read(doc, a).zip(read(doc, b)) } else { None }
}

pub(super) fn int_subtract(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let Some((a @ Number::Int(_), b @ Number::Int(_))) = pair(doc, items, Doc::number) else { return Ok(None) };
    give(doc, Some(difference(&a, &b).narrowed()))
}

pub(super) fn long_subtract(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let Some((a @ Number::Long(_), b @ Number::Long(_))) = pair(doc, items, Doc::number) else { return Ok(None) };
    give(doc, Some(difference(&a, &b)))
}

pub(super) fn double_subtract(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let (a, b) = need!(pair(doc, items, Doc::number).filter(|(a, b)| !a.is_integer() && !b.is_integer()));
    give(doc, Some(Number::Double(a.to_f64() - b.to_f64())))
}

fn quotient(doc: &Doc<'_>, items: &[Val]) -> Option<f64> {
    let (a, b) = pair(doc, items, Doc::numeric)?;
    Some(b.to_f64()).filter(|&divisor| divisor != 0.0).map(|divisor| a.to_f64() / divisor)
}

pub(super) fn divide(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    give(doc, quotient(doc, items).map(Number::Double))
}

/// Two integers give an integer.
fn product(doc: &Doc<'_>, items: &[Val]) -> Option<Number> {
    Some(match pair(doc, items, Doc::numeric)? {
        (a, b) if a.is_integer() && b.is_integer() => a.exactly(&b, i64::checked_mul, |a, b| a * b),
        (a, b) => Number::Double(a.to_f64() * b.to_f64()),
    })
}

pub(super) fn multiply(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    give(doc, product(doc, items))
}

/// The rounding that `digits` and an optional mode name ask for, and the operands after them.
fn rounding<'a>(doc: &Doc<'_>, digits: Val, items: &'a [Val]) -> Option<(Rounding, &'a [Val])> {
    let (mode, operands) = if let [mode, _, _] = items { (Some(doc.str(*mode)?), &items[1..]) } else { (None, items) };
    Some((Rounding::new(doc.int(digits)?, mode)?, operands))
}

pub(super) fn divide_and_round(doc: &mut Doc<'_>, digits: Val, items: &[Val]) -> CallResult {
    let (rounding, operands) = need!(rounding(doc, digits, items));
    give(doc, rounding.round(need!(quotient(doc, operands)), Basis::Binary).map(Number::Double))
}

pub(super) fn multiply_and_round(doc: &mut Doc<'_>, digits: Val, items: &[Val]) -> CallResult {
    let (rounding, operands) = need!(rounding(doc, digits, items));
    match need!(product(doc, operands)) {
        Number::Double(double) => give(doc, rounding.round(double, Basis::Shortest).map(Number::Double)),
        integer => give(doc, Some(integer)),
    }
}
