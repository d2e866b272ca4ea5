//! The patterns of Java's `DateTimeFormatter`, with English names.

use std::fmt::Write;

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};

use crate::transform::jolt::failure::{Failure, Fallible, PatternFault};

const MONTHS: &[&str] = &[
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: &[&str] = &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The abbreviations that can be read, with their hours east of UTC.
const ABBREVIATIONS: [(&str, i8); 10] = [
    ("PST", -8),
    ("PDT", -7),
    ("MST", -7),
    ("MDT", -6),
    ("CST", -6),
    ("CDT", -5),
    ("EST", -5),
    ("EDT", -4),
    ("CET", 1),
    ("CEST", 2),
];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Year,
    /// Two digits, from 2000 on.
    ShortYear,
    Month,
    Day,
    DayOfYear,
    Weekday,
    /// 1 before noon, 2 after.
    Half,
    Hour,
    /// 1 to 24.
    ClockHour,
    /// 0 to 11.
    HalfHour,
    /// 1 to 12.
    HalfClockHour,
    Minute,
    Second,
    Nanosecond,
}

const FIELDS: usize = Field::Nanosecond as usize + 1;

enum Item {
    Literal(char),
    /// With the fewest and most digits.
    Number(Field, usize, usize),
    /// So many digits of a second.
    Fraction(usize),
    /// One of these names, counted from 1, and cut to so many letters.
    Name(Field, &'static [&'static str], usize),
    /// In the style of one to five `X`, with the text for zero if it is not digits.
    Offset(usize, Option<&'static str>),
    ZoneId,
    ZoneAbbreviation,
    /// `[`, with the number of items up to its `]`.
    Optional(usize),
}

pub(super) struct DatePattern(Vec<Item>);

/// What has been read of a text so far.
#[derive(Clone, Default)]
struct Reading {
    fields: [Option<i32>; FIELDS],
    zone: Option<TimeZone>,
    offset: Option<Offset>,
}

impl DatePattern {
    pub fn parse(pattern: &str) -> Fallible<Self> {
        if u8::try_from(pattern.len()).is_err() {
            return Err(Failure::DatePattern(PatternFault::TooLong));
        }
        let (mut items, mut open, mut rest, mut is_quoted) = (Vec::new(), Vec::new(), pattern, false);
        let close = |items: &mut Vec<Item>, at: usize| items[at] = Item::Optional(items.len() - at - 1);
        let unsupported = |c: char, len| Failure::DatePattern(PatternFault::Unsupported(c as u8, len as u8));
        while let Some(c) = rest.chars().next() {
            let mut len = c.len_utf8();
            match c {
                '\'' if rest.starts_with("''") => {
                    items.push(Item::Literal(c));
                    len = 2;
                }
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted => items.push(Item::Literal(c)),
                '[' => {
                    open.push(items.len());
                    items.push(Item::Optional(0));
                }
                ']' => close(&mut items, open.pop().ok_or(unsupported(c, 1))?),
                'a'..='z' | 'A'..='Z' | '{' | '}' | '#' => {
                    len = rest.len() - rest.trim_start_matches(c).len();
                    items.push(Item::of_letters(c, len).ok_or(unsupported(c, len))?);
                }
                _ => items.push(Item::Literal(c)),
            }
            rest = &rest[len..];
        }
        open.into_iter().for_each(|at| close(&mut items, at));
        if is_quoted { Err(Failure::DatePattern(PatternFault::UnclosedQuote)) } else { Ok(Self(items)) }
    }

    pub fn write(&self, time: &ZonedDateTime) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ = self.0.iter().try_for_each(|item| item.write(time, &mut out));
        out
    }

    /// The time that all of `text` names, if it is a real one. `zone` applies unless the text has its own.
    pub fn read(&self, text: &str, zone: &TimeZone) -> Option<Timestamp> {
        let mut reading = Reading::default();
        reading.read(&self.0, text).filter(|rest| rest.is_empty())?;
        let clock = reading.date()?.to_datetime(reading.time()?);
        let is_end_of_day = reading.get(Field::Hour) == Some(24);
        let clock = if is_end_of_day { clock.tomorrow().ok()? } else { clock };
        if reading.fields[Field::Hour as usize..].iter().all(Option::is_none) {
            // As in Java, a date alone is in `zone` whatever follows it.
            return zone.to_timestamp(clock).ok();
        }
        match reading.offset {
            Some(offset) => offset.to_timestamp(clock).ok(),
            None => reading.zone.as_ref().unwrap_or(zone).to_timestamp(clock).ok(),
        }
    }
}

impl Item {
    fn of_letters(letter: char, count: usize) -> Option<Self> {
        let number = |field| Self::Number(field, count, 2);
        Some(match (letter, count) {
            ('y' | 'u', 2) => number(Field::ShortYear),
            ('y' | 'u', 1..=4) => Self::Number(Field::Year, count, 4),
            ('M' | 'L', 1..=2) => number(Field::Month),
            ('M' | 'L', 3) => Self::Name(Field::Month, MONTHS, 3),
            ('M' | 'L', 4) => Self::Name(Field::Month, MONTHS, usize::MAX),
            ('d', 1..=2) => number(Field::Day),
            ('D', 1..=3) => Self::Number(Field::DayOfYear, count, 3),
            ('E', 1..=3) => Self::Name(Field::Weekday, WEEKDAYS, 3),
            ('E', 4) => Self::Name(Field::Weekday, WEEKDAYS, usize::MAX),
            ('a', 1) => Self::Name(Field::Half, &["AM", "PM"], 2),
            ('H', 1..=2) => number(Field::Hour),
            ('k', 1..=2) => number(Field::ClockHour),
            ('K', 1..=2) => number(Field::HalfHour),
            ('h', 1..=2) => number(Field::HalfClockHour),
            ('m', 1..=2) => number(Field::Minute),
            ('s', 1..=2) => number(Field::Second),
            ('S', 1..=9) => Self::Fraction(count),
            ('n', 1..=9) => Self::Number(Field::Nanosecond, count, 9),
            ('X', 1..=5) | ('Z', 5) => Self::Offset(count, Some("Z")),
            ('x', 1..=5) => Self::Offset(count, None),
            ('Z', 1..=3) => Self::Offset(2, None),
            ('V', 2) => Self::ZoneId,
            ('z', 1..=3) => Self::ZoneAbbreviation,
            _ => return None,
        })
    }

    fn write(&self, time: &ZonedDateTime, out: &mut String) -> std::fmt::Result {
        let zone = time.time_zone();
        match *self {
            Self::Literal(c) => out.write_char(c),
            Self::Number(field, fewest, _) => {
                let (value, mut digits) = (field.of(time), itoa::Buffer::new());
                let digits = digits.format(value.unsigned_abs());
                out.extend((value < 0).then_some('-').into_iter().chain((digits.len()..fewest).map(|_| '0')));
                out.write_str(digits)
            }
            Self::Fraction(digits) => {
                write!(out, "{:0digits$}", time.subsec_nanosecond() / 10i32.pow(9 - digits as u32))
            }
            Self::Name(field, names, letters) => out.write_str(cut(names[field.of(time) as usize - 1], letters)),
            Self::Offset(style, zero) => write_offset(time.offset(), style, zero, out),
            Self::ZoneId | Self::ZoneAbbreviation => match zone.iana_name() {
                Some(name) if matches!(self, Self::ZoneId) => out.write_str(name),
                Some(_) => out.write_str(zone.to_offset_info(time.timestamp()).abbreviation()),
                None => write_offset(time.offset(), 5, Some("Z"), out),
            },
            Self::Optional(_) => Ok(()),
        }
    }

    /// The digits that the item always takes.
    fn fixed_digits(&self) -> Option<usize> {
        match *self {
            Self::Number(_, fewest, most) if fewest == most => Some(most),
            Self::Fraction(digits) => Some(digits),
            _ => None,
        }
    }
}

fn cut(name: &str, letters: usize) -> &str {
    &name[..letters.min(name.len())]
}

impl Field {
    fn of(self, time: &ZonedDateTime) -> i32 {
        let hour = i32::from(time.hour());
        match self {
            Self::Year => time.year().into(),
            Self::ShortYear => time.year().rem_euclid(100).into(),
            Self::Month => time.month().into(),
            Self::Day => time.day().into(),
            Self::DayOfYear => time.day_of_year().into(),
            Self::Weekday => time.weekday().to_monday_one_offset().into(),
            Self::Half => 1 + hour / 12,
            Self::Hour => hour,
            Self::ClockHour => (hour + 23) % 24 + 1,
            Self::HalfHour => hour % 12,
            Self::HalfClockHour => (hour + 11) % 12 + 1,
            Self::Minute => time.minute().into(),
            Self::Second => time.second().into(),
            Self::Nanosecond => time.subsec_nanosecond(),
        }
    }
}

fn write_offset(offset: Offset, style: usize, zero: Option<&str>, out: &mut String) -> std::fmt::Result {
    if let Some(zero) = zero.filter(|_| offset.is_zero()) {
        return out.write_str(zero);
    }
    let (seconds, colon) = (offset.seconds().abs(), if style == 3 || style == 5 { ":" } else { "" });
    write!(out, "{}{:02}", if offset.is_negative() { '-' } else { '+' }, seconds / 3600)?;
    if style > 1 || seconds / 60 % 60 > 0 {
        write!(out, "{colon}{:02}", seconds / 60 % 60)?;
    }
    if style > 3 && seconds % 60 > 0 { write!(out, "{colon}{:02}", seconds % 60) } else { Ok(()) }
}

/// Reads from `fewest` to `most` digits, leaving `reserved` more for the items that follow.
fn read_digits(text: &str, fewest: usize, most: usize, reserved: usize) -> Option<(i32, &str)> {
    let run = text.bytes().take(most + reserved).take_while(u8::is_ascii_digit).count();
    let len = Some(run.saturating_sub(reserved).max(fewest)).filter(|&len| len <= run)?;
    Some((text[..len].parse().ok()?, &text[len..]))
}

fn read_offset(text: &str, style: usize) -> Option<(Offset, &str)> {
    let colon = if style == 3 || style == 5 { ":" } else { "" };
    let (hours, mut rest) = read_digits(text.strip_prefix(['+', '-'])?, 2, 2, 0)?;
    let mut part = || {
        let (part, after) = read_digits(rest.strip_prefix(colon)?, 2, 2, 0).filter(|&(part, _)| part < 60)?;
        rest = after;
        Some(part)
    };
    let minutes = part().or((style == 1).then_some(0))?;
    let seconds = hours * 3600 + minutes * 60 + if style > 3 { part().unwrap_or(0) } else { 0 };
    let seconds = Some(if text.starts_with('-') { -seconds } else { seconds }).filter(|_| seconds <= 18 * 3600)?;
    Some((Offset::from_seconds(seconds).ok()?, rest))
}

/// The zone that Java's `ZoneId.of` gives: a region, or an offset such as `Z`, `+02:00` or `UTC-5`.
pub(super) fn time_zone(name: &str) -> Option<TimeZone> {
    let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    if name == "Z" || name == "UT" {
        return Some(TimeZone::fixed(Offset::UTC));
    }
    if name == "UTC" {
        return Some(TimeZone::UTC);
    }
    if !offset.starts_with(['+', '-']) {
        return TimeZone::get(name).ok();
    }
    let offset = if offset.len() == 2 { format!("{}0{}", &offset[..1], &offset[1..]) } else { offset.to_owned() };
    let whole = |style| read_offset(&offset, style).filter(|(_, rest)| rest.is_empty());
    [1, 4, 5].into_iter().find_map(whole).map(|(offset, _)| TimeZone::fixed(offset))
}

impl Reading {
    fn get(&self, field: Field) -> Option<i32> {
        self.fields[field as usize]
    }

    /// A field that comes twice must have one value.
    fn set(&mut self, field: Field, value: i32) -> Option<()> {
        (*self.fields[field as usize].get_or_insert(value) == value).then_some(())
    }

    /// Reads the start of `text`, and gives the rest.
    fn read<'t>(&mut self, mut items: &[Item], mut text: &'t str) -> Option<&'t str> {
        while let Some(item) = items.split_off_first() {
            text = match *item {
                Item::Literal(c) => text.strip_prefix(c)?,
                Item::Number(field, fewest, most) => {
                    let (value, rest) =
                        read_digits(text, fewest, most, items.iter().map_while(Item::fixed_digits).sum())?;
                    self.set(field, value).map(|()| rest)?
                }
                Item::Fraction(digits) => {
                    let (value, rest) = read_digits(text, digits, digits, 0)?;
                    self.set(Field::Nanosecond, value * 10i32.pow(9 - digits as u32)).map(|()| rest)?
                }
                Item::Name(field, names, letters) => {
                    let (rest, n) = names
                        .iter()
                        .zip(1..)
                        .find_map(|(name, n)| Some((text.strip_prefix(cut(name, letters))?, n)))?;
                    self.set(field, n).map(|()| rest)?
                }
                Item::Offset(style, zero) => {
                    let zero = zero.and_then(|zero| text.strip_prefix(zero)).map(|rest| (Offset::UTC, rest));
                    let (offset, rest) = zero.or_else(|| read_offset(text, style))?;
                    self.offset = Some(offset);
                    rest
                }
                Item::ZoneId | Item::ZoneAbbreviation => {
                    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "/_+-:".contains(c));
                    let name = &text[..text.len() - rest.len()];
                    match ABBREVIATIONS.iter().find(|(known, _)| *known == name) {
                        Some(&(_, hours)) => self.offset = Offset::from_hours(hours).ok(),
                        None => self.zone = Some(time_zone(name)?),
                    }
                    rest
                }
                Item::Optional(len) => {
                    let (inside, before) = (items.split_off(..len)?, self.clone());
                    self.read(inside, text).unwrap_or_else(|| {
                        *self = before;
                        text
                    })
                }
            };
        }
        Some(text)
    }

    fn date(&self) -> Option<Date> {
        let year = self.get(Field::Year).or(self.get(Field::ShortYear).map(|year| 2000 + year))? as i16;
        let date = match (self.get(Field::Month).zip(self.get(Field::Day)), self.get(Field::DayOfYear)) {
            (Some((month, day)), _) => Date::new(year, month as i8, day as i8),
            (None, day) => Date::new(year, 1, 1).ok()?.with().day_of_year(day? as i16).build(),
        };
        let agrees = |field, value: i16| self.get(field).is_none_or(|given| given == i32::from(value));
        date.ok().filter(|date| {
            agrees(Field::Weekday, date.weekday().to_monday_one_offset().into())
                && agrees(Field::DayOfYear, date.day_of_year())
        })
    }

    fn time(&self) -> Option<Time> {
        let within = |field, most| self.get(field).map_or(Some(None), |hour| (hour <= most).then_some(Some(hour)));
        let half_hour = within(Field::HalfHour, 11)?.or(within(Field::HalfClockHour, 12)?);
        let rest = [Field::Minute, Field::Second, Field::Nanosecond].map(|field| self.get(field));
        let hour = match (within(Field::Hour, 24)?.or(within(Field::ClockHour, 24)?), half_hour) {
            (Some(hour), _) => hour % 24,
            (None, Some(hour)) => hour % 12 + 12 * (self.get(Field::Half)? - 1),
            (None, None) => rest.iter().all(Option::is_none).then_some(0)?,
        };
        let [minute, second, nanosecond] = rest.map(|field| field.unwrap_or(0));
        let time = Time::new(hour as i8, minute as i8, second as i8, nanosecond).ok()?;
        (self.get(Field::Hour) != Some(24) || time == Time::midnight()).then_some(time)
    }
}
