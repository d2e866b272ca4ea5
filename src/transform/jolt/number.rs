//! Java's four kinds of number, with its ways to read and print them.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

use crate::tape::number::{self, MAX_LEN, Parts};
use crate::tape::{self, Exact};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Number {
    Int(i32),
    Long(i64),
    /// Beyond 64 bits.
    Big(Box<BigInt>),
    Double(f64),
    /// The JSON text of a number that Java would change by reading it as a double, such as `99999999999999.99`. It is of
    /// that kind too, and is rounded only by arithmetic.
    Decimal(Box<str>),
}

impl Number {
    #[inline]
    pub fn narrowest(integer: i64) -> Self {
        i32::try_from(integer).map_or(Self::Long(integer), Self::Int)
    }

    /// A long, unless it takes more.
    pub fn from_big(big: BigInt) -> Self {
        i64::try_from(&big).map_or_else(|_| Self::Big(Box::new(big)), Self::Long)
    }

    /// Reads a string as `Long.parseLong` does, or else as `Double.parseDouble`. What neither would hold stays exact.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_LEN {
            return None;
        }
        text.parse().ok().map(Self::narrowest).or_else(|| Self::parse_beyond_long(text))
    }

    fn parse_beyond_long(text: &str) -> Option<Self> {
        let digits = unsigned(text);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return text.parse().ok().map(Self::from_big);
        }
        let text = text.trim_matches(|c| c <= ' ');
        let json = text.strip_prefix('+').filter(|rest| !rest.starts_with('-')).unwrap_or(text);
        if number::parse(json.as_bytes()) == Some(tape::Number::Decimal) {
            return Some(Self::Decimal(json.into()));
        }
        let magnitude = match unsigned(text) {
            "NaN" => f64::NAN,
            "Infinity" => f64::INFINITY,
            digits => match digits.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(digits) {
                digits if digits.starts_with("0x") || digits.starts_with("0X") => parse_hex(&digits[2..])?,
                digits if digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => digits.parse().ok()?,
                _ => return None,
            },
        };
        Some(Self::Double(if text.starts_with('-') { -magnitude } else { magnitude }))
    }

    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Int(int) => Some(int.into()),
            Self::Long(long) => Some(long),
            _ => None,
        }
    }

    #[inline]
    pub fn to_f64(&self) -> f64 {
        match *self {
            Self::Int(int) => int.into(),
            Self::Long(long) => long as f64,
            Self::Big(ref big) => big.to_string().parse().unwrap_or(f64::NAN),
            Self::Double(double) => double,
            Self::Decimal(ref text) => text.parse().unwrap_or(f64::NAN),
        }
    }

    /// The integer part, exactly, as a long unless it takes more. NaN and the infinities have none.
    #[inline]
    pub fn truncated(self) -> Option<Self> {
        match self {
            Self::Int(int) => Some(Self::Long(int.into())),
            Self::Double(double) if double.abs() < 9e18 => Some(Self::Long(double as i64)),
            Self::Double(double) => format!("{double:.0}").parse().ok().map(Self::from_big),
            Self::Decimal(text) => whole_part(&text).map(Self::from_big),
            integer => Some(integer),
        }
    }

    /// The integer as an int, if it fits one.
    #[inline]
    pub fn narrowed(self) -> Self {
        self.as_i64().map_or(self, Self::narrowest)
    }

    /// Combines two integers exactly: by `small` while that fits a long, and else by `big`.
    #[inline]
    pub fn exactly(
        &self,
        other: &Self,
        small: impl Fn(i64, i64) -> Option<i64>,
        big: impl Fn(BigInt, BigInt) -> BigInt,
    ) -> Self {
        let fitting = self.as_i64().zip(other.as_i64()).and_then(|(a, b)| small(a, b));
        fitting.map_or_else(|| Self::from_big(big(self.to_big(), other.to_big())), Self::Long)
    }

    fn to_big(&self) -> BigInt {
        if let Self::Big(big) = self { (**big).clone() } else { self.as_i64().unwrap_or_default().into() }
    }

    pub fn is_integer(&self) -> bool {
        !matches!(self, Self::Double(_) | Self::Decimal(_))
    }

    pub fn is_negative(&self) -> bool {
        if let Self::Big(big) = self { big.sign() == Sign::Minus } else { self.to_f64().is_sign_negative() }
    }

    /// Compares values exactly, across kinds. As in Java, -0.0 is below 0.0, and NaN above everything.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Decimal(_), _) | (_, Self::Decimal(_)) => {
                // Rounding keeps the order, so only a tie needs the digits. An infinity has none, and is the farther.
                let (a, b) = (Self::Double(self.to_f64()), Self::Double(other.to_f64()));
                a.compare(&b).then_with(|| match (Exact::of(&self.text()), Exact::of(&other.text())) {
                    (Some(a), Some(b)) => a.compare(&b),
                    (a, b) if self.is_negative() => a.is_some().cmp(&b.is_some()),
                    (a, b) => b.is_some().cmp(&a.is_some()),
                })
            }
            (Self::Double(a), Self::Double(b)) if a.is_nan() || b.is_nan() => a.is_nan().cmp(&b.is_nan()),
            (Self::Double(a), Self::Double(b)) => a.total_cmp(b),
            (&Self::Double(double), integer) => match self.clone().truncated() {
                Some(whole) => whole.compare(integer).then((double.fract() + 0.0).total_cmp(&0.0)),
                None if double < 0.0 => Ordering::Less,
                None => Ordering::Greater,
            },
            (_, Self::Double(_)) => other.compare(self).reverse(),
            _ => match self.as_i64().zip(other.as_i64()) {
                Some((a, b)) => a.cmp(&b),
                None => self.to_big().cmp(&other.to_big()),
            },
        }
    }

    fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        self.write(&mut text);
        text
    }

    /// 0 to 3, from int to double.
    pub fn kind(&self) -> u8 {
        match self {
            Self::Int(_) => 0,
            Self::Long(_) => 1,
            Self::Big(_) => 2,
            Self::Double(_) | Self::Decimal(_) => 3,
        }
    }

    /// Appends Java's text for the number, which is also JSON unless it is NaN or an infinity.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
            Self::Long(long) => out.extend_from_slice(itoa::Buffer::new().format(long).as_bytes()),
            Self::Big(ref big) => out.extend_from_slice(big.to_string().as_bytes()),
            Self::Double(double) => write_double(double, out),
            Self::Decimal(ref text) => out.extend_from_slice(text.as_bytes()),
        }
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// A JSON number without its fraction, unless that is longer than a number may be.
fn whole_part(text: &str) -> Option<BigInt> {
    let parts = Parts::of(text.as_bytes())?;
    let len = (parts.digits().count() as i64).saturating_add(parts.power()?).max(0);
    let len = usize::try_from(len).ok().filter(|&len| len <= MAX_LEN)?;
    let digits: Vec<_> = parts.digits().map(|digit| digit - b'0').chain(std::iter::repeat(0)).take(len).collect();
    BigInt::from_radix_be(if parts.negative { Sign::Minus } else { Sign::Plus }, &digits, 10)
}

fn write_double(double: f64, out: &mut Vec<u8>) {
    if !double.is_finite() {
        let infinity = if double < 0.0 { "-Infinity" } else { "Infinity" };
        return out.extend_from_slice(if double.is_nan() { "NaN" } else { infinity }.as_bytes());
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(double);
    if double == 0.0 || (1e-3..1e7).contains(&double.abs()) {
        return out.extend_from_slice(text.as_bytes());
    }
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = unsigned(mantissa).split_once('.').unwrap_or((unsigned(mantissa), ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    let zeros = digits().take_while(|&digit| digit == b'0').count();
    out.extend((double < 0.0).then_some(b'-'));
    out.extend(digits().nth(zeros));
    out.push(b'.');
    out.extend(digits().skip(zeros + 1));
    while out.last() == Some(&b'0') {
        out.pop();
    }
    out.extend_from_slice(if out.last() == Some(&b'.') { b"0E" } else { b"E" });
    let exponent = exponent.parse().unwrap_or(0) + whole.len() as i32 - 1 - zeros as i32;
    out.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
}

/// Reads `1.8p3`, which is 12. Written out in decimal, it is rounded as any other number.
fn parse_hex(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let significand = BigInt::parse_bytes(digits.as_bytes(), 16)?;
    // Past these the result is zero or infinite.
    let least = -1100 - 4 * digits.len() as i64;
    let twos = (i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64).clamp(least, 1100);
    let decimal = match u32::try_from(-twos) {
        Ok(halvings) => format!("{}e{twos}", significand * BigInt::from(5).pow(halvings)),
        Err(_) => (significand << twos).to_string(),
    };
    decimal.parse().ok()
}
