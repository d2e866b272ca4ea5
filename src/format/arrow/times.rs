//! Dates and times in a table: which strings are one, and of which sort.

use super::column::Unit;
use super::evidence::seen;
use crate::tape::{Entry, Forms, TapeRef, Timestamp, TimestampCache, flag};

const NANOS_A_SECOND: u32 = 1_000_000_000;
const SECONDS_A_DAY: i64 = 86_400;
/// 1582-10-15 and 1900-01-01. Spark 3 refuses an earlier date or time, as older writers meant the Julian calendar.
const FIRST_DATE: i64 = -141_427 * SECONDS_A_DAY;
const FIRST_TIME: i64 = -25_567 * SECONDS_A_DAY;

/// Which strings a table takes for dates and times. A hint such as `datetime` holds under each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Times {
    /// Dates, times in UTC and times without an offset. Other offsets would be lost, so their column is text.
    #[default]
    Auto,
    /// Also times with other offsets, which become UTC.
    Utc,
    /// None.
    Text,
}

/// A time since 1970.
#[derive(Clone, Copy)]
pub(super) struct Instant {
    pub seconds: i64,
    pub nanos: u32,
    /// One of [`seen::CLOCKS`].
    pub sort: u32,
}

impl Instant {
    /// The time as a count, if it is a whole number of units that fits.
    #[inline(always)]
    pub fn in_units(self, unit: Unit) -> Option<i64> {
        let count = |nanos_a_unit: u32| {
            let whole = i128::from(self.seconds) * i128::from(NANOS_A_SECOND / nanos_a_unit);
            let count = whole + i128::from(self.nanos / nanos_a_unit);
            count.try_into().ok().filter(|_| self.nanos.is_multiple_of(nanos_a_unit))
        };
        match unit {
            Unit::Milli => count(1_000_000),
            Unit::Micro => count(1000),
            Unit::Nano => count(1),
        }
    }

    #[inline(always)]
    pub fn in_days(self) -> i32 {
        (self.seconds / SECONDS_A_DAY) as i32
    }

    #[inline(always)]
    pub fn is_early(self) -> bool {
        self.seconds < if self.sort == seen::DATE { FIRST_DATE } else { FIRST_TIME }
    }

    /// What it adds to the evidence for its column.
    #[inline(always)]
    pub fn kinds(self) -> u32 {
        self.sort
            | if self.in_units(Unit::Micro).is_none() { seen::NANO_TIME } else { 0 }
            | if self.in_units(Unit::Nano).is_none() { seen::DISTANT_TIME } else { 0 }
            | if self.is_early() { seen::EARLY_TIME } else { 0 }
    }
}

/// Reads the dates and times of one column.
pub(super) struct Instants {
    minute: TimestampCache<i64>,
    times: Times,
    /// The flags that keep a string from being one.
    barred: u8,
}

impl Instants {
    pub fn inferring(times: Times) -> Self {
        Self { minute: TimestampCache::EMPTY, times, barred: flag::NEVER_TIME }
    }

    /// A type that the user has pinned counts for more than what is to stay text in inference.
    pub fn pinned(times: Times) -> Self {
        Self { barred: 0, ..Self::inferring(if times == Times::Text { Times::Auto } else { times }) }
    }

    #[inline(always)]
    pub fn parse(&mut self, tape: TapeRef<'_>, entry: &Entry, scratch: &mut Vec<u8>) -> Option<Instant> {
        let is_hinted = entry.has(flag::TIME);
        if !entry.tag().is_string() || entry.has(self.barred) || self.times == Times::Text && !is_hinted {
            return None;
        }
        let text = tape.content(entry, scratch);
        if text.len() == "YYYY-MM-DD".len() {
            return Some(Instant { seconds: Timestamp::parse_date(text)?.unix_seconds(), nanos: 0, sort: seen::DATE });
        }
        let (minute, rest) = self.minute.parse(text, Forms::Table, |time| Some(time.unix_seconds()))?;
        let sort = if rest.is_local(text) {
            seen::LOCAL_TIME
        } else if rest.offset == Some(0) || is_hinted || self.times == Times::Utc {
            seen::TIME
        } else {
            seen::OFFSET_TIME
        };
        Some(Instant { seconds: minute + i64::from(rest.second), nanos: rest.subsec_nanos(), sort })
    }
}
