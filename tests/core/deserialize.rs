//! What deserialization does beyond agreeing with serde_json, which `benches/peers/differential` checks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tapemill::{Backend, Error, Parser, Rules, from_slice, from_str};

use crate::document::place;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct Item<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    size: (u8, u8),
}

#[test]
fn a_misfit_says_what_and_where() {
    let cases = [
        (r#"{"name":7}"#, "/1/name", 9, "expected a string, found the number `7`"),
        (r#"{"size":[1,256]}"#, "/1/size/1", 12, "expected u8, found integer `256`"),
        (r#"{"size":[1,2,[3]]}"#, "/1/size/2", 14, "the array has more elements than were expected"),
        (r#"{"size": { "a":1}}"#, "/1/size", 10, "expected a tuple of size 2, found an object"),
        (r#"{"size":[1,2]}"#, "/1", 1, "missing field `name`"),
        (r#"{"name":"","name":""}"#, "/1/name", 12, "duplicate field `name`"),
        (r#"{"name":"", "a/b" : [1]}"#, "/1/a~1b", 13, "unknown field `a/b`, expected `name` or `size`"),
        ("null", "/1", 1, "expected struct Item, found null"),
    ];
    for (item, path, column, cause) in cases {
        let text = format!("[{{\"name\":\"a\",\"size\":[1,2]}},\n{item}]");
        let mut parser = Parser::new();
        for error in [from_str::<Vec<Item>>(&text), parser.parse(&text).unwrap().deserialize()].map(Result::unwrap_err)
        {
            assert!(matches!(error, Error::Unfit(_)));
            assert_eq!((place(&error), &*error.data().unwrap().cause), ((path, 2, column), cause));
        }
    }
    let message = from_str::<BTreeMap<String, u8>>(r#"{"\u001b":"\u001b"}"#).unwrap_err().to_string();
    assert!(message.contains(r"in /\u{1b}") && !message.contains('\u{1b}'), "{message}");
}

#[test]
fn a_value_inside_a_document_deserializes_alone() {
    let mut parser = Parser::new();
    let document = parser.parse(r#"{"items":[{"name":"é","size":[1,2]},{"name":"b","size":[1]}],"z":0}"#).unwrap();
    let item: Item = document["items"][0].deserialize().unwrap();
    assert!(matches!(item, Item { name: Cow::Borrowed("é"), size: (1, 2) }));
    assert_eq!(place(&document["items"][1].deserialize::<Item>().unwrap_err()), ("/items/1/size", 1, 57));
    assert_eq!(document["missing"].deserialize::<Option<u8>>().unwrap(), None);
    assert!(document["missing"].deserialize::<u8>().is_err());
}

#[test]
fn deep_nesting_is_an_error_under_any_rules() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(from_str::<serde_json::Value>(&nested(256)).is_ok());
    assert!(matches!(from_str::<serde_json::Value>(&nested(100_000)), Err(Error::Limit(_))));
    let mut parser = Parser::with(Backend::Auto, Rules { max_depth: usize::MAX, ..Rules::default() }).unwrap();
    assert!(matches!(parser.deserialize::<serde_json::Value>(&nested(10_000)), Err(Error::Limit(_))));
    assert_eq!(parser.deserialize::<Vec<IgnoredAny>>(&nested(100_000)).unwrap().len(), 1);
}

#[test]
fn lenient_rules_reach_the_type() {
    let rules = Rules { allow_nan: true, replace_invalid: true, ..Rules::default() };
    let mut parser = Parser::with(Backend::Auto, rules).unwrap();
    let (nan, low): (f32, f64) = parser.deserialize("[NaN,-Infinity]").unwrap();
    assert!(nan.is_nan() && low == f64::NEG_INFINITY);
    let mended: BTreeMap<String, Vec<String>> = parser.deserialize(b"{\"k\xFF\":[\"\xFF\",\"a\\n\",\"b\"]}").unwrap();
    assert_eq!(mended["k\u{FFFD}"], ["\u{FFFD}", "a\n", "b"]);
    assert!(matches!(from_slice::<IgnoredAny>(b"\"\xFF\""), Err(Error::Syntax(_))));
}

#[test]
fn a_type_may_parse_inside_its_own_parsing_or_drop_an_error() {
    #[derive(Debug, PartialEq)]
    struct Embedded(Option<Vec<u8>>);
    impl<'de> Deserialize<'de> for Embedded {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            Ok(Self(<(String,)>::deserialize(deserializer).ok().and_then(|(text,)| from_str(&text).ok())))
        }
    }
    let embedded: Vec<Embedded> = tapemill::from_reader(&br#"[["[1]"], [[1,[2]],3], {"a":[1]}, ["[2]"]]"#[..]).unwrap();
    assert_eq!(embedded, [Some(vec![1]), None, None, Some(vec![2])].map(Embedded));
    assert!(from_str::<[u8; 0]>("[]").is_ok() && from_str::<[u8; 0]>("[1]").is_err());
}
