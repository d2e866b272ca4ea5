//! The date functions. Without a zone they use UTC, so that output does not depend on the machine.

use std::rc::Rc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use super::date_pattern::{DatePattern, time_zone};
use super::{Cache, CallResult, Scratch, items, need};
use crate::transform::jolt::doc::{Doc, Val};
use crate::transform::jolt::failure::Fallible;
use crate::transform::jolt::number::Number;

const DEFAULT_PATTERN: &str = "yyyy-MM-dd'T'HH:mm:ssX";

/// Compiled patterns and zones.
#[derive(Default)]
pub(super) struct Calendars {
    patterns: Cache<Fallible<Rc<DatePattern>>>,
    zones: Cache<Option<TimeZone>>,
}

impl Calendars {
    fn pattern(&mut self, text: Option<&str>) -> Fallible<Option<Rc<DatePattern>>> {
        let pattern = self.patterns.get(need!(text), |text| DatePattern::parse(text).map(Rc::new));
        pattern.clone().map(Some)
    }

    fn zone(&mut self, doc: &mut Doc<'_>, name: Option<Val>) -> Option<TimeZone> {
        let Some(name) = name else { return Some(TimeZone::UTC) };
        let zone = self.zones.get(doc.str(name)?, time_zone).clone();
        if zone.is_none() {
            doc.warnings.add("Jolt calls that gave no value because their time zone is unknown", 1);
        }
        zone
    }

    /// Reads `date` by `pattern`, in `zone` unless it names its own.
    fn read(&mut self, doc: &mut Doc<'_>, date: Val, pattern: Val, zone: &TimeZone) -> Fallible<Option<Timestamp>> {
        doc.visit(need!(doc.str(pattern)).len() + need!(doc.str(date)).len())?;
        Ok(need!(self.pattern(doc.str(pattern))?).read(doc.content(date), zone))
    }

    fn write(&mut self, doc: &mut Doc<'_>, time: &ZonedDateTime, pattern: Option<Val>) -> CallResult {
        let pattern = need!(self.pattern(pattern.map_or(Some(DEFAULT_PATTERN), |pattern| doc.str(pattern)))?);
        doc.make_string(&pattern.write(time)).map(Some)
    }
}

pub(super) fn from_epoch_milli(doc: &mut Doc<'_>, Scratch { arguments, calendars, .. }: &mut Scratch) -> CallResult {
    let (millis, pattern, zone) = match arguments[..] {
        [only] if !doc.is_list(only) => (only, None, None),
        _ => match *need!(items(doc, arguments)?) {
            [millis, pattern, zone] => (millis, Some(pattern), Some(zone)),
            _ => return Ok(None),
        },
    };
    let millis = need!(doc.number(millis).and_then(|millis| millis.truncated()?.as_i64()));
    let time = need!(Timestamp::from_millisecond(millis).ok()).to_zoned_datetime(need!(calendars.zone(doc, zone)));
    calendars.write(doc, &time, pattern)
}

pub(super) fn to_epoch_milli(doc: &mut Doc<'_>, Scratch { arguments, calendars, .. }: &mut Scratch) -> CallResult {
    let &[date, pattern, zone] = need!(items(doc, arguments)?) else { return Ok(None) };
    let zone = need!(calendars.zone(doc, Some(zone)));
    let nanos = need!(calendars.read(doc, date, pattern, &zone)?).as_nanosecond();
    doc.make_number(&Number::Long(nanos.div_euclid(1_000_000) as i64)).map(Some)
}

pub(super) fn format_date(doc: &mut Doc<'_>, Scratch { arguments, calendars, .. }: &mut Scratch) -> CallResult {
    let &[date, from, to, ref zones @ ..] = need!(items(doc, arguments)?) else { return Ok(None) };
    need!((zones.len() <= 2).then_some(()));
    let from_zone = need!(calendars.zone(doc, zones.first().copied()));
    let to_zone = need!(calendars.zone(doc, zones.last().copied()));
    let time = need!(calendars.read(doc, date, from, &from_zone)?);
    calendars.write(doc, &time.to_zoned_datetime(to_zone), Some(to))
}

/// `dateAdd` or `dateSubstract`, on the zone's wall clock.
pub(super) fn add<const SUBTRACT: bool>(doc: &mut Doc<'_>, scratch: &mut Scratch) -> CallResult {
    let Scratch { arguments, calendars, .. } = scratch;
    let &[date, pattern, amount, zone] = need!(items(doc, arguments)?) else { return Ok(None) };
    let zone = need!(calendars.zone(doc, Some(zone)));
    let mut clock = zone.to_datetime(need!(calendars.read(doc, date, pattern, &zone)?));
    let (months, days, duration) = need!(doc.str(amount).and_then(parse_amount));
    let sign = if SUBTRACT { -1 } else { 1 };
    for span in [Span::new().try_months(sign * months), Span::new().try_days(sign * days)] {
        clock = need!(span.and_then(|span| clock.checked_add(span)).ok());
    }
    let clock = need!(if SUBTRACT { clock.checked_sub(duration) } else { clock.checked_add(duration) }.ok());
    calendars.write(doc, &need!(zone.to_zoned_datetime(clock).ok()), Some(pattern))
}

/// The months, days and time of an ISO 8601 duration. Java allows a sign on each part, as in `P1M-1D`.
fn parse_amount(text: &str) -> Option<(i64, i64, SignedDuration)> {
    let text = Some(text).filter(|text| text.len() < 128)?.to_ascii_uppercase();
    let parts = text.strip_prefix(['+', '-']).unwrap_or(&text).strip_prefix('P').filter(|parts| !parts.is_empty())?;
    let (date, time) = parts.split_once('T').unwrap_or((parts, ""));
    let (mut months, mut days, mut duration) = (0, 0, SignedDuration::ZERO);
    for part in date.split_inclusive(['Y', 'M', 'W', 'D']) {
        let count = i64::from(part.strip_suffix(['Y', 'M', 'W', 'D'])?.parse::<i32>().ok()?);
        match part.as_bytes()[part.len() - 1] {
            b'Y' => months += 12 * count,
            b'M' => months += count,
            b'W' => days += 7 * count,
            _ => days += count,
        }
    }
    for part in time.split_inclusive(['H', 'M', 'S']) {
        let (sign, count) = part.strip_prefix('-').map_or(("", part.trim_start_matches('+')), |count| ("-", count));
        duration = duration.checked_add(format!("{sign}PT{count}").parse().ok()?)?;
    }
    if text.starts_with('-') { Some((-months, -days, duration.checked_neg()?)) } else { Some((months, days, duration)) }
}
