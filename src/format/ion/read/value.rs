//! Decodes the Ion values that tapemill writes. `None` always means damage.

use num_bigint::BigUint;

use crate::format::ion::binary::code;
use crate::tape::{Timestamp, number};

/// The bytes from `at` to `end`. It keeps those after `end` in reach, so that short values are read in one load.
#[derive(Debug, Clone, Copy)]
pub(in crate::format::ion) struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    pub end: usize,
}

/// A value that is not yet decoded: its first byte and its body.
#[derive(Debug, Clone, Copy)]
pub(in crate::format::ion) struct Item<'a> {
    pub first: u8,
    pub body: Cursor<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(in crate::format::ion) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Long(Long<'a>),
    Time(Timestamp),
    /// Not yet known to be UTF-8.
    String(Cursor<'a>),
    List(Cursor<'a>),
    Struct(Cursor<'a>),
}

/// An integer beyond `i64`, or a decimal.
#[derive(Debug, Clone, Copy)]
pub(in crate::format::ion) struct Long<'a> {
    pub negative: bool,
    /// Big-endian. A decimal's first bit is its sign.
    magnitude: &'a [u8],
    /// A decimal's power of ten.
    pub power: Option<i64>,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, end: bytes.len() }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.at >= self.end
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.end - self.at
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..self.end]
    }

    /// The next `N` bytes, which may reach past `end`.
    #[inline(always)]
    pub fn ahead<const N: usize>(&self) -> Option<&'a [u8; N]> {
        self.bytes.get(self.at..)?.first_chunk()
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        if self.is_empty() {
            return None;
        }
        self.at += 1;
        self.bytes.get(self.at - 1).copied()
    }

    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Option<Self> {
        let start = self.at;
        self.at = start.checked_add(len).filter(|&end| end <= self.end)?;
        Some(Self { bytes: self.bytes, at: start, end: self.at })
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.ahead().copied()
    }

    /// Passes over `wanted`, or as much of it as is there.
    pub fn expect(&mut self, wanted: &[u8]) -> Option<()> {
        let same = self.rest().iter().zip(wanted).take_while(|(a, b)| a == b).count();
        self.at += same;
        (same == wanted.len()).then_some(())
    }

    /// It may read past `end`, which the [`Self::take`] that has to follow then notices.
    #[inline(always)]
    pub fn var_uint(&mut self) -> Option<usize> {
        let first = *self.bytes.get(self.at)?;
        self.at += 1;
        if first >= 0x80 {
            return Some(usize::from(first & 0x7F));
        }
        let mut value = usize::from(first);
        loop {
            let byte = *self.bytes.get(self.at)?;
            (value, self.at) = (value.checked_mul(128)? | usize::from(byte & 0x7F), self.at + 1);
            if byte >= 0x80 {
                return Some(value);
            }
        }
    }

    /// Whether it is negative, and its magnitude.
    #[inline(always)]
    fn var_int(&mut self) -> Option<(bool, u64)> {
        let mut byte = self.byte()?;
        let (negative, mut magnitude) = (byte & 0x40 != 0, u64::from(byte & 0x3F));
        while byte < 0x80 {
            byte = self.byte()?;
            magnitude = magnitude.checked_mul(128)? | u64::from(byte & 0x7F);
        }
        Some((negative, magnitude))
    }

    /// A value's first byte and the length of its body. It may read past `end`, as [`Self::var_uint`] does.
    #[inline(always)]
    pub fn header(&mut self) -> Option<(u8, usize)> {
        const TRUE: u8 = code::BOOL | 1;
        let first = *self.bytes.get(self.at)?;
        self.at += 1;
        let len = match first & 0x0F {
            code::LONG => self.var_uint()?,
            _ if (code::NULL..=TRUE).contains(&first) => 0,
            len => len.into(),
        };
        Some((first, len))
    }

    #[inline(always)]
    pub fn item(&mut self) -> Option<Item<'a>> {
        let (first, len) = self.header()?;
        Some(Item { first, body: self.take(len)? })
    }

    /// A struct's next field: its symbol id and its value.
    #[inline(always)]
    pub fn field(&mut self) -> Option<(usize, Item<'a>)> {
        Some((self.var_uint()?, self.item()?))
    }

    /// All bytes, of which there are at most eight, as a big-endian number.
    #[inline(always)]
    fn uint(&self) -> u64 {
        match self.ahead() {
            Some(word) => u64::from_be_bytes(*word).unbounded_shr(64 - 8 * self.len() as u32),
            None => self.rest().iter().fold(0, |value, &byte| value << 8 | u64::from(byte)),
        }
    }
}

impl<'a> Item<'a> {
    /// The body, if the value has the type `code` and is not null.
    #[inline(always)]
    pub fn body_of(self, code: u8) -> Option<Cursor<'a>> {
        (self.first & 0xF0 == code && self.first & 0x0F != 0x0F).then_some(self.body)
    }

    #[inline(always)]
    pub fn value(self) -> Option<Value<'a>> {
        let Self { first, mut body } = self;
        Some(match first {
            code::NULL => Value::Null,
            0x10 | 0x11 => Value::Bool(first != code::BOOL),
            0x20..=0x2E | 0x31..=0x3E => {
                let negative = first >= code::NEGATIVE;
                match (body.len() <= 8).then(|| signed(negative, body.uint())).flatten() {
                    Some(int) => Value::Int(int),
                    None => Value::Long(Long::new(negative, body.rest(), None)?),
                }
            }
            0x48 => Value::Float(f64::from_bits(body.uint())),
            0x51..=0x5E => {
                let (negative, power) = body.var_int()?;
                let is_negative = body.rest().first().is_some_and(|&byte| byte >= 0x80);
                Value::Long(Long::new(is_negative, body.rest(), Some(signed(negative, power)?))?)
            }
            0x61..=0x6E => Value::Time(timestamp(body)?),
            0x80..=0x8E => Value::String(body),
            0xB0..=0xBE => Value::List(body),
            0xD0 | 0xD2..=0xDE => Value::Struct(body),
            _ => return None,
        })
    }
}

#[inline(always)]
fn signed(negative: bool, magnitude: u64) -> Option<i64> {
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

#[inline(never)]
fn timestamp(mut body: Cursor<'_>) -> Option<Timestamp> {
    let offset = match body.var_int()? {
        (true, 0) => None,
        (negative, minutes @ ..1440) => Some(signed(negative, minutes)? as i16),
        _ => return None,
    };
    let year = body.var_uint()?.try_into().ok()?;
    // A byte that lacks the end bit gets one, which makes it too large for any field.
    let [month, day, hour, minute, second] = body.array::<5>()?.map(|byte| byte ^ 0x80);
    let (digits, fraction) = match body.byte() {
        None => (0, 0),
        Some(power @ 0xC1..=0xC9) if body.len() <= 4 => (power & 0x0F, body.uint() as u32),
        _ => return None,
    };
    let is_negative = body.rest().first().is_some_and(|&byte| byte >= 0x80);
    let utc = Timestamp { year, month, day, hour, minute, second, digits, fraction, offset: Some(0) };
    if !utc.is_real() || is_negative || fraction >= 10u32.pow(digits.into()) {
        return None;
    }
    if offset == Some(0) { Some(utc) } else { utc.at_offset(offset).filter(Timestamp::is_real) }
}

impl<'a> Long<'a> {
    /// Refuses more digits than input may have, as converting them takes quadratic time.
    fn new(negative: bool, magnitude: &'a [u8], power: Option<i64>) -> Option<Self> {
        (magnitude.len() <= number::MAX_LEN / 2).then_some(Self { negative, magnitude, power })
    }

    /// Appends the magnitude's digits, as ASCII and without leading zeros.
    pub fn push_digits(&self, out: &mut Vec<u8>) {
        let masks = std::iter::once(if self.power.is_some() { 0x7F } else { 0xFF }).chain(std::iter::repeat(0xFF));
        let bytes = self.magnitude.iter().zip(masks).map(|(byte, mask)| byte & mask);
        if self.magnitude.len() <= 16 {
            let short = bytes.fold(0u128, |value, byte| value << 8 | u128::from(byte));
            out.extend_from_slice(itoa::Buffer::new().format(short).as_bytes());
        } else {
            out.extend_from_slice(BigUint::from_bytes_be(&bytes.collect::<Vec<_>>()).to_str_radix(10).as_bytes());
        }
    }
}
