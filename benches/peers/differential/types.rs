//! Types that use all of serde's data model, and the comparison of tapemill with serde_json on them. The fuzzer shares
//! this file.
#![allow(dead_code, reason = "the fields are compared through Debug")]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tapemill::{Error, Parser};

#[derive(Debug, Deserialize)]
struct Scalars {
    flag: bool,
    byte: u8,
    short: i16,
    int: u32,
    long: i64,
    unsigned: u64,
    single: f32,
    double: f64,
    letter: char,
    text: String,
    unit: (),
}

#[derive(Debug, Deserialize)]
struct Wide {
    signed: Vec<i128>,
    unsigned: Vec<u128>,
}

#[derive(Debug, Deserialize)]
struct Options {
    some: Option<u8>,
    none: Option<Option<bool>>,
    #[serde(default)]
    nested: Vec<Option<Vec<Option<i8>>>>,
    #[serde(alias = "aka")]
    renamed: Option<String>,
    pair: (u8, String),
    three: [u16; 3],
    id: Id,
    marker: Marker,
    point: Point,
    bytes: CString,
    next: Option<Box<Options>>,
}

#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Id(u32);

#[derive(Debug, Deserialize)]
struct Marker;

#[derive(Debug, Deserialize)]
struct Point {
    x: f64,
    y: f32,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Strict {
    x: f32,
    y: Option<i8>,
}

#[derive(Debug, Deserialize)]
enum External {
    Unit,
    Newtype(u8),
    Tuple(u8, String),
    Struct { x: f64, inner: Vec<External> },
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
enum Internal {
    Unit,
    Newtype(Point),
    Struct {
        name: String,
        count: u8,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    Newtype(Vec<u8>),
    Tuple(bool, char),
    Struct { name: String },
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Unit,
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Flag(bool),
    Text(String),
    List(Vec<Untagged>),
    Point(Point),
    Map(BTreeMap<String, String>),
}

#[derive(Debug, Deserialize)]
struct Keys {
    bytes: BTreeMap<u8, u8>,
    signed: BTreeMap<i64, u8>,
    wide: BTreeMap<u128, u8>,
    flags: BTreeMap<bool, u8>,
    letters: BTreeMap<Option<char>, u8>,
    sides: BTreeMap<Side, u8>,
    ids: BTreeMap<Id, u8>,
}

#[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Left,
    Right,
}

#[derive(Debug, Deserialize)]
struct Flattened {
    id: u64,
    #[serde(flatten)]
    point: Option<Point>,
    #[serde(flatten)]
    kind: Internal,
    #[serde(flatten)]
    rest: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Deserialize)]
struct Borrowed<'a> {
    plain: &'a str,
    cows: Vec<Text<'a>>,
    bytes: &'a [u8],
    map: BTreeMap<&'a str, Vec<BTreeMap<&'a str, &'a str>>>,
    #[serde(flatten)]
    rest: BTreeMap<&'a str, &'a str>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}, borrowed: {}", self.0, matches!(self.0, Cow::Borrowed(_)))
    }
}

/// Panics unless both make the same of `json` for each type, or both fail. Tells which types took it.
pub fn compare(parser: &mut Parser, json: &[u8]) -> [bool; 13] {
    [
        compare_as::<Scalars>(parser, json),
        compare_as::<Wide>(parser, json),
        compare_as::<Options>(parser, json),
        compare_as::<Strict>(parser, json),
        compare_as::<Vec<External>>(parser, json),
        compare_as::<Vec<Internal>>(parser, json),
        compare_as::<Vec<Adjacent>>(parser, json),
        compare_as::<Vec<Untagged>>(parser, json),
        // serde_json reads no number or bool from a key with escapes.
        memchr::memmem::find(json, br"\u00").is_none() && compare_as::<Keys>(parser, json),
        compare_as::<Flattened>(parser, json),
        compare_as::<Borrowed<'_>>(parser, json),
        compare_as::<serde_json::Value>(parser, json),
        compare_as::<IgnoredAny>(parser, json),
    ]
}

fn compare_as<'de, T: Deserialize<'de> + fmt::Debug>(parser: &mut Parser, json: &'de [u8]) -> bool {
    match (parser.deserialize::<T>(json), serde_json::from_slice::<T>(json)) {
        (Ok(ours), Ok(theirs)) if format!("{ours:?}") == format!("{theirs:?}") => return true,
        (Err(ours), Err(_)) => {
            let place = ours.data().expect("an error has a place");
            let path = place.path.as_deref().expect("an error has a path");
            if let (Error::Unfit(_), Ok(document)) = (&ours, parser.parse(json)) {
                assert!(has_value_at(document, path, place.offset as usize), "{ours}\nin {}", json.escape_ascii());
            }
        }
        // serde_json checks less of the strings that it passes over or takes as bytes.
        (Err(Error::Syntax(_)), Ok(_)) if serde_json::from_slice::<serde_json::Value>(json).is_err() => {}
        // Each has limits of its own, and only tapemill allows a byte-order mark.
        (Err(Error::Limit(_)), Ok(_)) => {}
        (Ok(_), Err(theirs)) if theirs.to_string().starts_with("recursion limit") || json.starts_with(b"\xEF") => {}
        (ours, theirs) => panic!("tapemill: {ours:?}\nserde_json: {theirs:?}\nfor {}", json.escape_ascii()),
    }
    false
}

/// Whether `path` leads to a value that starts at `offset`, or whose key does. Keys may be repeated.
fn has_value_at(value: tapemill::Value<'_>, path: &str, offset: usize) -> bool {
    let Some(path) = path.strip_prefix('/') else { return value.byte_range().unwrap().start == offset };
    let (token, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let child = value.children().enumerate().find(|(_, child)| child.byte_range().unwrap().end > offset);
    child.is_some_and(|(position, child)| {
        let is_at_key = rest.is_empty() && child.key().is_some() && offset < child.byte_range().unwrap().start;
        child.key().map_or(position.to_string(), str::to_owned) == token.replace("~1", "/").replace("~0", "~")
            && (is_at_key || has_value_at(child, rest, offset))
    })
}
