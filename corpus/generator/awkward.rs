//! Random JSON that is hard on a parser, and ways to damage it. Tests include this module with `#[path]`.

use std::fmt;

use fastrand::Rng;

/// Keys that differ little from each other, or mean something to Ion, with their quotes left out.
#[rustfmt::skip]
const KEYS: [&str; 20] = [
    "a", "b", "ab", "id", "id2", "", " ", "name", "$0", "$ion_symbol_table", "symbols", "é", "a.b", "}", r#"\":"#,
    r"\\", r"\u0061", r"a\n", "a key that is longer than one vector of thirty-two bytes",
    "a key that is longer than one block of sixty-four bytes, and a little more",
];

#[rustfmt::skip]
const STRING_PIECES: [&str; 24] = [
    "x", "word ", " ", r"\\", r#"\""#, r#"\\\""#, r"\n", r"\/", r"\b\f\r\t", r"\u0000", r"\u00e9", r"\uFFFF",
    r"\ud83d\uDE00", "é", "€", "😀", "\u{7f}", "\u{10ffff}", "},{", "],[", "[[", "}}", ":", ",",
];

#[rustfmt::skip]
const NUMBERS: [&str; 22] = [
    "0", "-0", "0.0", "-0.0", "0e0", "-0E-999", "1.0", "1e3", "1E+2", "255", "256", "-9223372036854775808",
    "9223372036854775807", "9223372036854775808", "-9223372036854775809", "18446744073709551616", "1e400", "-1e-400",
    "1.7976931348623157e308", "2.2250738585072014e-308", "5e-324", "1.500000000000000000000000",
];

#[rustfmt::skip]
const DAMAGE: [&[u8]; 30] = [
    b"", b"\"", b"\\", b",", b":", b"{", b"}", b"[", b"]", b"\n", b" ", b"\t", b"\0", b"\x1f", b"0", b"-", b".", b"e",
    b"x", b"NaN", b"-Infinity", br"\u12", br"\ud800", br"\udc00", b"\x80", b"\xC3", b"\xE2\x82", b"\xED\xA0\x80",
    b"\xF4\x90\x80\x80", b"\xFF",
];

/// A generator for each of `count` seeds. `TAPEMILL_TEST_EFFORT` is a percentage that scales the count.
pub fn seeded(count: u64) -> impl Iterator<Item = Rng> {
    let effort = std::env::var("TAPEMILL_TEST_EFFORT").map_or(100, |percent| percent.parse().expect("a percentage"));
    (0..(count * effort / 100).max(1)).map(Rng::with_seed)
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// A value as it is spelled. It prints without white space.
#[derive(Debug, Clone)]
pub enum Json {
    Scalar(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn any(rng: &mut Rng, depth: u32) -> Self {
        match rng.u8(..if depth == 0 { 6 } else { 10 }) {
            0 => Self::Scalar(pick(rng, &["null", "true", "false"]).to_owned()),
            1 | 2 => Self::Scalar(number(rng)),
            3 | 4 => Self::Scalar(string(rng)),
            5 => Self::Scalar(time(rng)),
            6 | 7 => Self::List((0..rng.usize(..5)).map(|_| Self::any(rng, depth - 1)).collect()),
            _ => Self::object(rng, depth - 1),
        }
    }

    pub fn object(rng: &mut Rng, depth: u32) -> Self {
        Self::Object((0..rng.usize(..6)).map(|_| (pick(rng, &KEYS).to_owned(), Self::any(rng, depth))).collect())
    }

    /// Objects that mostly share a shape, so that a parser's predictions both hit and miss.
    pub fn family(rng: &mut Rng, count: usize) -> Vec<Self> {
        let ancestor = Self::object(rng, 2);
        (0..count).map(|_| ancestor.varied(rng)).collect()
    }

    fn varied(&self, rng: &mut Rng) -> Self {
        match self {
            Self::Object(_) if rng.u8(..20) == 0 => Self::object(rng, 1),
            Self::Object(members) => {
                let mut members: Vec<_> = members.iter().map(|(key, value)| (key.clone(), value.varied(rng))).collect();
                match rng.u8(..16) {
                    0 => rng.shuffle(&mut members),
                    1 => members.truncate(rng.usize(..3)),
                    2 => members.push((format!("k{}", rng.u16(..)), Self::any(rng, 1))),
                    _ => {}
                }
                Self::Object(members)
            }
            _ if rng.u8(..8) == 0 => Self::any(rng, 1),
            Self::List(items) => Self::List(items.iter().map(|item| item.varied(rng)).collect()),
            Self::Scalar(text) if text.starts_with('"') => Self::Scalar(string(rng)),
            Self::Scalar(_) => Self::Scalar(number(rng)),
        }
    }

    /// The value with one of `spaces` wherever white space may stand.
    pub fn spaced(&self, rng: &mut Rng, spaces: &[&str]) -> String {
        let (open, items, close): (_, Vec<_>, _) = match self {
            Self::Scalar(text) => return text.clone(),
            Self::List(items) => ("[", items.iter().map(|item| (None, item)).collect(), "]"),
            Self::Object(members) => ("{", members.iter().map(|(key, value)| (Some(key), value)).collect(), "}"),
        };
        let mut text = open.to_owned() + pick(rng, spaces);
        for (index, (key, value)) in items.into_iter().enumerate() {
            if index > 0 {
                text.extend([",", pick(rng, spaces)]);
            }
            if let Some(key) = key {
                text.extend(["\"", key, "\"", pick(rng, spaces), ":", pick(rng, spaces)]);
            }
            text.extend([value.spaced(rng, spaces).as_str(), pick(rng, spaces)]);
        }
        text + close
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spaced(&mut Rng::with_seed(0), &[""]))
    }
}

/// Top-level values in one of several styles of white space.
pub fn document_stream(rng: &mut Rng, values: &[Json]) -> String {
    let wide = " ".repeat(70);
    let styles: [&[&str]; 6] = [&[""], &[""], &[" "], &["\n"], &["", "", " ", "\n  ", "\r\n", "\t"], &["", &wide]];
    let separators: [&[&str]; 5] = [&["\n"], &["\r\n"], &[""], &[" "], &["", "\n", "\n\n", " \t", &wide]];
    let (spaces, separators) = (pick(rng, &styles), pick(rng, &separators));
    let mut text = pick(rng, &["", "", " ", "\n"]).to_owned();
    for value in values {
        if text.ends_with(char::is_alphanumeric) {
            text += pick(rng, &[" ", "\n"]);
        }
        text.extend([value.spaced(rng, spaces).as_str(), pick(rng, separators)]);
    }
    text
}

pub fn string(rng: &mut Rng) -> String {
    let longest_run = if rng.u8(..10) == 0 { 70 } else { 2 };
    let pieces = (0..rng.usize(..5)).map(|_| pick(rng, &STRING_PIECES).repeat(rng.usize(1..=longest_run)));
    format!("\"{}\"", pieces.collect::<String>())
}

pub fn number(rng: &mut Rng) -> String {
    let digits = |rng: &mut Rng, most: usize| (0..rng.usize(1..=most)).map(|_| rng.digit(10)).collect::<String>();
    let most = pick(rng, &[1, 3, 9, 20, 40]);
    let whole = digits(rng, most);
    let whole = format!("{}{:0>1}", pick(rng, &["", "", "-"]), whole.trim_start_matches('0'));
    let exponent = format!("{}{}", pick(rng, &["e", "E", "e-", "E+"]), digits(rng, 3));
    match rng.u8(..8) {
        0 => pick(rng, &NUMBERS).to_owned(),
        1..=3 => whole,
        4 | 5 => format!("{whole}.{}", digits(rng, 19)),
        6 => format!("{whole}{exponent}"),
        _ => format!("{whole}.{}{exponent}", digits(rng, most)),
    }
}

/// A quoted time, of which about a third are not real.
pub fn time(rng: &mut Rng) -> String {
    let any_year = rng.u16(..10_000);
    let year = pick(rng, &[0, 1, 1900, 1970, 2000, 2023, 2024, 9999, any_year, any_year, any_year]);
    let (month, day) = pick(rng, &[(1, 1), (2, 28), (2, 29), (12, 31), (0, 0), (0, 0), (0, 0)]);
    let (month, day) = if month == 0 { (rng.u8(..14), rng.u8(..33)) } else { (month, day) };
    let (hour, minute, second) = (rng.u8(..25), rng.u8(..61), rng.u8(..61));
    let fraction: String = (0..rng.usize(..11)).map(|_| pick(rng, &['0', '0', '1', '5', '9'])).collect();
    let point = if fraction.is_empty() { "" } else { "." };
    let offset = format!("{}{:02}:{:02}", pick(rng, &['+', '-']), rng.u8(..25), rng.u8(..61));
    let offset = pick(rng, &["Z", "Z", "Z", "+00:00", "-00:00", "", &offset, &offset, &offset]);
    format!("\"{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{offset}\"")
}

/// Cuts `text` short, or inserts, deletes or replaces a few bytes. The result may still be valid.
pub fn damage(rng: &mut Rng, text: &mut Vec<u8>) {
    let at = rng.usize(..=text.len());
    if rng.u8(..8) == 0 {
        return text.truncate(at);
    }
    let end = text.len().min(at + pick(rng, &[0, 0, 1, 1, 3]));
    text.splice(at..end, pick(rng, &DAMAGE).iter().copied());
}

/// Panics if `view` gives two different things for `text`, and shows as little of the text as still does that.
#[track_caller]
pub fn assert_agree<T: PartialEq + fmt::Debug>(label: impl fmt::Debug, text: &[u8], view: impl Fn(&[u8]) -> [T; 2]) {
    let differs = |text: &[u8]| matches!(view(text), [found, wanted] if found != wanted);
    let [mut found, mut wanted] = view(text);
    if found == wanted {
        return;
    }
    let (mut text, mut tries) = (text.to_vec(), 0..20_000);
    for len in (0..14).rev().map(|power| 1 << power).chain([3, 2, 1]) {
        let mut at = 0;
        while at + len <= text.len() && tries.next().is_some() {
            let shorter = [&text[..at], &text[at + len..]].concat();
            if differs(&shorter) { text = shorter } else { at += len.div_ceil(4) }
        }
    }
    if differs(&text) {
        [found, wanted] = view(&text);
    }
    panic!("{label:?}\n  text: {}\n found: {found:?}\nwanted: {wanted:?}", text.escape_ascii());
}
