//! Strings that are timestamps.

use std::fmt;

use super::digits::{are_below_ten, eight_digits};
use crate::simd::cold_path;

const SECONDS_A_DAY: i64 = 86_400;
const NANOS_A_SECOND: i128 = 1_000_000_000;
/// Days from 0000-03-01 to 1970-01-01.
const EPOCH_DAY: i64 = 719_468;

/// The first day of each year from 0 to 10001, counted from 1970.
static YEAR_STARTS: [i32; 10_002] = {
    let (mut starts, mut year) = ([-719_528; 10_002], 0);
    while year < 10_001 {
        starts[year + 1] = starts[year] + 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)) as i32;
        year += 1;
    }
    starts
};

/// The days before each month of a common year and of a leap year. A month that does not exist has none of its own.
const MONTH_STARTS: &[[u16; 14]; 2] = &[
    [0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365],
    [0, 0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366],
];

/// A real time in the years 1 to 9999, as the clock at its offset shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Timestamp {
    pub year: u16,
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
    /// The digits of the fraction, 0 to 9 of them, and their value.
    pub digits: u8,
    pub fraction: u32,
    /// Minutes east of UTC. `None` is `-00:00`: a time in UTC whose local offset is unknown.
    pub offset: Option<i16>,
}

/// Which spellings count as a timestamp.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Forms {
    /// `YYYY-MM-DDThh:mm:ss[.f]`, then `Z` or `±hh:mm`.
    Strict,
    /// Also a space for `T`, and no offset for UTC.
    Sneller,
    /// Also `±hhmm` and `±hh`. These are the times that a table infers.
    #[cfg_attr(not(feature = "arrow"), expect(dead_code))]
    Table,
    /// Also `t`, `z`, no seconds and a date alone.
    Hinted,
}

impl Timestamp {
    /// A test that turns away nearly every other string for the price of one branch. It holds for all forms with a
    /// time, whatever follows them in `text`.
    #[inline(always)]
    pub fn is_plausible(text: &[u8]) -> bool {
        text.first_chunk::<19>().is_some_and(|text| (text[4] == b'-') & (text[13] == b':'))
    }

    #[inline]
    pub fn parse(text: &[u8], forms: Forms) -> Option<Self> {
        let Some(head) = text.first_chunk() else {
            return if forms == Forms::Hinted { Self::parse_date(text) } else { None };
        };
        let Seconds { second, digits, fraction, offset } = Seconds::parse(text, forms)?;
        Some(Self { second, digits, fraction, ..Self::parse_minute(head, offset, forms)? })
    }

    /// Reads `YYYY-MM-DDThh:mm`.
    #[inline(always)]
    fn parse_minute(text: &[u8; 16], offset: Option<i16>, forms: Forms) -> Option<Self> {
        let (&[date, clock], []) = text.as_chunks() else { return None };
        let is_joined = matches!(
            (text[10], forms),
            (b'T', _) | (b' ', Forms::Sneller | Forms::Table | Forms::Hinted) | (b't', Forms::Hinted)
        );
        let is_spelled =
            const { Pattern::new(b"0000-00-") }.fits(date) && const { Pattern::new(b"00?00:00") }.fits(clock);
        // Each byte becomes the number that its digit makes with the next.
        let pairs = |half| (u64::from_le_bytes(half) & 0x0F0F_0F0F_0F0F_0F0F).wrapping_mul(10 << 8 | 1) >> 8;
        let (date, clock) = (pairs(date).to_le_bytes(), pairs(clock).to_le_bytes());
        let year = u16::from(date[0]) * 100 + u16::from(date[2]);
        let (month, day, hour, minute) = (date[5], clock[0], clock[3], clock[6]);
        let time = Self { year, month, day, hour, minute, second: 0, digits: 0, fraction: 0, offset };
        (is_joined && is_spelled && time.is_real()).then_some(time)
    }

    /// Reads `YYYY-MM-DD` as midnight in UTC.
    #[inline]
    pub fn parse_date(text: &[u8]) -> Option<Self> {
        let mut midnight = *b"YYYY-MM-DDT00:00";
        midnight[..10].copy_from_slice(<&[u8; 10]>::try_from(text).ok()?);
        Self::parse_minute(&midnight, Some(0), Forms::Strict)
    }

    #[inline(always)]
    pub fn is_real(&self) -> bool {
        (1..=9999).contains(&self.year)
            && self.month_days().is_some_and(|(_, count)| u16::from(self.day).wrapping_sub(1) < count)
            && self.hour < 24
            && self.minute < 60
            && self.second < 60
    }

    /// Times are stored in UTC, where the year must be from 1 to 9999 too.
    #[inline(always)]
    pub fn is_real_in_utc(&self) -> bool {
        (2..9999).contains(&self.year) || self.at_offset(Some(0)).is_some_and(|utc| utc.is_real())
    }

    /// The first day of its month, counted from 1970, and how many days that has.
    #[inline(always)]
    fn month_days(&self) -> Option<(i32, u16)> {
        let &[year, next_year] = YEAR_STARTS.get(self.year.into()..)?.first_chunk()?;
        let &[month, next_month] =
            MONTH_STARTS[(next_year - year - 365) as usize % 2].get(self.month.into()..)?.first_chunk()?;
        Some((year + i32::from(month), next_month - month))
    }

    /// The UTC time that is `count` units of `10^-digits` seconds after 1970, if it is in the years 1 to 9999.
    #[inline]
    pub fn from_unix(count: i128, digits: u8) -> Option<Self> {
        let per_second = 1_000_000_000 / nanos_per_unit(digits);
        let (seconds, fraction) = match i64::try_from(count) {
            Ok(count) => (count.div_euclid(per_second.into()), count.rem_euclid(per_second.into()) as u32),
            Err(_) => {
                (count.div_euclid(per_second.into()).try_into().ok()?, count.rem_euclid(per_second.into()) as u32)
            }
        };
        Some(Self { digits, fraction, ..Self::from_unix_seconds(seconds)? }).filter(Self::is_real)
    }

    /// Gives the years 0 and 10000 too, which a real time can reach in UTC.
    #[inline(always)]
    fn from_unix_seconds(seconds: i64) -> Option<Self> {
        // Years that start in March put the leap day last; 400 of them have 146,097 days.
        let days = seconds.div_euclid(SECONDS_A_DAY) + EPOCH_DAY;
        let (era, day_of_era) = (days.div_euclid(146_097), days.rem_euclid(146_097));
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (year_of_era * 365 + year_of_era / 4 - year_of_era / 100);
        let months = (5 * day_of_year + 2) / 153;
        let clock = seconds.rem_euclid(SECONDS_A_DAY);
        Some(Self {
            year: (era * 400 + year_of_era + i64::from(months >= 10)).try_into().ok()?,
            month: ((months + 2) % 12 + 1) as u8,
            day: (day_of_year - (153 * months + 2) / 5 + 1) as u8,
            hour: (clock / 3600) as u8,
            minute: (clock / 60 % 60) as u8,
            second: (clock % 60) as u8,
            digits: 0,
            fraction: 0,
            offset: Some(0),
        })
    }

    #[inline(always)]
    pub fn unix_seconds(&self) -> i64 {
        let days = i64::from(self.month_days().map_or(0, |(first, _)| first)) + i64::from(self.day) - 1;
        let minutes = i64::from(self.hour) * 60 + i64::from(self.minute) - i64::from(self.offset.unwrap_or(0));
        days * SECONDS_A_DAY + minutes * 60 + i64::from(self.second)
    }

    #[inline]
    pub fn subsec_nanos(&self) -> u32 {
        self.fraction * nanos_per_unit(self.digits)
    }

    #[inline(always)]
    pub fn unix_nanos(&self) -> i128 {
        i128::from(self.unix_seconds()) * NANOS_A_SECOND + i128::from(self.subsec_nanos())
    }

    /// The same instant on the clock at another offset. Its year may be 0 or 10000.
    #[inline(always)]
    pub fn at_offset(self, offset: Option<i16>) -> Option<Self> {
        let clock = Self::from_unix_seconds(self.unix_seconds() + i64::from(offset.unwrap_or(0)) * 60)?;
        Some(Self { digits: self.digits, fraction: self.fraction, offset, ..clock })
    }

    /// The same instant in UTC, if that is on the same date.
    #[inline(always)]
    pub fn in_utc_that_day(self) -> Option<Self> {
        let minutes = i16::from(self.hour) * 60 + i16::from(self.minute) - self.offset.unwrap_or(0);
        let (hour, minute) = ((minutes as u16 / 60) as u8, (minutes as u16 % 60) as u8);
        (0..24 * 60).contains(&minutes).then_some(Self { hour, minute, offset: Some(0), ..self })
    }

    /// The strict form, in the first `.1` bytes of `.0`.
    #[inline]
    pub fn text(&self) -> ([u8; 35], usize) {
        const PAIRS: &[[u8; 2]; 128] = &{
            let (mut pairs, mut n) = ([[0; 2]; 128], 0);
            while n < 100 {
                pairs[n as usize] = [b'0' + n / 10, b'0' + n % 10];
                n += 1;
            }
            pairs
        };
        let mut text = *b"0000-00-00T00:00:00.000000000+00:00";
        let put =
            |text: &mut [u8; 35], at: usize, value: u32| text[at..at + 2].copy_from_slice(&PAIRS[value as usize % 128]);
        put(&mut text, 0, u32::from(self.year) / 100 % 100);
        put(&mut text, 2, u32::from(self.year) % 100);
        put(&mut text, 5, self.month.into());
        put(&mut text, 8, self.day.into());
        put(&mut text, 11, self.hour.into());
        put(&mut text, 14, self.minute.into());
        put(&mut text, 17, self.second.into());
        let digits = usize::from(self.digits);
        if digits > 0 {
            // The zone is written over the digits that are too many.
            let nanos = self.subsec_nanos();
            text[20] = b'0' + (nanos / 100_000_000) as u8;
            put(&mut text, 21, nanos / 1_000_000 % 100);
            put(&mut text, 23, nanos / 10_000 % 100);
            put(&mut text, 25, nanos / 100 % 100);
            put(&mut text, 27, nanos % 100);
        }
        let zone = 19 + digits + usize::from(digits > 0);
        if self.offset == Some(0) {
            text[zone] = b'Z';
            return (text, zone + 1);
        }
        let minutes = u32::from(self.offset.unwrap_or(0).unsigned_abs());
        put(&mut text, zone + 1, minutes / 60);
        put(&mut text, zone + 4, minutes % 60);
        (text[zone], text[zone + 3]) = (if self.offset > Some(0) { b'+' } else { b'-' }, b':');
        (text, zone + 6)
    }
}

/// Keeps what a reader made of the last timestamp's minute, as the next one at a path often has the same.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimestampCache<T>(Option<([u8; 16], Option<i16>, T)>);

impl<T: Copy> TimestampCache<T> {
    pub const EMPTY: Self = Self(None);

    /// Parses a timestamp that has a time of day. Gives what `of_minute` makes of it without its seconds, and those.
    /// `forms` and `of_minute` must be the same in each call.
    #[inline(always)]
    pub fn parse(
        &mut self,
        text: &[u8],
        forms: Forms,
        of_minute: impl FnOnce(Timestamp) -> Option<T>,
    ) -> Option<(T, Seconds)> {
        let (head, seconds) = (text.first_chunk()?, Seconds::parse(text, forms)?);
        let minute = match self.0 {
            Some((known, offset, minute)) if known == *head && offset == seconds.offset => minute,
            _ => {
                cold_path();
                let minute = of_minute(Timestamp::parse_minute(head, seconds.offset, forms)?)?;
                self.0 = Some((*head, seconds.offset, minute));
                minute
            }
        };
        Some((minute, seconds))
    }
}

/// What follows the minute in a timestamp, with the fields of [`Timestamp`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Seconds {
    pub second: u8,
    pub digits: u8,
    pub fraction: u32,
    pub offset: Option<i16>,
}

impl Seconds {
    #[inline(always)]
    pub fn subsec_nanos(&self) -> u32 {
        self.fraction * nanos_per_unit(self.digits)
    }

    /// Whether `text`, which these were parsed from, ends without an offset.
    #[cfg(feature = "arrow")]
    #[inline(always)]
    pub fn is_local(&self, text: &[u8]) -> bool {
        text.len() == "YYYY-MM-DDThh:mm:ss".len() + usize::from(self.digits) + usize::from(self.digits > 0)
    }

    /// Parses all but the first 16 bytes of `text`.
    #[inline(always)]
    fn parse(text: &[u8], forms: Forms) -> Option<Self> {
        let (clock, offset) = match (text, forms) {
            ([clock @ .., b'Z'], _) | ([clock @ .., b'z'], Forms::Hinted) => (clock, Some(0)),
            (&[ref clock @ .., sign @ (b'+' | b'-'), h0, h1, b':', m0, m1], _)
            | (&[ref clock @ .., sign @ (b'+' | b'-'), h0, h1, m0, m1], Forms::Table | Forms::Hinted) => {
                (clock, parse_offset(sign, [h0, h1], [m0, m1])?)
            }
            (&[ref clock @ .., sign @ (b'+' | b'-'), h0, h1], Forms::Table | Forms::Hinted) => {
                (clock, parse_offset(sign, [h0, h1], *b"00")?)
            }
            (_, Forms::Sneller | Forms::Table | Forms::Hinted) => (text, Some(0)),
            _ => return None,
        };
        if forms == Forms::Hinted && clock.len() == "YYYY-MM-DDThh:mm".len() {
            return Some(Self { second: 0, digits: 0, fraction: 0, offset });
        }
        let &[b':', tens @ b'0'..=b'5', ones @ b'0'..=b'9', ref rest @ ..] = clock.get(16..)? else { return None };
        let second = (tens - b'0') * 10 + (ones - b'0');
        let (digits, first) = match *rest {
            [] => return Some(Self { second, digits: 0, fraction: 0, offset }),
            [b'.', first @ b'0'..=b'9', ..] if rest.len() <= 10 => (rest.len() - 1, u32::from(first - b'0')),
            _ => return None,
        };
        // The last eight bytes, with zeros for those that are not among the digits.
        let values =
            (u64::from_le_bytes(*clock.last_chunk()?) ^ 0x3030_3030_3030_3030) & !0 << (64 - 8 * digits.min(8));
        if !are_below_ten(values) {
            return None;
        }
        let fraction = eight_digits(values) + if digits == 9 { first * 100_000_000 } else { 0 };
        Some(Self { second, digits: digits as u8, fraction, offset })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, len) = self.text();
        f.write_str(&String::from_utf8_lossy(&text[..len]))
    }
}

#[inline(always)]
fn nanos_per_unit(digits: u8) -> u32 {
    const NANOS: &[u32; 10] = &[1_000_000_000, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    NANOS[usize::from(digits)]
}

/// Eight characters, as what to take from a text's bytes, which of them count, and what to add to find a wrong one.
struct Pattern([u64; 3]);

impl Pattern {
    /// `0` stands for a digit, and `?` for any character.
    const fn new(pattern: &[u8; 8]) -> Self {
        let (mut wanted, mut lift, mut at) = ([0xFF; 8], [0x7F; 8], 0);
        while at < 8 {
            match pattern[at] {
                b'0' => lift[at] = 0x76,
                b'?' => wanted[at] = 0,
                _ => {}
            }
            at += 1;
        }
        Self([u64::from_le_bytes(*pattern), u64::from_le_bytes(wanted), u64::from_le_bytes(lift)])
    }

    #[inline(always)]
    fn fits(self, text: [u8; 8]) -> bool {
        let Self([pattern, wanted, lift]) = self;
        let values = (u64::from_le_bytes(text) ^ pattern) & wanted;
        // A lane overflows into its top bit if it is over 9 for a digit, or over 0 for a fixed character.
        (values | values.wrapping_add(lift)) & 0x8080_8080_8080_8080 == 0
    }
}

#[inline(always)]
fn parse_offset(sign: u8, hours: [u8; 2], minutes: [u8; 2]) -> Option<Option<i16>> {
    let below = |[tens, ones]: [u8; 2], bound| {
        let value = (i16::from(tens) - 48) * 10 + i16::from(ones) - 48;
        (tens.is_ascii_digit() && ones.is_ascii_digit() && value < bound).then_some(value)
    };
    match (sign, below(hours, 24)? * 60 + below(minutes, 60)?) {
        (b'+', offset) => Some(Some(offset)),
        (b'-', 0) => Some(None),
        (b'-', offset) => Some(Some(-offset)),
        _ => None,
    }
}
